"""Candidates over a flag matrix in memory: for folds, bootstrap samples and simulations.

Which covariates exist stays as in the whole sample, since those steps read neither treatment nor outcome.
Their 2x2 tables are counted again, and scored by the same SQL models as in the warehouse.
"""

from collections.abc import Iterable
from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from scipy.sparse import csc_array

from hdps_duck.arrays import Bools, Floats, Ints, sum_by
from hdps_duck.sample import Candidates, Outcome, Sample
from hdps_duck.study.selection import SelectionSettings
from hdps_duck.warehouse import ranking
from hdps_duck.warehouse.candidates import SqlCandidates
from hdps_duck.warehouse.flag_pool import FlagPool
from hdps_duck.warehouse.scoring import rank_cells

_pools: WeakKeyDictionary[Candidates, FlagPool] = WeakKeyDictionary()


class MatrixCandidates:
    """The `Candidates` protocol for `rows` of a pool. `treated` and `outcome` follow those rows."""

    def __init__(self, pool: FlagPool, rows: Ints, treated: Bools, outcome: Outcome) -> None:
        self.pool = pool
        self.rows = rows
        self._margins = margins_of(treated, outcome)
        self._rankings: dict[tuple, pd.DataFrame] = {}

    @classmethod
    def of(
        cls, covariates: pd.DataFrame, flags: csc_array, treated: Bools, outcome: Outcome
    ) -> "MatrixCandidates":
        """From a matrix, and the dimension, code, level and min_count of each of its columns."""
        return cls(FlagPool.of(covariates, flags), np.arange(len(treated)), treated, outcome)

    def ranking(self, settings: SelectionSettings) -> pd.DataFrame:
        key = tuple(ranking.sql_settings(settings).values())
        if key not in self._rankings:
            covariates, matrix = self.pool.candidates(settings)
            cells = matrix.T @ sum_by(self.rows, self._margins, self.pool.patients)
            self._rankings[key] = rank_cells(covariates, cells, self._margins.sum(axis=0), settings)
        return ranking.with_top_k(self._rankings[key], settings)

    def flags(self, covariates: pd.DataFrame) -> csc_array:
        return self.pool.flags(covariates).tocsr()[self.rows].tocsc()

    def totals(self, covariates: pd.DataFrame, weights: Floats) -> Floats:
        return self.pool.flags(covariates).T @ sum_by(self.rows, weights, self.pool.patients)


def resample(
    sample: Sample, rows: Ints | Bools, treated: Bools | None = None, outcome: Outcome | None = None
) -> Sample:
    """Some rows of a sample, which may repeat. A new `treated` or `outcome` has a value for each."""
    rows = np.arange(len(sample))[rows]
    treated = sample.treated[rows] if treated is None else treated
    outcome = sample.outcome.take(rows) if outcome is None else outcome
    pool, pool_rows = _pool_of(sample)
    return replace(
        sample,
        patients=sample.patients.take(rows).reset_index(drop=True),
        predefined=sample.predefined.take(rows).reset_index(drop=True),
        treated=treated,
        outcome=outcome,
        candidates=MatrixCandidates(pool, pool_rows[rows], treated, outcome),
    )


def detach(sample: Sample, analyses: Iterable[SelectionSettings]) -> Sample:
    """The sample with what these analyses need in memory: it pickles, and outlives the warehouse."""
    pool, rows = _pool_of(sample)
    return replace(
        sample, candidates=MatrixCandidates(pool.detached(analyses), rows, sample.treated, sample.outcome)
    )


def _pool_of(sample: Sample) -> tuple[FlagPool, Ints]:
    """All resamples of one sample share its pool, so its flags are fetched once."""
    candidates = sample.candidates
    if isinstance(candidates, MatrixCandidates):
        return candidates.pool, candidates.rows
    if isinstance(candidates, SqlCandidates):
        candidates.refuse_own(("hdps_cases", "hdps_cells", *ranking.SCORE_MODELS, "hdps_ranking"))
    shared = _pools.setdefault(candidates, FlagPool(len(sample)))
    return shared.reading(candidates), np.arange(len(sample))


def margins_of(treated: Bools, outcome: Outcome) -> Floats:
    """The (n, 3) weights whose sums are patients, exposed patients and events."""
    return np.column_stack([np.ones(len(treated)), treated, cases(outcome, treated)])


def cases(outcome: Outcome, treated: Bools) -> Bools:
    """Who counts as having the event, by the rule of the model hdps_cases."""
    values = outcome.values
    if outcome.kind != "continuous" or treated.all():
        return values > 0
    return (values > np.median(values[~treated])) | (values == values[~treated].max())
