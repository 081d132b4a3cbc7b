# The hdPS study of antihypertensives and dementia in Hong Kong's Hospital Authority data, as it was published
# with the R package github.com/Cainefm/hdps. Here it runs on simulated claims:
#   python make_data.py && hdps-duck run study.yml --out results
# The code lists hold the simulator's invented codes. Replace them with your own.
name: Antihypertensives and dementia

patients: {from: patients.parquet, birth_date: birth_date, sex: sex}
enrolment: {from: enrolment.parquet, start: start_date, end: end_date}
deaths: {from: deaths.parquet, date: death_date}

cohort:
  comparator: ACEI
  arms:
    classes: {in: rx, codes: {from: codelists/antihypertensives.csv, category: class}}
  combination_arm: Combination
  min_age: 40
  first_index_date: 2007-01-01
  last_index_date: 2019-12-31
  study_end: 2020-12-31
  follow_up: intention_to_treat
  shared_period: false  # the study compared each class with every user of an ACEI

  # 32 predefined covariates: these three, 18 comorbidities, 9 groups of drugs and two blood pressures.
  covariates: [age, sex, year]
  categorical: [year]
  histories:
    had: {in: dx, codes: {from: codelists/comorbidities.csv, category: condition}, lookback_days: all}
    took: {in: rx, codes: {from: codelists/medicines.csv, category: group}, lookback_days: 90}
  measurements:
    systolic: {in: vitals, codes: SBP, summary: mean, lookback_days: 365, plausible: [60, 300]}
    diastolic: {in: vitals, codes: DBP, summary: mean, lookback_days: 365, plausible: [30, 200]}

outcomes:
  dementia: {in: dx, codes: codelists/dementia.csv}

dimensions:
  dx:
    from: dx.parquet
    code: code
    date: event_date
    lookback_days: all
    truncate: 3
    exclude: codelists/dementia.csv
    labels: {from: dx_labels.parquet, chapter: chapter}
  rx:
    from: rx.parquet
    code: code
    date: event_date
    days_supply: days_supply
    lookback_days: 90
    labels: {from: rx_labels.parquet, chapter: chapter}
  lab:
    from: lab.parquet
    code: code
    date: event_date
    lookback_days: 365
    labels: {from: lab_labels.parquet, chapter: chapter}
  vitals: {from: vitals.parquet, code: code, date: event_date, value: mmhg, candidates: false}

analysis:
  top_codes: all
  k: 250
  zero_cell: 0.1
  numeric_terms: linear
  estimand: ate
  stabilize: true
  truncate_percentile: 99

sensitivity:
  top_10: {k: 10}
  top_50: {k: 50}
  top_100: {k: 100}
  top_150: {k: 150}
  top_200: {k: 200}
  top_500: {k: 500}
  no_instruments: {drop_instruments: true, instrument_exposure: 1.5, instrument_outcome: 0.5}
  # The paper ends here. These two show changes of design.
  lag: {cohort: {follow_up: {start_day: 365}}}
  as_treated: {cohort: {follow_up: {design: as_treated, grace_days: 90}}}

labels:
  arms: {BB: Beta-blockers, Diuretic: Diuretics}
  outcomes: {dementia: incident dementia}
  covariates:
    year: Calendar year at entry
    systolic: Mean systolic pressure (mmHg)
    diastolic: Mean diastolic pressure (mmHg)
  analyses: {no_instruments: Without instruments, lag: Lag of one year, as_treated: As treated}
