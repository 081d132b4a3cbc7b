# The Sentinel Common Data Model, versions 7 and 8, which is usually kept as SAS files.
name: the Sentinel Common Data Model
id: PatID
tables:
  enrollment: {columns: [PatID, Enr_Start, Enr_End, MedCov, DrugCov]}
  demographic: {columns: [PatID, Birth_Date, Sex, Hispanic]}
  death: {columns: [PatID, DeathDt]}
  dispensing: {columns: [PatID, RxDate, Rx, Rx_CodeType, RxSup]}
  dispensing_of_version_7: {columns: [PatID, RxDate, NDC, RxSup]}
  diagnosis: {columns: [PatID, ADate, EncType, DX, Dx_Codetype]}
  procedure: {columns: [PatID, ADate, PX, PX_CodeType]}
  lab_result: {columns: [PatID, MS_Test_Name, Order_dt, Lab_dt, Result_dt]}
needs: [enrollment]

people:
  patients: {from: demographic, birth_date: Birth_Date, sex: Sex}
  enrolment:
    from: enrollment
    note: Only periods with both medical and drug cover count. `cohort.allowed_gap_days` bridges short gaps.
    start: Enr_Start
    end: Enr_End
    filter: {MedCov: Y, DrugCov: Y}
  deaths:
    from: death
    note: "Every death counts. For the surest alone, add `filter: {Confidence: E}`. Registries lag a year or two."
    date: DeathDt

drugs: dispensing
events: [inpatient_dx, outpatient_dx]
dimensions:
  inpatient_dx:
    from: diagnosis
    note: >-
      A code list needs both revisions, as in ["ICD9:410*", "ICD10:I21*"]. Other types of code, such as SNOMED,
      are left out. A stay's codes are dated at its admission.
    filter: {EncType: [IP, IS], Dx_Codetype: ["09", "9", "10"]}
    code: DX
    system: Dx_Codetype
    coding: icd
    truncate: 3
    date: ADate
  outpatient_dx:
    from: diagnosis
    filter: {EncType: [AV, ED, OA], Dx_Codetype: ["09", "9", "10"]}
    code: DX
    system: Dx_Codetype
    coding: icd
    truncate: 3
    date: ADate
  procedures: {from: procedure, code: PX, system: PX_CodeType, date: ADate}
  dispensing:
    - {from: dispensing, code: Rx, system: Rx_CodeType, date: RxDate, days_supply: RxSup}
    - {from: dispensing_of_version_7, code: NDC, coding: ndc, date: RxDate, days_supply: RxSup}
  labs:
    from: lab_result
    note: Partners fill in different dates, so the earliest of a test's three is taken.
    computed:
      tested: {earliest: [Order_dt, Lab_dt, Result_dt]}
    code: MS_Test_Name
    date: tested
    coding: exact

unused:
  encounter: Its diagnoses and procedures are read from their own tables.
  cause|^cod$: It gives causes of death. The dates are read from the table of deaths.
  facility|provider: It describes providers, not patients.
  prescribing: It holds orders. The draft reads what was dispensed.
