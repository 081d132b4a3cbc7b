"""Candidate covariates held in memory: for folds, subgroups, bootstrap samples and simulations.

Which covariates exist stays as in the whole sample, since those steps read neither treatment nor outcome.
Their 2x2 tables are counted again, and scored by the same SQL models as in the warehouse.

The histogram is one matrix product. From there on the warehouse's own SQL models run.
"""

import os
import threading
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from copy import copy
from dataclasses import replace
from functools import cache
from typing import Self
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.sparse import coo_array, csc_array

from hdps_duck.covariates.in_warehouse import WarehouseCandidates
from hdps_duck.covariates.ranking_table import (
    SCORE_MODELS,
    SELECTION_MODELS,
    Covariate,
    candidate_settings,
    identities,
    score_settings,
    sql_settings,
    stack_flags,
    with_top_k,
)
from hdps_duck.numerics.arrays import Bools, Floats, Ints, sum_by
from hdps_duck.sample import Candidates, Outcome, Sample, cases
from hdps_duck.study.analysis import SelectionSettings
from hdps_duck.study.run_settings import Resources
from hdps_duck.templates import files
from hdps_duck.warehouse.engines.duckdb import DuckDB
from hdps_duck.warehouse.runner import with_models

_DESCRIPTION = ["dimension", "code", "kind", "label", "chapter"]

_ANY_SETTINGS = ()
_DESCRIPTION_FLAG_POOL = ["dimension", "code", "level", "min_count", "label", "chapter"]

_COUNTS = ("patients", "exposed", "events")
_local = threading.local()


class FlagPool:
    """One matrix for each set of the settings that decide which covariates exist, fetched on first use."""

    def __init__(self, patients: int) -> None:
        self.patients = patients
        self._source: Candidates | None = None
        self._matrices: dict[tuple, tuple[pd.DataFrame, csc_array]] = {}
        self._columns: dict[Covariate, np.ndarray] = {}

    @classmethod
    def of(cls, covariates: pd.DataFrame, flags: csc_array) -> Self:
        """A pool that holds these covariates whatever the settings."""
        pool = cls(flags.shape[0])
        pool._add(_ANY_SETTINGS, covariates, flags)
        return pool

    def reading(self, source: Candidates | None) -> Self:
        """A view of this pool that fetches what it lacks from `source`."""
        view = copy(self)
        view._source = source
        return view

    def detached(self, analyses: Iterable[SelectionSettings]) -> Self:
        """A view that holds the candidates of these analyses, and no connection."""
        for settings in analyses:
            self.candidates(settings)
        return self.reading(None)

    def candidates(self, settings: SelectionSettings) -> tuple[pd.DataFrame, csc_array]:
        """The covariates in byte order, and their flags as float64, ready for products."""
        key = _ANY_SETTINGS if _ANY_SETTINGS in self._matrices else (*candidate_settings(settings).items(),)
        if key not in self._matrices:
            if self._source is None:
                raise LookupError(f"The sample was detached without an analysis that has {dict(key)}.")
            covariates = self._source.ranking(settings)
            self._add(key, covariates, self._source.flags(covariates))
        return self._matrices[key]

    def flags(self, covariates: pd.DataFrame) -> csc_array:
        """The boolean matrix of some covariates, over every row of the pool."""
        wanted = identities(covariates)
        if self._source is not None and not all(covariate in self._columns for covariate in wanted):
            return self._source.flags(covariates)
        return stack_flags([self._columns[covariate] for covariate in wanted], self.patients)

    def _add(self, key: tuple, covariates: pd.DataFrame, flags: csc_array) -> None:
        found = identities(covariates)
        order = sorted(range(len(found)), key=found.__getitem__)
        matrix = csc_array(flags)[:, order].astype(float)
        matrix.eliminate_zeros()
        described = covariates.reindex(columns=_DESCRIPTION_FLAG_POOL).take(order).reset_index(drop=True)
        self._matrices[key] = described, matrix
        columns = np.split(matrix.indices, matrix.indptr[1:-1])
        self._columns.update(zip(sorted(found), columns, strict=False))


_pools: WeakKeyDictionary[Candidates, FlagPool] = WeakKeyDictionary()


