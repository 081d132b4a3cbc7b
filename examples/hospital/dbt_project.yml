name: hospital
profile: hospital

flags:
  send_anonymous_usage_stats: false

models:
  hdps_duck:
    cohort:
      hdps_stg_enrolment: {+enabled: false}   # models/hdps_stg_enrolment.sql takes its place

# From: hdps-duck dbt-vars study.yml --project
vars:
  patients:
    from:
      source: [ehr, patient]
    birth_date: born_on
    sex: gender
  enrolment:
    from:
      source: [ehr, encounter]
    start: arrived_on
    end: left_on
  cohort:
    id: mrn
    comparator: ACEI
    arms:
      ACEI:
        in: [medicines]
        codes: [2.5.1.1]
      ARB:
        in: [medicines]
        codes: [2.5.2.1]
    covariates: [age, sex, year]
  outcomes:
    dementia:
      in: [problems]
      codes: [290*]
  dimensions:
    problems:
      from:
        source: [ehr, problem]
      code: icd9
      date: noted_on
      lookback_days: all
      coding: icd9
      truncate: 3
    medicines:
      from:
        source: [ehr, medication]
      code: bnf
      date: ordered_on
  analysis: {top_codes: 200, min_patients: 10, cutoffs: exact, zero_cell: 0.1, ranking: bross, invert_rr_cd: false,
    k: 20, drop_instruments: false, instrument_exposure: 1.5, instrument_outcome: 0.5, shared_score: false}
  id_type: integer
