models:
  - name: hdps_cells
    description: >-
      Each covariate's 2x2 tables with treatment and with the outcome. Grain: one row for each sample, code
      and level that remains.
    data_tests:
      - hdps_key: {arguments: {columns: [sample_key, code_key, min_count]}}
    columns:
      - name: patients
        description: Patients with the covariate.
      - name: exposed
        description: Those of them in the target arm.
      - name: events
        description: Those of them with the event.

  - name: hdps_scores
    description: >-
      The Bross formula, after the zero-cell correction. Grain: one row for each sample and covariate.
    data_tests:
      - hdps_key: {arguments: {columns: [sample_key, code_key, min_count]}}

  - name: hdps_ranks
    description: >-
      The order of the covariates, and which of them look like instruments. Grain: one row for each sample and
      covariate.
    data_tests:
      - hdps_key: {arguments: {columns: [sample_key, rank]}}

  - name: hdps_ranking
    description: >-
      Every candidate covariate with its scores, and the top k marked. Grain: one row for each target, outcome
      and covariate.
    data_tests:
      - hdps_key: {arguments: {columns: [target, outcome, dimension, code, min_count]}}
    columns:
      - name: target
        description: The arm that is compared with the comparator.
      - name: comparator
        description: The comparator arm.
      - name: outcome
        description: The outcome for which the covariates were ranked.
      - name: dimension
        description: The dimension that the code is from.
      - name: code
        description: The code, after shortening or mapping.
      - name: rank
        description: 1 for the highest score. Undefined scores come last.
      - name: level
        description: The name of the level, such as once, sporadic or frequent.
      - name: min_count
        description: A patient has the covariate with at least this many records of the code.
      - name: patients
        description: Patients of the two arms with the covariate.
      - name: pc1
        description: Its prevalence in the target arm.
      - name: pc0
        description: Its prevalence in the comparator arm.
      - name: rr_ce
        description: pc1 / pc0.
      - name: rr_cd
        description: The risk of the outcome with the covariate, over the risk without it.
      - name: bias
        description: Bross's multiplicative bias.
      - name: abs_log_bias
        description: The absolute logarithm of bias.
      - name: selected
        description: Among the first k by selection_rank.
      - name: instrument_like
        description: Strongly tied to treatment, and weakly to the outcome.
      - name: selection_rank
        description: The rank among covariates that may be selected. Null for the others.
      - name: label
        description: The code's name, if the study has labels.
      - name: chapter
        description: The code's chapter, if the study has labels.
      - name: patients_target
        description: Patients of the target arm with the covariate.
      - name: patients_comparator
        description: Patients of the comparator arm with the covariate.
      - name: events
        description: Patients with both the covariate and the event.
      - name: sample_key
        description: The row of hdps_samples.
      - name: code_key
        description: The row of hdps_codes.

  - name: hdps_selected
    description: >-
      The selected covariates as a long matrix. Grain: one row for each target, outcome, patient and selected
      covariate that the patient has.
    data_tests:
      - hdps_key: {arguments: {columns: [target, outcome, patient_id, rank]}}
    columns:
      - name: target
        description: The arm that is compared with the comparator.
      - name: comparator
        description: The comparator arm.
      - name: outcome
        description: The outcome for which the covariates were ranked.
      - name: patient_id
        description: A patient who has the covariate.
      - name: rank
        description: The covariate's rank in hdps_ranking.
      - name: dimension
        description: The dimension that the code is from.
      - name: code
        description: The code, after shortening or mapping.
      - name: level
        description: The name of the level, such as once, sporadic or frequent.

  - name: hdps_wide
    description: >-
      The selected covariates as a wide matrix of 0 and 1. `covariate_N` is the covariate whose `selection_rank`
      in hdps_ranking is N, for the same target and outcome; past the last one selected it is 0 throughout.
      Grain: one row for each target, outcome and patient at risk, with or without any flag.
    data_tests:
      - hdps_key: {arguments: {columns: [target, outcome, patient_id]}}
    columns:
      - name: target
        description: The arm that is compared with the comparator.
      - name: comparator
        description: The comparator arm.
      - name: outcome
        description: The outcome for which the covariates were ranked.
      - name: patient_id
        description: The patient.
      - name: arm
        description: The patient's own arm, which is the target or the comparator.
      - name: covariate_1
        description: 1 if the patient has the first selected covariate, and so on for the other columns.
