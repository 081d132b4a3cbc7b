"""What the SQL models hand to the statistics: the patients of one comparison, with one outcome."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Literal, Protocol

import numpy as np

from hdps_duck.errors import InputError
from hdps_duck.numerics.arrays import crossed

if TYPE_CHECKING:
    from collections.abc import Sequence

    import pandas as pd
    from scipy.sparse import csc_array

    from hdps_duck.numerics.arrays import Bools, Floats, Ints
    from hdps_duck.study.analysis import SelectionSettings


RISK_SCORE = "(risk score)"  # the column of `Sample.patients` that holds the disease risk score, if any

# Why follow-up can end. The last four are losses: they may depend on a patient's health, as an end that was
# set beforehand cannot. `censored` is all that a supplied time says.
ENDINGS = (
    *("outcome", "death", "competing event", "end of window", "end of study"),
    *("end of observation", "switch", "discontinuation", "censored"),
)
_FIRST_LOSS = ENDINGS.index("end of observation")


@dataclass(frozen=True)
class Outcome:
    """One outcome, as arrays of shape (n,)."""

    name: str
    kind: Literal["survival", "binary", "continuous"]
    values: Floats  # 1.0 for an event and 0.0 for none, or the measured value
    time: Floats | None = None  # days from the index date to the event or to censoring, for survival outcomes
    competing: Bools | None = None  # follow-up ended in a competing event, such as death
    lag: float = 0  # the days of `time` that pass before anyone is at risk, and so are no person-time
    ending: Ints | None = None  # why follow-up ended, as a place in ENDINGS

    def take(self, rows: Ints | Bools) -> Outcome:
        return replace(
            self,
            values=self.values[rows],
            time=None if self.time is None else self.time[rows],
            competing=None if self.competing is None else self.competing[rows],
            ending=None if self.ending is None else self.ending[rows],
        )

    @property
    def lost(self) -> Bools:
        """Who was lost to follow-up. Without reasons, that is all who had no event of either kind."""
        lost = self.values == 0
        if self.ending is not None:
            lost &= self.ending >= _FIRST_LOSS
        return lost if self.competing is None else lost & ~self.competing


class Candidates(Protocol):
    """The empirical covariates of one sample. A covariate is a (dimension, code, min_count)."""

    @property
    def flag_source(self) -> object:
        """An object that the candidates of two samples share only if all their flags are the same."""

    def ranking(self, settings: SelectionSettings) -> pd.DataFrame:
        """Every candidate in rank order, with the columns of covariates.csv from `rank` on."""

    def flags(self, covariates: pd.DataFrame) -> csc_array:
        """The (n, p) boolean matrix of some rows of a ranking, its columns in their order."""

    def totals(self, covariates: pd.DataFrame, weights: Floats) -> Floats:
        """`flags(covariates).T @ weights`, for weights of shape (n, m). A server keeps the flags."""


@dataclass(frozen=True)
class Sample:
    """The entries of two arms who are at risk of one outcome, in the order of their keys.

    `entries` tells whether two samples of one cohort have the same rows. A resample may repeat a key, and a
    sample that is made without keys has its rows numbered from 0.
    """

    target: str
    comparator: str
    patients: pd.DataFrame  # patient_id, then the columns that put patients into subgroups or strata
    predefined: pd.DataFrame  # numbers as float64 and categories as `category`; either may be missing
    treated: Bools
    outcome: Outcome
    candidates: Candidates
    has_dimensions: bool = False  # whether the study names any dimension that should give candidates
    entries: Ints = field(default_factory=lambda: np.empty(0, int))  # each row's entry_key in hdps_cohort
    cluster: Ints | None = None  # a number for each row's cluster, or None if the rows are independent
    # If some of the comparison's patients are not at risk, this has them all, and no outcome. A score that
    # reads no outcome is fitted to it. A sample that is drawn from another has none, and fits its own.
    whole: Sample | None = None

    def __post_init__(self) -> None:
        if not len(self.entries):
            object.__setattr__(self, "entries", np.arange(len(self)))
        elif len(self.entries) != len(self):
            raise ValueError(f"A sample of {len(self)} rows was given {len(self.entries)} entry keys.")

    def __len__(self) -> int:
        return len(self.treated)

    def groups(self, columns: Sequence[str]) -> Ints | None:
        """(n,) a number for each combination of these columns' values, among which missing is one."""
        if not columns:
            return None
        if unknown := [name for name in columns if name not in self.patients and name not in self.predefined]:
            raise InputError(f"There is no column {unknown[0]!r} to group by. List it under `cohort.groups`.")
        frames = (self.patients if name in self.patients else self.predefined for name in columns)
        values = (frame[name] for frame, name in zip(frames, columns, strict=True))
        return crossed(*(each.factorize(sort=True, use_na_sentinel=False)[0] for each in values))


def cases(outcome: Outcome, treated: Bools) -> Bools:
    """Who counts as having the event, by the rule of the model hdps_cases.

    For a continuous outcome, those are the patients above the comparator's median or at its highest value.
    """
    values = outcome.values
    if outcome.kind != "continuous" or treated.all():
        return values > 0
    return (values > np.median(values[~treated])) | (values == values[~treated].max())
