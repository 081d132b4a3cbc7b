"""Small counts among the patients whom one outcome or analysis keeps and another drops."""

import numpy as np
import pandas as pd

from hdps_duck.arrays import Bools, Floats
from hdps_duck.report.disclosure.counts import close_to_a_larger, small_part
from hdps_duck.report.disclosure.populations import SIDES
from hdps_duck.study.study import CRUDE


def assess_dropped(balance: pd.DataFrame, sizes: pd.DataFrame, limit: int) -> pd.DataFrame:
    """For each row of `balance`, whose arms have `sizes`, these flags.

    target, comparator: few of that arm's dropped patients have the covariate, or few lack it.
    revealing: even a rounded SMD would tell how few.
    """
    covariate = _covariate(balance)
    is_crude, counted = (
        (balance["analysis"] == CRUDE).to_numpy(),
        (balance["kind"] != "measurement").to_numpy(),
    )
    in_sample = [balance["target"], balance["outcome"], covariate]
    flags, settled, unweighted = {}, {}, counted.copy()
    for side in SIDES:
        count, size = balance[f"patients_{side}"].astype(float), sizes[f"n_{side}"].astype(float)
        own = [each.where(is_crude).groupby(in_sample).transform("max") for each in (count, size)]
        widest = [each.groupby([balance[side], covariate]).transform("max") for each in own]
        families, apart = balance[[side]].assign(covariate=covariate)[is_crude], np.zeros(len(balance), bool)
        for part in (count, size - count):
            apart[is_crude] |= close_to_a_larger(part[is_crude], families, limit)
        apart = pd.Series(apart, balance.index).groupby(in_sample).transform("any").to_numpy()
        flags[side] = (apart | small_part(own[0] - count, own[1] - size, limit)) & counted
        lost, all_lost = widest[0] - count, widest[1] - size
        settled[side] = flags[side] | (np.minimum(lost, all_lost - lost) < limit).to_numpy()
        unweighted &= np.isclose(balance[f"mean_{side}"] * size, count)
    # An SMD is one equation in both arms' counts, so it gives one back only if the other is nearly known.
    solvable = flags["target"] & settled["comparator"] | flags["comparator"] & settled["target"]
    revealing = solvable & unweighted & ~_rounds_alike(balance, sizes, covariate, limit)
    return pd.DataFrame(flags | {"revealing": revealing}, balance.index)


def _covariate(balance: pd.DataFrame) -> pd.Series:
    """A number for each covariate. A code's level may have another name under another outcome."""
    names = balance[["covariate", "level"]].mask(balance["kind"] == "empirical", axis=0)
    key = names.join(balance[["dimension", "code", "min_count"]])
    return key.groupby(list(key.columns), dropna=False, sort=False).ngroup()


def _rounds_alike(balance: pd.DataFrame, sizes: pd.DataFrame, covariate: pd.Series, limit: int) -> Bools:
    """Whether the SMD rounds as the widest sample's does, and would whichever few patients were dropped."""
    patients = (sizes["n_target"] + sizes["n_comparator"]).where(balance["analysis"] == CRUDE, 0).fillna(0)
    widest = patients.groupby([balance["target"], covariate]).transform("idxmax")
    smd, *shares = (_at(balance[name], widest) for name in ("smd", "mean_target", "mean_comparator"))
    with np.errstate(divide="ignore", invalid="ignore"):
        spread = np.sqrt(sum(share * (1 - share) for share in shares) / 2)
        margin = limit * sum(1 / _at(sizes[f"n_{side}"], widest) for side in SIDES) / spread
        rounded = balance["smd"].to_numpy(float).round(2)
        return ((smd - margin).round(2) == rounded) & ((smd + margin).round(2) == rounded)


def _at(values: pd.Series, rows: pd.Series) -> Floats:
    return values.loc[rows].to_numpy(float)
