"""How a result table is declared: what computes it, and what may be shown of each of its columns.

Each topic lists its tables in `TABLES`. The pipeline, the blinding and the masking all read that one
declaration. A column that it does not name is stored, but is neither shared nor kept in a blind run.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, wraps
from importlib import import_module
from typing import Any, Literal, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa

from hdps_duck.covariates.ranking_table import identities
from hdps_duck.fit import Fit
from hdps_duck.numerics.arrays import Bools, Floats
from hdps_duck.registry import TOPICS, Topic
from hdps_duck.remembering import remember, remembered
from hdps_duck.sample import Sample
from hdps_duck.study.study import Study

DAYS_A_YEAR = 365.25

# Columns that many tables have.
SAMPLE = ["target", "comparator", "outcome"]
ANALYSIS = [*SAMPLE, "analysis"]
MEASURE = ["measure", "horizon_days"]
INTERVAL = ["estimate", "ci_lower", "ci_upper"]
COUNTS = ["n_target", "n_comparator", "events_target", "events_comparator"]
VARYING = ["varying_target", "varying_comparator"]  # the patients whose value differs from the median
CANDIDATE = ["dimension", "code", "level", "min_count"]

Value = TypeVar("Value")
DisclosureClass = Literal["plain", "count", "figure", "effect", "score", "derived", "private"]


@dataclass(frozen=True)
class FittedSample:
    """One comparison and outcome with its finished analyses, from which a table's rows are computed."""

    sample: Sample
    fits: Sequence[Fit]
    study: Study
    blind: bool = False
    risk_scores: Any = None  # the study's disease risk scores, if it has any
    _computed: dict[Callable, Any] = field(default_factory=dict, init=False, repr=False)

    def once(self, compute: Callable[["FittedSample"], Value]) -> Value:
        """`compute(self)`, which is worked out once however many tables build on it."""
        if compute not in self._computed:
            self._computed[compute] = compute(self)
        return self._computed[compute]

    @cached_property
    def all_but_the_outcome(self) -> list[object]:
        """The patients, and how each analysis scored and adjusted them, as `remember` takes them."""
        sample = self.sample
        read = [self.study, sample.predefined, sample.treated, sample.candidates.flag_source]
        for fit in self.fits:
            score, covariates = fit.propensity and fit.propensity.score, tuple(identities(fit.covariates))
            read += [fit.name, fit.settings, covariates, score, fit.adjustment]
        return read

    @property
    def arms(self) -> tuple[tuple[str, Bools], tuple[str, Bools]]:
        """The name and the rows of the target arm, then those of the comparator."""
        sample = self.sample
        return (sample.target, sample.treated), (sample.comparator, ~sample.treated)

    @cached_property
    def weights(self) -> dict[str, Floats]:
        """The (n,) weights of each analysis that got as far as having any. The crude one's are all 1."""
        return {
            fit.name: fit.adjustment.weights if fit.adjustment else _ones(self.sample.treated)
            for fit in self.fits
            if fit.adjustment or fit.role == "crude"
        }

    @property
    def main_fits(self) -> list[Fit]:
        """Those of the crude, predefined and primary analyses that have weights."""
        return [
            fit for fit in self.fits if fit.role == "crude" or (fit.role != "sensitivity" and fit.adjustment)
        ]

    @property
    def answer(self) -> Fit:
        """The primary analysis or, in a study without dimensions, the most adjusted built-in one.

        The sample of a changed design has its one fit.
        """
        return ([fit for fit in self.fits if fit.role != "sensitivity"] or self.fits)[-1]


def reads_no_outcome(compute: Callable[[FittedSample], Value]) -> Callable[[FittedSample], Value]:
    """Work a table out once for all the outcomes that have the same patients, scores and adjustments."""

    @wraps(compute)
    def wrapper(fitted: FittedSample) -> Value:
        return remember([compute, *fitted.all_but_the_outcome], lambda: compute(fitted))

    return wrapper


def same_rows(first: pd.DataFrame, second: pd.DataFrame, columns: Iterable[str]) -> bool:
    """Whether two parts of one table have the same values in these columns, in the same order."""
    return len(first) == len(second) and all(
        first[name].set_axis(second.index, copy=False).equals(second[name]) for name in columns
    )


@remembered
def _ones(treated: Bools) -> Floats:
    return np.ones(len(treated))


@dataclass(frozen=True)
class Columns:
    """Columns of one disclosure class. A blind run empties them, unless they are marked `blind`."""

    disclosure: DisclosureClass
    names: tuple[str, ...]
    blind: bool  # they cannot tell how the outcome differs by arm, so a blind run may show them


def plain(*names: str, blind: bool = False) -> Columns:
    """Labels, settings and verdicts, which are shared as they are."""
    return Columns("plain", names, blind)


