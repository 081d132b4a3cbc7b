name: ARBs and dementia at an invented hospital
database: hospital.duckdb   # or postgresql://user@host/name

patients: {from: ehr.patient, birth_date: born_on, sex: gender}
enrolment: {from: ehr.encounter, start: arrived_on, end: left_on}
models:   # a hospital has no enrolment: this file makes periods out of the encounters
  hdps_stg_enrolment: models/hdps_stg_enrolment.sql

cohort:
  id: mrn
  comparator: ACEI
  arms:
    ACEI: {in: medicines, codes: [2.5.1.1]}
    ARB: {in: medicines, codes: [2.5.2.1]}
outcomes:
  dementia: {in: problems, codes: ["290*"]}
dimensions:
  problems: {from: ehr.problem, code: icd9, date: noted_on, coding: icd9, truncate: 3, lookback_days: all}
  medicines: {from: ehr.medication, code: bnf, date: ordered_on}
analysis: {k: 20}
warehouse: {id_type: integer}
