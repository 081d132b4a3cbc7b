"""Write simulated raw claims for study.yml into the current folder. An argument sets the number of patients.

The arms have the published study's proportions. Nobody in these data is real, and the codes are invented.
"""

import sys

import duckdb
import numpy as np
import pandas as pd

from hdps_duck.simulation import simulate

PATIENTS = int(sys.argv[1]) if len(sys.argv) > 1 else 40_000
# The simulator has one code for a combination. In claims it is two drugs on one day.
DISPENSED = """
select * from rx where code <> '2.5.6.1'
union all
select rx.* replace (unnest(['2.5.1.1', '2.5.4.1']) as code) from rx where code = '2.5.6.1'
"""
MEAN_PRESSURES = {  # systolic and diastolic, as in the published table of baseline characteristics
    "ACEI": (146.7, 83.7),
    "ARB": (143.3, 82.2),
    "BB": (146.4, 83.4),
    "CCB": (154.4, 86.9),
    "Diuretic": (145.7, 81.7),
    "Combination": (149.2, 84.3),
}


def blood_pressures(cohort: pd.DataFrame) -> pd.DataFrame:
    """A few readings for each patient, some of them too early, too late or mistyped."""
    random = np.random.default_rng(1)
    usual = np.array([MEAN_PRESSURES[arm] for arm in cohort["treatment"]])
    usual += random.normal(0, [14, 8], usual.shape)
    patient = np.repeat(np.arange(len(cohort)), 1 + random.poisson(5, len(cohort)))
    visits = cohort.iloc[patient]
    days = pd.to_timedelta(random.integers(-500, 100, len(visits)), "D")
    values = np.rint(usual[patient] + random.normal(0, [10, 6], (len(visits), 2)))
    values[random.random(values.shape) < 0.01] *= 10
    readings = pd.DataFrame({"SBP": values[:, 0], "DBP": values[:, 1]})
    readings["patient_id"] = visits["patient_id"].to_numpy()
    readings["event_date"] = (pd.to_datetime(visits["index_date"]) + days).dt.date.to_numpy()
    return readings.melt(["patient_id", "event_date"], var_name="code", value_name="mmhg")


tables = simulate(patients=PATIENTS, form="claims", outcome_name="dementia").tables
with duckdb.connect() as connection:
    for name, table in (tables | {"vitals": blood_pressures(tables["cohort"].to_pandas())}).items():
        connection.register(name, table)
    connection.sql(DISPENSED).to_parquet("rx.parquet")
    for name in (
        "patients",
        "enrolment",
        "deaths",
        "dx",
        "lab",
        "vitals",
        "dx_labels",
        "rx_labels",
        "lab_labels",
    ):
        connection.table(name).to_parquet(f"{name}.parquet")
