# Dabigatran against warfarin in plain claims, with HAS-BLED as the established score.
# The points are those of Pisters et al. (2010), as tabulated in PMC3418985, table 3. Labile INR is left out,
# since claims lack it, and a diagnosis stands in for uncontrolled hypertension. The ICD-9-CM and ATC lists
# are illustrations: replace them with lists that were validated in your data.
# No data come with it. Each table below has the column patient_id, and dx and rx have code too.
name: Dabigatran and major bleeding

patients: {from: patients.parquet, birth_date: birth_date, sex: sex}
enrolment: {from: enrolment.parquet, start: start_date, end: end_date}

cohort:
  comparator: warfarin
  arms:
    warfarin: {in: rx, codes: [B01AA03]}
    dabigatran: {in: rx, codes: [B01AE07]}
  washout_days: 365
  first_index_date: 2010-10-01
  last_index_date: 2012-06-30
  follow_up: {design: fixed, days: 180}
  covariates: [age, sex]
  utilisation:
    medicines: {in: rx, count: codes}
  scores:
    has_bled:   # one point each
      hypertension: {in: dx, codes: ["401*", "402*", "403*", "404*", "405*"]}
      abnormal_renal_function: {in: dx, codes: ["585*", "586*", V420, "V451*", "V56*"]}
      abnormal_liver_function: {in: dx, codes: ["570*", "571*", "572*"]}
      stroke: {in: dx, codes: ["433*", "434*", "436*"], lookback_days: all}
      bleeding: {in: dx, codes: ["280*", "285*", "430*", "431*", "432*", "578*"], lookback_days: all}
      elderly: {min_age: 66}
      drugs: {in: rx, codes: ["B01AC*", "M01A*"]}
      alcohol: {in: dx, codes: ["291*", "303*", "3050*"]}

outcomes:
  major_bleed: {in: dx, codes: ["430*", "431*", "432*", "578*"], exclude_prior_days: 0}

dimensions:
  dx: {from: dx.parquet, date: event_date, coding: icd9, truncate: 3}
  rx: {from: rx.parquet, date: event_date, coding: atc}

risk_score:
  historical: {first_index_date: 2008-10-01, last_index_date: 2010-04-03}   # the same cohort, earlier
  established: [has_bled]
  compare: paper
