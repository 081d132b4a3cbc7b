# A study of simulated patients. truth.csv holds the effects that it should find.
# Change a setting, then: hdps-duck run study.yml --out results
name: A simulated new anticoagulant and bleeding

cohort:
  from: cohort.parquet   # those who started either drug after the new one's launch
  comparator: warfarin
  covariates:
    [age, female, bleeding_score, diabetes, hypertension, dyslipidaemia, stroke, heart_disease, arrhythmia,
     thyroid_disorder, liver_disease, smoking, copd, depression]

outcomes:
  bleed: {event: bleed}   # within 180 days

dimensions:   # the records of both cohorts; each entry looks back 365 days from its own index date
  dx: {from: dx.parquet, date: event_date, truncate: 3, labels: {from: dx_labels.parquet}}
  rx: {from: rx.parquet, date: event_date, labels: {from: rx_labels.parquet}}
  lab: {from: lab.parquet, date: event_date, labels: {from: lab_labels.parquet}}

risk_score:   # adds the analysis `drs`: strata by decile of the score
  historical:
    from: historical.parquet   # the comparator's users before the launch, with the cohort's columns
    follow_up_days: 180        # lets the run check that their follow-up ends before the launch
  demographics: [age, female]
  established: [bleeding_score]
  model: 14        # lasso on every block, with the 500 codes as 30 principal components
  compare: paper   # risk_models.csv gets a row for each of the 14 published models

analysis:   # the hdPS analysis, reported as `hdps`
  k: 100

sensitivity:
  risk_matched: {balance_on: risk, adjustment: matching}
  both_strata: {balance_on: both, adjustment: strata}
  both_matched: {balance_on: both, adjustment: matching}
