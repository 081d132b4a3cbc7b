"""Candidate covariates that stay in the warehouse.

The ranking and the weighted sums are worked out by queries. A server gives only the flags that are asked for.
"""

from collections.abc import Collection, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.sparse import coo_array, csc_array, csr_array

from hdps_duck.covariates.ranking_table import (
    SELECTION_MODELS,
    identities,
    sql_settings,
    stack_flags,
    with_top_k,
)
from hdps_duck.errors import InputError
from hdps_duck.numerics.arrays import Bools, Floats, Ints
from hdps_duck.numerics.design import flag_totals
from hdps_duck.progress import stage
from hdps_duck.study.analysis import SelectionSettings

Flag = tuple[int, int]  # a covariate as the models know it: code_key and min_count
_BITS = 62  # the sum of a column of weights is scaled to this many bits, so that it fits in a bigint
_RANKED_AT_ONCE = 30_000  # rows of the rankings of several samples
_TOTALS_IN_THE_ENGINE = 2
_MOST_CELLS_HELD = 30_000_000  # each takes four bytes


class BuiltModels(Protocol):
    """A study's models in a database. `warehouse.runner.Runner` is one."""

    @property
    def own(self) -> Mapping[str, Path]:
        """The file of each model that the user has replaced."""

    @property
    def is_local(self) -> bool:
        """Whether the data are in this process anyway, so that fetching more of them discloses nothing."""

    def query(self, name: str, /, inline: Collection[str] = (), **variables: Any) -> pa.Table:
        """Run a file of sql/queries."""

    def lend(self, name: str, table: pa.Table) -> AbstractContextManager[str]:
        """Let queries inside the block read a table, under the name that it yields."""


class WarehouseCandidates:
    """The `Candidates` of one sample. `codes` has those of its comparison who are at risk of the outcome.

    With `is_whole` they are the whole comparison, and the ranking counts those who are not at risk too.
    """

    def __init__(
        self, rankings: "Rankings", codes: "PatientCodes", sample_key: int, *, is_whole: bool = False
    ) -> None:
        self._models = rankings.models
        self._all_rankings = rankings
        self._codes = codes
        self._sample_key = sample_key
        self._is_whole = is_whole
        self._rankings: dict[tuple, pd.DataFrame] = {}
        self._code_keys: dict[tuple[str, str], int] = {}

    @property
    def flag_source(self) -> object:
        return self._codes

    def ranking(self, settings: SelectionSettings) -> pd.DataFrame:
        analysis = sql_settings(settings) | {"shared_score": self._is_whole}
        key = tuple(analysis.values())
        if key not in self._rankings:
            ranks = self._all_rankings.of(self._sample_key, analysis)
            self._remember_keys(ranks)
            self._rankings[key] = ranks.to_pandas()
        return with_top_k(self._rankings[key], settings)

    def flags(self, covariates: pd.DataFrame) -> csc_array:
        return self._codes.flags(self._as_flags(covariates))

    def totals(self, covariates: pd.DataFrame, weights: Floats) -> Floats:
        weights = np.asarray(weights, float)
        if not (len(covariates) and weights.size and np.isfinite(weights).all()):
            return self.flags(covariates).T @ weights
        cells = covariates["patients"].sum() if "patients" in covariates else np.inf
        totals = self._codes.totals(self._as_flags(covariates), weights.reshape(len(weights), -1), cells)
        return totals.reshape(len(covariates), *weights.shape[1:])

    def cells(self, covariates: pd.DataFrame) -> Floats:
        """(p, 3): the patients, the exposed and the events of each covariate, from the sample's histogram."""
        with self._models.lend("hdps_wanted", _as_table(self._as_flags(covariates))) as flags:
            settings = {"analysis": {"shared_score": False}, "sample_key": self._sample_key}
            cells = self._models.query("cells", ["hdps_sample_histogram"], wanted=flags, **settings)
        return np.column_stack([cells[name].to_numpy() for name in ("patients", "exposed", "events")])

    def counts(self) -> tuple[pd.DataFrame, csc_array]:
        """Every code, and the (n, codes) matrix of how often each patient has it."""
        codes = self._models.query("table", model="hdps_codes").sort_by("code_key").to_pandas()
        return codes, self._codes.counts(len(codes))

    def refuse_own(self, models: Collection[str]) -> None:
        """Stop work in memory that would redo one of these models, and so pass over the user's version."""
        for model in self._models.own.keys() & set(models):
            raise InputError(
                f"models.{model}: resamples, subgroups, folds and plasmode redo that step in memory, "
                "where your file cannot run. Remove those settings, or the replacement."
            )

    def _as_flags(self, covariates: pd.DataFrame) -> list[Flag]:
        """A code that this cohort lacks gets the key 0, which flags nobody."""
        wanted = identities(covariates)
        if any((dimension, code) not in self._code_keys for dimension, code, _ in wanted):
            self._remember_keys(self._models.query("table", model="hdps_codes"))
        return [
            (self._code_keys.get((dimension, code), 0), min_count) for dimension, code, min_count in wanted
        ]

    def _remember_keys(self, codes: pa.Table) -> None:
        names = zip(codes["dimension"].to_pylist(), codes["code"].to_pylist(), strict=True)
        self._code_keys.update(zip(names, codes["code_key"].to_pylist(), strict=True))