def counts(*names: str, blind: bool = False) -> Columns:
    """Counts of patients or of their records, which are rounded, or masked if they are small."""
    return Columns("count", names, blind)


def figures(*names: str, blind: bool = False) -> Columns:
    """Figures of a model, which no counts determine. They are rounded as a paper prints them."""
    return Columns("figure", names, blind)


def effects(*names: str) -> Columns:
    """Figures on the outcome by arm. They are rounded too, and masked if the analysis has few events."""
    return Columns("effect", names, blind=False)


def scores(*names: str, blind: bool = False) -> Columns:
    """Figures of a propensity model. They keep three decimals, and are masked if the model is very small."""
    return Columns("score", names, blind)


def derived(*names: str, blind: bool = False) -> Columns:
    """Functions of counts or of single values. They are shared only as the table's `derive` fills them."""
    return Columns("derived", names, blind)


def private(*names: str, blind: bool = False) -> Columns:
    """Columns that stay in the result folder, and are never shared."""
    return Columns("private", names, blind)


@dataclass(frozen=True)
class Table:
    """A table of aggregates, stored as `NAME.csv`."""

    name: str
    description: str
    # What tells its rows apart, beside the sample. Keys are plain, and a blind run keeps them.
    keys: Sequence[str]
    columns: Sequence[Columns]
    # The rows of one sample, or None. They gain the columns of `SAMPLE`, and are stacked.
    per_sample: Callable[[FittedSample], pd.DataFrame | None] | None = None
    # The same for a sensitivity analysis that changes the design, whose sample has that one fit.
    per_design: Callable[[FittedSample], pd.DataFrame | None] | None = None
    # The rows of one comparison, from the `Run` and the target, for a table that reads other samples.
    per_comparison: Callable[[Any, str], pd.DataFrame] | None = None
    # The whole table, or None, from the `Run` and from any stacked rows. It may read `run.table(other)`.
    per_study: Callable[[Any, Any], pd.DataFrame | None] | None = None
    report_only: bool = False  # it takes time, so a run without a report leaves it out
    in_selection: bool = False  # `select` makes it too, from samples that have no fits
    # The table to share, from the exact one, the rounded one and the `Masking`. It may drop or reorder rows.
    derive: Callable[[pd.DataFrame, pd.DataFrame, Any], pd.DataFrame] | None = None
    derives_rows: bool = False  # `derive` makes the rows from other tables, so it runs on an empty one too
    masked_by_comparison: bool = False  # `derive` reads no other comparison, so it may get one at a time
    # Withholds single cells from a blind run, after the columns that are not marked `blind` were emptied.
    withhold: Callable[[pd.DataFrame], pd.DataFrame] | None = None

    def __post_init__(self) -> None:
        declared = [*self.key_columns, *self.column_names]
        for name in declared:
            if declared.count(name) > 1:
                raise ValueError(f"The table {self.name!r} declares {name!r} twice. Give it one class.")

    @property
    def key_columns(self) -> list[str]:
        """The table's keys, after those that any table may have."""
        return list(dict.fromkeys([*ANALYSIS, "arm", *self.keys]))

    def of_class(self, disclosure: DisclosureClass) -> list[str]:
        """The columns of one disclosure class. The keys lead the plain ones."""
        names = [name for group in self.columns if group.disclosure == disclosure for name in group.names]
        return self.key_columns + names if disclosure == "plain" else names

    @property
    def column_names(self) -> list[str]:
        """Every declared column but the keys."""
        return [name for group in self.columns for name in group.names]

    @property
    def is_shared(self) -> bool:
        """Whether the report and the export may have it."""
        return any(group.disclosure != "private" for group in self.columns)

    @property
    def is_kept_blind(self) -> bool:
        return any(group.blind for group in self.columns)


@dataclass(frozen=True)
class PatientTable:
    """A table with rows for single patients. It is stored in patients/, and is never shared."""

    name: str
    per_sample: Callable[[FittedSample], pa.Table | None]
    blind: bool = False  # a blind run makes it too
    for_designs: bool = False  # each changed design has one too, named `NAME ANALYSIS`
    in_selection: bool = False


def tables_of(topics: Iterable[Topic]) -> list[Table | PatientTable]:
    """All that some topics declare, in their order."""
    return [table for topic in topics if topic.tables for table in import_module(topic.tables).TABLES]


def declared_tables(topics: Iterable[Topic] = TOPICS.values()) -> dict[str, Table]:
    """The tables of aggregates by name. By default those of every topic, which are then all imported."""
    found: dict[str, Table] = {}
    for table in tables_of(topics):
        if isinstance(table, Table) and found.setdefault(table.name, table) is not table:
            raise ValueError(f"Two topics declare a table named {table.name!r}. Rename one of them.")
    return found
