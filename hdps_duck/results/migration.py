"""Opening a result of format version 1, which had other defaults and another meaning for some columns."""

import copy
from typing import Any

import pandas as pd

from hdps_duck.results.result import Result
from hdps_duck.study.settings import STORED
from hdps_duck.study.study import Study

EVENTS = ["events_target", "events_comparator"]
_RECALIBRATED_SINCE_VERSION_2 = ("lasso", "ridge", "elastic_net", "collaborative_lasso")


def stored_study(run: dict[str, Any]) -> Study:
    """The study as it ran. It is not held to the limits and rules of design that a new study must meet."""
    given = copy.deepcopy(run["study"])
    if run["format_version"] == 1:
        _write_out_version_1_defaults(given)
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
