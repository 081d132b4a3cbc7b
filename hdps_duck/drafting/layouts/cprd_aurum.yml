# An extract of CPRD Aurum: tab-separated files such as Study_Extract_Observation_001.txt, in numbered parts,
# with dates like 31/01/2015. Its ids and codes have up to 19 digits.
name: CPRD Aurum
id: patid
tables:
  patient:
    columns: [patid, pracid, gender, yob, regstartdate, regenddate, acceptable, cprd_ddate]
    settings: {date_format: day_first, missing: [placeholders]}
  practice: {columns: [pracid, lcd, region]}
  observation:
    columns: [patid, obsid, obsdate, medcodeid]
    settings: {date_format: day_first, missing: [placeholders]}
  drug_issue:
    columns: [patid, issuedate, prodcodeid, duration]
    settings: {date_format: day_first, missing: [placeholders]}
  medical_dictionary: {named: "medical.?dict|aurum.?medical", columns: [MedCodeId, Term]}
  product_dictionary: {named: "product.?dict|aurum.?product", columns: [ProdCodeId, Term from EMIS]}
needs: [patient]

people:
  patients:
    from: patient
    note: Only those whom CPRD marks as acceptable for research. Gender 1 is male and 2 female.
    birth_year: yob
    sex: gender
    filter: {acceptable: 1}
  enrolment:
    - from: patient
      note: Observation ends with the registration, or when data were last collected from the practice.
      computed:
        last_collection: {look_up: lcd, in: practice, by: pracid}
        observed_until: {earliest: [regenddate, last_collection]}
      start: regstartdate
      end: observed_until
    - from: patient
      note: >-
        TODO: there is no Practice file, so patients stay under observation after their practice has stopped
        giving data. Add that file, and draft the study again.
      start: regstartdate
      end: regenddate
  deaths: {from: patient, date: cprd_ddate, note: "This is CPRD's estimate. Linked ONS deaths are more exact."}

cohort:
  study_end:
    last_date: [patient, regenddate]
    unless: practice
    ask: Until which day were data collected? The guess is the last day on which a registration ended.

drugs: drug_issues
events: observations
dimensions:
  observations:
    from: observation
    note: Diagnoses, symptoms, tests and family history are all here. A placeholder such as 01/01/1860 is no date.
    code: medcodeid
    date: obsdate
    coding: exact
    labels: {from: medical_dictionary, code: MedCodeId, label: Term}
  drug_issues:
    from: drug_issue
    note: A duration of 0 or less is unknown, and reverses nothing.
    code: prodcodeid
    date: issuedate
    days_supply: duration
    reversals: keep
    coding: exact
    labels: {from: product_dictionary, code: ProdCodeId, label: Term from EMIS}

unused:
  problem|referral: Its rows add details to observations, whose codes are read from the Observation files.
  consultation: It says how a contact took place, and holds no clinical code.
  staff: It describes staff, not patients.
