# Coxibs against other NSAIDs in plain claims, with the combined comorbidity score as the established score.
# The 20 weights are those of Gagne et al. (2011, doi:10.1016/j.jclinepi.2010.10.004), checked against a public
# SAS program for the score. The ICD-9-CM lists are shortened to prefixes, and are not the validated ones.
# No data come with it. Each table below has the column patient_id, and dx and rx have code too.
name: Coxibs and gastrointestinal bleeding

patients: {from: patients.parquet, birth_date: birth_date, sex: sex}
enrolment: {from: enrolment.parquet, start: start_date, end: end_date}

cohort:
  comparator: other_nsaids
  arms:
    other_nsaids: {in: rx, codes: ["M01AB*", "M01AC*", "M01AE*"]}
    coxibs: {in: rx, codes: ["M01AH*"]}
  washout_days: 180
  first_use: after_washout   # so a patient may enter both cohorts, each with its own window
  first_index_date: 1999-01-01
  last_index_date: 2001-12-31
  follow_up: {design: fixed, days: 180}
  covariates: [age, sex]
  histories:
    warfarin: {in: rx, codes: [B01AA03]}
    gastroprotection: {in: rx, codes: ["A02B*"]}
  scores:
    combined_comorbidity:
      metastatic_cancer: {in: dx, codes: ["196*", "197*", "198*", "199*"], weight: 5}
      heart_failure: {in: dx, codes: [40201, 40211, 40291, "425*", "428*", 4293], weight: 2}
      dementia: {in: dx, codes: ["290*", 3310, "3311*", 3312], weight: 2}
      renal_failure: {in: dx, codes: ["585*", "586*", V420, "V451*", V560, V568], weight: 2}
      weight_loss: {in: dx, codes: ["260*", "261*", "262*", "263*"], weight: 2}
      hemiplegia: {in: dx, codes: ["342*", "344*"]}
      alcohol_abuse: {in: dx, codes: ["291*", "3039*", "3050*", V113]}
      any_tumour: {in: dx, codes: ["14*", "15*", "16*", "17*", "18*", "20*"], except: ["172*", "173*", "209*"]}
      arrhythmia: {in: dx, codes: ["426*", "427*", 7850, "V450*", "V533*"]}
      chronic_pulmonary_disease: {in: dx, codes: ["491*", "492*", "493*", "494*", "496*"]}
      coagulopathy: {in: dx, codes: ["286*", 2871, "2873*", "2874*", 2875]}
      complicated_diabetes: {in: dx, codes: ["2504*", "2505*", "2506*", "2507*", "2509*"]}
      deficiency_anaemia: {in: dx, codes: ["280*", "281*", 2859], except: [2800]}
      fluid_and_electrolyte_disorder: {in: dx, codes: ["276*"]}
      liver_disease: {in: dx, codes: ["571*", 5723, 5728, V427]}
      peripheral_vascular_disease: {in: dx, codes: ["440*", "441*", "443*"]}
      psychosis: {in: dx, codes: ["295*", "296*", "297*", "298*"]}
      pulmonary_circulation_disorder: {in: dx, codes: ["416*", 4179]}
      hiv: {in: dx, codes: ["042*", "043*", "044*"], weight: -1}
      hypertension: {in: dx, codes: [4011, 4019, 40210, 40290, "405*"], weight: -1}

outcomes:
  gi_bleed: {in: dx, codes: ["578*"], exclude_prior_days: 0}

dimensions:
  dx: {from: dx.parquet, date: event_date, coding: icd9, truncate: 3}
  rx: {from: rx.parquet, date: event_date, coding: atc}

risk_score:
  historical: {first_index_date: 1997-01-01, last_index_date: 1998-07-03}
  established: [combined_comorbidity]
  compare: paper
