models:
  - name: hdps_stg_cohort
    description: >-
      The supplied cohort under standard names and types, with its outcome columns numbered. Grain: one row
      for each patient.
    data_tests:
      - hdps_key: {arguments: {columns: [patient_id]}}
    config: {meta: {other_columns: "outcome_[0-9]+"}}
    columns:
      - {name: patient_id, description: "{{ doc('hdps_patient_id') }}"}
      - name: outcome_1
        description: >-
          The first column that an outcome names, as a number, and so on for the others. A date becomes days after
          the index date.
      - {name: index_date, description: "{{ doc('hdps_index_date') }}"}
      - name: end_date
        description: The supplied end of follow-up, if the study names one.
      - name: death_date
        description: The supplied day of death, if the study names one.
      - {name: treatment, description: "{{ doc('hdps_treatment') }}"}

  - name: hdps_treatments
    description: >-
      Each spelling in the supplied treatment column, and the arm that it names. Grain: one row for each
      spelling.
    data_tests:
      - hdps_key: {arguments: {columns: [treatment]}}
    columns:
      - {name: treatment, description: "{{ doc('hdps_treatment') }}"}
      - name: arm
        description: The arm that the spelling names, once trimmed. Null if it is blank.
      - name: patients
        description: The rows of the supplied cohort with this spelling.

  - name: hdps_arms
    description: >-
      The comparator and the targets. Grain: one row for each arm.
    data_tests:
      - hdps_key: {arguments: {columns: [arm]}}
    columns:
      - {name: arm, description: "{{ doc('hdps_arm') }}"}
      - {name: arm_key, description: "{{ doc('hdps_arm_key') }}"}
      - name: is_comparator
        description: True for the comparator alone.

  - name: hdps_cohort
    description: >-
      The patients of the compared arms. Later models know them by entry_key alone. Grain: one row for each
      entry.
    data_tests:
      - hdps_key: {arguments: {columns: [entry_key]}}
    columns:
      - name: entry_key
        description: 1, 2, 3 and so on, in the order of the ids.
      - {name: patient_id, description: "{{ doc('hdps_patient_id') }}"}
      - {name: index_date, description: "{{ doc('hdps_index_date') }}"}
      - {name: arm, description: "{{ doc('hdps_arm') }}"}
      - {name: arm_key, description: "{{ doc('hdps_arm_key') }}"}
      - name: start_key
        description: The entry's row of hdps_entries. Present only where the models apply rules of entry.

  - name: hdps_shared_periods
    description: >-
      The index dates between which both arms of a comparison were in use. Grain: one row for each comparison that
      is restricted.
    data_tests:
      - hdps_key: {arguments: {columns: [target_key]}}
    columns:
      - name: target_key
        description: The target's arm_key.
      - name: first_date
        description: The first index date that counts. Null if both arms were in use from the start.
      - name: last_date
        description: The last index date that counts. Null if both arms were in use to the end.

  - name: hdps_outsiders
    description: >-
      The entries from outside a comparison's period. Grain: one row for each comparison and entry that it leaves out.
    data_tests:
      - hdps_key: {arguments: {columns: [target_key, entry_key]}}
    columns:
      - name: target_key
        description: The target's arm_key.
      - {name: entry_key, description: "{{ doc('hdps_entry_key') }}"}
      - {name: arm_key, description: "{{ doc('hdps_arm_key') }}"}

  - name: hdps_predefined
    description: >-
      The predefined covariates and subgroups, one column for each under the name that the study gives it.
      Grain: one row for each entry.
    data_tests:
      - hdps_key: {arguments: {columns: [entry_key]}}
    config: {meta: {other_columns: ".+"}}
    columns:
      - {name: entry_key, description: "{{ doc('hdps_entry_key') }}"}

  - name: hdps_follow_up
    description: >-
      How long an entry is followed for the outcomes that have no row for it. Grain: one row for each entry.
    data_tests:
      - hdps_key: {arguments: {columns: [entry_key]}}
    columns:
      - {name: entry_key, description: "{{ doc('hdps_entry_key') }}"}
      - name: follow_up_days
        description: Days from the index date to the end of follow-up.
      - name: ends_in_death
        description: Follow-up ends on the day of death.

  - name: hdps_outcomes
    description: >-
      Outcomes, stored sparsely: an entry without a row is at risk, has no event, and has the follow-up of
      hdps_follow_up. Grain: at most one row for each outcome and entry.
    data_tests:
      - hdps_key: {arguments: {columns: [outcome, entry_key]}}
    columns:
      - {name: outcome, description: "{{ doc('hdps_outcome') }}"}
      - {name: entry_key, description: "{{ doc('hdps_entry_key') }}"}
      - {name: is_at_risk, description: "{{ doc('hdps_is_at_risk') }}"}
      - name: outcome_value
        description: 1 for an event and 0 for none, or the measured value.
      - name: follow_up_days
        description: Days from the index date to the event or to censoring. Null leaves that of hdps_follow_up.
      - name: is_competing
        description: Follow-up ended in a competing event.

  - name: hdps_attrition
    description: >-
      How many patients remain after each step of building the cohort. Grain: one row for each step and arm.
    data_tests:
      - hdps_key: {arguments: {columns: [step_order, arm]}}
    columns:
      - {name: step_order, description: "{{ doc('hdps_step_order') }}"}
      - {name: step, description: "{{ doc('hdps_step') }}"}
      - {name: arm, description: "{{ doc('hdps_arm') }}"}
      - name: outcome
        description: Set where the step concerns one outcome alone.
      - name: target
        description: Set where the step concerns one comparison alone.
      - {name: patients, description: "{{ doc('hdps_remaining') }}"}
      - {name: removed, description: "{{ doc('hdps_removed') }}"}

  - name: hdps_stg_patients
    description: >-
      The patients or OMOP persons under standard names. Grain: one row for each patient; hdps_check_people
      holds that for those who may enter.
    columns:
      - {name: patient_id, description: "{{ doc('hdps_patient_id') }}"}
      - {name: birth_year, description: "{{ doc('hdps_birth_year') }}"}
      - {name: birthday, description: "{{ doc('hdps_birthday') }}"}
      - {name: race, description: "{{ doc('hdps_race') }}"}
      - {name: ethnicity, description: "{{ doc('hdps_ethnicity') }}"}
      - {name: sex, description: "{{ doc('hdps_sex') }}"}

  - name: hdps_stg_enrolment
    description: >-
      Enrolment or observation periods under standard names. Grain: one row for each period as recorded, so
      rows may repeat.
    columns:
      - {name: patient_id, description: "{{ doc('hdps_patient_id') }}"}
      - {name: start_date, description: "{{ doc('hdps_start_date') }}"}
      - {name: end_date, description: "{{ doc('hdps_end_date') }}"}

  - name: hdps_study_drug_days
    description: >-
      The records of the arms' drugs. Grain: one row for each patient, day and arm.
    data_tests:
      - hdps_key: {arguments: {columns: [patient_id, event_date, list_key]}}
    columns:
      - {name: patient_id, description: "{{ doc('hdps_patient_id') }}"}
      - {name: event_date, description: "{{ doc('hdps_event_date') }}"}
      - {name: list_key, description: "{{ doc('hdps_list_key') }}"}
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
      - {name: patient_id, description: "{{ doc('hdps_patient_id') }}"}
      - {name: index_date, description: "{{ doc('hdps_index_date') }}"}
      - {name: arm, description: "{{ doc('hdps_possible_arm') }}"}

  - name: hdps_periods
    description: >-
      Continuous enrolment of those who may enter. Grain: one row for each patient and merged period.
    data_tests:
      - hdps_key: {arguments: {columns: [patient_id, start_date]}}
    columns:
      - {name: patient_id, description: "{{ doc('hdps_patient_id') }}"}
      - {name: start_date, description: "{{ doc('hdps_start_date') }}"}
      - name: end_date
        description: The last day of the period, or 9999-12-31 if it is open.

  - name: hdps_deaths
    description: >-
      The deaths of those who may enter. Grain: one row for each patient who died.
    data_tests:
      - hdps_key: {arguments: {columns: [patient_id]}}
    columns:
      - {name: patient_id, description: "{{ doc('hdps_patient_id') }}"}
      - name: death_date
        description: The earliest date of death on record.
      - name: ended_cover_on
        description: The last day of the period that ended shortly before the death, and so because of it. Otherwise null.

  - name: hdps_observation
    description: >-
      For how long a possible entry is observed, whatever the design of follow-up. Grain: one row for each possible entry.
    data_tests:
      - hdps_key: {arguments: {columns: [start_key]}}
    columns:
      - {name: start_key, description: "{{ doc('hdps_start_key') }}"}
      - name: days_observed_before
        description: Null for those who are not enrolled on the index date.
      - name: death_day
        description: Days from the index date to death.
      - name: last_day
        description: The last day of observation, in days after the index date.

  - name: hdps_treatment_stops
    description: >-
      When and how treatment ends. Grain: one row for each way of following as treated, and each possible entry.
    data_tests:
      - hdps_key: {arguments: {columns: [follow_up_key, start_key]}}
    columns:
      - {name: follow_up_key, description: "{{ doc('hdps_follow_up_key') }}"}
      - {name: start_key, description: "{{ doc('hdps_start_key') }}"}
      - name: last_day
        description: Days after the index date.
      - name: is_switch
        description: That day has a record of another arm's drug.

  - name: hdps_follow_up_ends
    description: >-
      When and why follow-up ends, unless an outcome comes first. Grain: one row for each way of following and entry.
    data_tests:
      - hdps_key: {arguments: {columns: [follow_up_key, entry_key]}}
    columns:
      - {name: follow_up_key, description: "{{ doc('hdps_follow_up_key') }}"}
      - {name: entry_key, description: "{{ doc('hdps_entry_key') }}"}
      - name: last_day
        description: The last day of follow-up, in days after the index date.
      - name: is_followed
        description: False if follow-up ends before it starts, or if the entry is an early leaver who is excluded.
      - name: ended_by
        description: One of death, end of window, end of study, end of observation, switch and discontinuation.

  - name: hdps_measurements
    description: >-
      The predefined covariates from measured values. Grain: one row for each measurement and possible entry that has it.
    data_tests:
      - hdps_key: {arguments: {columns: [list_key, start_key]}}
    columns:
      - {name: list_key, description: "{{ doc('hdps_list_key') }}"}
      - {name: start_key, description: "{{ doc('hdps_start_key') }}"}
      - name: amount
        description: The latest, mean, lowest or highest value, as the measurement asks.

  - name: hdps_latest_levels
    description: >-
      The predefined categories. Grain: one row for each category and possible entry that has a record of it.
    data_tests:
      - hdps_key: {arguments: {columns: [category_key, start_key]}}
    columns:
      - name: category_key
        description: The list_key of the category's first level.
      - {name: start_key, description: "{{ doc('hdps_start_key') }}"}
      - name: list_key
        description: The list of the level that the latest record has.

  - name: hdps_treatment_ends
    description: >-
      When treatment ends, for follow-up as treated. Grain: one row for each possible entry.
    data_tests:
      - hdps_key: {arguments: {columns: [start_key]}}
    columns:
      - {name: start_key, description: "{{ doc('hdps_start_key') }}"}
      - name: last_day
        description: Days after the index date.

  - name: hdps_entry_facts
    description: >-
      Age, sex, observation, death and the end of follow-up. Grain: one row for each possible entry.
    data_tests:
      - hdps_key: {arguments: {columns: [start_key]}}
    columns:
      - {name: start_key, description: "{{ doc('hdps_start_key') }}"}
      - {name: patient_id, description: "{{ doc('hdps_patient_id') }}"}
      - {name: index_date, description: "{{ doc('hdps_index_date') }}"}
      - {name: arm, description: "{{ doc('hdps_possible_arm') }}"}
      - name: is_known
        description: The id is among the patients. This and the next four columns need `patients` or `omop`.
      - name: age
        description: Completed years on the index date.
      - {name: sex, description: "{{ doc('hdps_sex') }}"}
      - {name: race, description: "{{ doc('hdps_race') }}"}
      - {name: ethnicity, description: "{{ doc('hdps_ethnicity') }}"}
      - name: days_observed_before
        description: Null for those who are not enrolled on the index date.
      - name: death_day
        description: Days from the index date to death.
      - name: last_day
        description: The last day of follow-up, in days after the index date.

  - name: hdps_traits
    description: >-
      The columns of hdps_entry_facts that predefined covariates read. Grain: one row for each possible entry.
    data_tests:
      - hdps_key: {arguments: {columns: [start_key]}}
    columns:
      - {name: start_key, description: "{{ doc('hdps_start_key') }}"}
      - {name: index_date, description: "{{ doc('hdps_index_date') }}"}
      - name: age
        description: Completed years on the index date. This and the next three columns need `patients` or `omop`.
      - {name: sex, description: "{{ doc('hdps_sex') }}"}
      - {name: race, description: "{{ doc('hdps_race') }}"}
      - {name: ethnicity, description: "{{ doc('hdps_ethnicity') }}"}

  - name: hdps_eligibility
    description: >-
      The possible entry that stands for each patient, and how far it gets through the rules. Grain: one row
      for each patient.
    data_tests:
      - hdps_key: {arguments: {columns: [patient_id]}}
    columns:
      - {name: start_key, description: "{{ doc('hdps_start_key') }}"}
      - {name: patient_id, description: "{{ doc('hdps_patient_id') }}"}
      - {name: index_date, description: "{{ doc('hdps_index_date') }}"}
      - {name: arm, description: "{{ doc('hdps_possible_arm') }}"}
      - name: last_step
        description: The step_order in hdps_screening of the last step that the patient passes.
      - name: is_eligible
        description: The patient passes every rule.

  - name: hdps_screening
    description: >-
      How many remain after each rule of entry. Grain: one row for each step and arm.
    data_tests:
      - hdps_key: {arguments: {columns: [step_order, arm]}}
    columns:
      - {name: step_order, description: "{{ doc('hdps_step_order') }}"}
      - {name: step, description: "{{ doc('hdps_step') }}"}
      - {name: arm, description: "{{ doc('hdps_arm') }}"}
      - {name: patients, description: "{{ doc('hdps_remaining') }}"}
      - {name: removed, description: "{{ doc('hdps_removed') }}"}

  - name: hdps_events
    description: >-
      Prior and counted events of the outcomes that are dates. Grain: at most one row for each outcome and
      entry.
    data_tests:
      - hdps_key: {arguments: {columns: [outcome, entry_key]}}
    columns:
      - {name: outcome, description: "{{ doc('hdps_outcome') }}"}
      - {name: entry_key, description: "{{ doc('hdps_entry_key') }}"}
      - {name: is_at_risk, description: "{{ doc('hdps_is_at_risk') }}"}
      - name: event_days
        description: Days from the index date to the first event.

  - name: hdps_record_spans
    description: >-
      When an entry has records in the tables of its outcomes. Grain: one row for each entry and each set of tables
      that outcomes are read from.
    data_tests:
      - hdps_key: {arguments: {columns: [source_key, entry_key]}}
    columns:
      - name: source_key
        description: 1, 2, 3 and so on for each set of tables, in the order of the outcomes.
      - {name: entry_key, description: "{{ doc('hdps_entry_key') }}"}
      - {name: index_date, description: "{{ doc('hdps_index_date') }}"}
      - name: last_day
        description: The last day of follow-up, in days after the index date.
      - name: days_at_risk
        description: The same, or the day by which the entry has had all of those outcomes.
      - name: first_date
        description: The date of the first record after the index date. Null if there is none in follow-up.
      - name: last_date
        description: The date of the last record in follow-up.

  - name: hdps_record_ends
    description: >-
      Where follow-up runs well past the end of the records. Grain: at most one row for each set of tables that
      outcomes are read from.
    data_tests:
      - hdps_key: {arguments: {columns: [source_key]}}
    columns:
      - name: source_key
        description: As in hdps_record_spans.
      - name: last_date
        description: The date of the last record that is not a stray.
      - name: share_after
        description: The share of all person-time that comes after that date.

  - name: hdps_utilisation
    description: >-
      Counts of care before the index date. Grain: one row for each count and entry that has any.
    data_tests:
      - hdps_key: {arguments: {columns: [list_key, entry_key]}}
    columns:
      - {name: list_key, description: "{{ doc('hdps_list_key') }}"}
      - {name: entry_key, description: "{{ doc('hdps_entry_key') }}"}
      - name: amount
        description: The records, days or distinct codes, as the count asks.
