"""The entries of one target and the comparator, and what their samples share."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import coo_array, csc_array, csr_array

from hdps_duck.covariates.ranking_table import stack_flags
from hdps_duck.errors import InputError
from hdps_duck.numerics.arrays import Floats, Ints
from hdps_duck.study.cohort import Cohort
from hdps_duck.warehouse.runner import Runner
from hdps_duck.warehouse.totals import PackedWeights

Flag = tuple[int, int]  # code_key and min_count
# Each level of a category is a dense column of every model, and each level of a subgroup an analysis.
MAX_LEVELS, MAX_LEVELS_IN_ALL, MAX_SUBGROUP_LEVELS = 1000, 2000, 50


class Comparison:
    """Rows are in the order of the entry keys, which is that of the ids."""

    def __init__(self, runner: Runner, target_key: int, cohort: Cohort) -> None:
        self._runner = runner
        self._target_key = target_key
        self._columns: dict[Flag, np.ndarray] = {}
        entries = self.in_order("comparison")
        self.entry_keys = entries["entry_key"].to_numpy()
        self.treated = entries["is_treated"].to_numpy()
        self._row_of = np.zeros(self.entry_keys.max(initial=0) + 1, np.int32)
        self._row_of[self.entry_keys] = np.arange(len(self.entry_keys))
        given = runner.query("predefined", target_key=target_key)
        _refuse_unusable_columns(given, cohort)
        order = self._order(given)
        subgroups = {name: _as_category(given[name])[order] for name in cohort.subgroups}
        self.patients = pd.DataFrame({"patient_id": entries["patient_id"].to_pandas()} | subgroups)
        self.predefined = _predefined(given.drop_columns("entry_key"), order, cohort)

    def in_order(self, query: str, **variables: str) -> pa.Table:
        """A query that has one row for each entry."""
        table = self._runner.query(query, target_key=self._target_key, **variables)
        return table.take(self._order(table))

    def flags(self, wanted: Sequence[Flag]) -> csc_array:
        """The flag matrix. Each column is fetched once, however many analyses and outcomes select it."""
        if missing := [flag for flag in dict.fromkeys(wanted) if flag not in self._columns]:
            self._fetch(missing)
        return stack_flags([self._columns[flag] for flag in wanted], len(self.entry_keys))

    def totals(self, wanted: Sequence[Flag], rows: Ints, weights: Floats) -> Floats:
        """Weighted column sums over some rows, taken in the engine."""
        packed, engine = PackedWeights(weights, self.treated[rows]), self._runner.engine
        with (
            engine.lend("hdps_wanted", _as_table(wanted)) as flags,
            engine.lend("hdps_weights", packed.table(self.entry_keys[rows])) as lent,
        ):
            sums = self._runner.query("totals", wanted=flags, weights=lent, weight_columns=packed.names)
        return packed.unpack(sums, len(wanted))

    def counts(self, codes: int) -> csr_array:
        """The count of every code, in the order of the code keys."""
        cells = self._runner.query("counts", target_key=self._target_key)
        places = self._row_of[cells["entry_key"].to_numpy()], cells["code_key"].to_numpy() - 1
        return csr_array((cells["records"].to_numpy(), places), shape=(len(self.entry_keys), codes))

    @staticmethod
    def _order(table: pa.Table) -> Ints:
        return np.argsort(table["entry_key"].to_numpy(), kind="stable")

    def _fetch(self, wanted: Sequence[Flag]) -> None:
        with self._runner.engine.lend("hdps_wanted", _as_table(wanted)) as flags:
            pairs = self._runner.query("flags", wanted=flags, target_key=self._target_key)
        rows, places = self._row_of[pairs["entry_key"].to_numpy()], pairs["place"].to_numpy()
        del pairs
        shape = (len(self.entry_keys), len(wanted))
        # Going through CSR sorts each column's rows in linear time.
        matrix = coo_array((np.ones(len(rows), bool), (rows, places)), shape=shape).tocsr().tocsc()
        self._columns.update(zip(wanted, np.split(matrix.indices, matrix.indptr[1:-1]), strict=True))


def _as_table(wanted: Sequence[Flag]) -> pa.Table:
    code_keys, min_counts = np.array(wanted, np.int32).reshape(-1, 2).T
    return pa.table(
        {"place": np.arange(len(wanted), dtype=np.int32), "code_key": code_keys, "min_count": min_counts}
    )


def _refuse_unusable_columns(given: pa.Table, cohort: Cohort) -> None:
    """Refuse dates as numbers, and categories with more levels than a model can hold."""
    further = 0
    for name, column in zip(given.column_names, given.columns, strict=True):
        key, limit = (
            ("subgroups", MAX_SUBGROUP_LEVELS) if name in cohort.subgroups else ("covariates", MAX_LEVELS)
        )
        is_category = name in (*cohort.categorical, *cohort.subgroups) or _is_text(column.type)
        if pa.types.is_temporal(column.type) and not is_category:
            raise InputError(
                f"cohort.{key}: {name!r} holds dates. Give a number, such as the year, in a new column."
            )
        levels = pc.count_distinct(column, mode="all").as_py() if is_category else 0
        if levels > limit:
            raise InputError(
                f"cohort.{key}: {name!r} has {levels} values, and the limit is {limit:,}. "
                "Group them into bands in a new column, or remove it."
            )
        further += max(levels - 2, 0)
    if further > MAX_LEVELS_IN_ALL:
        raise InputError(
            f"cohort.covariates: the categories have {further:,} values beyond the first two of each, and "
            f"the limit is {MAX_LEVELS_IN_ALL:,}. Group the values of the largest, or remove it."
        )


def _predefined(given: pa.Table, order: Ints, cohort: Cohort) -> pd.DataFrame:
    """The numbers lie in one block, which a model can then read without a copy."""
    named = (*cohort.covariates, *cohort.categorical, *cohort.coded)
    names = [name for name in given.column_names if name in named or name not in cohort.subgroups]
    numbers = [name for name in names if not (name in cohort.categorical or _is_text(given[name].type))]
    block = np.empty((len(order), len(numbers)), order="F")
    for name, column in zip(numbers, block.T, strict=True):
        column[:] = given[name].cast(pa.float64()).to_numpy()[order]
    frame = pd.DataFrame(block, columns=numbers, copy=False)
    if len(numbers) == len(names):
        return frame
    columns = {name: frame[name] if name in frame else _as_category(given[name])[order] for name in names}
    return pd.DataFrame(columns, copy=False)


def _is_text(kind: pa.DataType) -> bool:
    return bool(pa.types.is_string(kind) or pa.types.is_large_string(kind))


def _as_category(column: pa.ChunkedArray) -> pd.Categorical:
    """Levels as text, in the order of their values, with 2015.0 spelt 2015."""
    levels = pc.unique(column).drop_null().sort()
    codes = pc.index_in(column, levels).fill_null(-1).to_numpy()
    names = [
        str(level).removesuffix(".0") if isinstance(level, float) else str(level)
        for level in levels.to_pylist()
    ]
    return pd.Categorical.from_codes(codes, pd.Index(names))
