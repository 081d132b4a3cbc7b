"""Outcomes that share their patients and an outcome-blind score repeat the longest tables.

Their rows are masked once, for the first of those outcomes, and then copied.
"""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np
import pandas as pd

from hdps_duck.disclosure.covariates import withheld_selection
from hdps_duck.disclosure.rounding import Masking
from hdps_duck.tables import CANDIDATE, same_rows

Sample = tuple[str, str]  # a target and an outcome
KEY = ["target", "outcome"]
# Masking these reads only one another, and what `_read_by_their_masking` lists.
REPEATED_TABLES = ("balance", "balance_summary", "positivity", "coefficients")


def repeated_outcomes(masking: Masking) -> dict[Sample, str]:
    """For each sample whose tables are those of an earlier outcome of its comparison, that outcome."""
    samples = _samples(masking["estimates"])
    pairs = [(first, then) for first, then in pairwise(samples) if first[0] == then[0]]
    if not pairs:
        return {}
    for table in filter(len, _read_by_their_masking(masking)):
        places, columns = _places(table, samples), table.columns.drop("outcome")
        pairs = [
            (first, then)
            for first, then in pairs
            if same_rows(table.take(places[first]), table.take(places[then]), columns)
        ]
    repeats: dict[Sample, str] = {}
    for first, then in pairs:
        repeats[then] = repeats.get(first, first[1])
    return repeats


def _read_by_their_masking(masking: Masking) -> list[pd.DataFrame]:
    read = [masking["estimates"][[*KEY, "analysis", "n_target", "n_comparator"]]]
    if len(ranking := masking["covariates"]):
        read.append(ranking[KEY + CANDIDATE].assign(withheld=withheld_selection(ranking, masking)))
    return read + [masking[name] for name in ("covariate_variation", "design_balance", *REPEATED_TABLES)]


def without_repeats(table: pd.DataFrame, repeats: Mapping[Sample, str]) -> pd.DataFrame:
    if not repeats or not set(KEY) <= set(table):
        return table
    is_kept = np.ones(len(table), bool)
    for rows in _places(table, list(repeats)).values():
        is_kept[rows] = False
    return table[is_kept].reset_index(drop=True)


def with_repeats(table: pd.DataFrame, masking: Masking) -> pd.DataFrame:
    """A masked table of the first outcomes, with its rows copied for those that repeat them."""
    if not masking.repeats or table.empty:
        return table
    samples = _samples(masking["estimates"])
    places = _places(table, samples)
    rows = [places[target, masking.repeats.get((target, outcome), outcome)] for target, outcome in samples]
    whole = table.take(np.concatenate(rows))
    whole.index = pd.RangeIndex(len(whole))
    whole["outcome"] = np.repeat(np.array([outcome for _, outcome in samples], object), list(map(len, rows)))
    return whole


def _samples(estimates: pd.DataFrame) -> list[Sample]:
    return list(dict.fromkeys(zip(estimates["target"], estimates["outcome"], strict=True)))


def _places(table: pd.DataFrame, samples: list[Sample]) -> dict[Sample, np.ndarray]:
    """The positions of each sample's rows."""
    found = table.groupby(KEY, sort=False).indices
    return {sample: found.get(sample, np.empty(0, int)) for sample in samples}