class Rankings:
    """The rankings of one comparison's samples, whose keys run up to `last_key`.

    Most of a query's time goes into planning it. So once two samples have asked for a ranking, a query also
    brings those of the next samples.
    """

    def __init__(self, models: BuiltModels, last_key: int) -> None:
        self.models = models
        self._last_key = last_key
        self._latest: dict[tuple, tuple[pa.Table, int]] = {}  # by settings: the rows, and those of a sample

    def of(self, sample_key: int, analysis: Mapping[str, Any]) -> pa.Table:
        settings, last = tuple(analysis.values()), sample_key

        def own(ranks: pa.Table) -> pa.Table:
            return ranks.filter(ranks["sample_key"].to_numpy() == sample_key)

        if settings in self._latest:
            ranks, size = self._latest[settings]
            if len(found := own(ranks)):
                return found
            last = max(min(sample_key + _RANKED_AT_ONCE // max(size, 1) - 1, self._last_key), sample_key)
        with stage("Ranking covariates"):
            inline = ("hdps_sample_histogram", *SELECTION_MODELS)
            keys = {"sample_key": sample_key, "last_sample_key": last}
            ranks = self.models.query("ranking", inline, analysis=analysis, **keys)
        found = own(ranks)
        self._latest[settings] = ranks, len(found)
        return found


class PatientCodes:
    """The codes of some `rows` of a comparison, which are in rising order."""

    def __init__(self, comparison: "ComparisonCodes", rows: Ints) -> None:
        self._comparison = comparison
        self._rows = rows

    def flags(self, wanted: Sequence[Flag]) -> csc_array:
        columns = self._comparison.flagged_rows(wanted)
        if len(self._rows) < self._comparison.size:
            place = np.full(self._comparison.size, -1, np.int32)
            place[self._rows] = np.arange(len(self._rows))
            columns = [places[places >= 0] for places in map(place.take, columns)]
        return stack_flags(columns, len(self._rows))

    def totals(self, wanted: Sequence[Flag], weights: Floats, cells: float) -> Floats:
        return self._comparison.totals(wanted, self._rows, weights, cells)

    def counts(self, codes: int) -> csc_array:
        return self._comparison.counts(codes)[self._rows].tocsc()


class ComparisonCodes:
    """The codes of one target and the comparator, which the samples of all their outcomes share.

    `entries` are the entry keys of the comparison's rows.
    """

    def __init__(self, models: BuiltModels, target_key: int, entries: Ints, treated: Bools) -> None:
        self.models = models
        self._target_key = target_key
        self._entries = entries
        self._treated = treated
        self._row_of = np.zeros(entries.max(initial=0) + 1, np.int32)
        self._row_of[entries] = np.arange(len(entries))
        self._flagged_rows: dict[Flag, np.ndarray] = {}
        self._totals_taken = 0

    @property
    def size(self) -> int:
        return len(self._entries)

    def flagged_rows(self, wanted: Sequence[Flag]) -> list[np.ndarray]:
        """The rows with each flag. Each is fetched once, however many analyses and outcomes select it."""
        if missing := [flag for flag in dict.fromkeys(wanted) if flag not in self._flagged_rows]:
            self._fetch(missing)
        return [self._flagged_rows[flag] for flag in wanted]

    def totals(self, wanted: Sequence[Flag], rows: Ints, weights: Floats, cells: float) -> Floats:
        """The (covariates, m) sums of the (n, m) weights of some rows. About `cells` of the flags are set.

        Once they have been asked for a few times, it is cheaper to hold the flags and to add up here. Both
        ways add the same whole numbers, and so agree to the last digit.
        """
        whole = _WholeWeights(weights, self._treated[rows])
        self._totals_taken += 1
        is_often = self._totals_taken > _TOTALS_IN_THE_ENGINE
        if not (is_often and cells <= _MOST_CELLS_HELD and self.models.is_local):
            return self._totals_in_the_engine(wanted, rows, whole)
        spread = np.zeros((self.size, weights.shape[1]), np.int64)
        for column in range(weights.shape[1]):
            spread[rows, column] = whole.scaled(column)
        return whole.unscaled(flag_totals(stack_flags(self.flagged_rows(wanted), self.size), spread))

    def _totals_in_the_engine(self, wanted: Sequence[Flag], rows: Ints, whole: "_WholeWeights") -> Floats:
        with (
            self.models.lend("hdps_wanted", _as_table(wanted)) as flags,
            self.models.lend("hdps_weights", whole.table(self._entries[rows])) as lent,
        ):
            sums = self.models.query("totals", wanted=flags, weights=lent, weight_columns=whole.names)
        return whole.totals(sums, len(wanted))

    def counts(self, codes: int) -> csr_array:
        """The count of every code, in the order of the code keys."""
        cells = self.models.query("counts", target_key=self._target_key)
        places = self._row_of[cells["entry_key"].to_numpy()], cells["code_key"].to_numpy() - 1
        return csr_array((cells["records"].to_numpy(), places), shape=(len(self._entries), codes))

    def _fetch(self, wanted: Sequence[Flag]) -> None:
        with self.models.lend("hdps_wanted", _as_table(wanted)) as flags:
            pairs = self.models.query("flags", wanted=flags, target_key=self._target_key)
        rows, places = self._row_of[pairs["entry_key"].to_numpy()], pairs["place"].to_numpy()
        del pairs
        shape = (len(self._entries), len(wanted))
        cells = coo_array((np.ones(len(rows), bool), (rows, places)), shape=shape)
        cells.has_canonical_format = True  # No pair comes twice, so SciPy need not look for any.
        matrix = cells.tocsr().tocsc()  # Going through CSR sorts each column's rows in linear time.
        self._flagged_rows.update(zip(wanted, np.split(matrix.indices, matrix.indptr[1:-1]), strict=True))


def _as_table(wanted: Sequence[Flag]) -> pa.Table:
    code_keys, min_counts = np.array(wanted, np.int32).reshape(-1, 2).T
    return pa.table(
        {"place": np.arange(len(wanted), dtype=np.int32), "code_key": code_keys, "min_count": min_counts}
    )


class _WholeWeights:
    """(n, m) weights scaled to whole numbers, whose sums are the same in whatever order an engine adds them.

    Balance asks for each arm's sums, so most columns are zero in one arm. A column of the lent table
    therefore holds one weight for the target arm and another for the comparator, which halves the work.
    """

    def __init__(self, weights: Floats, treated: Bools) -> None:
        self._weights = weights
        self._arms = (~treated, treated)
        self._exponents = np.frexp(np.abs(weights).sum(axis=0))[1]
        is_used = weights != 0
        self._columns = [np.flatnonzero(is_used[arm].any(axis=0)) for arm in self._arms]
        self.names = [f"weight_{place}" for place in range(max(map(len, self._columns)))]

    def scaled(self, column: int) -> Ints:
        return np.rint(np.ldexp(self._weights[:, column], _BITS - self._exponents[column])).astype(np.int64)

    def unscaled(self, totals: Ints) -> Floats:
        return np.ldexp(totals, self._exponents - _BITS)

    def table(self, entries: Ints) -> pa.Table:
        """The table to lend, with the columns entry_key, treated, and weight_0 onwards."""
        packed = np.zeros((len(self.names), len(entries)), np.int64)
        for arm, columns in zip(self._arms, self._columns, strict=True):
            for place, column in enumerate(columns):
                packed[place] += self.scaled(int(column)) * arm
        named = dict(zip(self.names, packed, strict=True))
        return pa.table({"entry_key": entries, "treated": self._arms[1].astype(np.int32)} | named)

    def totals(self, sums: pa.Table, covariates: int) -> Floats:
        """The (covariates, m) totals on the weights' own scale, from the sums by `place` and `treated`."""
        totals = np.zeros((covariates, self._weights.shape[1]), np.int64)
        for treated, columns in enumerate(self._columns):
            of_arm = sums.filter(sums["treated"].to_numpy() == treated)
            for place, column in enumerate(columns):
                totals[of_arm["place"].to_numpy(), column] += of_arm[self.names[place]].to_numpy()
        return self.unscaled(totals)
