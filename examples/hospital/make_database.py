"""Write hospital.duckdb, the simulated records of an invented hospital, into the current folder."""

import duckdb

from hdps_duck.simulation import simulate

TABLES = """
create schema ehr;
create table ehr.patient as select patient_id as mrn, birth_date as born_on, sex as gender from patients;
create table ehr.problem as select patient_id as mrn, code as icd9, event_date as noted_on from dx;
create table ehr.medication as select patient_id as mrn, code as bnf, event_date as ordered_on from rx;
create table ehr.encounter as
select mrn, noted_on as arrived_on, noted_on + 2 as left_on from ehr.problem
union
select mrn, ordered_on, ordered_on from ehr.medication;
"""

simulation = simulate(patients=1500, form="claims", arms={"ACEI": 1, "ARB": 1}, codes=100, covariates=3)
with duckdb.connect("hospital.duckdb") as connection:
    for name, table in simulation.tables.items():
        connection.register(name, table)
    connection.execute(TABLES)
