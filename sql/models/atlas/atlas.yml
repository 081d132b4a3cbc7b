models:
  - name: hdps_atlas_items
    description: >-
      The items of the definitions' concept sets.
      Grain: one row for each item.
    data_tests:
      - hdps_key: {arguments: {columns: [cohort_id, codeset_id, concept_id, takes_descendants, takes_mapped, is_excluded]}}
    columns:
      - {name: cohort_id, description: "{{ doc('hdps_cohort_id') }}"}
      - {name: codeset_id, description: "{{ doc('hdps_codeset_id') }}"}
      - {name: concept_id, description: "{{ doc('hdps_concept_id') }}"}
      - name: takes_descendants
        description: The item brings its descendants.
      - name: takes_mapped
        description: The item brings the source concepts that map to it.
      - name: is_excluded
        description: The item takes concepts out of the set.

  - name: hdps_atlas_concepts
    description: >-
      The concept sets, resolved.
      Grain: one row for each definition, set and concept.
    data_tests:
      - hdps_key: {arguments: {columns: [cohort_id, codeset_id, concept_id]}}
    columns:
      - {name: cohort_id, description: "{{ doc('hdps_cohort_id') }}"}
      - {name: codeset_id, description: "{{ doc('hdps_codeset_id') }}"}
      - {name: concept_id, description: "{{ doc('hdps_concept_id') }}"}

  - name: hdps_atlas_steps
    description: >-
      The steps of the definitions.
      Grain: one row for each definition and step.
    data_tests:
      - hdps_key: {arguments: {columns: [cohort_id, rules_applied]}}
    columns:
      - {name: cohort_id, description: "{{ doc('hdps_cohort_id') }}"}
      - {name: cohort_name, description: "{{ doc('hdps_cohort_name') }}"}
      - name: digest
        description: A digest of the definition, by which `finish` tells that it has not changed.
      - {name: rules_applied, description: "{{ doc('hdps_rules_applied') }}"}
      - {name: step, description: "{{ doc('hdps_step') }}"}

  - name: hdps_atlas_events
    description: >-
      The entry events.
      Grain: one row for each definition and event.
    data_tests:
      - hdps_key: {arguments: {columns: [cohort_id, person_id, event_id]}}
    columns:
      - {name: cohort_id, description: "{{ doc('hdps_cohort_id') }}"}
      - {name: person_id, description: "{{ doc('hdps_person_id') }}"}
      - {name: event_id, description: "{{ doc('hdps_event_id') }}"}
      - {name: start_date, description: "{{ doc('hdps_first_day_number') }}"}
      - {name: end_date, description: "{{ doc('hdps_last_day_number') }}"}
      - {name: op_start_date, description: "{{ doc('hdps_op_start_date') }}"}
      - {name: op_end_date, description: "{{ doc('hdps_op_end_date') }}"}
      - name: visit_occurrence_id
        description: The event's visit, if a definition asks about visits.

  - name: hdps_atlas_inclusions
    description: >-
      The inclusion rules that are met.
      Grain: one row for each event and rule that it meets.
    data_tests:
      - hdps_key: {arguments: {columns: [cohort_id, person_id, event_id, inclusion_rule_id]}}
    columns:
      - {name: cohort_id, description: "{{ doc('hdps_cohort_id') }}"}
      - {name: person_id, description: "{{ doc('hdps_person_id') }}"}
      - {name: event_id, description: "{{ doc('hdps_event_id') }}"}
      - name: inclusion_rule_id
        description: The place of the rule, from 0.

  - name: hdps_atlas_included
    description: >-
      The entry events that meet every rule.
      Grain: one row for each definition and event.
    data_tests:
      - hdps_key: {arguments: {columns: [cohort_id, person_id, event_id]}}
    columns:
      - {name: cohort_id, description: "{{ doc('hdps_cohort_id') }}"}
      - {name: person_id, description: "{{ doc('hdps_person_id') }}"}
      - {name: event_id, description: "{{ doc('hdps_event_id') }}"}
      - {name: start_date, description: "{{ doc('hdps_first_day_number') }}"}
      - {name: end_date, description: "{{ doc('hdps_last_day_number') }}"}
      - {name: op_start_date, description: "{{ doc('hdps_op_start_date') }}"}
      - {name: op_end_date, description: "{{ doc('hdps_op_end_date') }}"}

  - name: hdps_atlas_periods
    description: >-
      The periods of membership.
      Grain: one row for each definition, person and period.
    data_tests:
      - hdps_key: {arguments: {columns: [cohort_id, person_id, start_date]}}
    columns:
      - {name: cohort_id, description: "{{ doc('hdps_cohort_id') }}"}
      - {name: person_id, description: "{{ doc('hdps_person_id') }}"}
      - {name: start_date, description: "{{ doc('hdps_first_day_number') }}"}
      - {name: end_date, description: "{{ doc('hdps_last_day_number') }}"}

  - name: hdps_atlas_cohorts
    description: >-
      The standard cohort table, which `cohort` reads in a code list.
      Grain: one row for each definition, person and period.
    data_tests:
      - hdps_key: {arguments: {columns: [cohort_definition_id, subject_id, cohort_start_date]}}
    columns:
      - {name: cohort_definition_id, description: "{{ doc('hdps_cohort_id') }}"}
      - {name: subject_id, description: "{{ doc('hdps_person_id') }}"}
      - {name: cohort_start_date, description: "{{ doc('hdps_start_date') }}"}
      - name: cohort_end_date
        description: The last day of the period.
      - {name: cohort_name, description: "{{ doc('hdps_cohort_name') }}"}

  - name: hdps_atlas_progress
    description: >-
      How far each person gets through the inclusion rules.
      Grain: one row for each definition and person with an entry event.
    data_tests:
      - hdps_key: {arguments: {columns: [cohort_id, person_id]}}
    columns:
      - {name: cohort_id, description: "{{ doc('hdps_cohort_id') }}"}
      - {name: person_id, description: "{{ doc('hdps_person_id') }}"}
      - name: rules_met
        description: How many rules, taken in order, one of the person's events meets.

  - name: hdps_atlas_attrition
    description: >-
      The persons of the whole CDM who remain after each step.
      Grain: one row for each definition and step.
    data_tests:
      - hdps_key: {arguments: {columns: [cohort_id, rules_applied]}}
    columns:
      - {name: cohort_id, description: "{{ doc('hdps_cohort_id') }}"}
      - {name: cohort_name, description: "{{ doc('hdps_cohort_name') }}"}
      - {name: rules_applied, description: "{{ doc('hdps_rules_applied') }}"}
      - {name: step, description: "{{ doc('hdps_step') }}"}
      - {name: patients, description: "{{ doc('hdps_remaining') }}"}

  - name: hdps_atlas_screening
    description: >-
      The steps of attrition inside the arms' definitions.
      Grain: one row for each arm and step.
    data_tests:
      - hdps_key: {arguments: {columns: [arm, step_order]}}
    columns:
      - name: step_order
        description: The place of the step. The last is 0.
      - {name: step, description: "{{ doc('hdps_step') }}"}
      - {name: arm, description: "{{ doc('hdps_arm') }}"}
      - {name: patients, description: "{{ doc('hdps_remaining') }}"}
      - {name: removed, description: "{{ doc('hdps_removed') }}"}
