"""A study's built models, and the samples that the statistics take from them."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hdps_duck.covariates.in_warehouse import ComparisonCodes, WarehouseCandidates
from hdps_duck.errors import InputError
from hdps_duck.numerics.arrays import Ints, tied_times
from hdps_duck.sample import Outcome, Sample
from hdps_duck.study.cohort import Cohort
from hdps_duck.study.design import has_competing_event, outcome_kind
from hdps_duck.study.study import Study
from hdps_duck.warehouse.runner import Runner

# Each level of a category is a dense column of every model, and each level of a subgroup is an analysis.
MAX_LEVELS, MAX_LEVELS_IN_ALL, MAX_SUBGROUP_LEVELS = 1000, 2000, 50


class Warehouse:
    """What `build` yields. It can be used only inside that block, and so can the `candidates` of its samples.

    `fingerprints` has a digest or a name for each input, by its key in the study.
    """

    def __init__(self, study: Study, runner: Runner, fingerprints: Mapping[str, str]) -> None:
        self.study = study
        self.runner = runner
        self.fingerprints = dict(fingerprints)
        self._samples = {(row["target"], row["outcome"]): row for row in runner.query("samples").to_pylist()}
        self._latest: _Comparison | None = None

    @property
    def targets(self) -> list[str]:
        """The arms that are compared with the comparator, in the study's order or else by name."""
        return list(dict.fromkeys(target for target, _ in self._samples))

    def sample(self, target: str, outcome: str) -> Sample:
        """Those of `target` and the comparator who are at risk of `outcome`.

        Only the latest comparison stays in memory, so ask for all the outcomes of one target in a row.
        """
        if (target, outcome) not in self._samples:
            known = f"Targets: {', '.join(self.targets)}. Outcomes: {', '.join(self.study.outcomes)}."
            raise InputError(f"There is no target {target!r} with an outcome {outcome!r}. {known}")
        return self._sample(self._samples[target, outcome])

    def comparator_sample(self, outcome: str) -> Sample:
        """The comparator's patients alone. Their candidates have flags, but no ranking by treatment."""
        arms = dict.fromkeys(("target", "comparator"), self.study.cohort.comparator)
        return self._sample(arms | {"outcome": outcome, "target_key": 0, "sample_key": -1})

    def attrition(self) -> pd.DataFrame:
        """Who remains after each step, as outcome (blank for all), step, arm, patients and removed.

        If some step applies to one comparison alone, the columns target and comparator name it.
        """
        steps = self.runner.query("attrition").to_pandas()
        if steps["target"].isna().all():
            return steps.drop(columns="target")
        comparators = {target: row["comparator"] for (target, _), row in self._samples.items()}
        return steps.assign(comparator=steps["target"].map(comparators))

    def record_counts(self) -> pd.DataFrame:
        """By dimension and arm, the records that were matched, undated, in_window, excluded and unmapped.

        `read` counts the whole dimension. Excluded and unmapped records are among those in the window.
        """
        return self.runner.query("record_counts").to_pandas()

    def unmapped(self) -> pd.DataFrame:
        """For a study on OMOP, the records of each dimension and arm and the share that has concept 0."""
        return self.runner.query("unmapped").to_pandas()

    def table(self, model: str) -> pd.DataFrame:
        """The rows of any model that the study uses, in no order, under the primary analysis's settings."""
        plan = self.runner.plan
        if model in plan.files and not plan.uses(model):
            raise InputError(f"{model}: this study does not use that model, so it has no rows to show.")
        return self.runner.query("table", model=model).to_pandas()

    def _sample(self, row: Mapping[str, Any]) -> Sample:
        """The sample that a row of hdps_samples describes."""
        if self._latest is None or self._latest.target_key != row["target_key"]:
            self._latest = _Comparison(self.runner, row["target_key"], self.study.cohort)
        comparison = self._latest
        outcomes = comparison.in_order("outcome", outcome=row["outcome"])
        at_risk = np.flatnonzero(outcomes["is_at_risk"].to_numpy())
        return Sample(
            row["target"],
            row["comparator"],
            _take(comparison.patients, at_risk),
            _take(comparison.predefined, at_risk),
            comparison.treated[at_risk],
            _outcome(self.study, row["outcome"], outcomes).take(at_risk),
            WarehouseCandidates(comparison.codes, row["sample_key"], at_risk),
            has_dimensions=self.study.has_candidates,
            entries=comparison.entries[at_risk],
        )


class _Comparison:
    """The entries of one target and the comparator, in the order of their keys. Its samples share it."""

    def __init__(self, runner: Runner, target_key: int, cohort: Cohort) -> None:
        self._runner = runner
        self.target_key = target_key
        entries = self.in_order("comparison")
        self.entries = entries["entry_key"].to_numpy()
        self.treated = entries["is_treated"].to_numpy()
        self.codes = ComparisonCodes(runner, target_key, self.entries, self.treated)
        given = runner.query("predefined", target_key=target_key)
        _refuse_unusable_columns(given, cohort)
        order = _entry_order(given)
        subgroups = {name: _as_category(given[name])[order] for name in cohort.subgroups}
        self.patients = pd.DataFrame({"patient_id": entries["patient_id"].to_pandas()} | subgroups)
        self.predefined = _predefined(given.drop_columns("entry_key"), order, cohort)

    def in_order(self, query: str, **variables: str) -> pa.Table:
        """The rows of a query that has one for each entry."""
        table = self._runner.query(query, target_key=self.target_key, **variables)
        return table.take(_entry_order(table))


def _entry_order(table: pa.Table) -> Ints:
    return np.argsort(table["entry_key"].to_numpy(), kind="stable")


def _take(frame: pd.DataFrame, rows: Ints) -> pd.DataFrame:
    return frame.copy(deep=False) if len(rows) == len(frame) else frame.iloc[rows].reset_index(drop=True)


def _outcome(study: Study, name: str, table: pa.Table) -> Outcome:
    kind = outcome_kind(study, name)
    return Outcome(
        name,
        kind,
        table["outcome_value"].to_numpy(),
        tied_times(table["follow_up_days"].to_numpy()) if kind == "survival" else None,
        table["is_competing"].to_numpy() if has_competing_event(study, name) else None,
        lag=max(study.cohort.start_day - 1, 0),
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
    """The predefined covariates. The numbers lie in one block, which a model can read without a copy."""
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
    """A category whose levels are text, in the order of their values. The level 2015.0 is spelt 2015."""
    levels = pc.unique(column).drop_null().sort()
    codes = pc.index_in(column, levels).fill_null(-1).to_numpy()
    names = [
        str(level).removesuffix(".0") if isinstance(level, float) else str(level)
        for level in levels.to_pylist()
    ]
    return pd.Categorical.from_codes(codes, pd.Index(names))
