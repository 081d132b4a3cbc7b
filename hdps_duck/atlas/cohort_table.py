"""The standard `cohort` table of some definitions, without a study."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from hdps_duck.api import workspace
from hdps_duck.errors import InputError
from hdps_duck.folders import new_file
from hdps_duck.progress import stage
from hdps_duck.results.storage import write_csv
from hdps_duck.study.loading import load_study
from hdps_duck.study.study import Study
from hdps_duck.warehouse.build import open_engine
from hdps_duck.warehouse.runner import Runner

Place = str | PathLike[str]
WRITERS = {".parquet": pq.write_table, ".csv": write_csv}


@dataclass(frozen=True)
class Cohorts:
    """`rows` is the standard table, and `attrition` has the persons who remain after each inclusion rule."""

    rows: pd.DataFrame
    attrition: pd.DataFrame


def cohorts(
    cdm: Place | dict[str, Any],
    definitions: Place | Sequence[Place],
    out: Place | None = None,
    **blocks: Any,
) -> Cohorts:
    """Run ATLAS's definitions, given as files or folders, and write their rows to a new file `out`, if any.

    `cdm` is as `omop` in a study. The keywords are its blocks `database`, `warehouse` and `resources`.
    """
    path = None if out is None else Path(out)
    if path and path.suffix.lower() not in WRITERS:
        raise InputError(f"{path}: give a name that ends in {' or '.join(WRITERS)}.")
    if path and os.path.lexists(path):
        raise InputError(f"{path} exists already. Remove it, or choose another name.")
    study = _study_of(cdm, [definitions] if isinstance(definitions, str | PathLike) else definitions, blocks)
    with workspace(study, None), open_engine(study, None) as engine:
        runner = Runner(engine, study, {})
        with stage("Reading the data"):
            runner.stage()
        with stage("Building the cohorts"):
            rows, attrition = runner.query("atlas_cohorts"), runner.query("atlas_attrition")
    if all(name == str(each["id"]) for name, each in runner.plan.variables["omop"]["cohorts"].items()):
        rows = rows.drop_columns("cohort_name")
    if path:
        with new_file(path) as draft:
            WRITERS[path.suffix.lower()](rows, draft)
            draft.chmod(0o600)
    return Cohorts(rows.to_pandas(), attrition.to_pandas())


def _study_of(cdm: Place | dict[str, Any], definitions: Sequence[Place], blocks: dict[str, Any]) -> Study:
    """Engines take a study. This one reads every definition, and its own cohort is never built."""
    if not definitions:
        raise InputError("Name at least one cohort definition, or a folder of them.")
    omop = cdm if isinstance(cdm, dict) else {"from": cdm}
    nobody = pa.table({"patient_id": [0], "index_date": ["2000-01-01"], "treatment": ["none"], "event": [0]})
    return load_study(
        blocks
        | {
            "omop": omop | {"cohorts": list(definitions), "dimensions": []},
            "cohort": {"from": nobody, "comparator": "nobody"},
            "outcomes": {"event": {"event": "event"}},
            "dimensions": {"cohort": {}},
        }
    )
