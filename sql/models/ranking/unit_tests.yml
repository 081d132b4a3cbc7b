# Each test sets the vars and macros that its model reads, so it holds whatever study a project runs.
unit_tests:
  - name: hdps_unit_prevalence_is_distance_from_a_half
    description: Of 100 patients, codes in 95, 40, 60 and 2. The tie of 40 with 60 goes by code.
    model: hdps_candidates
    overrides: {vars: {analysis: {top_codes: 2, min_patients: 3}}}
    given:
      - input: ref('hdps_sample_histogram')
        format: csv
        rows: |
          sample_key,code_key,patients
          1,1,95
          1,2,60
          1,3,40
          1,4,2
      - input: ref('hdps_samples')
        rows: [{sample_key: 1, all_patients: 100}]
      - input: ref('hdps_codes')
        format: csv
        rows: |
          code_key,dimension,kind
          1,dx,code
          2,dx,code
          3,dx,code
          4,dx,code
    expect:
      rows: [{code_key: 2, prevalence_rank: 1}, {code_key: 3, prevalence_rank: 2}]

  - name: hdps_unit_cutoffs_are_exact_quantiles
    description: Counts of 1, 1, 2 and 7 have a median of 1.5 and a 75th percentile of 3.25.
    model: hdps_recurrence
    overrides: {vars: {analysis: {cutoffs: exact}}}
    given:
      - input: ref('hdps_sample_histogram')
        format: csv
        rows: |
          sample_key,code_key,records,patients
          1,1,1,2
          1,1,2,1
          1,1,7,1
      - input: ref('hdps_candidates')
        rows: [{sample_key: 1, code_key: 1, kind: code, patients: 4, zeros: 0}]
    expect:
      rows: [{level: once, min_count: 1}, {level: sporadic, min_count: 2}, {level: frequent, min_count: 4}]

  - name: hdps_unit_a_level_that_repeats_a_lower_one_is_dropped
    model: hdps_cells
    overrides: {vars: {analysis: {ranking: bross}}}
    given:
      - input: ref('hdps_recurrence')
        format: csv
        rows: |
          sample_key,code_key,level_order,level,min_count
          1,1,1,once,1
          1,1,2,sporadic,1
          1,1,3,frequent,2
      - input: ref('hdps_sample_histogram')
        format: csv
        rows: |
          sample_key,code_key,records,patients,exposed,events
          1,1,1,6,4,1
          1,1,2,3,1,2
      - input: ref('hdps_samples')
        rows: [{sample_key: 1, all_patients: 20, all_exposed: 10, all_events: 5}]
    expect:
      rows:
        - {level: once, patients: 9, exposed: 5, events: 3}
        - {level: frequent, patients: 3, exposed: 1, events: 2}

  - name: hdps_unit_bross_formula
    description: With prevalences of 3/4 and 1/4 and a risk ratio of 5, the bias is (3 + 1) / (1 + 1).
    model: hdps_scores
    overrides: {vars: {analysis: {zero_cell: 0.1}}}
    given:
      - input: ref('hdps_cells')
        rows: [{patients: 16, exposed: 12, events: 10, all_patients: 32, all_exposed: 16, all_events: 12}]
    expect:
      rows: [{pc1: 0.75, pc0: 0.25, rr_ce: 3, rr_cd: 5, bias: 2}]

  - name: hdps_unit_wide_has_every_patient_at_risk
    description: Patient 2 has too few records, 3 has no flag, and 4 is not at risk.
    model: hdps_wide
    # Some studies have no hdps_outsiders, so it cannot be an input.
    overrides: {vars: {warehouse: {wide_columns: 1}}, macros: {hdps_is_used: false}}
    given:
      - input: ref('hdps_ranking')
        rows: [{sample_key: 1, code_key: 7, min_count: 2, selected: true, selection_rank: 1}]
      - input: ref('hdps_samples')
        rows: [{sample_key: 1, outcome: stroke, target_key: 1}]
      - input: ref('hdps_cohort')
        format: csv
        rows: |
          entry_key,arm,arm_key
          1,one,0
          2,two,1
          3,three,1
          4,four,1
      - input: ref('hdps_cases')
        rows: [{outcome: stroke, entry_key: 4, is_at_risk: false}]
      - input: ref('hdps_code_counts')
        rows: [{entry_key: 1, code_key: 7, records: 2}, {entry_key: 2, code_key: 7, records: 1}]
    expect:
      rows: [{arm: one, covariate_1: 1}, {arm: two, covariate_1: 0}, {arm: three, covariate_1: 0}]
