models:
  - name: hdps_stg_records
    description: >-
      The records of every dimension that the study reads, in standard columns. The first six are in every study.
      With `match: source` there is also source_concept_id. Where a dimension reads other codes than the arms from the
      drugs' own table, drug_code_1 and so on hold the codes by which the arms are listed. unread_date is a date that
      a dimension without `date` seems to have, and serves only the check for a forgotten `date`.
      Grain: one row for each row of a dimension's table and code in it. Rows may repeat, so there is no key.
    config: &with_rare_columns {meta: {other_columns: "source_concept_id|drug_code_[0-9]+|unread_date"}}
    columns:
      - {name: dimension, description: "{{ doc('hdps_dimension') }}"}
      - {name: patient_id, description: "{{ doc('hdps_patient_id') }}"}
      - {name: event_date, description: "{{ doc('hdps_event_date') }}"}
      - {name: code_system, description: "{{ doc('hdps_code_system') }}"}
      - {name: raw_code, description: "{{ doc('hdps_raw_code') }}"}
      - {name: copies, description: "{{ doc('hdps_copies') }}"}
      - {name: code_number, description: "{{ doc('hdps_code_number') }}"}
      - {name: concept_id, description: "{{ doc('hdps_record_concept_id') }}"}
      - {name: days_supply, description: "{{ doc('hdps_days_supply') }}"}
      - {name: end_date, description: "{{ doc('hdps_supply_end_date') }}"}
      - {name: result_value, description: "{{ doc('hdps_result_value') }}"}
      - {name: result_unit, description: "{{ doc('hdps_result_unit') }}"}
      - {name: measured_value, description: "{{ doc('hdps_measured_value') }}"}
      - {name: measured_unit, description: "{{ doc('hdps_measured_unit') }}"}
      - {name: range_low, description: "{{ doc('hdps_range_low') }}"}
      - {name: range_high, description: "{{ doc('hdps_range_high') }}"}
      - {name: note, description: "{{ doc('hdps_note') }}"}
      - name: claim_size
        description: The quantity, or else the days of supply, that a reversal shares with its claim. Only where there can be reversals.
      - name: is_reversal
        description: The row has a negative quantity, supply or count. Only where there can be reversals.
      - name: is_main_code
        description: The code is from `code`, and not from `other_codes`. Only with those, and not once a view of records is replaced.

  - name: hdps_standing_records
    description: >-
      The records without reversals and the claims that they cancel. Code lists and the lookback rule read these.
      Grain: one row for each row of hdps_stg_records that stands.
    config: *with_rare_columns
    columns:
      - {name: dimension, description: "{{ doc('hdps_dimension') }}"}
      - {name: patient_id, description: "{{ doc('hdps_patient_id') }}"}
      - {name: event_date, description: "{{ doc('hdps_event_date') }}"}
      - {name: code_system, description: "{{ doc('hdps_code_system') }}"}
      - {name: raw_code, description: "{{ doc('hdps_raw_code') }}"}
      - name: copies
        description: How many of the row's records stand.
      - {name: code_number, description: "{{ doc('hdps_code_number') }}"}
      - {name: concept_id, description: "{{ doc('hdps_record_concept_id') }}"}
      - {name: days_supply, description: "{{ doc('hdps_days_supply') }}"}
      - {name: end_date, description: "{{ doc('hdps_supply_end_date') }}"}
      - {name: result_value, description: "{{ doc('hdps_result_value') }}"}
      - {name: result_unit, description: "{{ doc('hdps_result_unit') }}"}
      - {name: measured_value, description: "{{ doc('hdps_measured_value') }}"}
      - {name: measured_unit, description: "{{ doc('hdps_measured_unit') }}"}
      - {name: range_low, description: "{{ doc('hdps_range_low') }}"}
      - {name: range_high, description: "{{ doc('hdps_range_high') }}"}
      - {name: note, description: "{{ doc('hdps_note') }}"}

  - name: hdps_windowed_records
    description: >-
      The records of the cohort's patients that are inside a lookback window, before any code is cleaned or excluded.
      Grain: one row for each standing record inside any window of its dimension.
    columns:
      - {name: dimension, description: "{{ doc('hdps_dimension') }}"}
      - {name: patient_id, description: "{{ doc('hdps_patient_id') }}"}
      - {name: entry_key, description: "{{ doc('hdps_entry_key') }}"}
      - {name: index_date, description: "{{ doc('hdps_index_date') }}"}
      - {name: event_date, description: "{{ doc('hdps_event_date') }}"}
      - name: days_before
        description: Days from the record to the index date, which is day 0. Null in a dimension without dates.
      - {name: code_system, description: "{{ doc('hdps_code_system') }}"}
      - {name: raw_code, description: "{{ doc('hdps_raw_code') }}"}
      - {name: copies, description: "{{ doc('hdps_copies') }}"}
      - {name: code_number, description: "{{ doc('hdps_code_number') }}"}
      - {name: result_value, description: "{{ doc('hdps_result_value') }}"}
      - {name: result_unit, description: "{{ doc('hdps_result_unit') }}"}
      - {name: range_low, description: "{{ doc('hdps_range_low') }}"}
      - {name: range_high, description: "{{ doc('hdps_range_high') }}"}
      - {name: note, description: "{{ doc('hdps_note') }}"}

  - name: hdps_dimension_settings
    description: >-
      The study's settings for the codes of each dimension. Grain: one row for each dimension that the study reads.
    data_tests:
      - hdps_key: {arguments: {columns: [dimension]}}
    columns:
      - {name: dimension, description: "{{ doc('hdps_dimension') }}"}
      - name: has_candidates
        description: The dimension yields candidates, and does not only serve code lists.
      - name: has_spellings
        description: Its codes can be spelt in several ways, which words and concepts cannot.
      - name: has_notes
        description: Its codes are the words of notes.
      - {name: coding, description: "{{ doc('hdps_coding') }}"}
      - {name: case_rule, description: "{{ doc('hdps_case_rule') }}"}
      - name: category_digits
        description: The digits before the dot of an ICD-9 code, if `coding` tells diagnoses from procedures.
      - name: kept_characters
        description: The setting `truncate`.
      - name: has_map
        description: The dimension has a mapping table.
      - name: drops_unmapped
        description: A code without a group is left out.
      - name: labels_have_system
        description: The label file names each code's coding system.
      - name: min_mapped
        description: The share of each arm's records that the user's map must have a group for, or 0.
      - name: min_matched
        description: The least share of ids that must match the cohort's.

  - name: hdps_raw_codes
    description: >-
      The codes of each dimension as they were written, with the records that lack a date or a usable count.
      Grain: one row for each dimension, coding system and written code, a missing code included.
    data_tests:
      - hdps_key: {arguments: {columns: [dimension, code_system, "coalesce(raw_code, '(missing)')"]}}
    columns:
      - {name: dimension, description: "{{ doc('hdps_dimension') }}"}
      - {name: code_system, description: "{{ doc('hdps_code_system') }}"}
      - {name: raw_code, description: "{{ doc('hdps_raw_code') }}"}
      - name: first_date
        description: The earliest date of the code's records, those of `real_dates` apart.
      - name: last_date
        description: The latest such date.
      - name: first_ordinary_date
        description: The earliest such date that is not some program's day zero, like 1970-01-01.
      - name: records
        description: The records that have the code, in the whole table.
      - name: undated
        description: The code's records without a date.
      - name: miscounted
        description: The code's records whose count is missing, or not a whole number from 0 to 1,000,000.

  - name: hdps_code_groups
    description: >-
      The mapping tables. Grain: one row for each dimension, full code and group.
    data_tests:
      - hdps_key: {arguments: {columns: [dimension, comparable_code, code_group]}}
    columns:
      - {name: dimension, description: "{{ doc('hdps_dimension') }}"}
      - {name: comparable_code, description: "{{ doc('hdps_comparable_code') }}"}
      - {name: code_group, description: "{{ doc('hdps_code_group') }}"}

  - name: hdps_code_labels
    description: >-
      The label files. Grain: one row for each dimension and code.
    data_tests:
      - hdps_key: {arguments: {columns: [dimension, comparable_code]}}
    columns:
      - {name: dimension, description: "{{ doc('hdps_dimension') }}"}
      - {name: comparable_code, description: "{{ doc('hdps_comparable_code') }}"}
      - {name: label, description: "{{ doc('hdps_label') }}"}
      - {name: chapter, description: "{{ doc('hdps_chapter') }}"}

  - name: hdps_full_codes
    description: >-
      The one spelling of each written code, beside the style of its table. Grain: one row for each dimension,
      coding system and written code that is not blank.
    data_tests:
      - hdps_key: {arguments: {columns: [dimension, code_system, raw_code]}}
    columns:
      - {name: dimension, description: "{{ doc('hdps_dimension') }}"}
      - {name: code_system, description: "{{ doc('hdps_code_system') }}"}
      - {name: raw_code, description: "{{ doc('hdps_raw_code') }}"}
      - name: records
        description: The records that have the code, in the whole table.
      - {name: system_prefix, description: "{{ doc('hdps_system_prefix') }}"}
      - name: written
        description: The code as it was written, trimmed.
      - {name: full_code, description: "{{ doc('hdps_full_code') }}"}
      - {name: comparable_code, description: "{{ doc('hdps_comparable_code') }}"}
      - name: short_code
        description: The full code after shortening.
      - {name: coding, description: "{{ doc('hdps_coding') }}"}
      - {name: case_rule, description: "{{ doc('hdps_case_rule') }}"}
      - {name: category_digits, description: "{{ doc('hdps_category_digits') }}"}
      - {name: has_dots, description: "{{ doc('hdps_has_dots') }}"}
      - {name: has_leading_zeros, description: "{{ doc('hdps_has_leading_zeros') }}"}
      - {name: has_trailing_zeros, description: "{{ doc('hdps_has_trailing_zeros') }}"}
      - {name: is_serial, description: "{{ doc('hdps_is_serial') }}"}

  - name: hdps_code_styles
    description: >-
      How the recorded codes are written. Grain: one row for each dimension and coding system.
    data_tests:
      - hdps_key: {arguments: {columns: [dimension, system_prefix]}}
    columns:
      - {name: dimension, description: "{{ doc('hdps_dimension') }}"}
      - {name: system_prefix, description: "{{ doc('hdps_system_prefix') }}"}
      - {name: coding, description: "{{ doc('hdps_coding') }}"}
      - {name: case_rule, description: "{{ doc('hdps_case_rule') }}"}
      - {name: category_digits, description: "{{ doc('hdps_category_digits') }}"}
      - {name: has_dots, description: "{{ doc('hdps_has_dots') }}"}
      - {name: has_leading_zeros, description: "{{ doc('hdps_has_leading_zeros') }}"}
      - {name: has_trailing_zeros, description: "{{ doc('hdps_has_trailing_zeros') }}"}
      - {name: is_serial, description: "{{ doc('hdps_is_serial') }}"}

  - name: hdps_listed_codes
    description: >-
      The codes of lists, exclusions, maps and label files, spelt as the records are. Grain: one row for each
      listed code and coding system of its dimension.
    data_tests:
      - hdps_key: {arguments: {columns: [dimension, list_key, part_number, list_role, written_prefix, written, is_prefix, system_prefix]}}
    columns:
      - {name: dimension, description: "{{ doc('hdps_dimension') }}"}
      - name: list_key
        description: The place of the code list in the study. 0 for a dimension's own exclusions, map and labels.
      - name: part_number
        description: The place of the part in its code list, or 0.
      - name: list_role
        description: Where the code is listed, which is `codes`, `except`, `exclude`, `exclude_groups`, `map` or `labels`.
      - name: is_checked
        description: Recorded codes that this one nearly matches are reported.
      - name: written_prefix
        description: The coding system that is listed with the code, with a colon, or else empty.
      - name: written
        description: The code as it is listed, without its system and its final `*`.
      - name: is_prefix
        description: The listed code matches every code that starts with it.
      - {name: system_prefix, description: "{{ doc('hdps_system_prefix') }}"}
      - {name: comparable_code, description: "{{ doc('hdps_comparable_code') }}"}

  - name: hdps_code_matches
    description: >-
      What each listed code matches. Grain: one row for each listed code and written code.
    data_tests:
      - hdps_key: {arguments: {columns: [dimension, list_key, part_number, list_role, written_prefix, written, is_prefix, code_system, raw_code]}}
    columns:
      - {name: dimension, description: "{{ doc('hdps_dimension') }}"}
      - name: list_key
        description: The place of the code list in the study. 0 for a dimension's own exclusions, map and labels.
      - name: part_number
        description: The place of the part in its code list, or 0.
      - name: list_role
        description: Where the code is listed, which is `codes`, `except`, `exclude`, `exclude_groups`, `map` or `labels`.
      - name: written_prefix
        description: The coding system that is listed with the code, with a colon, or else empty.
      - name: written
        description: The code as it is listed, without its system and its final `*`.
      - name: is_prefix
        description: The listed code matches every code that starts with it.
      - {name: system_prefix, description: "{{ doc('hdps_system_prefix') }}"}
      - {name: code_system, description: "{{ doc('hdps_code_system') }}"}
      - {name: raw_code, description: "{{ doc('hdps_raw_code') }}"}

  - name: hdps_near_misses
    description: >-
      Recorded codes that a listed code nearly matches. Grain: one row for each listed code, recorded code and
      cause.
    data_tests:
      - hdps_key: {arguments: {columns: [dimension, list_key, list_role, listed, recorded, cause]}}
    columns:
      - {name: dimension, description: "{{ doc('hdps_dimension') }}"}
      - name: list_key
        description: The place of the code list in the study. 0 for a dimension's own exclusions, map and labels.
      - name: list_role
        description: Where the code is listed, which is `codes`, `except`, `exclude`, `exclude_groups`, `map` or `labels`.
      - name: listed
        description: The code as it is listed.
      - name: recorded
        description: The code as the records have it.
      - name: cause
        description: A missing `coding`, another `spelling`, or a listed code that is the `start` or `possible start` of the recorded one.

  - name: hdps_reversals
    description: >-
      Reversals, and the claims that they cancel. Grain: one row for each dimension, patient, code, size and
      day, for claims and for reversals apart.
    data_tests:
      - hdps_key: {arguments: {columns: [dimension, patient_id, claim_code, claim_size, claim_day, is_reversal]}}
    columns:
      - {name: dimension, description: "{{ doc('hdps_dimension') }}"}
      - {name: patient_id, description: "{{ doc('hdps_patient_id') }}"}
      - name: claim_code
        description: The code as it was written, or the standard concept.
      - name: claim_size
        description: The quantity, or else the days of supply, without its sign. 0 if there is neither.
      - name: claim_day
        description: The date, in days since 1970. A missing date comes after all others.
      - name: is_reversal
        description: The rows are reversals, and not the claims that they cancel.
      - name: copies
        description: How many records the rows stand for.
      - name: standing
        description: How many of those are left.

  - name: hdps_people_joins
    description: >-
      How patients, enrolment and deaths join those who may enter. Grain: one row for each table that has
      rows, and arm.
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
