models:
  - name: hdps_list_items
    description: >-
      The OMOP concepts that the code lists name, with their flags. Grain: one row for each part of a list,
      concept and set of flags.
    data_tests:
      - hdps_key: {arguments: {columns: [list_key, part_number, concept_id, takes_descendants, takes_mapped, is_excluded]}}
    columns:
      - {name: list_key, description: "{{ doc('hdps_list_key') }}"}
      - {name: part_number, description: "{{ doc('hdps_part_number') }}"}
      - {name: concept_id, description: "{{ doc('hdps_concept_id') }}"}
      - name: takes_descendants
        description: The concept's descendants count too.
      - name: takes_mapped
        description: The concepts that map to it, or to a descendant that counts, count too.
      - name: is_excluded
        description: The item takes concepts out of the set.

  - name: hdps_item_concepts
    description: >-
      The concepts that each item of a list reaches. Grain: one row for each part of a list, item and concept, once
      as included and once as excluded.
    data_tests:
      - hdps_key: {arguments: {columns: [list_key, part_number, item_id, concept_id, is_excluded]}}
    columns:
      - {name: list_key, description: "{{ doc('hdps_list_key') }}"}
      - {name: part_number, description: "{{ doc('hdps_part_number') }}"}
      - {name: item_id, description: The concept that the list names.}
      - {name: concept_id, description: "{{ doc('hdps_concept_id') }}"}
      - {name: is_excluded, description: As in hdps_list_items.}

  - name: hdps_list_concepts
    description: >-
      The resolved concept sets. Grain: one row for each part of a list and concept.
    data_tests:
      - hdps_key: {arguments: {columns: [list_key, part_number, concept_id]}}
    columns:
      - {name: list_key, description: "{{ doc('hdps_list_key') }}"}
      - {name: part_number, description: "{{ doc('hdps_part_number') }}"}
      - {name: concept_id, description: "{{ doc('hdps_concept_id') }}"}

  - name: hdps_list_codes
    description: >-
      The codes of the plain dimensions that code lists read. Grain: one row for each dimension and code as
      written.
    data_tests:
      - hdps_key: {arguments: {columns: [scan, code_system, raw_code]}}
    columns:
      - {name: scan, description: "{{ doc('hdps_scan') }}"}
      - {name: code_system, description: "{{ doc('hdps_code_system') }}"}
      - {name: raw_code, description: "{{ doc('hdps_raw_code') }}"}
      - {name: dimension, description: "{{ doc('hdps_dimension') }}"}
      - {name: first_date, description: As in hdps_raw_codes.}
      - {name: last_date, description: As in hdps_raw_codes.}
      - {name: first_ordinary_date, description: As in hdps_raw_codes.}
      - name: records
        description: The records that have the code, in the whole table.

  - name: hdps_list_members
    description: >-
      What puts a record into each code list. Grain: one row for each list, scan, and written code or
      concept, and each rule of the list.
    data_tests:
      - hdps_key: {arguments: {columns: [list_key, scan, code_system, raw_code, concept_id, rule_key]}}
    columns:
      - {name: list_key, description: "{{ doc('hdps_list_key') }}"}
      - name: rule_key
        description: >-
          0 where having the code is enough, and otherwise the place in the list of the part that asks for a value or
          a second record.
      - {name: scan, description: "{{ doc('hdps_scan') }}"}
      - {name: code_system, description: "{{ doc('hdps_code_system') }}"}
      - name: raw_code
        description: The code as it was written. Empty on OMOP.
      - name: concept_id
        description: The concept. 0 on plain claims.
      - name: code
        description: The code or concept in the form by which distinct codes are counted.
      - name: first_day
        description: The first day of the list's window, in days after the index date.
      - name: last_day
        description: The last day of the list's window, in days after the index date.

  - name: hdps_confirmations
    description: >-
      When a record is first confirmed by a second. Grain: at most one row for each list and possible entry.
    data_tests:
      - hdps_key: {arguments: {columns: [list_key, start_key]}}
    columns:
      - {name: list_key, description: "{{ doc('hdps_list_key') }}"}
      - {name: start_key, description: "{{ doc('hdps_start_key') }}"}
      - name: last_day
        description: The last day of the list's window. For an outcome, the day before follow-up starts.
      - name: event_day
        description: The day on which the pair of records counts, in days after the index date.

  - name: hdps_list_hits
    description: >-
      What each possible entry has of the lists of rules, histories, scores and outcomes. Grain: at most one
      row for each list and possible entry.
    data_tests:
      - hdps_key: {arguments: {columns: [list_key, start_key]}}
    columns:
      - {name: list_key, description: "{{ doc('hdps_list_key') }}"}
      - {name: start_key, description: "{{ doc('hdps_start_key') }}"}
      - name: days_before
        description: The days in the window that have a record. Counted past 1 only where `min_days` asks.
      - name: first_day_after
        description: For an outcome, its first record from the start of follow-up on, in days after the index date.
      - name: has_undated
        description: A record of the list lacks its date.

  - name: hdps_drug_codes
    description: >-
      The codes under which a dimension records the study drugs, which do not count on the index day. Grain: one
      row for each scan, and written code or concept.
    data_tests:
      - hdps_key: {arguments: {columns: [scan, code_system, raw_code, concept_id]}}
    columns:
      - {name: scan, description: "{{ doc('hdps_scan') }}"}
      - {name: code_system, description: "{{ doc('hdps_code_system') }}"}
      - {name: raw_code, description: "{{ doc('hdps_raw_code') }}"}
      - {name: concept_id, description: "{{ doc('hdps_concept_id') }}"}

  - name: hdps_code_systems
    description: >-
      The coding system of each code that lists read. Grain: one row for each scan, and written code or source
      concept.
    data_tests:
      - hdps_key: {arguments: {columns: [scan, code_system, raw_code, concept_id]}}
    columns:
      - {name: scan, description: "{{ doc('hdps_scan') }}"}
      - {name: code_system, description: "{{ doc('hdps_code_system') }}"}
      - {name: raw_code, description: "{{ doc('hdps_raw_code') }}"}
      - {name: concept_id, description: "{{ doc('hdps_concept_id') }}"}
      - name: system_name
        description: The coding system, such as ICD9 or SNOMED, or `either` for a code that both ICD revisions could have.
      - name: is_named
        description: The data name the system, and it is not guessed from the shape of the codes.
      - name: is_like_icd
        description: The dimension's `coding` or the code's dot suggests an ICD code.

  - name: hdps_list_systems
    description: >-
      The coding systems of each list that may leave one out. Grain: one row for each such list and system.
    data_tests:
      - hdps_key: {arguments: {columns: [list_key, system_name]}}
    columns:
      - {name: list_key, description: "{{ doc('hdps_list_key') }}"}
      - name: system_name
        description: The coding system, such as ICD9 or SNOMED, or `either` for a code that both ICD revisions could have.
      - name: subject
        description: What the system codes, which is `procedures`, `drugs`, `tests` or `other`.
      - name: is_named
        description: The data name the system, and it is not guessed from the shape of the codes.
      - name: codes
        description: The system's distinct recorded codes.
      - name: icd_codes
        description: Those of them that look like ICD codes.
      - name: is_covered
        description: The list has a code of the system.

  - name: hdps_list_terms
    description: >-
      The lines under which the supplement shows each list. Grain: one row for each list, dimension, term and code
      that counts towards it.
    data_tests:
      - hdps_key: {arguments: {columns: [list_key, dimension, kind, term, code]}}
    columns:
      - {name: list_key, description: "{{ doc('hdps_list_key') }}"}
      - {name: dimension, description: "{{ doc('hdps_dimension') }}"}
      - name: kind
        description: The study gives the term (`listed`) or takes it out (`excepted`), or a listed one reaches it (`recorded`).
      - {name: term, description: "A code as it was written, a prefix with its `*`, or a concept."}
      - {name: code, description: "As in hdps_list_members. Empty if the term matches no code."}
      - {name: system_prefix, description: "The term's coding system, as in hdps_full_codes. Null if it may be of several."}
      - {name: label_code, description: The term in the spelling by which it is compared with labels. Null for a concept.}
      - {name: concept_id, description: The term as a concept. 0 on plain claims.}

  - name: hdps_list_counts
    description: >-
      The names and counts of the code lists. Grain: one row for each list, dimension and term, and one for each
      list's total.
    data_tests:
      - hdps_key: {arguments: {columns: [list_key, "coalesce(dimension, '')", kind, "coalesce(term, '')"]}}
    columns:
      - {name: list_key, description: "{{ doc('hdps_list_key') }}"}
      - {name: list_role, description: "The block that holds the list, such as `arms` or `outcomes`."}
      - name: part_of
        description: The score or category that the list belongs to, or the dimension that excludes it. Otherwise empty.
      - {name: list_name, description: The list's name in the study.}
      - {name: dimension, description: "The dimension that the term is looked for in. Null for a total."}
      - {name: kind, description: "As in hdps_list_terms, or `total`."}
      - {name: term, description: As in hdps_list_terms. Null for a total.}
      - {name: label, description: "The term's name, from the dimension's `labels` or the vocabulary."}
      - {name: category, description: The name of the term's shortened code.}
      - name: reach
        description: What a listed concept takes in beside itself, such as `descendants` or `nothing`. Otherwise null.
      - {name: patients, description: "The patients of all arms who have the term, or for a total any term of the list."}