class MemoryCandidates:
    """The `Candidates` protocol for `rows` of a pool. `treated` and `outcome` follow those rows."""

    def __init__(self, pool: FlagPool, rows: Ints, treated: Bools, outcome: Outcome) -> None:
        self.pool = pool
        self.rows = rows
        self._margins = margins_of(treated, outcome)
        self._rankings: dict[tuple, pd.DataFrame] = {}

    @classmethod
    def of(
        cls, covariates: pd.DataFrame, flags: csc_array, treated: Bools, outcome: Outcome
    ) -> "MemoryCandidates":
        """From a matrix, and the dimension, code, level and min_count of each of its columns."""
        return cls(FlagPool.of(covariates, flags), np.arange(len(treated)), treated, outcome)

    def ranking(self, settings: SelectionSettings) -> pd.DataFrame:
        key = tuple(sql_settings(settings).values())
        if key not in self._rankings:
            covariates, matrix = self.pool.candidates(settings)
            cells = matrix.T @ sum_by(self.rows, self._margins, self.pool.patients)
            self._rankings[key] = rank_cells(covariates, cells, self._margins.sum(axis=0), settings)
        return with_top_k(self._rankings[key], settings)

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
        candidates=MemoryCandidates(pool, pool_rows[rows], treated, outcome),
        entries=sample.entries[rows],
        cluster=None if sample.cluster is None else sample.cluster[rows],
    )


def detach(sample: Sample, analyses: Iterable[SelectionSettings]) -> Sample:
    """The sample with what these analyses need in memory: it pickles, and outlives the warehouse."""
    pool, rows = _pool_of(sample)
    return replace(
        sample, candidates=MemoryCandidates(pool.detached(analyses), rows, sample.treated, sample.outcome)
    )


def _pool_of(sample: Sample) -> tuple[FlagPool, Ints]:
    """All resamples of one sample share its pool, so its flags are fetched once."""
    candidates = sample.candidates
    if isinstance(candidates, MemoryCandidates):
        return candidates.pool, candidates.rows
    if isinstance(candidates, WarehouseCandidates):
        candidates.refuse_own(("hdps_cases", "hdps_cells", *SCORE_MODELS, "hdps_ranking"))
    shared = _pools.setdefault(candidates, FlagPool(len(sample)))
    return shared.reading(candidates), np.arange(len(sample))


def margins_of(treated: Bools, outcome: Outcome) -> Floats:
    """The (n, 3) weights whose sums are patients, exposed patients and events."""
    return np.column_stack([np.ones(len(treated)), treated, cases(outcome, treated)])


class CountCandidates:
    """The `Candidates` protocol. `codes` has the dimension and code of each column of `counts`."""

    def __init__(self, codes: pd.DataFrame, counts: csc_array, treated: Bools, outcome: Outcome) -> None:
        self.codes = codes.reindex(columns=_DESCRIPTION).astype("string").fillna({"kind": "code"})
        self.codes.index = pd.RangeIndex(len(codes))
        self._counts = csc_array(counts).astype(np.int32)
        self._counts.eliminate_zeros()
        names = list(zip(self.codes["dimension"], self.codes["code"], strict=True))
        self._column_of = {name: column for column, name in enumerate(names)}
        self._code_keys = np.argsort(sorted(range(len(names)), key=names.__getitem__))
        self._bins, self._bin_columns, self._bin_records = _bins(self._counts)
        self._hidden = np.zeros(len(codes), bool)
        self._rows = np.arange(counts.shape[0])
        self._margins = margins_of(treated, outcome)
        self._rankings: dict[tuple, pd.DataFrame] = {}

    @classmethod
    def of(cls, sample: Sample) -> Self:
        """Every code of a sample that came from the warehouse."""
        if not isinstance(sample.candidates, WarehouseCandidates):
            raise TypeError("Only a sample of the warehouse has counts.")
        sample.candidates.refuse_own(("hdps_cases", "hdps_sample_histogram", *SELECTION_MODELS))
        return cls(*sample.candidates.counts(), sample.treated, sample.outcome)

    def take(self, rows: Ints, treated: Bools, outcome: Outcome) -> Self:
        """Some rows, which may repeat, with a treatment and an outcome for each."""
        taken = copy(self)
        taken._rows, taken._margins, taken._rankings = self._rows[rows], margins_of(treated, outcome), {}
        return taken

    def without(self, hidden: Bools) -> Self:
        """As if the `codes` that are marked had never been recorded."""
        rest = copy(self)
        rest._hidden, rest._rankings = self._hidden | np.asarray(hidden), {}
        return rest

    def ranking(self, settings: SelectionSettings) -> pd.DataFrame:
        key = tuple(sql_settings(settings).values())
        if key not in self._rankings:
            cells = self._bins.T @ sum_by(self._rows, self._margins, self._bins.shape[0])
            kept = (cells[:, 0] > 0) & ~self._hidden[self._bin_columns]
            bins = {"code_key": self._code_keys[self._bin_columns[kept]], "records": self._bin_records[kept]}
            codes = pa.Table.from_pandas(self.codes.assign(code_key=self._code_keys), preserve_index=False)
            self._rankings[key] = rank_histogram(
                codes, bins, cells[kept], self._margins.sum(axis=0), settings
            )
        return with_top_k(self._rankings[key], settings)

    def flags(self, covariates: pd.DataFrame) -> csc_array:
        return self._all_flags(covariates).tocsr()[self._rows].tocsc()

    def totals(self, covariates: pd.DataFrame, weights: Floats) -> Floats:
        return self._all_flags(covariates).T @ sum_by(self._rows, weights, self._counts.shape[0])

    def _all_flags(self, covariates: pd.DataFrame) -> csc_array:
        counts, columns = self._counts, []
        for dimension, code, min_count in identities(covariates):
            column = self._column_of[dimension, code]
            part = slice(*counts.indptr[column : column + 2])
            columns.append(counts.indices[part][counts.data[part] >= min_count])
        return stack_flags(columns, counts.shape[0])


