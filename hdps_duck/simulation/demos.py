"""The studies that `hdps-duck demo` can simulate and run."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hdps_duck.errors import InputError
from hdps_duck.registry import on_first_use
from hdps_duck.simulation.database import (
    Simulation,
    generated_files,
    simulate,
    write_simulation,
    write_tables,
)
from hdps_duck.simulation.scenario import Scenario, validated

# The `drs` demo is of a newly marketed drug. These are the sizes of two published studies: the comparator's
# earlier users, and then the users of the comparator and of the new drug after its launch.
DABIGATRAN_STUDY = (10_014, 5_360, 3_874)
COXIB_STUDY = (28_533, 15_930, 31_875)
COMPARATOR, TARGET = "warfarin", "dabigatran"
FIRST_ENTRY, LAUNCH, LAST_ENTRY = date(2008, 4, 1), date(2010, 10, 1), date(2012, 6, 30)
FOLLOW_UP_DAYS = 180
# Each adds a point to a clinical bleeding score, as does an age over 65.
BLEEDING_POINTS = (
    "hypertension",
    "renal_disease",
    "liver_disease",
    "stroke",
    "antiplatelets",
    "alcohol_abuse",
)


def write_new_drug(
    folder: Path,
    patients: int,
    seed: int,
    shape: tuple[int, int, int] = DABIGATRAN_STUDY,
    risk: float = 0.029,
) -> Path:
    """Write the new drug's data, truth.csv and study.yml. `patients` counts all three groups."""
    historical, comparator, target = (max(round(size * patients / sum(shape)), 1) for size in shape)
    simulation = simulate_new_drug((historical, comparator, target), seed, risk)
    with generated_files(folder) as draft:
        write_tables(simulation.tables.items(), draft, "parquet")
        simulation.truth.assign(outcome="bleed").to_csv(draft / "truth.csv", index=False)
        (draft / "study.yml").write_bytes(files(__package__).joinpath("templates/new_drug.yml").read_bytes())
    return folder / "study.yml"


def simulate_new_drug(
    sizes: tuple[int, int, int] = DABIGATRAN_STUDY, seed: int = 1, risk: float = 0.029
) -> Simulation:
    """The tables `cohort` and `historical` with exactly these sizes, and the records of both.

    Those who would have taken the new drug before its launch are left out, so the comparator's users are
    alike in both periods. Historical entry stops 180 days before the launch, so that follow-up ends by then.
    """
    historical, comparator, target = sizes
    # `early` and `late` are the shares of all entries that fall in each period. Enough people are simulated
    # to fill both, with a margin for chance.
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
    return Simulation(whole.scenario, _split_at_launch(whole.tables, sizes))


def _split_at_launch(tables: dict[str, pa.Table], sizes: tuple[int, int, int]) -> dict[str, pa.Table]:
    """Take the historical and the concurrent cohort from the simulated one, and drop everyone else."""
    people = tables["cohort"].rename_columns({"binary": "bleed"})
    points = sum(people[name].to_numpy() for name in BLEEDING_POINTS if name in people.column_names)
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


@dataclass(frozen=True)
class Demo:
    """`write(folder, patients, seed)` writes data, truth.csv and a study file, whose path it returns."""

    summary: str
    patients: int
    write: Callable[[Path, int, int], Path]


def _scenario_writer(**settings: Any) -> Callable[[Path, int, int], Path]:
    def write(folder: Path, patients: int, seed: int) -> Path:
        scenario = validated(Scenario, settings | {"patients": patients, "seed": seed})
        return write_simulation(scenario, folder, template="demo.yml.j2")

    return write


# About 1,000 covariates, as in the Hong Kong study, and enough events and records for a small cohort.
CLEAR_CASE = {"risk": 0.15, "codes": 500, "records": 130, "separation": 0.6, "outcome_name": "dementia"}
DEMOS = {
    "hong-kong": Demo(
        "Six antihypertensive classes and dementia, in the shape of the Hong Kong study",
        60_000,
        _scenario_writer(**CLEAR_CASE),
    ),
    "omop": Demo(
        "Three of those classes, with the cohort built from an OMOP CDM",
        30_000,
        _scenario_writer(**CLEAR_CASE, form="omop", cohort_share=0.8, arms={"ACEI": 1, "BB": 1, "CCB": 2}),
    ),
    "drs": Demo(
        "A newly marketed anticoagulant, with disease risk scores from earlier users of the comparator",
        sum(DABIGATRAN_STUDY),
        write_new_drug,
    ),
    "network": Demo(
        "Three sites that run one protocol from ATLAS's definitions, and their pooled result",
        30_000,
        on_first_use("hdps_duck.simulation.network:write_network"),
    ),
}


def find_demo(name: str) -> Demo:
    if name not in DEMOS:
        choices = "".join(f"\n  {key}: {demo.summary}" for key, demo in DEMOS.items())
        raise InputError(f"There is no demo named {name!r}. Choose from:{choices}")
    return DEMOS[name]


def read_truth(folder: Path, estimand: str) -> dict[tuple[str, str, str], float]:
    """The true effects in a simulated folder, by target, outcome and measure."""
    table = pd.read_csv(folder / "truth.csv", dtype=str, keep_default_na=False)
    rows = table[table["estimand"] == estimand].itertuples()
    return {(row.target, row.outcome, row.measure): float(row.truth) for row in rows}
