"""A study's built models, and the samples that the statistics take from them."""

import weakref
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple, cast

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hdps_duck.covariates.in_warehouse import ComparisonCodes, PatientCodes, Rankings, WarehouseCandidates
from hdps_duck.covariates.outcome_blind import RANKING_MODELS
from hdps_duck.errors import InputError
from hdps_duck.numerics.arrays import Bools, Ints, tied_times
from hdps_duck.progress import log, notes
from hdps_duck.sample import ENDINGS, Outcome, Sample
from hdps_duck.study.cohort import Cohort
from hdps_duck.study.design import has_competing_event, outcome_kind, start_day_of
from hdps_duck.study.study import Study
from hdps_duck.warehouse.runner import Runner

# Each level of a category is a dense column of every model, and each level of a subgroup is an analysis.
MAX_LEVELS, MAX_LEVELS_IN_ALL, MAX_SUBGROUP_LEVELS = 1000, 2000, 50
FEW_CLUSTERS = 30


class Warehouse:
    """What `build` yields. It can be used only inside that block, and so can the `candidates` of its samples.

    `fingerprints` has a digest or a name for each input, by its key in the study. `designs` has a warehouse
    for each sensitivity analysis that changes the design, if those were built.
    """

    def __init__(self, study: Study, runner: Runner, fingerprints: Mapping[str, str]) -> None:
        self.study = study
        self.runner = runner
        self.fingerprints = dict(fingerprints)
        self._samples = {(row["target"], row["outcome"]): row for row in runner.query("samples").to_pylist()}
        self.designs: dict[str, Warehouse] = {}
        self._primary: Warehouse | None = None
        self._latest: _Comparison | None = None

    def add_design(self, name: str, study: Study, runner: Runner, fingerprints: Mapping[str, str]) -> None:
        design = self.designs[name] = Warehouse(study, runner, fingerprints)
        design._primary = weakref.proxy(self)
        for key, digest in fingerprints.items():
            if self.fingerprints.get(key) != digest:
                self.fingerprints[f"sensitivity.{name}.{key}"] = digest

    def release(self) -> None:
        """Let go of the latest comparison, and of the memory that it takes."""
        self._latest = None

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
            primary = self._primary._latest if self._primary else None
            keys = [
                each["sample_key"] for (target, _), each in self._samples.items() if target == row["target"]
            ]
            self._latest = None  # or else two comparisons would be in memory at once
            rankings = Rankings(self.runner, max(keys, default=0))
            self._latest = _Comparison(self.runner, row["target_key"], self.study.cohort, primary, rankings)
        comparison = self._latest
        outcomes = comparison.in_order("outcome", outcome=row["outcome"])
        at_risk = np.flatnonzero(outcomes["is_at_risk"].to_numpy())
        outcome = _outcome(self.study, row["outcome"], outcomes)
        sample = self._of_rows(
            row, at_risk, outcome if len(at_risk) == len(outcomes) else outcome.take(at_risk)
        )
        compared = np.flatnonzero(outcomes["is_compared"].to_numpy())
        if len(compared) == len(at_risk) or not RANKING_MODELS.isdisjoint(self.study.models):
            return sample
        if comparison.whole is None:
            nothing = Outcome("", "binary", np.zeros(len(compared)))
            comparison.whole = self._of_rows(row, compared, nothing, is_whole=True)
        return replace(sample, whole=comparison.whole)

    def _of_rows(
        self, row: Mapping[str, Any], rows: Ints, outcome: Outcome, *, is_whole: bool = False
    ) -> Sample:
        """Some rows of the latest comparison."""
        comparison = cast(_Comparison, self._latest)
        own = comparison.patients(rows)
        return Sample(
            row["target"],
            row["comparator"],
            own.columns.patients,
            own.columns.predefined,
            own.treated,
            outcome,
            WarehouseCandidates(comparison.rankings, own.codes, row["sample_key"], is_whole=is_whole),
            has_dimensions=self.study.has_candidates,
            entries=own.entries,
            cluster=own.columns.cluster,
        )


@contextmanager
def about_design(name: str) -> Iterator[None]:
    """Make the notes and errors inside the block say which sensitivity analysis they concern."""
    try:
        with notes(label := f"sensitivity.{name}: ", only_new=True):
            yield
    except InputError as error:
        raise InputError("\n".join(label + line for line in str(error).splitlines())) from None


class _Columns(NamedTuple):
    """What hdps_predefined says of a comparison's entries, as a `Sample` holds it."""

    patients: pd.DataFrame
    predefined: pd.DataFrame
    cluster: Ints | None

    def take(self, rows: Ints) -> "_Columns":
        patients, predefined = (frame.take(rows) for frame in (self.patients, self.predefined))
        patients.index = predefined.index = pd.RangeIndex(len(rows))
        return _Columns(patients, predefined, None if self.cluster is None else self.cluster[rows])


class _Patients(NamedTuple):
    """Some rows of a comparison, with all that a `Sample` holds of them but the outcome."""

    rows: Ints
    entries: Ints
    treated: Bools
    columns: _Columns
    codes: PatientCodes


