models:
  - name: hdps_stg_cohort
    description: >-
      The supplied cohort under standard names and types, with its outcome columns numbered. Grain: one row
      for each patient.
    data_tests:
      - hdps_key: {arguments: {columns: [patient_id]}}

  - name: hdps_treatments
    description: >-
      Each spelling in the supplied treatment column, and the arm that it names. Grain: one row for each
      spelling.
    data_tests:
      - hdps_key: {arguments: {columns: [treatment]}}

  - name: hdps_arms
    description: >-
      The comparator and the targets. Grain: one row for each arm.
    data_tests:
      - hdps_key: {arguments: {columns: [arm]}}
    columns:
      - name: arm_key
        description: 0 for the comparator, then 1, 2 and so on for the targets.

  - name: hdps_cohort
    description: >-
      The patients of the compared arms. Later models know them by entry_key alone. Grain: one row for each
      entry.
    data_tests:
      - hdps_key: {arguments: {columns: [entry_key]}}
    columns:
      - name: entry_key
        description: 1, 2, 3 and so on, in the order of the ids.
      - name: index_date
        description: The day of entry. Null when no dimension has dates.

  - name: hdps_predefined
    description: >-
      The predefined covariates and subgroups, under the user's own column names. Grain: one row for each
      entry.
    data_tests:
      - hdps_key: {arguments: {columns: [entry_key]}}

  - name: hdps_follow_up
    description: >-
      How long an entry is followed for the outcomes that have no row for it. Grain: one row for each entry.
    data_tests:
      - hdps_key: {arguments: {columns: [entry_key]}}

  - name: hdps_outcomes
    description: >-
      Outcomes, stored sparsely: an entry without a row is at risk, has no event, and has the follow-up of
      hdps_follow_up. Grain: at most one row for each outcome and entry.
    data_tests:
      - hdps_key: {arguments: {columns: [outcome, entry_key]}}
    columns:
      - name: is_at_risk
        description: False takes the entry out of this outcome's samples, and no other's.
      - name: outcome_value
        description: 1 for an event and 0 for none, or the measured value.
      - name: is_competing
        description: Follow-up ended in a competing event.

  - name: hdps_attrition
    description: >-
      How many patients remain after each step of building the cohort. Grain: one row for each step and arm.
    data_tests:
      - hdps_key: {arguments: {columns: [step_order, arm]}}
    columns:
      - name: outcome
        description: Set where the step concerns one outcome alone.
