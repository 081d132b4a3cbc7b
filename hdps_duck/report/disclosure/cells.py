"""Which counts of patients with a covariate may not be shown."""

import numpy as np
import pandas as pd

from hdps_duck.arrays import Bools
from hdps_duck.report.disclosure.counts import close_to_a_larger, small, with_cover
from hdps_duck.report.disclosure.dropped import assess_dropped
from hdps_duck.report.disclosure.populations import ANALYSIS, SAMPLE, SIDES, flagged, lookup
from hdps_duck.study.study import CRUDE

COVARIATE = ["kind", "covariate", "level", "min_count"]
CANDIDATE = [*SAMPLE, "dimension", "code", "min_count"]


def assess_cells(balance: pd.DataFrame, populations: pd.DataFrame, limit: int) -> pd.DataFrame:
    """For each row of `balance`, these flags.

    few_target, few_comparator: a small count lies in the cell, so nothing of it may be shown.
    exact_target, exact_comparator: its count and mean may not be shown, but a rounded SMD may.
    no_smd: its SMD may not be shown.
    """
    sizes = lookup(balance, populations, ["n_target", "n_comparator"])
    dropped = assess_dropped(balance, sizes, limit)
    is_crude, near = (balance["analysis"] == CRUDE).to_numpy(), flagged(balance, populations, "near")
    covariate = balance.groupby(SAMPLE + COVARIATE, dropna=False, sort=False).ngroup().to_numpy()
    measured, flags = (balance["kind"] == "measurement").to_numpy(), {}

    def in_crude(values: np.ndarray) -> np.ndarray:
        """The value of the same covariate's crude row, or 0."""
        return np.bincount(covariate, np.where(is_crude, values, 0))[covariate]

    for side in SIDES:
        count, size = balance[f"patients_{side}"].to_numpy(float), sizes[f"n_{side}"].to_numpy(float)
        few = small(count, limit) | small(size, limit) | (small(size - count, limit) & ~measured)
        few |= _nested(balance, side, count, limit)
        few = _covered(balance, count, few | (in_crude(few) > 0), limit)
        few |= in_crude(few) > 0
        flags[f"few_{side}"] = few
        flags[f"exact_{side}"] = _covered(balance, count, few | dropped[side].to_numpy() | near, limit)
    flags["no_smd"] = flags["few_target"] | flags["few_comparator"] | dropped["revealing"].to_numpy()
    return pd.DataFrame(flags, balance.index)


def crude_cells(
    table: pd.DataFrame, balance: pd.DataFrame, cells: pd.DataFrame, key: list[str]
) -> pd.DataFrame:
    """The flags of each row's covariate before adjustment. One that `balance` lacks has them all."""
    types = dict.fromkeys(key, object) | {"min_count": float}
    crude = balance[key].join(cells)[balance["analysis"] == CRUDE].astype(types).drop_duplicates(key)
    found = table[key].astype(types).merge(crude, on=key, how="left")
    return found[cells.columns].ne(False).set_axis(table.index)


def _nested(balance: pd.DataFrame, side: str, count: np.ndarray, limit: int) -> Bools:
    """The levels and windows of one code. The comparator's are also nested across comparisons."""
    rows, close = (balance["kind"] == "empirical").to_numpy(), np.zeros(len(balance), bool)
    rows = rows & (
        (balance["analysis"] == CRUDE).to_numpy() | ~balance.duplicated(SAMPLE + COVARIATE).to_numpy()
    )
    close[rows] = close_to_a_larger(
        count[rows], balance.loc[rows, [side, "outcome", "source", "code"]], limit
    )
    return close


def _covered(balance: pd.DataFrame, count: np.ndarray, masked: Bools, limit: int) -> Bools:
    """The levels of a category add up to the arm, so one masked level needs others to cover it."""
    masked, rows = masked.copy(), np.flatnonzero(balance["kind"] == "category")
    for positions in balance.iloc[rows].groupby([*ANALYSIS, "covariate"], sort=False).indices.values():
        if masked[levels := rows[positions]].any():
            masked[levels] = with_cover(count[levels], masked[levels], limit)
    return masked
