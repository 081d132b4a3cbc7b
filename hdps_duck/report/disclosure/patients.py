"""Masking the tables that count patients by step, score or weight."""

import numpy as np
import pandas as pd

from hdps_duck.diagnostics.precision import minimum_detectable_relative_risk
from hdps_duck.report.disclosure.counts import (
    as_floats,
    mask,
    rounded_in_total,
    small,
    small_part,
)
from hdps_duck.report.disclosure.covariates import transparent
from hdps_duck.report.disclosure.populations import ANALYSIS, SIDES, among, lookup
from hdps_duck.report.disclosure.rules import Risks
from hdps_duck.report.formats import significant
from hdps_duck.study.study import CRUDE


def mask_attrition(table: pd.DataFrame, risks: Risks) -> pd.DataFrame:
    """The analysed counts stand. From there back, a count too close to one that is shown is masked."""
    table = table.reindex(columns=table.columns.union(ANALYSIS, sort=False))
    patients, removed = as_floats(table["patients"]), np.nan_to_num(as_floats(table["removed"]))
    own_step = table["analysis"].notna().to_numpy()
    hidden = own_step & risks.flagged(table, "near")
    hidden_before = hidden.copy()
    crude = risks.populations[risks.populations["analysis"] == CRUDE]
    for arm, rows in table.groupby("arm", dropna=False, sort=False).indices.items():
        stated = [crude.loc[(crude[side] == arm) & ~crude["near"], f"n_{side}"] for side in SIDES]
        shown = {0.0, *stated[0], *stated[1]}
        for row in (*rows[~own_step[rows]][::-1], *rows[own_step[rows]]):
            for count, flags in ((patients[row], hidden), (patients[row] + removed[row], hidden_before)):
                flags[row] |= count not in shown and any(abs(count - other) < risks.limit for other in shown)
                shown |= set() if flags[row] else {count}
    mask(table, hidden, "patients")
    mask(table, hidden | hidden_before | small(removed, risks.limit), "removed")
    return table


def mask_checks(table: pd.DataFrame, risks: Risks) -> pd.DataFrame:
    """Pass or fail always shows. The value does not, where it is a function of a masked count."""
    value, check, limit = as_floats(table["value"]), table["check"], risks.limit
    own = lookup(table, risks.populations, ["n_target", "n_comparator", "reduced"])
    everyone = lookup(table.assign(analysis=CRUDE), risks.populations, ["n_target", "n_comparator"]).sum(
        axis=1
    )
    shares = as_floats(own["n_target"] / (own["n_target"] + own["n_comparator"]))
    of_few_events = np.array([minimum_detectable_relative_risk(limit - 0.5, share) for share in shares])
    few_events = risks.flagged(table, "few_target") | risks.flagged(table, "few_comparator")
    unweighted = (table["analysis"] == CRUDE) | own["reduced"].eq(True) | transparent(table, risks)
    from_masked = _largest_smd_is_masked(table, risks) & (check == "balance")
    decimals = np.where(check.isin(["equipoise", "mdrr"]) | from_masked, 2, 3)
    table["value"] = np.where(check == "ease", value, np.round(value * 10**decimals) / 10**decimals)
    mask(table, (check == "weights") & (risks.flagged(table, "near") | transparent(table, risks)), "value")
    mask(table, from_masked & unweighted, "value")
    mask(table, (check == "equipoise") & small_part(value * everyone, everyone, limit), "value")
    mask(table, (check == "mdrr") & (few_events | np.isfinite(value) & (value > of_few_events)), "value")
    return table


def _largest_smd_is_masked(table: pd.DataFrame, risks: Risks) -> np.ndarray:
    balance, cells = risks.tables["balance"], risks.cells
    size = balance["smd"].abs()
    largest = size == size.groupby([balance[key] for key in ANALYSIS]).transform("max")
    return among(table, balance[largest & cells["no_smd"]], ANALYSIS)


def mask_weights(table: pd.DataFrame, risks: Risks) -> pd.DataFrame:
    spread = ["min", "median", "mean", "p99", "max"]
    table[spread] = table[spread].apply(significant, digits=3)
    mask(table, small_part(table["truncated"], table["patients"], risks.limit), "truncated")
    mask(table, risks.flagged(table, "near"), "patients", "ess")
    mask(
        table, transparent(table, risks) | small(table["patients"], risks.limit), *spread, "truncated", "ess"
    )
    return table.assign(ess=table["ess"].round())


def mask_heaviest(table: pd.DataFrame, risks: Risks) -> pd.DataFrame:
    """Only groups that are large enough, and that differ by enough."""
    step = table.groupby([*ANALYSIS, "arm", "weights"])["heaviest"].diff(-1)
    wanted = (table["heaviest"] >= risks.limit) & ~small(step, risks.limit)
    table = table[wanted & ~transparent(table, risks) & ~risks.flagged(table, "near")]
    return table.assign(
        mean_weight=significant(table["mean_weight"], 3), share=significant(table["share"], 3)
    )


def mask_overlap(table: pd.DataFrame, risks: Risks) -> pd.DataFrame:
    bins = table.groupby([*ANALYSIS, "scale", "arm"])["patients"]
    table["patients"] = bins.transform(rounded_in_total, risks.limit)
    return table


def mask_calibration(table: pd.DataFrame, risks: Risks) -> pd.DataFrame:
    for column in ("patients_target", "patients_comparator"):
        table[column] = table.groupby(ANALYSIS)[column].transform(rounded_in_total, risks.limit)
    return table.assign(mean_score=significant(table["mean_score"], 3))[~transparent(table, risks)]


def mask_summaries(table: pd.DataFrame, risks: Risks) -> pd.DataFrame:
    """Statistics of a whole score model, and its counts of extreme patients."""
    figures = ["c_statistic", "calibration_intercept", "calibration_slope", "general_weighted_difference"]
    everyone = lookup(table.assign(analysis=CRUDE), risks.populations, ["n_target", "n_comparator"]).sum(
        axis=1
    )
    for column in table.columns.intersection(["outside_support", "extreme_scores"]):
        mask(table, small_part(table[column], everyone, risks.limit) | transparent(table, risks), column)
    mask(table, transparent(table, risks), *figures)
    return table.round(dict.fromkeys(figures, 3))
