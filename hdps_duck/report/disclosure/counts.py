"""Ways to keep small counts out of a column of counts. `limit` is the smallest count that may be shown."""

from typing import Any

import numpy as np
import pandas as pd

from hdps_duck.arrays import Bools, Floats
from hdps_duck.report.formats import significant


def as_floats(values: Any) -> Floats:
    return pd.Series(values).to_numpy(dtype=float, na_value=np.nan)


def small(counts: Any, limit: int) -> Bools:
    """Which counts, or differences of counts, are neither 0 nor as large as the limit."""
    size = np.abs(as_floats(counts))
    return (size > 0.5) & (size < limit - 0.5)


def small_part(counts: Any, whole: Any, limit: int) -> Bools:
    """Which counts are small, or leave a small rest of their whole."""
    return small(counts, limit) | small(as_floats(whole) - as_floats(counts), limit)


def close_to_a_larger(counts: Any, families: pd.DataFrame, limit: int) -> Bools:
    """Which counts fall a little short of another in their family of nested groups.

    Once these are masked, any two that remain are equal or at least `limit` apart.
    """
    values = as_floats(counts)
    family = families.groupby(list(families.columns), dropna=False, sort=False).ngroup().to_numpy()
    position = family * (np.nanmax(values, initial=0) + 2 * limit) + values  # families lie far apart
    distinct, which = np.unique(position, return_inverse=True)
    return small(np.diff(distinct, append=np.inf), limit)[which]


def with_cover(counts: Any, masked: Bools, limit: int) -> Bools:
    """Of counts with a known sum, mask the next smallest until the sum tells nothing of the masked ones."""
    values, masked = as_floats(counts), masked.copy()
    for position in np.argsort(np.where(values > 0, values, np.inf), kind="stable"):
        if not masked.any() or (masked.sum() > 1 and (values[masked] - 1).sum() >= limit):
            break
        masked[position] = True
    return masked


def rounded(counts: Any, limit: int) -> Floats:
    """To the nearest multiple of the limit."""
    return np.floor(as_floats(counts) / limit + 0.5) * limit


def rounded_in_total(counts: pd.Series, limit: int) -> Floats:
    """Bins as multiples of the limit, whose running total stays as close as can be to the true one."""
    return np.diff(rounded(counts.cumsum(), limit), prepend=0)


def coarse(values: Any) -> Floats:
    """As a paper prints an estimate: two decimals, or two significant digits below 0.1."""
    values = as_floats(values)
    return np.where(np.abs(values) < 0.1, significant(values, 2), values.round(2))


def mask(table: pd.DataFrame, rows: Any, *columns: str) -> None:
    """Empty some cells in place, and note it in the column `masked`."""
    rows = np.broadcast_to(np.asarray(rows, bool), len(table))
    for column in (column for column in columns if column in table):
        table["masked"] |= rows & table[column].notna().to_numpy()
        table[column] = table[column].mask(rows)
