"""Which analyses rest on too few patients or events, or differ from another by too few."""

from functools import partial

import numpy as np
import pandas as pd

from hdps_duck.arrays import Bools
from hdps_duck.report.disclosure.counts import close_to_a_larger, small, small_part
from hdps_duck.study.study import CRUDE, Study

SAMPLE = ["target", "comparator", "outcome"]
ANALYSIS = [*SAMPLE, "analysis"]
SIDES = ("target", "comparator")


def assess_populations(estimates: pd.DataFrame, study: Study) -> pd.DataFrame:
    """A row for each analysis, with its counts and these flags.

    few_target, few_comparator: that arm's events may not be shown.
    sparse: an estimate would give a small count back.
    near: the arm sizes may not be shown, since they are small or a few short of sizes that are shown.
    plain_target, plain_comparator: the analysis drops patients, and counts each of that arm's others once.
    subtractable: such an arm lost few events, or few others, and its risk would tell how few.
    """
    limit = study.report.min_count
    counts = [f"{count}_{side}" for count in ("n", "events") for side in SIDES]
    table = estimates.drop_duplicates(ANALYSIS)[ANALYSIS + counts].astype(dict.fromkeys(counts, float))
    table = table.reset_index(drop=True).assign(sparse=False, near=False, subtractable=False)
    crude = lookup(table.assign(analysis=CRUDE), table, counts)
    for side in SIDES:
        size, events = table[f"n_{side}"], table[f"events_{side}"]
        lost, lost_events = crude[f"n_{side}"] - size, crude[f"events_{side}"] - events
        few = small(size, limit) | small_part(events, size, limit)
        lost_few = small_part(lost_events, lost, limit) & (lost_events > 0)
        table[f"few_{side}"] = few | lost_few
        table[f"plain_{side}"] = (lost > 0) & table["analysis"].map(partial(_is_unweighted, study, side))
        table["subtractable"] |= lost_few & table[f"plain_{side}"]
        table["sparse"] |= few
        table["near"] |= small(size, limit) | small(lost, limit)
        table["near"] |= close_to_a_larger(crude[f"n_{side}"], table[[side]], limit)
    flags = ["sparse", "near", "few_target", "few_comparator"]
    table[flags] |= lookup(table.assign(analysis=CRUDE), table, flags).astype(bool)
    return table.assign(reduced=(table[counts[:2]] != crude[counts[:2]]).any(axis=1))


def _is_unweighted(study: Study, side: str, analysis: str) -> bool:
    settings = study.sensitivity.get(analysis, study.analysis)
    if settings.adjustment == "matching":
        return side == "target" or settings.match_ratio == 1
    return side == "target" and settings.estimand == "att"


def lookup(table: pd.DataFrame, populations: pd.DataFrame, columns: list[str]) -> pd.DataFrame:
    """Some columns of the population of each row of a table. Without an analysis, that of the crude one."""
    keys = table.reindex(columns=ANALYSIS).astype(object)
    keys["analysis"] = keys["analysis"].where(keys["analysis"].notna(), CRUDE)
    found = keys.merge(populations.astype(dict.fromkeys(ANALYSIS, object)), on=ANALYSIS, how="left")
    return found[columns].set_axis(table.index)


def flagged(table: pd.DataFrame, populations: pd.DataFrame, flag: str) -> Bools:
    """Which rows belong to a flagged population. A row of an unknown analysis goes by the crude one."""
    if not populations[flag].any():
        return np.zeros(len(table), bool)
    own, crude = (lookup(rows, populations, [flag])[flag] for rows in (table, table.assign(analysis=CRUDE)))
    return np.asarray(own.eq(True) | crude.eq(True))


def among(table: pd.DataFrame, others: pd.DataFrame, key: list[str]) -> Bools:
    """Which rows agree with one of the others in the key."""
    return pd.MultiIndex.from_frame(table[key]).isin(list(others[key].itertuples(index=False, name=None)))