def _bins(counts: csc_array) -> tuple[csc_array, Ints, Ints]:
    """A matrix with a column for each (code, count) that occurs, and the code and count of each column."""
    cells = counts.tocoo()
    width = int(cells.data.max(initial=0)) + 1
    distinct, bins = np.unique(cells.col.astype(np.int64) * width + cells.data, return_inverse=True)
    matrix = coo_array((np.ones(len(bins)), (cells.row, bins)), shape=(counts.shape[0], len(distinct)))
    return matrix.tocsc(), distinct // width, distinct % width


def rank_cells(
    covariates: pd.DataFrame, cells: Floats, margins: Floats, settings: SelectionSettings
) -> pd.DataFrame:
    """Rank covariates that are in byte order, from patients, exposed and events as (p, 3) and (3,)."""
    kept = np.flatnonzero((cells[:, 0] > 0) & (cells[:, 0] < margins[0]))
    # A covariate's position stands in for its code, and alone breaks ties.
    keys = {"code_key": kept} | dict.fromkeys(("level", "min_count"), np.zeros(len(kept), np.int8))
    table = pa.table(keys | _counted(cells[kept]) | _counted(np.tile(margins, (len(kept), 1)), "all_"))
    tables = {"hdps_cells": table, "hdps_samples": pa.table(_counted(margins[np.newaxis], "all_"))}
    ranks = _run("scores", SCORE_MODELS, score_settings(settings), **tables)
    order = np.argsort(ranks["rank"].to_numpy())
    scores = {name: ranks[name].to_numpy()[order] for name in ranks.column_names}
    described = {name: column.array.take(scores["code_key"]) for name, column in covariates.items()}
    return pd.DataFrame(scores | described, copy=False)


def rank_histogram(
    codes: pa.Table, bins: Mapping[str, Ints], cells: Floats, margins: Floats, settings: SelectionSettings
) -> pd.DataFrame:
    """Steps 3 to 5, from the `cells` (b, 3) of each bin's code_key and records. `codes` is as hdps_codes."""
    names = {name: [""] for name in ("target", "comparator", "outcome")}
    return _run(
        "ranking",
        SELECTION_MODELS,
        sql_settings(settings),
        hdps_codes=codes,
        hdps_samples=pa.table(names | _counted(margins[np.newaxis], "all_")),
        hdps_sample_histogram=pa.table({**bins, **_counted(cells)}),
    ).to_pandas()


def _counted(counts: Floats, prefix: str = "") -> dict[str, Ints]:
    columns = zip(_COUNTS, np.rint(counts.T).astype(np.int64), strict=True)
    return {prefix + name: column for name, column in columns} | {
        "sample_key": np.ones(len(counts), np.int64)
    }


def _run(query: str, models: tuple[str, ...], analysis: Mapping[str, object], **tables: pa.Table) -> pa.Table:
    engine = _engine()
    with ExitStack() as stack:
        for name, table in tables.items():
            stack.enter_context(engine.lend(name, table))
        return engine.fetch(", ".join(models), _sql(query, models, *analysis.items()))


def _engine() -> DuckDB:
    """One small database for each thread of each process."""
    engines = vars(_local)
    name = str(os.getpid())
    if name not in engines:
        engines[name] = DuckDB(Resources(threads=1))
    return engines[name]


@cache
def _sql(query: str, models: tuple[str, ...], *analysis: tuple[str, object]) -> str:
    return with_models(files("queries")[query], models, {"analysis": dict(analysis)}, _engine()).sql
