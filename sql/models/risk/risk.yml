models:
  - name: hdps_risk_entries
    description: >-
      The comparator's entries that a disease risk score is fitted in. Built only with the var `risk_score`, in
      the historical cohort. Grain: one row for each outcome and entry at risk of it.
    data_tests:
      - hdps_key: {arguments: {columns: [outcome, entry_key]}}

  - name: hdps_risk_cells
    description: >-
      Each code's 2x2 table with the outcome, among everybody and without each fold. Grain: one row for each
      outcome, left-out fold and code.
    data_tests:
      - hdps_key: {arguments: {columns: [outcome, left_out, code_key]}}

  - name: hdps_risk_ranking
    description: >-
      The most prevalent codes of each dimension, ranked by univariable logistic likelihood, with the top k
      marked. Grain: one row for each outcome, left-out fold and code.
    data_tests:
      - hdps_key: {arguments: {columns: [outcome, left_out, dimension, code]}}
    columns:
      - name: left_out
        description: The fold that this ranking did not see, or 0 for the ranking in everybody.
      - name: log_likelihood
        description: Of the logistic model of the outcome on an intercept and this code.
