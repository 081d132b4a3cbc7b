models:
  - name: hdps_raw_codes
    description: >-
      The codes of each dimension as they were written, with the records that lack a date or a usable count.
      Grain: one row for each dimension, coding system and written code, a missing code included.
    data_tests:
      - hdps_key: {arguments: {columns: [dimension, code_system, "coalesce(raw_code, '(missing)')"]}}

  - name: hdps_code_groups
    description: >-
      The mapping tables. Grain: one row for each dimension, full code and group.
    data_tests:
      - hdps_key: {arguments: {columns: [dimension, comparable_code, code_group]}}

  - name: hdps_code_labels
    description: >-
      The label files. Grain: one row for each dimension and code.
    data_tests:
      - hdps_key: {arguments: {columns: [dimension, comparable_code]}}