class _Comparison:
    """The entries of one target and the comparator, in the order of their keys. Its samples share it.

    A changed design takes from the `primary` design's comparison whatever comes from the same tables.
    """

    def __init__(
        self,
        runner: Runner,
        target_key: int,
        cohort: Cohort,
        primary: "_Comparison | None",
        rankings: Rankings,
    ) -> None:
        self._runner, self._cohort = runner, cohort
        self.target_key = target_key
        self.rankings = rankings
        self._everyone: _Patients | None = None
        self._latest: _Patients | None = None
        self.whole: Sample | None = None  # made for the first outcome of which some patient is not at risk
        shared = primary if primary and primary._has_same(self, "hdps_cohort") else None
        self._rows: pa.Table = shared._rows if shared else self.in_order("comparison")
        self.entries = self._rows["entry_key"].to_numpy()
        self.treated = self._rows["is_treated"].to_numpy()
        self.codes: ComparisonCodes = (
            shared.codes
            if shared and shared._has_same(self, "hdps_code_counts")
            else ComparisonCodes(runner, target_key, self.entries, self.treated)
        )
        self.columns: _Columns = (
            shared.columns
            if shared
            and shared._has_same(self, "hdps_predefined")
            and _roles(shared._cohort) == _roles(cohort)
            else self._read_columns()
        )

    def patients(self, rows: Ints) -> _Patients:
        """Outcomes with the same patients get the very same objects, and so share what follows from them."""
        if len(rows) == len(self.entries):
            everyone = _Patients(
                rows, self.entries, self.treated, self.columns, PatientCodes(self.codes, rows)
            )
            self._everyone = self._everyone or everyone
            return self._everyone
        if self._latest is None or not np.array_equal(rows, self._latest.rows):
            self._latest, codes = None, PatientCodes(self.codes, rows)
            self._latest = _Patients(
                rows, self.entries[rows], self.treated[rows], self.columns.take(rows), codes
            )
        return self._latest

    def _has_same(self, other: "_Comparison", model: str) -> bool:
        ours, theirs = (each._runner.plan.relation(model) for each in (self, other))
        return self.target_key == other.target_key and ours == theirs

    def _read_columns(self) -> "_Columns":
        cohort, given = self._cohort, self._runner.query("predefined", target_key=self.target_key)
        _refuse_unusable_columns(given, cohort)
        order = _entry_order(given)
        groups = {name: _as_category(given[name])[order] for name in cohort.grouping_columns}
        return _Columns(
            pd.DataFrame({"patient_id": self._rows["patient_id"].to_pandas()} | groups),
            _predefined(given.drop_columns("entry_key"), order, cohort),
            _clusters(groups[cohort.cluster], cohort.cluster) if cohort.cluster else None,
        )

    def in_order(self, query: str, **variables: str) -> pa.Table:
        """The rows of a query that has one for each entry."""
        table = self._runner.query(query, target_key=self.target_key, **variables)
        return table.take(_entry_order(table))


def _roles(cohort: Cohort) -> tuple:
    """The settings that say how the columns of hdps_predefined are read."""
    return cohort.covariates, cohort.categorical, cohort.coded, cohort.grouping_columns, cohort.cluster


def _clusters(column: pd.Categorical, name: str) -> Ints:
    if column.isna().any():
        raise InputError(
            f"cohort.cluster: {name!r} is missing for {column.isna().sum():,} patients. Give each a cluster."
        )
    if len(column.categories) < FEW_CLUSTERS:
        log.warning(
            "cohort.cluster: %r has %d values. With under %d clusters, a clustered interval is too narrow. "
            "For a few sites, list the column under `categorical` and `stratify_by` instead.",
            *(name, len(column.categories), FEW_CLUSTERS),
        )
    return column.codes.astype(np.int64)


def _entry_order(table: pa.Table) -> Ints:
    return np.argsort(table["entry_key"].to_numpy())


def _outcome(study: Study, name: str, table: pa.Table) -> Outcome:
    kind, values = outcome_kind(study, name), table["outcome_value"].to_numpy()
    reasons = pc.index_in(table["ended_by"].cast(pa.string()), pa.array(ENDINGS)).to_numpy()
    return Outcome(
        name,
        kind,
        values,
        tied_times(table["follow_up_days"].to_numpy()) if kind == "survival" else None,
        table["is_competing"].to_numpy() if has_competing_event(study, name) else None,
        lag=max(start_day_of(study, name) - 1, 0),
        ending=np.where(values > 0, 0, reasons).astype(np.int8) if kind == "survival" else None,
    )


def _refuse_unusable_columns(given: pa.Table, cohort: Cohort) -> None:
    """Refuse dates as numbers, and categories with more levels than a model can hold."""
    further = 0
    for name, column in zip(given.column_names, given.columns, strict=True):
        if not _is_covariate(name, cohort) and name not in cohort.subgroups:
            continue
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
    names = [name for name in given.column_names if _is_covariate(name, cohort)]
    numbers = [name for name in names if not (name in cohort.categorical or _is_text(given[name].type))]
    block = np.empty((len(order), len(numbers)), order="F")
    for name, column in zip(numbers, block.T, strict=True):
        column[:] = given[name].cast(pa.float64()).to_numpy()[order]
    frame = pd.DataFrame(block, columns=numbers, copy=False)
    if len(numbers) == len(names):
        return frame
    columns = {name: frame[name] if name in frame else _as_category(given[name])[order] for name in names}
    return pd.DataFrame(columns, copy=False)


def _is_covariate(name: str, cohort: Cohort) -> bool:
    """Whether a column enters the models. One that only puts patients into groups does not."""
    return (
        name in (*cohort.covariates, *cohort.categorical, *cohort.coded)
        or name not in cohort.grouping_columns
    )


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
