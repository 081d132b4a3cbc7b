"""Opening a stored result, of this format version or an earlier one.

Version 1 had other defaults, and another meaning for the events of a row with a horizon.
"""

import copy
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from hdps_duck.errors import InputError
from hdps_duck.results.folder import MANIFEST, PATIENTS, OutputFolder, finish_interrupted
from hdps_duck.results.result import Result, StoredPatients
from hdps_duck.results.storage import FORMAT_VERSION, read_csv
from hdps_duck.study.settings import STORED
from hdps_duck.study.study import Study

EVENTS = ["events_target", "events_comparator"]
_RECALIBRATED_SINCE_VERSION_2 = ("lasso", "ridge", "elastic_net", "collaborative_lasso")


def read_result(path: Path) -> Result:
    """The result that `run` or `select` stored in a folder. It needs none of the study's inputs."""
    finish_interrupted(path)
    run = OutputFolder(path).read_manifest()
    if run is None:
        raise InputError(
            f"{path} holds no {MANIFEST} of hdps-duck. Give the output folder of a finished run."
        )
    if run["format_version"] > FORMAT_VERSION:
        raise InputError(f"{path} has format version {run['format_version']}. Upgrade hdps-duck to open it.")
    try:
        tables = {name: read_csv(path / f"{name}.csv", types) for name, types in run["tables"].items()}
        documents = {name: (path / name).read_text(encoding="utf-8") for name in run["documents"]}
    except (OSError, pa.ArrowInvalid) as error:
        raise InputError(f"A table in {path} is missing or was changed ({error}). Rerun the study.") from None
    patients = {(p["kind"], p["target"], p["outcome"]): path / PATIENTS / p["file"] for p in run["patients"]}
    present = {key: StoredPatients(file) for key, file in patients.items() if file.exists()}
    return Result(stored_study(run), tables, run, present, documents)


def stored_study(run: dict[str, Any]) -> Study:
    """The study as it ran. It is not held to the limits and rules of design that a new study must meet."""
    given = copy.deepcopy(run["study"])
    if run["format_version"] == 1:
        _write_out_version_1_defaults(given)
    if "protocol" not in run:  # before 0.4.0, when each outcome had its own score
        for analysis in (given.setdefault("analysis", {}), *given.get("sensitivity", {}).values()):
            analysis["shared_score"] = False
    return Study.model_validate(given, context=STORED)


def _write_out_version_1_defaults(study: dict[str, Any]) -> None:
    """These are the lines that CHANGELOG.md gives for restoring each default."""
    cohort = study["cohort"]
    cohort |= {"include_index_day": False, "shared_period": False}
    cohort["follow_up"] = {"start_day": 0, "death_after_cover_days": 0} | cohort.get("follow_up", {})
    study.setdefault("diagnostics", {})["balance_rule"] = "largest"
    for analysis in (study.setdefault("analysis", {}), *study.get("sensitivity", {}).values()):
        analysis |= {"k": analysis.get("k", 500), "numeric_terms": "linear"}
        analysis["recalibrate"] = (
            False if analysis.get("propensity") in _RECALIBRATED_SINCE_VERSION_2 else "auto"
        )
    if omop := study.get("omop"):
        dimensions = study.setdefault("dimensions", {})
        for name in ("conditions", "measurements", "observations"):
            if name in omop.get("dimensions", [name]):
                dimensions.setdefault(name, {"domain": name})
        for dimension in dimensions.values():
            if dimension.get("domain"):
                dimension |= {"ever": dimension.get("ever", False), "value_concepts": False}


def current_tables(result: Result) -> dict[str, pd.DataFrame]:
    """The tables as a report reads them. In version 1, a row with a horizon held all events of follow-up."""
    tables = dict(result.tables)
    if result.run["format_version"] > 1:
        return tables
    if len(by_horizon := tables.get("horizon_events", ())):
        keys = list(by_horizon.columns.drop(EVENTS))
        by_horizon = by_horizon.astype({"horizon_days": float})
        tables["estimates"] = tables["estimates"].merge(
            by_horizon, "left", keys, suffixes=("", "_by_horizon")
        )
    for name, table in tables.items():
        if f"{EVENTS[0]}_by_horizon" in table:
            events = {
                column: table[f"{column}_by_horizon"]
                .astype("Int64")
                .mask(table["horizon_days"].isna(), table[column])
                for column in EVENTS
            }
            tables[name] = table.assign(**events).drop(columns=[f"{column}_by_horizon" for column in EVENTS])
    return tables
