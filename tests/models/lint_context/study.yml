# The vars under which SQLFluff renders the models: a study that uses as many of their parts as one can.
omop:
  from: cdm
  cohorts:
    users:
      id: 1
      digest: "0"
      rules: [adults]
      texts: []
      concept_sets: [{id: 0, items: [{id: 2, descendants: true, mapped: true, excluded: false}]}]
      treatments: [{in: drugs, match: standard, concept_set: 0}]
      queries: {}
      selected: &columns {drug_era: [person_id]}
      read: *columns
      tested: *columns
cohort:
  from: cohort
  comparator: A
  covariates: [age, sex]
  washout_days: 365
  exclude:
    cancer: {in: dx, codes: ["14*"]}
  histories:
    diabetes: {in: conditions, codes: [1]}
    raised: {in: dx, codes: [a], result: {above: 7}, confirm_within_days: 90, window: [-365, -31]}
  measurements:
    pressure: {in: dx, codes: [b], plausible: [60, 260]}
  categories:
    smoking: {in: dx, levels: {current: {codes: [c]}, never: {codes: [d]}}}
  utilisation:
    visit_days: {in: dx, count: days}
  follow_up: {design: as_treated}
  arms:
    A: {in: drugs, codes: [2]}
    B: {in: cohort, codes: [1]}
outcomes:
  dementia: {in: dx, codes: ["290*"]}
  fall: {in: dx, codes: ["E88*"], follow_up: {design: fixed, days: 90, start_day: 7}}
dimensions:
  conditions: {visit: split}
  dx: {from: dx, date: day, coding: icd, system: revision, truncate: 3, ever: true, intensity: true,
    value: amount, unit: unit}
  rx: {from: rx, date: day, exclude: ["C*"], exclude_groups: [A], map: {from: groups}, labels: {from: names}}
  lab: {from: lab, date: day, result: {value: result, unit: unit, quantiles: 4}}
  notes: {from: notes, text: note, date: none, unread_date: day}
risk_score: {}

# What Python passes to the queries.
model: hdps_ranking
outcome: dementia
target_key: 1
wanted: wanted_flags
weights: lent_weights
weight_columns: [weight_0, weight_1]
