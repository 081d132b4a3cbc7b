"""Candidate covariates held in memory: for folds, subgroups, bootstrap samples and simulations.

Many resamples share one sparse matrix, and each is only a list of its rows. Counting a resample is then one
matrix product, and the counts are scored and ranked by the same SQL models as in the warehouse.

The matrix holds either the flags of the whole sample's covariates, or the counts of all its codes. With
flags, which covariates exist stays as in the whole sample, since the steps that decide it read neither
treatment nor outcome. With counts, the prevalence filter and the recurrence levels are redone as well.
"""

import os
import threading
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple, Self
from weakref import WeakKeyDictionary

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.sparse import coo_array, csc_array

from hdps_duck import templates
from hdps_duck.covariates.in_warehouse import WarehouseCandidates
from hdps_duck.covariates.ranking_table import (
    COLUMNS,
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

_ANY_SETTINGS = ()
_MARGINS = ("patients", "exposed", "events")
_databases = threading.local()
# All resamples of one sample share the flags that any of them has fetched, for as long as the sample lives.
_fetched: WeakKeyDictionary[Candidates, dict[tuple, "_Covariates"]] = WeakKeyDictionary()


def resample(sample: Sample, rows: Ints | Bools, outcome: Outcome | None = None) -> Sample:
    """Some rows of a sample, which may repeat. A new `outcome` has a value for each of them.

    The covariates are those of the whole sample, ranked again on these rows.
    """
    rows = np.arange(len(sample))[rows]
    outcome = sample.outcome.take(rows) if outcome is None else outcome
    treated = sample.treated[rows]
    matrix, places = _flags_of(sample)
    return _with_rows(
        sample, rows, treated, outcome, MemoryCandidates(matrix, places[rows], treated, outcome)
    )


def redraw(sample: Sample, rows: Ints, treated: Bools, outcome: Outcome) -> Sample:
    """A simulated study: some rows of a sample, each with a new treatment and outcome.

    If the sample holds counts, every step of the selection is redone on these rows.
    """
    held = sample.candidates
    matrix, places = (held.matrix, held.rows) if isinstance(held, MemoryCandidates) else _flags_of(sample)
    return _with_rows(
        sample, rows, treated, outcome, MemoryCandidates(matrix, places[rows], treated, outcome)
    )


def detach(sample: Sample, analyses: Iterable[SelectionSettings]) -> Sample:
    """The sample with what these analyses need in memory. It can be pickled, and outlives the warehouse."""
    matrix, places = _flags_of(sample)
    candidates = MemoryCandidates(matrix.detached(analyses), places, sample.treated, sample.outcome)
    return replace(sample, candidates=candidates, whole=None)


def code_counts(sample: Sample) -> tuple[pd.DataFrame, csc_array]:
    """The codes of a sample from the warehouse, and their counts, for `MemoryCandidates.of_counts`."""
    if not isinstance(sample.candidates, WarehouseCandidates):
        raise TypeError("Only a sample of the warehouse has counts.")
    sample.candidates.refuse_own(("hdps_cases", "hdps_sample_histogram", *SELECTION_MODELS))
    return sample.candidates.counts()


class MemoryCandidates:
    """The `Candidates` of some `rows` of a matrix. `treated` and `outcome` have a value for each of those."""

    def __init__(self, matrix: "_Flags | _Counts", rows: Ints, treated: Bools, outcome: Outcome) -> None:
        self.matrix = matrix
        self.rows = rows
        # The (n, 3) weights whose sums are the patients, the exposed patients and the events.
        self._margins = np.column_stack([np.ones(len(treated)), treated, cases(outcome, treated)])
        self._rankings: dict[tuple, pd.DataFrame] = {}

    @classmethod
    def of(cls, covariates: pd.DataFrame, flags: csc_array, treated: Bools, outcome: Outcome) -> Self:
        """From flags, and the dimension, code, level and min_count of each of their columns."""
        return cls(_Flags.of(covariates, flags), np.arange(len(treated)), treated, outcome)

    @classmethod
    def of_counts(cls, codes: pd.DataFrame, counts: csc_array, treated: Bools, outcome: Outcome) -> Self:
        """From counts, and the dimension and code of each of their columns."""
        return cls(_Counts(codes, counts), np.arange(len(treated)), treated, outcome)

    @property
    def flag_source(self) -> object:
        return self

    def ranking(self, settings: SelectionSettings) -> pd.DataFrame:
        key = tuple(sql_settings(settings).values())
        if key not in self._rankings:
            self._rankings[key] = self.matrix.rank(self._by_patient(self._margins), settings)
        return with_top_k(self._rankings[key], settings)

    def flags(self, covariates: pd.DataFrame) -> csc_array:
        return self.matrix.flags(covariates).tocsr()[self.rows].tocsc()

    def totals(self, covariates: pd.DataFrame, weights: Floats) -> Floats:
        return self.matrix.flags(covariates).T @ self._by_patient(weights)

    def _by_patient(self, weights: Floats) -> Floats:
        """The weights summed for each row of the matrix, which a resample may hold any number of times."""
        return sum_by(self.rows, weights, self.matrix.patients)


def _with_rows(
    sample: Sample, rows: Ints, treated: Bools, outcome: Outcome, candidates: Candidates
) -> Sample:
    return replace(
        sample,
        patients=sample.patients.take(rows).reset_index(drop=True),
        predefined=sample.predefined.take(rows).reset_index(drop=True),
        treated=treated,
        outcome=outcome,
        candidates=candidates,
        entries=sample.entries[rows],
        cluster=None if sample.cluster is None else sample.cluster[rows],
        whole=None,
    )


def _flags_of(sample: Sample) -> tuple["_Flags", Ints]:
    """The flags from which a sample's resamples are drawn, and the row in them of each of its patients."""
    whole = sample.candidates
    if isinstance(whole, MemoryCandidates) and isinstance(whole.matrix, _Flags):
        return whole.matrix, whole.rows
    if isinstance(whole, WarehouseCandidates):
        whole.refuse_own(("hdps_cases", "hdps_cells", *SCORE_MODELS, "hdps_ranking"))
    return _Flags(len(sample), _fetched.setdefault(whole, {}), whole), np.arange(len(sample))


# The two things that the matrix may hold


class _Covariates(NamedTuple):
    """Covariates in byte order, their flags as float64 for products, and the flagged rows of each."""

    described: pd.DataFrame
    matrix: csc_array
    flagged_rows: dict[Covariate, np.ndarray]

    @classmethod
    def of(cls, covariates: pd.DataFrame, flags: csc_array) -> Self:
        names = identities(covariates)
        order = sorted(range(len(names)), key=names.__getitem__)
        matrix = csc_array(flags)[:, order].astype(float)
        matrix.eliminate_zeros()
        described = covariates.reindex(
            columns=["dimension", "code", "level", "min_count", "label", "chapter"]
        )
        rows = dict(zip(sorted(names), np.split(matrix.indices, matrix.indptr[1:-1]), strict=False))
        return cls(described.take(order).reset_index(drop=True), matrix, rows)


class _Flags:
    """The flags of a whole sample's covariates.

    Settings such as `top_codes` decide which covariates exist, so `held` has a set for each value of those. A
    set is fetched from `whole` when it is first needed.
    """

    def __init__(
        self, patients: int, held: dict[tuple, _Covariates], whole: Candidates | None = None
    ) -> None:
        self.patients = patients
        self._held = held
        self._whole = whole

    @classmethod
    def of(cls, covariates: pd.DataFrame, flags: csc_array) -> Self:
        """These covariates, whatever the settings."""
        return cls(flags.shape[0], {_ANY_SETTINGS: _Covariates.of(covariates, flags)})

    def detached(self, analyses: Iterable[SelectionSettings]) -> "_Flags":
        for settings in analyses:
            self._covariates(settings)
        return _Flags(self.patients, self._held)

    def flags(self, covariates: pd.DataFrame) -> csc_array:
        wanted = identities(covariates)
        rows: dict[Covariate, np.ndarray] = {}
        for held in self._held.values():
            rows |= held.flagged_rows
        if self._whole is not None and not all(covariate in rows for covariate in wanted):
            return self._whole.flags(covariates)
        return stack_flags([rows[covariate] for covariate in wanted], self.patients)

    def rank(self, margins: Floats, settings: SelectionSettings) -> pd.DataFrame:
        """Count each covariate's 2x2 tables from the (patients, 3) margins, and score them."""
        covariates = self._covariates(settings)
        cells, everybody = covariates.matrix.T @ margins, margins.sum(axis=0)
        kept = np.flatnonzero((cells[:, 0] > 0) & (cells[:, 0] < everybody[0]))
        return scored(covariates.described, kept, cells[kept], everybody, settings)

    def _covariates(self, settings: SelectionSettings) -> _Covariates:
        key = _ANY_SETTINGS if _ANY_SETTINGS in self._held else tuple(candidate_settings(settings).items())
        if key not in self._held:
            if self._whole is None:
                raise LookupError(f"The sample was detached without an analysis that has {dict(key)}.")
            ranking = self._whole.ranking(settings)
            self._held[key] = _Covariates.of(ranking, self._whole.flags(ranking))
        return self._held[key]


class _Counts:
    """How often each patient has each code. `codes` has the dimension and code of each column of `counts`."""

    def __init__(self, codes: pd.DataFrame, counts: csc_array) -> None:
        self.patients = counts.shape[0]
        self._counts = csc_array(counts).astype(np.int32)
        self._counts.eliminate_zeros()
        described = codes.reindex(columns=["dimension", "code", "kind", "label", "chapter"])
        described = described.astype("string").fillna({"kind": "code"})
        names = list(zip(described["dimension"], described["code"], strict=True))
        self._column_of = {name: column for column, name in enumerate(names)}
        code_keys = np.argsort(sorted(range(len(names)), key=names.__getitem__))  # in byte order, as in SQL
        self._codes = pa.Table.from_pandas(described.assign(code_key=code_keys), preserve_index=False)
        self._in_bin, columns, records = _bins(self._counts)
        self._bins = {"code_key": code_keys[columns], "records": records}

    def flags(self, covariates: pd.DataFrame) -> csc_array:
        counts, rows = self._counts, []
        for dimension, code, min_count in identities(covariates):
            column = self._column_of[dimension, code]
            part = slice(*counts.indptr[column : column + 2])
            rows.append(counts.indices[part][counts.data[part] >= min_count])
        return stack_flags(rows, self.patients)

    def rank(self, margins: Floats, settings: SelectionSettings) -> pd.DataFrame:
        """Count the histogram from the (patients, 3) margins, and take it through steps 3 to 5."""
        cells = self._in_bin.T @ margins
        kept = cells[:, 0] > 0
        bins = {name: values[kept] for name, values in self._bins.items()}
        return _run_models(
            "ranking",
            SELECTION_MODELS,
            sql_settings(settings),
            hdps_codes=self._codes,
            hdps_samples=_as_sample(margins.sum(axis=0)),
            hdps_sample_histogram=pa.table(bins | _as_columns(cells[kept])),
        ).to_pandas()


def _bins(counts: csc_array) -> tuple[csc_array, Ints, Ints]:
    """A matrix with a column for each (code, count) that occurs, and the code and count of each column."""
    cells = counts.tocoo()
    width = int(cells.data.max(initial=0)) + 1
    distinct, bins = np.unique(cells.col.astype(np.int64) * width + cells.data, return_inverse=True)
    matrix = coo_array((np.ones(len(bins)), (cells.row, bins)), shape=(counts.shape[0], len(distinct)))
    return matrix.tocsc(), distinct // width, distinct % width


# Running the SQL models on what was counted here


def scored(
    described: pd.DataFrame, rows: Ints, cells: Floats, everybody: Floats, settings: SelectionSettings
) -> pd.DataFrame:
    """The ranking of some rows of `described`, which is in byte order. `code_key` gives each one's row.

    `cells` has the patients, the exposed and the events of each, and `everybody` those of the sample.
    """
    # A covariate's position stands in for its code, level and count, and so breaks ties as they would.
    keys = {"code_key": rows} | dict.fromkeys(("level", "min_count"), np.zeros(len(rows), np.int8))
    totals = _as_columns(np.tile(everybody, (len(rows), 1)), "all_")
    ranks = _run_models(
        "scores",
        SCORE_MODELS,
        score_settings(settings),
        hdps_cells=pa.table(keys | _as_columns(cells) | totals),
        hdps_samples=_as_sample(everybody),
    )
    scores = {name: ranks[name].to_numpy() for name in ranks.column_names}
    taken = {name: held.array.take(scores["code_key"]) for name, held in described.items()}
    return pd.DataFrame(scores | taken, copy=False)


def recounted(sample: Sample, shared: pd.DataFrame, settings: SelectionSettings) -> pd.DataFrame:
    """The candidates and the selection of the whole comparison, with the counts and scores of one sample.

    The order stays the comparison's, unless the ranking reads the outcome and decides nothing.
    """
    if not isinstance(sample.candidates, WarehouseCandidates):
        raise TypeError("Only a sample of the warehouse has a whole comparison.")
    if shared.empty:
        return shared
    kept = ["dimension", "code", "level", "min_count", "label", "chapter", "selected"]
    kept += ["rank"] * (settings.ranking == "exposure")
    described = shared.sort_values(["dimension", "code", "min_count"])[kept]
    everybody = np.array([len(sample), sample.treated.sum(), cases(sample.outcome, sample.treated).sum()])
    cells = sample.candidates.cells(described)
    ranks = scored(described, np.arange(len(described)), cells, everybody, settings)
    return ranks.sort_values("rank", ignore_index=True)[COLUMNS]


def _as_columns(counts: Floats, prefix: str = "") -> dict[str, Ints]:
    """Rows of patients, exposed and events, as the models' columns for one sample."""
    columns = zip(_MARGINS, np.rint(counts.T).astype(np.int64), strict=True)
    named = {prefix + name: column for name, column in columns}
    return named | {"sample_key": np.ones(len(counts), np.int64)}


def _as_sample(everybody: Floats) -> pa.Table:
    """The one row of hdps_samples."""
    names = {name: [""] for name in ("target", "comparator", "outcome")}
    return pa.table(names | _as_columns(everybody[np.newaxis], "all_"))


def _run_models(
    query: str, models: tuple[str, ...], analysis: Mapping[str, Any], **tables: pa.Table
) -> pa.Table:
    """The ranks that a file of sql/queries gives, in order. It computes `models` itself, from `tables`."""
    database = _database()
    for name, table in tables.items():
        database.register(name, table)
    with warnings.catch_warnings():
        # `database.sql`, which the warning recommends, plans a query twice, and planning is most of the work.
        # But the rows of `execute` can reach Arrow out of order, so they are sorted here.
        warnings.filterwarnings("ignore", "Arrow output on a DB-API result")
        ranks: pa.Table = database.execute(_sql(query, models, *analysis.items())).to_arrow_table()
    return ranks.sort_by("rank")


@cache
def _sql(query: str, models: tuple[str, ...], *analysis: tuple[str, Any]) -> str:
    inline = {model: templates.files("models")[model] for model in models}
    return templates.render_query(templates.files("queries")[query], inline, {"analysis": dict(analysis)}).sql


def _database() -> duckdb.DuckDBPyConnection:
    """A small database that writes nothing to disk. Each thread of each process needs its own."""
    by_process, process = vars(_databases), str(os.getpid())
    if process not in by_process:
        config: dict[str, Any] = {"threads": 1, "temp_directory": "", "autoinstall_known_extensions": False}
        by_process[process] = duckdb.connect(config=config | {"preserve_insertion_order": False})
    return by_process[process]
