# The views of events have no key test: a real CDM repeats row ids, and no model reads them.
models:
  - name: hdps_omop_conditions
    description: >-
      The table condition_occurrence with concept_id and event_date. Grain: one row for each of its rows.

  - name: hdps_omop_drugs
    description: >-
      The table drug_exposure with concept_id and event_date. Grain: one row for each of its rows.

  - name: hdps_omop_procedures
    description: >-
      The table procedure_occurrence with concept_id and event_date. Grain: one row for each of its rows.

  - name: hdps_omop_measurements
    description: >-
      The table measurement with concept_id and event_date. Grain: one row for each of its rows.

  - name: hdps_omop_observations
    description: >-
      The table observation with concept_id and event_date. Grain: one row for each of its rows.

  - name: hdps_omop_devices
    description: >-
      The table device_exposure with concept_id and event_date. Grain: one row for each of its rows.

  - name: hdps_omop_visits
    description: >-
      The table visit_occurrence with concept_id and event_date. Grain: one row for each of its rows.

  - name: hdps_omop_cohort
    description: >-
      The table cohort with concept_id and event_date. Grain: one row for each of its rows.

  - name: hdps_omop_patients
    description: >-
      Birth, sex, race and ethnicity. Grain: one row for each person.
    data_tests:
      - hdps_key: {arguments: {columns: [person_id]}}

  - name: hdps_omop_enrolment
    description: >-
      The observation periods of known persons. Grain: one row for each period as recorded.

  - name: hdps_omop_deaths
    description: >-
      The table death. Grain: one row for each of its rows.

  - name: hdps_omop_inpatient_visits
    description: >-
      The visits that are inpatient. Grain: one row for each visit.
    data_tests:
      - hdps_key: {arguments: {columns: [visit_occurrence_id]}}

  - name: hdps_omop_lineage
    description: >-
      Recorded concepts with their ancestors. Grain: one row for each concept and ancestor, itself included.
    data_tests:
      - hdps_key: {arguments: {columns: [concept_id, ancestor_id]}}

  - name: hdps_omop_groups
    description: >-
      The groups to which concepts roll up. Grain: one row for each dimension, concept and group.
    data_tests:
      - hdps_key: {arguments: {columns: [dimension, code, code_group]}}

  - name: hdps_omop_labels
    description: >-
      The vocabulary's names for codes. Grain: one row for each dimension and code.
    data_tests:
      - hdps_key: {arguments: {columns: [dimension, code]}}

  - name: hdps_omop_unmapped
    description: >-
      Records inside the window, and those of them with concept 0. Grain: one row for each arm and each
      dimension that has any record with concept 0.
    data_tests:
      - hdps_key: {arguments: {columns: [dimension, arm]}}
