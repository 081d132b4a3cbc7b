models:
  - name: hdps_omop_patients
    description: >-
      Birth, sex, race and ethnicity. Grain: one row for each person.
    data_tests:
      - hdps_key: {arguments: {columns: [person_id]}}
    columns:
      - {name: person_id, description: "{{ doc('hdps_person_id') }}"}
      - {name: birth_year, description: "{{ doc('hdps_birth_year') }}"}
      - {name: birthday, description: "{{ doc('hdps_birthday') }}"}
      - {name: race, description: "{{ doc('hdps_race') }}"}
      - {name: ethnicity, description: "{{ doc('hdps_ethnicity') }}"}
      - {name: sex, description: "{{ doc('hdps_sex') }}"}

  - name: hdps_omop_enrolment
    description: >-
      The observation periods of known persons. Grain: one row for each period as recorded.
    columns:
      - {name: person_id, description: "{{ doc('hdps_person_id') }}"}
      - {name: start_date, description: "{{ doc('hdps_start_date') }}"}
      - {name: end_date, description: "{{ doc('hdps_end_date') }}"}

  - name: hdps_omop_deaths
    description: >-
      The table death. Grain: one row for each of its rows.
    columns:
      - {name: person_id, description: "{{ doc('hdps_person_id') }}"}
      - name: death_date
        description: The day of death.

  - name: hdps_omop_inpatient_visits
    description: >-
      The visits that are inpatient. Grain: one row for each visit.
    data_tests:
      - hdps_key: {arguments: {columns: [person_id, visit_occurrence_id]}}
    columns:
      - {name: person_id, description: "{{ doc('hdps_person_id') }}"}
      - name: visit_occurrence_id
        description: The CDM's id of the visit.
      - name: start_date
        description: The first day of the stay.
      - name: end_date
        description: The last day of the stay.
      - name: earlier_end_date
        description: The last day that any earlier stay of the person covers.

  - name: hdps_omop_lineage
    description: >-
      Recorded concepts with their ancestors. Grain: one row for each concept and ancestor, itself included.
    data_tests:
      - hdps_key: {arguments: {columns: [concept_id, ancestor_id]}}
    columns:
      - {name: concept_id, description: "{{ doc('hdps_concept_id') }}"}
      - name: ancestor_id
        description: The concept itself, or one of its ancestors.

  - name: hdps_omop_groups
    description: >-
      What recorded concepts count as. Grain: one row for each dimension, concept, value and group.
    data_tests:
      - hdps_key: {arguments: {columns: [dimension, code_system, code, code_group]}}
    columns:
      - {name: dimension, description: "{{ doc('hdps_dimension') }}"}
      - name: code_system
        description: The record's value concept as text, or the dimension's own `system`. Empty if it has none.
      - name: code
        description: The recorded concept, as text.
      - name: code_group
        description: The code that it counts as, which is the group's concept with any value.
      - name: group_id
        description: The concept to which it rolls up.

  - name: hdps_omop_labels
    description: >-
      The vocabulary's names for codes. Grain: one row for each dimension and code.
    data_tests:
      - hdps_key: {arguments: {columns: [dimension, code]}}
    columns:
      - {name: dimension, description: "{{ doc('hdps_dimension') }}"}
      - name: code
        description: The concept's id as text, or the source's code.
      - {name: label, description: "{{ doc('hdps_label') }}"}
      - {name: chapter, description: "{{ doc('hdps_chapter') }}"}

  - name: hdps_omop_unmapped
    description: >-
      Records inside the window, and those of them with concept 0. Grain: one row for each arm and each
      dimension that has any record with concept 0.
    data_tests:
      - hdps_key: {arguments: {columns: [dimension, arm]}}
    columns:
      - {name: dimension, description: "{{ doc('hdps_dimension') }}"}
      - {name: arm, description: "{{ doc('hdps_arm') }}"}
      - {name: arm_key, description: "{{ doc('hdps_arm_key') }}"}
      - name: records
        description: The arm's records inside the window.
      - name: unmapped
        description: Those of them with concept 0.
