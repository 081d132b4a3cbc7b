# The files of Synthea's CSV exporter. A patient is `Id` in patients.csv and `PATIENT` elsewhere, where `Id` is
# the row's own. Every table names its codes in `DESCRIPTION`.
name: Synthea's CSV files
id: PATIENT
tables:
  patients: {named: ^patients, columns: [Id, BIRTHDATE, DEATHDATE, GENDER]}
  encounters: {named: ^encounters, columns: [PATIENT, START, ENCOUNTERCLASS, CODE, DESCRIPTION]}
  conditions: {named: ^conditions, columns: [PATIENT, START, CODE, DESCRIPTION]}
  medications: {named: ^medications, columns: [PATIENT, START, STOP, CODE, DESCRIPTION]}
  procedures: {named: ^procedures, columns: [PATIENT, START, CODE, DESCRIPTION]}
  older_procedures: {named: ^procedures, columns: [PATIENT, DATE, CODE, DESCRIPTION]}
  observations: {named: ^observations, columns: [PATIENT, DATE, CODE, DESCRIPTION]}
  immunizations: {named: ^immunizations, columns: [PATIENT, DATE, CODE, DESCRIPTION]}
needs: [patients, encounters]

people:
  patients: {from: patients, id: Id, birth_date: BIRTHDATE, sex: GENDER}
  enrolment:
    from: patients
    note: Synthea records all care from birth to death, whether or not the patient is insured.
    id: Id
    start: BIRTHDATE
    end: DEATHDATE
  deaths: {from: patients, id: Id, date: DEATHDATE}

cohort:
  data_start:
    last_date: [encounters, START]
    plus_days: -3652
    ask: >-
      From which day are the records complete? Synthea exports the last ten years unless
      exporter.years_of_history says otherwise, and of earlier years only what is still active.
  study_end:
    last_date: [encounters, START]
    ask: On which day did the simulation end? The guess is the day of the last encounter.

drugs: medications
events: conditions
dimensions:
  conditions:
    from: conditions
    note: A condition is recorded once, at its onset, so `ever` also flags those from before the lookback.
    code: CODE
    date: START
    ever: true
    coding: exact
    labels: {from: conditions, code: CODE, label: DESCRIPTION}
  medications:
    from: medications
    note: A row is a whole prescription with its refills. One that has not stopped has no STOP.
    code: CODE
    date: START
    end_date: STOP
    coding: exact
    labels: {from: medications, code: CODE, label: DESCRIPTION}
  procedures:
    - {from: procedures, code: CODE, date: START, coding: exact, labels: {from: procedures, code: CODE, label: DESCRIPTION}}
    - from: older_procedures
      code: CODE
      date: DATE
      coding: exact
      labels: {from: older_procedures, code: CODE, label: DESCRIPTION}
  observations:
    from: observations
    note: QALY, DALY and QOLS are the simulator's yearly summaries, which no clinician recorded.
    code: CODE
    date: DATE
    exclude: [QALY, DALY, QOLS]
    coding: exact
    labels: {from: observations, code: CODE, label: DESCRIPTION}
  immunizations:
    {from: immunizations, code: CODE, date: DATE, coding: exact, labels: {from: immunizations, code: CODE, label: DESCRIPTION}}
  encounters: {from: encounters, code: CODE, date: START, coding: exact, labels: {from: encounters, code: CODE, label: DESCRIPTION}}

unused:
  ^(claims|patient_expenses): It bills for care that is read from the clinical tables.
  ^payer_transitions: It says who insured each patient. Care is recorded with or without insurance.
  ^(organizations|providers|payers): It describes no patients.
