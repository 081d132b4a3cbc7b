"""A newly marketed drug: its users and the comparator's, with the comparator's earlier users beside them."""

from datetime import date
from importlib.resources import files
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hdps_duck.simulation.database import Simulation, simulate
from hdps_duck.simulation.files import write_tables
from hdps_duck.simulation.folder import generated_files

DABIGATRAN_STUDY = (10_014, 5_360, 3_874)  # historical, then the concurrent comparator and target
COXIB_STUDY = (28_533, 15_930, 31_875)
COMPARATOR, TARGET = "warfarin", "dabigatran"
FIRST_ENTRY, LAUNCH, LAST_ENTRY = date(2008, 4, 1), date(2010, 10, 1), date(2012, 6, 30)
FOLLOW_UP_DAYS = 180
POINTS = ("hypertension", "renal_disease", "liver_disease", "stroke", "antiplatelets", "alcohol_abuse")


def simulate_new_drug(
    sizes: tuple[int, int, int] = DABIGATRAN_STUDY, seed: int = 1, risk: float = 0.029
) -> Simulation:
    """The tables `cohort` and `historical` with exactly these sizes, and the records of both.

    Before the launch, those who would take the new drug have no drug, so both periods' comparator users
    are alike. Entry stops 180 days before the launch, so that historical follow-up ends in time.
    """
    historical, comparator, target = sizes
    days = (LAST_ENTRY - FIRST_ENTRY).days
    early, late = ((LAUNCH - FIRST_ENTRY).days - FOLLOW_UP_DAYS) / days, (LAST_ENTRY - LAUNCH).days / days
    needed = max(historical / early, comparator / late) * (comparator + target) / comparator
    whole = simulate(
        patients=round(1.1 * needed) + 1000,
        seed=seed,
        arms={COMPARATOR: comparator, TARGET: target},
        effects=0.93,
        outcomes=0,
        binary_outcomes=1,
        risk=risk,
        covariates=14,
        codes=1500,
        first_entry=FIRST_ENTRY,
        last_entry=LAST_ENTRY,
    )
    return Simulation(whole.scenario, _periods(whole.tables, sizes))


def _periods(tables: dict[str, pa.Table], sizes: tuple[int, int, int]) -> dict[str, pa.Table]:
    people = tables["cohort"].rename_columns({"binary": "bleed"})
    points = sum(people[name].to_numpy() for name in POINTS if name in people.column_names)
    people = people.append_column("bleeding_score", pa.array(points + (people["age"].to_numpy() > 65)))
    day, arm = people["index_date"].to_numpy(), people["treatment"].to_numpy()
    launch = np.datetime64(LAUNCH)
    groups = (
        (day < launch - FOLLOW_UP_DAYS) & (arm == COMPARATOR),
        *((day >= launch) & (arm == name) for name in (COMPARATOR, TARGET)),
    )
    historical, *concurrent = (
        np.flatnonzero(group)[:size] for group, size in zip(groups, sizes, strict=True)
    )
    cohorts = {
        "historical": people.take(historical),
        "cohort": people.take(np.sort(np.concatenate(concurrent))),
    }
    ids = pa.concat_tables(cohorts.values())["patient_id"]
    return {
        name: table.filter(pc.is_in(table["patient_id"], ids))
        if "patient_id" in table.column_names
        else table
        for name, table in tables.items()
    } | cohorts


def write_new_drug(
    folder: Path,
    patients: int,
    seed: int,
    shape: tuple[int, int, int] = DABIGATRAN_STUDY,
    risk: float = 0.029,
) -> Path:
    """Write the data, truth.csv and a study file. `patients` counts all three groups."""
    historical, comparator, target = (max(round(size * patients / sum(shape)), 1) for size in shape)
    simulation = simulate_new_drug((historical, comparator, target), seed, risk)
    with generated_files(folder) as draft:
        write_tables(simulation.tables.items(), draft, "parquet")
        simulation.truth.assign(outcome="bleed").to_csv(draft / "truth.csv", index=False)
        (draft / "study.yml").write_bytes(files(__package__).joinpath("templates/new_drug.yml").read_bytes())
    return folder / "study.yml"
