"""The standardised difference of every covariate under every analysis, which is the `balance` table."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, cast

import numpy as np
import pandas as pd

from hdps_duck.covariates.outcome_blind import shares_selection
from hdps_duck.covariates.ranking_table import identities
from hdps_duck.covariates.selection import covariate_names, rank
from hdps_duck.numerics.arrays import Bools, Floats, Ints
from hdps_duck.numerics.balance import Moments, binary_moments, measured_moments, standardized_difference
from hdps_duck.numerics.design import MISSING
from hdps_duck.remembering import remember, remembered
from hdps_duck.sample import Sample
from hdps_duck.tables import (
    FittedSample,
)

KEY = ["dimension", "code", "min_count"]
LEADING = ["analysis", "kind", "covariate", "level", "dimension", "code", "min_count", "in_model"]


class _Name(NamedTuple):
    """What tells the rows of one analysis apart."""

    kind: str
    covariate: str
    level: str | None = None
    dimension: str | None = None
    code: str | None = None
    min_count: int | None = None


@dataclass(frozen=True)
class _Block:
    """Some covariates, summed under each of the m columns of weights."""

    names: list[_Name]
    moments: Moments  # (p, m)
    totals: Floats  # (p, m), the weight of the patients whose value is not 0


def all_candidates(fitted: FittedSample) -> pd.DataFrame | None:
    """The candidates of the primary analysis. A ranking by a model has those of its formula.

    A selection that the outcomes share has those of the whole comparison.
    """
    study = fitted.study
    if study.has_candidates and fitted.sample.whole is not None and shares_selection(study.analysis):
        return rank(fitted.sample, study.analysis)
    return fitted.sample.candidates.ranking(study.analysis) if study.has_candidates else None


def balance_table(fitted: FittedSample) -> pd.DataFrame:
    """Each analysis is judged on the predefined covariates, the primary candidates and its own selection."""
    ranking = fitted.once(all_candidates)
    listed = None if ranking is None else tuple(identities(ranking))
    return remember([_balance, listed, *fitted.all_but_the_outcome], lambda: _balance(fitted, ranking))


def _balance(fitted: FittedSample, ranking: pd.DataFrame | None) -> pd.DataFrame:
    sample, fits = fitted.sample, fitted.fits
    columns, positions = _weight_columns(fitted.weights or {"": np.ones(len(sample))}, sample.treated)
    sums = columns.sum(axis=0)
    blocks = [each.summed(columns, sums) for each in _all_predefined(sample.predefined)]
    listed = [
        table for table in (ranking, *(fit.covariates for fit in fits)) if table is not None and len(table)
    ]
    if listed:
        blocks.append(_empirical(sample, pd.concat(listed).drop_duplicates(KEY), columns, sums))
    whole = _joined(blocks, len(sums))
    names = pd.DataFrame(whole.names, columns=_Name._fields, dtype=object).astype({"min_count": "Int64"})
    predefined = (names["kind"] != "empirical").to_numpy()
    shared = predefined | _among(whole.names, ranking)
    parts = []
    for fit in (fit for fit in fits if fit.name in positions):
        in_model = _among(whole.names, fit.covariates) | (predefined & (fit.role != "crude"))
        part = names.assign(analysis=fit.name, in_model=in_model)[LEADING]
        parts.append(part.assign(**_statistics(whole, *positions[fit.name]))[shared | in_model])
    if not parts:  # a changed design has no crude analysis, and its own may have no weights
        part = names.assign(analysis="", in_model=False)[LEADING]
        return part.assign(**_statistics(whole, *positions[""])).iloc[:0]
    return pd.concat(parts, ignore_index=True)


def _weight_columns(weights: dict[str, Floats], treated: Bools) -> tuple[Floats, dict[str, tuple[int, int]]]:
    """An (n, m) matrix whose columns come in pairs, for the target and the comparator.

    For each analysis it also gives the positions of two pairs: the one that holds its weights, and the one
    that counts its patients. Both are the first pair, of ones, wherever that serves.
    """
    sets, positions = [np.ones(len(treated))], {}
    for name, values in weights.items():
        weighs = counts = 0
        if not (values == 1).all():
            weighs = 2 * len(sets)
            sets.append(values)
        if not values.all():
            counts = 2 * len(sets)
            sets.append(np.sign(values))
        positions[name] = weighs, counts
    columns = np.empty((len(treated), 2 * len(sets)), order="F")
    for position, values in enumerate(sets):
        np.multiply(values, treated, out=columns[:, 2 * position])
        np.multiply(values, ~treated, out=columns[:, 2 * position + 1])
    return columns, positions


@dataclass(frozen=True)
class _Predefined:
    """A row of the table for a predefined covariate: a number, or else the patients who have something."""

    name: _Name
    values: Floats | None = None
    rows: Ints | None = None

    def summed(self, weights: Floats, sums: Floats) -> _Block:
        """A number gives a mean, and a yes-or-no covariate or a level of a category gives a share."""
        if self.values is None:
            return _flags([self.name], weights.T.take(cast(Ints, self.rows), axis=1).sum(axis=1)[None], sums)
        present = (np.abs(self.values) > 0) @ weights
        return _Block([self.name], measured_moments(self.values, weights), present[None])


@remembered
def _all_predefined(predefined: pd.DataFrame) -> list[_Predefined]:
    return [each for _, column in predefined.items() for each in _predefined(column)]


def _predefined(column: pd.Series) -> Iterator[_Predefined]:
    name = str(column.name)
    if not isinstance(column.dtype, pd.CategoricalDtype):
        values = column.to_numpy(float)
        is_one = values == 1
        if (is_one | (values == 0)).all():
            yield _Predefined(_Name("binary", name), rows=np.flatnonzero(is_one))
            return
        missing = np.isnan(values)
        low, high = np.fmin.reduce(values), np.fmax.reduce(values)
        if not ((values == high) | (values == low) | missing).all() or (low == high and high not in (0, 1)):
            yield _Predefined(_Name("measurement", name), values)
            if missing.any():
                yield _Predefined(_Name("binary", name, MISSING), rows=np.flatnonzero(missing))
            return
        column = column.astype("category").cat.rename_categories(lambda value: f"{value:.15g}")
    levels = [*map(str, column.cat.categories), MISSING]
    codes = np.where(column.isna(), len(levels) - 1, column.cat.codes)
    by_level = np.split(np.argsort(codes, kind="stable"), np.bincount(codes).cumsum()[:-1])
    for level, rows in zip(levels, by_level, strict=False):
        if len(rows):
            yield _Predefined(_Name("category", name, level), rows=rows)


def _empirical(sample: Sample, covariates: pd.DataFrame, weights: Floats, sums: Floats) -> _Block:
    described = zip(covariate_names(covariates), covariates["level"], identities(covariates), strict=True)
    names = [_Name("empirical", name, level, *key) for name, level, key in described]
    totals = covariates[["patients_target", "patients_comparator"]].to_numpy(float)  # the unweighted pair
    if weights.shape[1] > 2:
        totals = np.hstack([totals, sample.candidates.totals(covariates, weights[:, 2:])])
    return _flags(names, totals, sums)


def _flags(names: list[_Name], totals: Floats, sums: Floats) -> _Block:
    return _Block(names, binary_moments(totals, sums), totals)


def _joined(blocks: Sequence[_Block], width: int) -> _Block:
    def stacked(parts: Iterator[Floats]) -> Floats:
        return np.vstack([np.empty((0, width)), *parts])

    moments = Moments(stacked(b.moments.mean for b in blocks), stacked(b.moments.variance for b in blocks))
    return _Block([name for b in blocks for name in b.names], moments, stacked(b.totals for b in blocks))


def _among(names: Sequence[_Name], covariates: pd.DataFrame | None) -> Bools:
    listed = set() if covariates is None or covariates.empty else set(identities(covariates))
    return np.array([(name.dimension, name.code, name.min_count) in listed for name in names], bool)


def _statistics(whole: _Block, weighs: int, counts: int) -> dict[str, np.ndarray]:
    target, comparator = (
        Moments(whole.moments.mean[:, column], whole.moments.variance[:, column])
        for column in (weighs, weighs + 1)
    )
    measured = np.array([name.kind == "measurement" for name in whole.names], bool)
    return {
        "patients_target": whole.totals[:, counts].round().astype(np.int64),
        "patients_comparator": whole.totals[:, counts + 1].round().astype(np.int64),
        "mean_target": target.mean,
        "mean_comparator": comparator.mean,
        "sd_target": np.where(measured, np.sqrt(target.variance), np.nan),
        "sd_comparator": np.where(measured, np.sqrt(comparator.variance), np.nan),
        "smd": standardized_difference(target, comparator),
    }
