# The module hosp of MIMIC-IV, from version 2. Each patient's dates are shifted, by an amount of their own, into
# the years from 2100 on. Only one hospital's care is recorded.
name: MIMIC-IV
id: subject_id
tables:
  patients: {columns: [subject_id, gender, anchor_age, anchor_year, anchor_year_group, dod]}
  admissions: {columns: [subject_id, hadm_id, admittime, dischtime, edregtime]}
  diagnoses_icd: {named: diagnoses_icd, columns: [subject_id, hadm_id, icd_code, icd_version]}
  procedures_icd: {named: procedures_icd, columns: [subject_id, chartdate, icd_code, icd_version]}
  prescriptions: {columns: [subject_id, starttime, stoptime, drug_type, drug]}
  labevents:
    columns: [subject_id, specimen_id, itemid, charttime, valuenum, valueuom]
    settings: {quoted: true}
  d_icd_diagnoses: {named: d_icd_diagnoses, columns: [icd_code, icd_version, long_title]}
  d_icd_procedures: {named: d_icd_procedures, columns: [icd_code, icd_version, long_title]}
  d_labitems: {columns: [itemid, label, fluid, category]}
needs: [patients, admissions]

people:
  patients:
    from: patients
    note: Years of birth are shifted like all dates. Those over 89 in their anchor year have an anchor age of 91.
    computed:
      birth_year: {difference: [anchor_year, anchor_age]}
    birth_year: birth_year
    sex: gender
    real_dates: all
  enrolment:
    from: admissions
    note: >-
      From the first arrival until a year after the last discharge, which is as long as deaths are known.
      Any other outcome is seen only if the patient comes back to this hospital.
    computed:
      first_arrival: {earliest: [edregtime, admittime], by: subject_id}
      observed_until: {latest: dischtime, by: subject_id, plus_days: 365}
    start: first_arrival
    end: observed_until
    real_dates: all
  deaths: {from: patients, date: dod, real_dates: all}

cohort:
  washout_days:
    value: 0
    ask: >-
      For how many days must a patient have been known to the hospital before the first use? Drugs taken at
      home are not recorded, so a first order may not be a first use.
  include_index_day:
    value: false
    ask: >-
      Do records of the day of the first order count as baseline? Times of day are not read, so they may
      have come after the drug.
  covariates:
    value: [age, sex, anchor_year_group]
    ask: >-
      Which covariates are always adjusted for? A shifted year means nothing, so anchor_year_group stands in
      for calendar time.
  shared_period:
    value: false
    ask: Should entry be limited to the years in which both drugs were in use? Shifted dates cannot show them.

drugs: prescriptions
events: diagnoses
dimensions:
  diagnoses:
    from: diagnoses_icd
    note: >-
      Diagnoses are coded for a whole stay, and are dated here at its discharge. So those of the stay in which
      a drug starts are no covariates, but do count as outcomes, even if they came first. A code list needs
      both revisions, as in ["ICD9:410*", "ICD10:I21*"].
    computed:
      discharged: {look_up: dischtime, in: admissions, by: hadm_id}
    code: icd_code
    system: icd_version
    coding: icd
    date: discharged
    labels: {from: d_icd_diagnoses, code: icd_code, system: icd_version, label: long_title}
  procedures:
    from: procedures_icd
    code: icd_code
    system: icd_version
    date: chartdate
    labels: {from: d_icd_procedures, code: icd_code, system: icd_version, label: long_title}
  prescriptions:
    from: prescriptions
    note: The codes are the names of the drugs, as in ["Warfarin*"]. The fluids that carry a drug are left out.
    filter: {drug_type: [MAIN, ADDITIVE]}
    code: drug
    date: starttime
    end_date: stoptime
    coding: exact
    case_sensitive: false
  labs:
    from: labevents
    code: itemid
    date: charttime
    value: valuenum
    unit: valueuom
    coding: exact
    labels: {from: d_labitems, code: itemid, label: label, chapter: category}

unused:
  ^(emar|pharmacy|poe): It adds details to orders, whose drugs are read from prescriptions.
  ^(chart|datetime|ingredient|input|output|procedure)events|^(icustays|d_items|caregiver): >-
    It belongs to the module icu, which covers only stays in intensive care.
  ^drgcodes: Its groups are derived from the diagnoses and procedures, which are read.
