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
      - name: patient_id
        description: The patient's id, as text or as a whole number.
      - name: arm
        description: The name of the arm.
      - name: arm_key
        description: 0 for the comparator, and from 1 on for the targets.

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
      - name: step_order
        description: The place of the step, from 1.
      - name: step
        description: The rule, in words.
      - name: arm
        description: The arm that is counted.
      - name: patients
        description: Those who remain after the step.
      - name: removed
        description: Those whom the step removed.

  - name: hdps_stg_patients
    description: >-
      The patients or OMOP persons under standard names. Grain: one row for each patient; hdps_check_people
      holds that for those who may enter.
    columns:
      - name: birthday
        description: 100 x month + day.

  - name: hdps_stg_enrolment
    description: >-
      Enrolment or observation periods under standard names. Grain: one row for each period as recorded, so
      rows may repeat.

  - name: hdps_uses
    description: >-
      The records of the arms' drugs. Grain: one row for each patient, day and arm.
    data_tests:
      - hdps_key: {arguments: {columns: [patient_id, event_date, list_key]}}
    columns:
      - name: supply_days
        description: The days that the record covers, its own included. Null where it states none.

  - name: hdps_entries
    description: >-
      The days on which patients may enter, before any rule is applied. Grain: one row for each patient and
      day.
    data_tests:
      - hdps_key: {arguments: {columns: [patient_id, index_date]}}
    columns:
      - name: start_key
        description: 1, 2, 3 and so on, in the order of the ids and dates.
      - name: arm
        description: Null for those who start several drugs on the day, unless there is a combination arm.

  - name: hdps_periods
    description: >-
      Continuous enrolment of those who may enter. Grain: one row for each patient and merged period.
    data_tests:
      - hdps_key: {arguments: {columns: [patient_id, start_date]}}

  - name: hdps_treatment_ends
    description: >-
      When treatment ends, for follow-up as treated. Grain: one row for each possible entry.
    data_tests:
      - hdps_key: {arguments: {columns: [start_key]}}
    columns:
      - name: last_day
        description: Days after the index date.

  - name: hdps_entry_facts
    description: >-
      Age, sex, observation, death and the end of follow-up. Grain: one row for each possible entry.
    data_tests:
      - hdps_key: {arguments: {columns: [start_key]}}
    columns:
      - name: days_observed_before
        description: Null for those who are not enrolled on the index date.
      - name: death_day
        description: Days from the index date to death.
      - name: last_day
        description: The last day of follow-up, in days after the index date.

  - name: hdps_eligibility
    description: >-
      The possible entry that stands for each patient, and how far it gets through the rules. Grain: one row
      for each patient.
    data_tests:
      - hdps_key: {arguments: {columns: [patient_id]}}
    columns:
      - name: last_step
        description: The step_order in hdps_screening of the last step that the patient passes.

  - name: hdps_screening
    description: >-
      How many remain after each rule of entry. Grain: one row for each step and arm.
    data_tests:
      - hdps_key: {arguments: {columns: [step_order, arm]}}

  - name: hdps_events
    description: >-
      Prior and counted events of the outcomes that are dates. Grain: at most one row for each outcome and
      entry.
    data_tests:
      - hdps_key: {arguments: {columns: [outcome, entry_key]}}
    columns:
      - name: event_days
        description: Days from the start of follow-up to the first event.

  - name: hdps_utilisation
    description: >-
      Counts of care before the index date. Grain: one row for each count and entry that has any.
    data_tests:
      - hdps_key: {arguments: {columns: [list_key, entry_key]}}
