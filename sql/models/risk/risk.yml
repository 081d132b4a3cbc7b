models:
  - name: hdps_risk_entries
    description: >-
      The comparator's entries that a disease risk score is fitted in. Built only with the var `risk_score`, in
      the historical cohort. Grain: one row for each outcome and entry at risk of it.
    data_tests:
      - hdps_key: {arguments: {columns: [outcome, entry_key]}}
    columns:
      - {name: outcome, description: "{{ doc('hdps_outcome') }}"}
      - {name: entry_key, description: "{{ doc('hdps_entry_key') }}"}
      - name: fold
        description: The entry's fold from 1 on, or 0 without folds.
      - name: is_event
        description: The entry has the event.

  - name: hdps_risk_cells
    description: >-
      Each code's 2x2 table with the outcome, among everybody and without each fold. Grain: one row for each
      outcome, left-out fold and code.
    data_tests:
      - hdps_key: {arguments: {columns: [outcome, left_out, code_key]}}
    columns:
      - {name: outcome, description: "{{ doc('hdps_outcome') }}"}
      - {name: left_out, description: "{{ doc('hdps_left_out') }}"}
      - {name: code_key, description: "{{ doc('hdps_code_key') }}"}
      - name: all_patients
        description: The counted entries.
      - name: all_events
        description: The counted entries that have the event.
      - {name: patients, description: "{{ doc('hdps_risk_patients') }}"}
      - {name: events, description: "{{ doc('hdps_risk_events') }}"}

  - name: hdps_risk_ranking
    description: >-
      The most prevalent codes of each dimension, ranked by univariable logistic likelihood, with the top k
      marked. Grain: one row for each outcome, left-out fold and code.
    data_tests:
      - hdps_key: {arguments: {columns: [outcome, left_out, dimension, code]}}
    columns:
      - {name: outcome, description: "{{ doc('hdps_outcome') }}"}
      - {name: left_out, description: "{{ doc('hdps_left_out') }}"}
      - {name: dimension, description: "{{ doc('hdps_counted_dimension') }}"}
      - {name: code, description: "{{ doc('hdps_code') }}"}
      - {name: label, description: "{{ doc('hdps_label') }}"}
      - {name: patients, description: "{{ doc('hdps_risk_patients') }}"}
      - {name: events, description: "{{ doc('hdps_risk_events') }}"}
      - name: log_likelihood
        description: Of the logistic model of the outcome on an intercept and this code.
      - name: rank
        description: 1 for the highest likelihood. Ties go by code.
      - name: selected
        description: Among the first k by rank.
