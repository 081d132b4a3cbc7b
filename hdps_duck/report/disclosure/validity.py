"""Masking subgroups, control outcomes, and the tables that are worked out from an estimate."""

from dataclasses import replace

import numpy as np
import pandas as pd

from hdps_duck.arrays import Bools
from hdps_duck.diagnostics.validity.calibration_tables import CALIBRATED, MODEL, NULL
from hdps_duck.report.disclosure.counts import close_to_a_larger, coarse, mask, small, small_part
from hdps_duck.report.disclosure.outcomes import ESTIMATE, mask_estimates
from hdps_duck.report.disclosure.populations import ANALYSIS, SAMPLE, SIDES
from hdps_duck.report.disclosure.rules import Risks, Rule
from hdps_duck.study.study import CRUDE

MEASURE = ("measure", "horizon_days")
COUNTS = tuple(f"{count}_{side}" for count in ("n", "events") for side in SIDES)
HIDDEN = "masked: it would give a small count back"


def following_its_estimate(labels: tuple[str, ...], figures: tuple[str, ...], *, exact: bool = False) -> Rule:
    """Figures are masked or rounded with the estimate. `exact` ones also use the events of each arm."""

    def step(table: pd.DataFrame, risks: Risks) -> pd.DataFrame:
        key = [*ANALYSIS, *MEASURE]
        shown = mask_estimates(risks.tables["estimates"].assign(masked=False), risks)
        source = table[key].merge(shown, how="left")
        blurred = source["masked"].to_numpy(bool)
        hidden = blurred & (exact | source["estimate"].isna().to_numpy())
        for column in figures:
            table[column] = table[column].mask(blurred, coarse(table[column]))
        mask(table, hidden, *figures)
        status = table["status"].where(source["status"] == "ok", source["status"])
        return table.assign(status=status.mask(table["masked"], HIDDEN))

    return Rule((*MEASURE, *labels, *figures, "status"), first=step)


def mask_controls(table: pd.DataFrame, risks: Risks) -> pd.DataFrame:
    """Each negative control is masked as an outcome would be, and its positive controls with it."""
    table = table.rename(columns={"control": "outcome"})
    negatives = table[table["true_ratio"] == 1]
    events = {f"events_{side}": negatives[f"events_{side}_by_horizon"].astype(float) for side in SIDES}
    horizons = negatives.assign(**events)[[*ANALYSIS, "horizon_days", *events]].dropna().drop_duplicates()
    own = replace(risks, tables={"estimates": negatives, "horizon_events": horizons})
    return mask_estimates(table, own).rename(columns={"outcome": "control"})


def mask_subgroups(table: pd.DataFrame, risks: Risks) -> pd.DataFrame:
    """A level whose counts are hidden only to cover a small one keeps its adjusted estimate, rounded."""
    limit, early, few = risks.limit, np.zeros(len(table), bool), risks.flagged(table, "sparse")
    for side in SIDES:
        size, events = table[f"n_{side}"], table[f"events_{side}"]
        by_horizon = table[f"events_{side}_by_horizon"].astype(float)
        few = few | small(size, limit) | small_part(events, size, limit)
        close = close_to_a_larger(by_horizon, table[[*SAMPLE, "subgroup", "level"]], limit)
        early |= small_part(by_horizon, events, limit) | close & by_horizon.notna().to_numpy()
    variable = [table[key] for key in (*SAMPLE, "subgroup")]
    apart = pd.Series(_apart(table, limit)).groupby([*variable, table["analysis"]]).transform("any")
    covering = (
        pd.Series(few | early).groupby(variable).transform("any") | risks.flagged(table, "near") | apart
    )
    for column in ESTIMATE:
        table[column] = table[column].mask(covering, coarse(table[column]))
    hidden = few | early | covering & (table["analysis"] == CRUDE)
    table["largest_smd"] = table["largest_smd"].round(3)
    mask(table, hidden, *ESTIMATE)
    mask(table, few, "largest_smd")
    mask(table, apart, *COUNTS)
    status = table["status"].mask(hidden, HIDDEN)
    return table.assign(status=status, level=_level_names(table, limit), masked=table["masked"] | hidden)


def _apart(table: pd.DataFrame, limit: int) -> Bools:
    """Levels with a few patients or events less than under another outcome or analysis."""
    close = np.zeros(len(table), bool)
    for side in SIDES:
        level, events = table[[side, "subgroup", "level"]], table[f"events_{side}"].fillna(0)
        close |= close_to_a_larger(table[f"n_{side}"].fillna(0), level, limit)
        close |= close_to_a_larger(events, level.assign(outcome=table["outcome"]), limit)
    return close


def _level_names(table: pd.DataFrame, limit: int) -> pd.Series:
    """A level that few patients have could point at one of them."""
    rare = small(table.groupby(["subgroup", "level"])["patients"].transform("max"), limit)
    numbers = table[rare].groupby(["subgroup", "level"], sort=False).ngroup() + 1
    return table["level"].mask(rare, numbers.map("[masked {}]".format))


def mask_strengths(table: pd.DataFrame, risks: Risks) -> pd.DataFrame:
    shown = table[~small(table["smallest_cell"], risks.limit) & ~risks.flagged(table, "sparse")]
    return shown.assign(**{column: coarse(shown[column]) for column in ("rr_ce", "rr_cd", "bias")})


VALIDITY_RULES = {
    "subgroups": Rule(
        ("subgroup", "level", *MEASURE, *ESTIMATE, "status", "largest_smd", "p_interaction"),
        counts=COUNTS,
        wholes={f"events_{side}": f"n_{side}" for side in SIDES},
        split_by=("subgroup", *MEASURE),
        first=mask_subgroups,
    ),
    "controls": Rule(("control", "true_ratio", *MEASURE, *ESTIMATE, "status"), first=mask_controls),
    "empirical_null": Rule((*MEASURE, "negative_controls", "positive_controls", *NULL, *MODEL, "status")),
    "calibrated": following_its_estimate((), (*ESTIMATE[:3], "p_value", *CALIBRATED)),
    "e_values": following_its_estimate(("rare",), ("risk_ratio", "e_value", "e_value_ci")),
    "bias_analysis": following_its_estimate(
        ("scenario", "method"), (*ESTIMATE, "impossible_draws"), exact=True
    ),
    "imputation": following_its_estimate(("imputations",), (*ESTIMATE, "missing_information")),
    "confounder_strengths": Rule(("covariate", "rr_ce", "rr_cd", "bias"), first=mask_strengths),
}
