# The synthetic Medicare claims of 2008 to 2010. Each of the 20 samples has a beneficiary file for each year,
# two files of carrier claims, and one of each other kind. Dates are written like 20080131.
name: CMS DE-SynPUF
id: DESYNPUF_ID
tables:
  beneficiaries: {columns: [DESYNPUF_ID, BENE_BIRTH_DT, BENE_DEATH_DT, BENE_SEX_IDENT_CD]}
  inpatient: {columns: [DESYNPUF_ID, NCH_BENE_DSCHRG_DT, CLM_ADMSN_DT, ICD9_DGNS_CD_1, ICD9_PRCDR_CD_1]}
  outpatient:
    named: outp|(^|_)op(_|$)
    columns: [DESYNPUF_ID, CLM_THRU_DT, ICD9_DGNS_CD_1, HCPCS_CD_1]
  carrier: {columns: [DESYNPUF_ID, CLM_THRU_DT, ICD9_DGNS_CD_1, LINE_ICD9_DGNS_CD_1, HCPCS_CD_1]}
  drugs: {columns: [DESYNPUF_ID, SRVC_DT, PROD_SRVC_ID, DAYS_SUPLY_NUM]}
needs: [beneficiaries]

people:
  patients: {from: beneficiaries, birth_date: BENE_BIRTH_DT, sex: BENE_SEX_IDENT_CD, note: Sex 1 is male and 2 female.}
  deaths:
    from: beneficiaries
    date: BENE_DEATH_DT
    note: A death is only in the file of its own year, so all three years must be here.

cohort:
  data_start:
    value: 2008-01-01
    ask: >-
      From which day is everyone observed? The files count each year's months of cover, but do not date them.
      So everyone is taken to be covered throughout, also in months with an HMO or without Part D.
  study_end: {value: 2010-12-31, ask: "Until which day is everyone observed?"}

drugs: drugs
events: [inpatient_dx, outpatient_dx, carrier_dx]
dimensions:
  inpatient_dx:
    from: inpatient
    note: A stay's codes are dated at discharge, since only then are they known.
    code: ICD9_DGNS_CD_1
    other_codes: ICD9_DGNS_CD_*
    date: NCH_BENE_DSCHRG_DT
    coding: icd9_diagnoses
    truncate: 3
  inpatient_px:
    from: inpatient
    code: ICD9_PRCDR_CD_1
    other_codes: ICD9_PRCDR_CD_*
    date: NCH_BENE_DSCHRG_DT
    coding: icd9_procedures
  outpatient_dx:
    from: outpatient
    note: Some claims have no date, and are left out.
    code: ICD9_DGNS_CD_1
    other_codes: ICD9_DGNS_CD_*
    date: CLM_THRU_DT
    undated: drop
    coding: icd9_diagnoses
    truncate: 3
  outpatient_px: {from: outpatient, code: HCPCS_CD_1, other_codes: HCPCS_CD_*, date: CLM_THRU_DT, undated: drop, coding: exact}
  carrier_dx:
    from: carrier
    note: The lines of a claim repeat its diagnoses, so a code counts once a day.
    code: ICD9_DGNS_CD_1
    other_codes: [ICD9_DGNS_CD_*, LINE_ICD9_DGNS_CD_*]
    date: CLM_THRU_DT
    distinct_days: true
    coding: icd9_diagnoses
    truncate: 3
  carrier_px: {from: carrier, code: HCPCS_CD_1, other_codes: HCPCS_CD_*, date: CLM_THRU_DT, coding: exact}
  drugs:
    from: drugs
    note: Each package has its own NDC, so few codes are common. A `map` to ingredients gives better covariates.
    code: PROD_SRVC_ID
    date: SRVC_DT
    days_supply: DAYS_SUPLY_NUM
    coding: ndc
