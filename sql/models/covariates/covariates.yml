models:
  - name: hdps_note_terms
    description: >-
      The words and word pairs of the notes inside the windows. Grain: one row for each dimension, entry, day
      and term.
    data_tests:
      - hdps_key: {arguments: {columns: [dimension, entry_key, "coalesce(days_before, 0)", raw_code]}}
    columns:
      - name: copies
        description: How many notes of that day hold the term.

  - name: hdps_code_map
    description: >-
      What each written code counts as, after trimming, exclusion, and shortening or mapping. Grain: one row
      for each written code and what it counts as.
    data_tests:
      - hdps_key: {arguments: {columns: [dimension, code_system, "coalesce(raw_code, '(missing)')", "coalesce(code, '')"]}}
    columns:
      - name: code
        description: Null where the written code counts as nothing.
      - name: is_unmapped
        description: The code is blank, or the mapping table has no group for it.

  - name: hdps_case_clashes
    description: >-
      Written codes that differ from another in letter case alone. Grain: one row for each written code and
      spelling.
    data_tests:
      - hdps_key: {arguments: {columns: [dimension, code_system, raw_code, spelling]}}

  - name: hdps_variants
    description: >-
      The windows and kinds of result under which each table of records is counted. Grain: one row for each
      window and kind of result.
    data_tests:
      - hdps_key: {arguments: {columns: [dimension, result_key]}}

  - name: hdps_result_limits
    description: >-
      Where each test's results are cut into quantiles. Built only for a study that asks for them. Grain: one
      row for each dimension and written code.
    data_tests:
      - hdps_key: {arguments: {columns: [dimension, code_system, raw_code]}}

  - name: hdps_codes
    description: >-
      The codes that can become covariates. Grain: one row for each dimension and code.
    data_tests:
      - hdps_key: {arguments: {columns: [code_key]}}
    columns:
      - name: code_key
        description: 1, 2, 3 and so on, in byte order of dimension and code.
      - name: kind
        description: code, ever or intensity, which decides its levels.

  - name: hdps_code_lookup
    description: >-
      From written codes to code keys. Grain: one row for each written code, result and key.
    data_tests:
      - hdps_key: {arguments: {columns: [source_dimension, code_system, raw_code, result_key, code_key]}}

  - name: hdps_code_counts
    description: >-
      The one scan of the events: counts inside the windows. Grain: one row for each entry and code that it
      has.
    data_tests:
      - hdps_key: {arguments: {columns: [entry_key, code_key]}}
    columns:
      - name: records
        description: Records of the code, or days with it.

  - name: hdps_histogram
    description: >-
      The counts of all arms, reduced to a histogram. Grain: one row for each code, count and arm.
    data_tests:
      - hdps_key: {arguments: {columns: [code_key, records, arm_key]}}

  - name: hdps_doubts
    description: >-
      The dimensions whose ids, windows or dates need a second look. Grain: at most one row for each
      dimension.
    data_tests:
      - hdps_key: {arguments: {columns: [dimension]}}

  - name: hdps_record_counts
    description: >-
      What became of each dimension's records. Grain: one row for each dimension and arm, and one without an
      arm for all other ids.
    data_tests:
      - hdps_key: {arguments: {columns: [dimension, "coalesce(arm, '')"]}}

  - name: hdps_cases
    description: >-
      The entries that have an outcome's event or are not at risk of it. Grain: at most one row for each
      outcome and entry.
    data_tests:
      - hdps_key: {arguments: {columns: [outcome, entry_key]}}

  - name: hdps_case_histogram
    description: >-
      The histogram over the cases of each outcome. Grain: one row for each outcome, code, count and arm.
    data_tests:
      - hdps_key: {arguments: {columns: [outcome, code_key, records, arm_key]}}

  - name: hdps_samples
    description: >-
      The comparisons and their sizes, among the patients at risk of each outcome. Grain: one row for each
      target and outcome.
    data_tests:
      - hdps_key: {arguments: {columns: [target, outcome]}}
    columns:
      - name: sample_key
        description: 1, 2, 3 and so on, by target and then by outcome.
      - name: target
        description: The arm that is compared with the comparator.
      - name: comparator
        description: The comparator arm.
      - name: outcome
        description: The outcome that its patients are at risk of.
      - name: target_key
        description: The target's arm_key.
      - name: all_patients
        description: Patients of the two arms.
      - name: all_exposed
        description: Those of them in the target arm.
      - name: all_events
        description: Those of them with the event.

  - name: hdps_sample_histogram
    description: >-
      Each sample's patients, exposed patients and events at each count of each code. Grain: one row for each
      sample, code and count.
    data_tests:
      - hdps_key: {arguments: {columns: [sample_key, code_key, records]}}

  - name: hdps_candidates
    description: >-
      The codes that pass the prevalence filter. Grain: one row for each sample and code.
    data_tests:
      - hdps_key: {arguments: {columns: [sample_key, code_key]}}
    columns:
      - name: zeros
        description: The patients without the code who count towards its quartiles.

  - name: hdps_recurrence
    description: >-
      The smallest count at each level of a candidate. Grain: one row for each sample, code and level.
    data_tests:
      - hdps_key: {arguments: {columns: [sample_key, code_key, level]}}
