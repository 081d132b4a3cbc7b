"""Candidates over a matrix of counts in memory, for simulations that repeat every step of the selection.

The histogram is one matrix product. From there on the warehouse's own SQL models run.
"""

from copy import copy
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.sparse import coo_array, csc_array

from hdps_duck.arrays import Bools, Floats, Ints, sum_by
from hdps_duck.sample import Outcome, Sample
from hdps_duck.study.selection import SelectionSettings
from hdps_duck.warehouse import ranking
from hdps_duck.warehouse.candidates import SqlCandidates
from hdps_duck.warehouse.in_memory import margins_of
from hdps_duck.warehouse.scoring import rank_histogram

_DESCRIPTION = ["dimension", "code", "kind", "label", "chapter"]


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
        if not isinstance(sample.candidates, SqlCandidates):
            raise TypeError("Only a sample of the warehouse has counts.")
        sample.candidates.refuse_own(("hdps_cases", "hdps_sample_histogram", *ranking.SELECTION_MODELS))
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
        key = tuple(ranking.sql_settings(settings).values())
        if key not in self._rankings:
            cells = self._bins.T @ sum_by(self._rows, self._margins, self._bins.shape[0])
            kept = (cells[:, 0] > 0) & ~self._hidden[self._bin_columns]
            bins = {"code_key": self._code_keys[self._bin_columns[kept]], "records": self._bin_records[kept]}
            codes = pa.Table.from_pandas(self.codes.assign(code_key=self._code_keys), preserve_index=False)
            self._rankings[key] = rank_histogram(
                codes, bins, cells[kept], self._margins.sum(axis=0), settings
            )
        return ranking.with_top_k(self._rankings[key], settings)

    def flags(self, covariates: pd.DataFrame) -> csc_array:
        return self._all_flags(covariates).tocsr()[self._rows].tocsc()

    def totals(self, covariates: pd.DataFrame, weights: Floats) -> Floats:
        return self._all_flags(covariates).T @ sum_by(self._rows, weights, self._counts.shape[0])

    def _all_flags(self, covariates: pd.DataFrame) -> csc_array:
        counts, columns = self._counts, []
        for dimension, code, min_count in ranking.identities(covariates):
            column = self._column_of[dimension, code]
            part = slice(*counts.indptr[column : column + 2])
            columns.append(counts.indices[part][counts.data[part] >= min_count])
        return ranking.stack_flags(columns, counts.shape[0])


def _bins(counts: csc_array) -> tuple[csc_array, Ints, Ints]:
    """A matrix with a column for each (code, count) that occurs, and the code and count of each column."""
    cells = counts.tocoo()
    width = int(cells.data.max(initial=0)) + 1
    distinct, bins = np.unique(cells.col.astype(np.int64) * width + cells.data, return_inverse=True)
    matrix = coo_array((np.ones(len(bins)), (cells.row, bins)), shape=(counts.shape[0], len(distinct)))
    return matrix.tocsc(), distinct // width, distinct % width
