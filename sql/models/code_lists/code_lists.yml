models:
  - name: hdps_list_items
    description: >-
      The OMOP concepts that the code lists name, with their flags. Grain: one row for each part of a list,
      concept and set of flags.
    data_tests:
      - hdps_key: {arguments: {columns: [list_key, part_number, concept_id, takes_descendants, takes_mapped, is_excluded]}}

  - name: hdps_list_concepts
    description: >-
      The resolved concept sets. Grain: one row for each part of a list and concept.
    data_tests:
      - hdps_key: {arguments: {columns: [list_key, part_number, concept_id]}}

  - name: hdps_list_codes
    description: >-
      The codes of the plain dimensions that code lists read. Grain: one row for each dimension and code as
      written.
    data_tests:
      - hdps_key: {arguments: {columns: [scan, code_system, raw_code]}}

  - name: hdps_list_members
    description: >-
      What puts a record into each code list. Grain: one row for each list, scan, and written code or
      concept.
    data_tests:
      - hdps_key: {arguments: {columns: [list_key, scan, code_system, raw_code, concept_id]}}
    columns:
      - name: list_key
        description: The place of the list in the study, arms first.
      - name: scan
        description: The dimension, after whether standard or source concepts are compared.
      - name: first_day
        description: The first day of the list's window, in days after the index date.

  - name: hdps_list_hits
    description: >-
      What each possible entry has of the lists of rules, histories, scores and outcomes. Grain: at most one
      row for each list and possible entry.
    data_tests:
      - hdps_key: {arguments: {columns: [list_key, start_key]}}
    columns:
      - name: days_before
        description: The days in the window that have a record. Counted past 1 only where `min_days` asks.
      - name: first_day_after
        description: For an outcome, its first record from the start of follow-up on, in days after the index date.

  - name: hdps_left_out
    description: >-
      Study drugs and excluded concepts, which never become candidates. Grain: one row for each dimension
      and code as written.
    data_tests:
      - hdps_key: {arguments: {columns: [dimension, code_system, raw_code]}}
