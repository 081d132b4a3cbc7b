"""The columns of a regression model."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import DTypeLike
from scipy.sparse import csc_array

from hdps_duck.numerics.arrays import Bools, Floats, Ints

MISSING = "(missing)"
FLAGS_AT_ONCE = 500_000


@dataclass(frozen=True)
class Design:
    """The columns of a model, without an intercept: predefined ones first, then empirical ones by rank."""

    predefined: Floats  # (n, q), complete, categories as indicators against their first level
    flags: csc_array  # (n, p), boolean
    names: tuple[str, ...]  # (q + p,)

    @classmethod
    def without_flags(cls, columns: Floats, names: tuple[str, ...]) -> Self:
        return cls(columns, csc_array((len(columns), 0), dtype=bool), names)

    def take(self, rows: Ints | Bools) -> Self:
        return replace(self, predefined=self.predefined[rows], flags=self.flags[rows])

    def with_flags(self, chosen: Ints | Bools) -> Self:
        """The predefined columns, and some of the flags in the order given."""
        first, places = self.predefined.shape[1], np.arange(self.flags.shape[1])[chosen]
        names = self.names[:first] + tuple(self.names[first + place] for place in places)
        return replace(self, flags=self.flags[:, places], names=names)


def column_spreads(design: Design) -> Floats:
    """The standard deviation of each column. That of a constant is infinite, so dividing by it gives 0."""
    prevalence = np.diff(design.flags.indptr) / len(design.predefined)
    spread = np.r_[design.predefined.std(axis=0), np.sqrt(prevalence * (1 - prevalence))]
    return np.where(spread > 1e-12, spread, np.inf)


def flag_totals(flags: csc_array, weights: np.ndarray) -> np.ndarray:
    """`flags.T @ weights`, for weights of shape (n, m), in their type."""
    by_row = np.ascontiguousarray(weights)
    parts = [part.T @ by_row for _, part in _as_numbers(flags, weights.dtype)]
    return np.concatenate([np.empty((0, weights.shape[1]), weights.dtype), *parts])


def flags_times(flags: csc_array, coefficients: Floats) -> Floats:
    """`flags @ coefficients`, for coefficients of shape (p,)."""
    return sum(
        (part @ coefficients[columns] for columns, part in _as_numbers(flags)), np.zeros(flags.shape[0])
    )


def _as_numbers(flags: csc_array, kind: DTypeLike = float) -> Iterator[tuple[slice, csc_array]]:
    """A few columns at a time, which share one array of ones. SciPy would turn every flag into a number."""
    if not flags.data.all():
        flags = flags.copy()
        flags.eliminate_zeros()
    firsts = np.unique(flags.indptr[:-1] // FLAGS_AT_ONCE, return_index=True)[1]
    bounds = np.r_[firsts, flags.shape[1]]
    ones = np.ones(np.diff(flags.indptr[bounds]).max(initial=0), kind)
    for first, end in pairwise(bounds):
        start, stop = flags.indptr[[first, end]]
        part = csc_array((flags.shape[0], end - first))
        part.data, part.indices = ones[: stop - start], flags.indices[start:stop]
        part.indptr = flags.indptr[first : end + 1] - start
        yield slice(first, end), part


def encode(
    predefined: pd.DataFrame, *, every_level: bool = False, medians: Mapping[str, float] | None = None
) -> tuple[Floats, tuple[str, ...]]:
    """The predefined covariates as (n, q) numbers with none missing, and the names of those columns.

    A missing category is a level of its own, and a missing number gets the median and an indicator.
    A model leaves out each category's first level; a balance table asks for `every_level`.
    `medians` that were taken elsewhere replace the patients' own.
    """
    if all(values.dtype == float and not values.hasnans for _, values in predefined.items()):
        shared = np.asfortranarray(predefined.to_numpy(float)).view()  # no copy, if the frame is one block
        shared.flags.writeable = False
        return shared, tuple(map(str, predefined.columns))
    columns = [
        column
        for name, values in predefined.items()
        for column in (
            _indicators(str(name), values, every_level)
            if isinstance(values.dtype, pd.CategoricalDtype)
            else _completed(str(name), values.to_numpy(float), (medians or {}).get(str(name)))
        )
    ]
    matrix = np.empty((len(predefined), len(columns)), order="F")
    for position, (_, values) in enumerate(columns):
        matrix[:, position] = values
    matrix.flags.writeable = False  # several models may share it
    return matrix, tuple(name for name, _ in columns)


def _indicators(name: str, values: pd.Series, every_level: bool) -> Iterator[tuple[str, np.ndarray]]:
    levels = [*values.cat.categories, MISSING]
    codes = np.where(values.isna(), len(levels) - 1, values.cat.codes)
    for code in np.flatnonzero(np.bincount(codes))[0 if every_level else 1 :]:
        yield f"{name}: {levels[code]}", codes == code


def _completed(name: str, values: Floats, median: float | None) -> Iterator[tuple[str, np.ndarray]]:
    missing = np.isnan(values)
    if not missing.any():
        yield name, values
        return
    if median is not None or not missing.all():
        yield name, np.where(missing, np.median(values[~missing]) if median is None else median, values)
    yield f"{name}: {MISSING}", missing
