models:
  - name: hdps_note_terms
    description: >-
      The words and word pairs of the notes inside the windows. Grain: one row for each dimension, entry, day
      and term.
    data_tests:
      - hdps_key: {arguments: {columns: [dimension, entry_key, "coalesce(days_before, 0)", raw_code]}}
    columns:
      - {name: dimension, description: "{{ doc('hdps_dimension') }}"}
      - {name: entry_key, description: "{{ doc('hdps_entry_key') }}"}
      - name: days_before
        description: Days from the note to the index date. Null in a dimension without dates.
      - name: raw_code
        description: A word or a pair of words, in small letters.
      - name: copies
        description: How many notes of that day hold the term.

  - name: hdps_excluded_codes
    description: >-
      The codes that the study excludes and those of the study drugs, which never become candidates. Grain: one row
      for each dimension and written code.
    data_tests:
      - hdps_key: {arguments: {columns: [dimension, code_system, "coalesce(raw_code, '(missing)')"]}}
    columns:
      - {name: dimension, description: "{{ doc('hdps_dimension') }}"}
      - {name: code_system, description: "{{ doc('hdps_code_system') }}"}
      - {name: raw_code, description: "{{ doc('hdps_raw_code') }}"}

  - name: hdps_code_map
    description: >-
      What each written code counts as, after trimming, exclusion, and shortening or mapping. Grain: one row
      for each written code and what it counts as.
    data_tests:
      - hdps_key: {arguments: {columns: [dimension, code_system, "coalesce(raw_code, '(missing)')", "coalesce(code, '')"]}}
    columns:
      - {name: dimension, description: "{{ doc('hdps_dimension') }}"}
      - {name: code_system, description: "{{ doc('hdps_code_system') }}"}
      - {name: raw_code, description: "{{ doc('hdps_raw_code') }}"}
      - {name: full_code, description: "{{ doc('hdps_full_code') }}"}
      - name: short_code
        description: The full code after shortening.
      - name: code
        description: What the written code counts as. Null where it counts as nothing.
      - name: label_code
        description: The comparable_code under which its label is looked up.
      - name: is_excluded
        description: The study excludes the code, or it is a study drug.
      - name: is_unmapped
        description: The code is blank, or the mapping table has no group for it.

  - name: hdps_letter_case_clashes
    description: >-
      Written codes that differ from another in letter case alone. Grain: one row for each written code and
      spelling.
    data_tests:
      - hdps_key: {arguments: {columns: [dimension, code_system, raw_code, spelling]}}
    columns:
      - {name: dimension, description: "{{ doc('hdps_dimension') }}"}
      - {name: code_system, description: "{{ doc('hdps_code_system') }}"}
      - {name: raw_code, description: "{{ doc('hdps_raw_code') }}"}
      - name: spelling
        description: The full or shortened code that differs from another in letter case alone.

  - name: hdps_code_variants
    description: >-
      The windows and kinds of result under which each table of records is counted. Grain: one row for each
      window and kind of result.
    data_tests:
      - hdps_key: {arguments: {columns: [dimension, result_key]}}
    columns:
      - {name: source_dimension, description: "{{ doc('hdps_source_dimension') }}"}
      - {name: dimension, description: "{{ doc('hdps_counted_dimension') }}"}
      - {name: kind, description: "{{ doc('hdps_kind') }}"}
      - {name: nearest_day, description: "{{ doc('hdps_nearest_day') }}"}
      - {name: furthest_day, description: "{{ doc('hdps_furthest_day') }}"}
      - {name: result_key, description: "{{ doc('hdps_result_key') }}"}
      - name: suffix
        description: What is added to a code for this kind of result. Empty in a dimension without results.
      - name: has_intensity
        description: Service intensity is measured in this window.

  - name: hdps_result_limits
    description: >-
      Where each test's results are cut into quantiles. Built only for a study that asks for them. Grain: one
      row for each dimension, written code and unit.
    data_tests:
      - hdps_key: {arguments: {columns: [dimension, code_system, raw_code, result_unit]}}
    config: {meta: {other_columns: "limit_[2-9]"}}
    columns:
      - name: result_unit
        description: The unit of the results, in capitals. Empty where there is none.
      - name: limit_1
        description: The highest result in the first quantile, and so on up to limit_9. Null past the last quantile.
      - {name: dimension, description: "{{ doc('hdps_dimension') }}"}
      - {name: code_system, description: "{{ doc('hdps_code_system') }}"}
      - {name: raw_code, description: "{{ doc('hdps_raw_code') }}"}

  - name: hdps_codes
    description: >-
      The codes that can become covariates. Grain: one row for each dimension and code.
    data_tests:
      - hdps_key: {arguments: {columns: [code_key]}}
    columns:
      - name: code_key
        description: 1, 2, 3 and so on, in byte order of dimension and code.
      - {name: dimension, description: "{{ doc('hdps_counted_dimension') }}"}
      - {name: code, description: "{{ doc('hdps_code') }}"}
      - {name: kind, description: "{{ doc('hdps_kind') }}"}
      - {name: label, description: "{{ doc('hdps_label') }}"}
      - {name: chapter, description: "{{ doc('hdps_chapter') }}"}

  - name: hdps_code_lookup
    description: >-
      From written codes to code keys. Grain: one row for each written code, result and key.
    data_tests:
      - hdps_key: {arguments: {columns: [source_dimension, code_system, raw_code, result_key, code_key]}}
    columns:
      - {name: source_dimension, description: "{{ doc('hdps_source_dimension') }}"}
      - {name: code_system, description: "{{ doc('hdps_code_system') }}"}
      - {name: raw_code, description: "{{ doc('hdps_raw_code') }}"}
      - {name: result_key, description: "{{ doc('hdps_result_key') }}"}
      - name: nearest_day
        description: The nearest day before the index date on which the code counts. -2147483647 where only the lookback limits it.
      - name: furthest_day
        description: The furthest such day. 2147483647 where only the lookback limits it.
      - {name: code_key, description: "{{ doc('hdps_code_key') }}"}

  - name: hdps_plain_counts
    description: >-
      The counts of the dimensions that have neither results nor notes. hdps_code_counts stores them, and has the
      test of their key. Grain: one row for each entry and code that it has.
    columns: &count_columns
      - {name: dimension, description: "{{ doc('hdps_dimension') }}"}
      - {name: entry_key, description: "{{ doc('hdps_entry_key') }}"}
      - {name: code_key, description: "{{ doc('hdps_code_key') }}"}
      - {name: times, description: "{{ doc('hdps_records') }}"}

  - name: hdps_result_counts
    description: >-
      The counts of the dimensions with test results. Grain: one row for each entry, test and kind of result.
    columns: *count_columns

  - name: hdps_note_counts
    description: >-
      The counts of the dimensions of notes. Grain: one row for each entry and word or pair of words.
    columns: *count_columns

  - name: hdps_intensity_counts
    description: >-
      The counts of the dimensions with `intensity`, and the two measures of intensity that are sums over them.
      Grain: one row for each entry and code or measure.
    columns:
      - {name: entry_key, description: "{{ doc('hdps_entry_key') }}"}
      - {name: code_key, description: "{{ doc('hdps_code_key') }}"}
      - {name: records, description: "{{ doc('hdps_records') }}"}

  - name: hdps_code_counts
    description: >-
      The counts of every dimension inside its windows. Grain: one row for each entry and code that it
      has.
    data_tests:
      - hdps_key: {arguments: {columns: [entry_key, code_key]}}
    columns:
      - {name: entry_key, description: "{{ doc('hdps_entry_key') }}"}
      - {name: code_key, description: "{{ doc('hdps_code_key') }}"}
      - {name: records, description: "{{ doc('hdps_records') }}"}

  - name: hdps_histogram
    description: >-
      The counts of all arms, reduced to a histogram. Grain: one row for each code, count and arm.
    data_tests:
      - hdps_key: {arguments: {columns: [code_key, records, arm_key]}}
    columns:
      - {name: code_key, description: "{{ doc('hdps_code_key') }}"}
      - {name: records, description: "{{ doc('hdps_records') }}"}
      - {name: arm_key, description: "{{ doc('hdps_arm_key') }}"}
      - name: patients
        description: The arm's entries with exactly this count of the code.

  - name: hdps_suspect_dimensions
    description: >-
      The dimensions whose ids, windows or dates need a second look. Grain: at most one row for each
      dimension.
    data_tests:
      - hdps_key: {arguments: {columns: [dimension]}}
    columns:
      - {name: dimension, description: "{{ doc('hdps_dimension') }}"}
      - name: min_matched
        description: >-
          The dimension's setting: the least share of ids that must match the cohort's.
      - name: is_empty
        description: No code of the dimension was counted for any entry.

  - name: hdps_record_counts
    description: >-
      What became of each dimension's records. Grain: one row for each dimension and arm, and one without an
      arm for all other ids.
    data_tests:
      - hdps_key: {arguments: {columns: [dimension, "coalesce(arm, '')"]}}
    columns:
      - {name: dimension, description: "{{ doc('hdps_dimension') }}"}
      - name: arm
        description: The arm. Null for ids outside the compared arms.
      - name: records
        description: The records that pass the dimension's filter.
      - name: patients
        description: The distinct ids among them.
      - name: first_date
        description: The earliest of their dates.
      - name: last_date
        description: The latest of their dates.
      - name: undated
        description: The records without a date.
      - name: in_window
        description: The records inside any window.
      - name: excluded
        description: The records inside a window whose code is excluded.
      - name: unmapped
        description: The other records inside a window whose code is blank or has no group.
      - name: blank
        description: The records inside a window whose code is blank.

  - name: hdps_cases
    description: >-
      The entries that have an outcome's event or are not at risk of it. Grain: at most one row for each
      outcome and entry.
    data_tests:
      - hdps_key: {arguments: {columns: [outcome, entry_key]}}
    columns:
      - {name: outcome, description: "{{ doc('hdps_outcome') }}"}
      - {name: entry_key, description: "{{ doc('hdps_entry_key') }}"}
      - {name: arm_key, description: "{{ doc('hdps_arm_key') }}"}
      - {name: is_at_risk, description: "{{ doc('hdps_is_at_risk') }}"}

  - name: hdps_case_histogram
    description: >-
      The histogram over the cases of each outcome. Grain: one row for each outcome, code, count and arm.
    data_tests:
      - hdps_key: {arguments: {columns: [outcome, code_key, records, arm_key]}}
    columns:
      - {name: outcome, description: "{{ doc('hdps_outcome') }}"}
      - {name: code_key, description: "{{ doc('hdps_code_key') }}"}
      - {name: records, description: "{{ doc('hdps_records') }}"}
      - {name: arm_key, description: "{{ doc('hdps_arm_key') }}"}
      - name: events
        description: The entries with this count that have the event.
      - name: not_at_risk
        description: The entries with this count that are not at risk.

  - name: hdps_outside_histogram
    description: >-
      What the entries outside a comparison's period add to the other histograms. Grain: one row for each
      comparison, outcome, code, count and arm.
    data_tests:
      - hdps_key: {arguments: {columns: [target_key, outcome, code_key, records, arm_key]}}
    columns:
      - name: target_key
        description: The target's arm_key.
      - name: outcome
        description: The outcome, or empty text in the rows that hold for every outcome.
      - {name: code_key, description: "{{ doc('hdps_code_key') }}"}
      - {name: records, description: "{{ doc('hdps_records') }}"}
      - {name: arm_key, description: "{{ doc('hdps_arm_key') }}"}
      - name: patients
        description: The entries with this count. In an outcome's rows, minus those of them that are not at risk.
      - name: events
        description: The entries with this count that have the event.

  - name: hdps_samples
    description: >-
      The comparisons and their sizes, among the patients at risk of each outcome. Grain: one row for each
      target and outcome.
    data_tests:
      - hdps_key: {arguments: {columns: [target, outcome]}}
    columns:
      - name: sample_key
        description: 1, 2, 3 and so on, by target and then by outcome.
      - {name: target, description: "{{ doc('hdps_target') }}"}
      - {name: comparator, description: "{{ doc('hdps_comparator') }}"}
      - {name: outcome, description: "{{ doc('hdps_outcome') }}"}
      - name: target_key
        description: The target's arm_key.
      - {name: all_patients, description: "{{ doc('hdps_all_patients') }}"}
      - {name: all_exposed, description: "{{ doc('hdps_all_exposed') }}"}
      - {name: all_events, description: "{{ doc('hdps_all_events') }}"}
      - name: compared_patients
        description: The patients of the comparison, whether or not they are at risk of the outcome.
      - name: compared_exposed
        description: Those of them in the target arm.
      - name: outside_patients
        description: The patients at risk who are left out, because they entered when only one drug was in use.
      - name: outside_exposed
        description: The target's patients among them.

  - name: hdps_sample_histogram
    description: >-
      Each sample's patients, exposed patients and events at each count of each code. Grain: one row for each
      sample, code and count.
    data_tests:
      - hdps_key: {arguments: {columns: [sample_key, code_key, records]}}
    columns:
      - {name: sample_key, description: "{{ doc('hdps_sample_key') }}"}
      - {name: code_key, description: "{{ doc('hdps_code_key') }}"}
      - {name: records, description: "{{ doc('hdps_records') }}"}
      - name: patients
        description: The sample's patients with exactly this count of the code.
      - name: exposed
        description: Those of them in the target arm.
      - name: events
        description: Those of them with the event.

  - name: hdps_candidates
    description: >-
      The codes that pass the prevalence filter. Grain: one row for each sample and code.
    data_tests:
      - hdps_key: {arguments: {columns: [sample_key, code_key]}}
    columns:
      - {name: sample_key, description: "{{ doc('hdps_sample_key') }}"}
      - {name: code_key, description: "{{ doc('hdps_code_key') }}"}
      - {name: kind, description: "{{ doc('hdps_kind') }}"}
      - name: patients
        description: The sample's patients with any record of the code.
      - name: zeros
        description: The patients without the code who count towards its quartiles.
      - name: prevalence_rank
        description: 1 for the code of its dimension whose prevalence is nearest to a half.

  - name: hdps_recurrence
    description: >-
      The smallest count at each level of a candidate. Grain: one row for each sample, code and level.
    data_tests:
      - hdps_key: {arguments: {columns: [sample_key, code_key, level]}}
    columns:
      - {name: sample_key, description: "{{ doc('hdps_sample_key') }}"}
      - {name: code_key, description: "{{ doc('hdps_code_key') }}"}
      - name: level_order
        description: The place of the level. Of levels that flag the same patients, the first stands.
      - {name: level, description: "{{ doc('hdps_level') }}"}
      - {name: min_count, description: "{{ doc('hdps_min_count') }}"}

  - name: hdps_coverage
    description: >-
      The patients with any code of a dimension. Grain: one row for each dimension and arm.
    data_tests:
      - hdps_key: {arguments: {columns: [dimension, arm]}}
    columns:
      - {name: dimension, description: "{{ doc('hdps_dimension') }}"}
      - name: arm
        description: The arm.
      - name: patients
        description: The arm's patients, or a sample of 5,000 of them.
      - name: counted
        description: Those of them with a code inside a window.

  - name: hdps_dimension_joins
    description: >-
      How the dimensions that need a second look join the cohort. Grain: one row for each such dimension and
      arm.
    data_tests:
      - hdps_key: {arguments: {columns: [study_key, arm]}}
    columns:
      - name: study_key
        description: The block of the study that names the table.
      - name: arm
        description: The arm.
      - name: patients
        description: The arm's patients.
      - name: matched
        description: Those with a row in the table.
      - name: counted
        description: Those with a row that counts, which among deaths is one with a date.
      - name: respelt
        description: Those with a row only under another spelling of their id.
      - name: respelt_id
        description: One such spelling.
      - name: table_ids
        description: The whole table's distinct ids.
      - name: table_records
        description: The whole table's rows.
      - name: without_id
        description: Those of its rows whose id is missing, or not of the cohort's kind.
