"""The standardised difference of every covariate under every analysis, which is the `balance` table."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from hdps_duck.covariates.outcome_blind import shares_selection
from hdps_duck.covariates.selection import covariate_names, rank
from hdps_duck.numerics.arrays import Bools, Floats
from hdps_duck.numerics.balance import Moments, binary_moments, measured_moments, standardized_difference
from hdps_duck.numerics.design import MISSING
from hdps_duck.sample import Sample
from hdps_duck.tables import (
    FittedSample,
)

KEY = ["dimension", "code", "min_count"]
LEADING = ["analysis", "kind", "covariate", "level", "dimension", "code", "min_count", "in_model"]


@dataclass(frozen=True)
class _Block:
    """Some covariates, summed under each of the m columns of weights."""

    names: pd.DataFrame
    moments: Moments  # (p, m)
    totals: Floats  # (p, m), the weight of the patients whose value is not 0


def all_candidates(fitted: FittedSample) -> pd.DataFrame | None:
    """The candidates of the primary analysis. They are the same under every ranking, so Bross's serves.

    A selection that the outcomes share has those of the whole comparison.
    """
    study = fitted.study
    if study.has_candidates and fitted.sample.whole is not None and shares_selection(study.analysis):
        return rank(fitted.sample, study.analysis)
    by_bross = study.analysis.model_copy(update={"ranking": "bross"})
    return fitted.sample.candidates.ranking(by_bross) if study.has_candidates else None


def balance_table(fitted: FittedSample) -> pd.DataFrame:
    """Each analysis is judged on the predefined covariates, the primary candidates and its own selection."""
    sample, fits, ranking = fitted.sample, fitted.fits, fitted.once(all_candidates)
    columns, positions = _weight_columns(fitted.weights or {"": np.ones(len(sample))}, sample.treated)
    sums = columns.sum(axis=0)
    blocks = [
        block for name in sample.predefined for block in _predefined(sample.predefined[name], columns, sums)
    ]
    listed = [
        table for table in (ranking, *(fit.covariates for fit in fits)) if table is not None and len(table)
    ]
    if listed:
        blocks.append(_empirical(sample, pd.concat(listed).drop_duplicates(KEY), columns, sums))
    whole = _joined(blocks, len(sums))
    predefined = (whole.names["kind"] != "empirical").to_numpy()
    keys = pd.MultiIndex.from_frame(whole.names[KEY])
    shared = predefined | _among(keys, ranking)
    parts = []
    for fit in (fit for fit in fits if fit.name in positions):
        in_model = _among(keys, fit.covariates) | (predefined & (fit.role != "crude"))
        part = whole.names.assign(analysis=fit.name, in_model=in_model)[LEADING]
        parts.append(part.assign(**_statistics(whole, *positions[fit.name]))[shared | in_model])
    if not parts:  # a changed design has no crude analysis, and its own may have no weights
        part = whole.names.assign(analysis="", in_model=False)[LEADING]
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


def _predefined(column: pd.Series, weights: Floats, sums: Floats) -> Iterator[_Block]:
    """A number gives a mean, and a yes-or-no or categorical covariate gives shares."""
    name = str(column.name)
    if not isinstance(column.dtype, pd.CategoricalDtype):
        values = column.to_numpy(float)
        missing = np.isnan(values)
        low, high = np.fmin.reduce(values), np.fmax.reduce(values)
        is_high = values == high
        if not (is_high | (values == low) | missing).all() or (low == high and high not in (0, 1)):
            present = ((values != 0) & ~missing) @ weights
            yield _Block(
                _names("measurement", name, [None]), measured_moments(values, weights), present[None]
            )
            if missing.any():
                yield _flags(_names("binary", name, [MISSING]), (missing @ weights)[None], sums)
            return
        if not missing.any() and low in (0, 1) and high in (0, 1):
            yield _flags(_names("binary", name, [None]), (values @ weights)[None], sums)
            return
        column = column.astype("category").cat.rename_categories(lambda value: f"{value:.15g}")
    levels = np.array([*map(str, column.cat.categories), MISSING])
    codes = np.where(column.isna(), len(levels) - 1, column.cat.codes).astype(np.intp)
    totals = np.column_stack([np.bincount(codes, each, len(levels)) for each in weights.T])
    seen = totals.any(axis=1)
    yield _flags(_names("category", name, levels[seen].tolist()), totals[seen].astype(float), sums)


def _empirical(sample: Sample, covariates: pd.DataFrame, weights: Floats, sums: Floats) -> _Block:
    names = covariates[["level", *KEY]].assign(kind="empirical", covariate=covariate_names(covariates))
    totals = covariates[["patients_target", "patients_comparator"]].to_numpy(float)  # the unweighted pair
    if weights.shape[1] > 2:
        totals = np.hstack([totals, sample.candidates.totals(covariates, weights[:, 2:])])
    return _flags(names, totals, sums)


def _flags(names: pd.DataFrame, totals: Floats, sums: Floats) -> _Block:
    return _Block(names, binary_moments(totals, sums), totals)


def _names(kind: str, covariate: str, levels: Sequence[str | None]) -> pd.DataFrame:
    return pd.DataFrame({"kind": kind, "covariate": covariate, "level": levels})


def _joined(blocks: Sequence[_Block], width: int) -> _Block:
    def stacked(parts: Iterator[Floats]) -> Floats:
        return np.vstack([np.empty((0, width)), *parts])

    names = pd.concat([block.names for block in blocks], ignore_index=True) if blocks else pd.DataFrame()
    types = dict.fromkeys(["kind", "covariate", "level", "dimension", "code"], object) | {
        "min_count": "Int64"
    }
    moments = Moments(stacked(b.moments.mean for b in blocks), stacked(b.moments.variance for b in blocks))
    return _Block(
        names.reindex(columns=list(types)).astype(types), moments, stacked(b.totals for b in blocks)
    )


def _among(keys: pd.MultiIndex, covariates: pd.DataFrame | None) -> Bools:
    if covariates is None or covariates.empty:
        return np.zeros(len(keys), bool)
    return keys.isin(pd.MultiIndex.from_frame(covariates[KEY]))


def _statistics(whole: _Block, weighs: int, counts: int) -> dict[str, np.ndarray]:
    target, comparator = (
        Moments(whole.moments.mean[:, column], whole.moments.variance[:, column])
        for column in (weighs, weighs + 1)
    )
    measured = (whole.names["kind"] == "measurement").to_numpy()
    return {
        "patients_target": whole.totals[:, counts].round().astype(np.int64),
        "patients_comparator": whole.totals[:, counts + 1].round().astype(np.int64),
        "mean_target": target.mean,
        "mean_comparator": comparator.mean,
        "sd_target": np.where(measured, np.sqrt(target.variance), np.nan),
        "sd_comparator": np.where(measured, np.sqrt(comparator.variance), np.nan),
        "smd": standardized_difference(target, comparator),
    }
