"""What the SQL models hand to the statistics: the patients of one comparison, with one outcome."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Literal, Protocol

import numpy as np

if TYPE_CHECKING:
    import pandas as pd
    from scipy.sparse import csc_array

    from hdps_duck.numerics.arrays import Bools, Floats, Ints
    from hdps_duck.study.analysis import SelectionSettings


RISK_SCORE = "(risk score)"  # the column of `Sample.patients` that holds the disease risk score, if any


@dataclass(frozen=True)
class Outcome:
    """One outcome, as arrays of shape (n,)."""

    name: str
    kind: Literal["survival", "binary", "continuous"]
    values: Floats  # 1.0 for an event and 0.0 for none, or the measured value
    time: Floats | None = None  # days from the index date to the event or to censoring, for survival outcomes
    competing: Bools | None = None  # follow-up ended in a competing event, such as death
    lag: float = 0  # the days of `time` that pass before anyone is at risk, and so are no person-time

    def take(self, rows: Ints | Bools) -> Outcome:
        return replace(
            self,
            values=self.values[rows],
            time=None if self.time is None else self.time[rows],
            competing=None if self.competing is None else self.competing[rows],
        )


class Candidates(Protocol):
    """The empirical covariates of one sample. A covariate is a (dimension, code, min_count)."""

    def ranking(self, settings: SelectionSettings) -> pd.DataFrame:
        """Every candidate in rank order, with the columns of covariates.csv from `rank` on."""

    def flags(self, covariates: pd.DataFrame) -> csc_array:
        """The (n, p) boolean matrix of some rows of a ranking, its columns in their order."""

    def totals(self, covariates: pd.DataFrame, weights: Floats) -> Floats:
        """`flags(covariates).T @ weights`, for weights of shape (n, m), without fetching the flags."""


@dataclass(frozen=True)
class Sample:
    """The entries of two arms who are at risk of one outcome, in the order of their keys.

    `entries` tells whether two samples of one cohort have the same rows. A resample may repeat a key, and a
    sample that is made without keys has its rows numbered from 0.
    """

    target: str
    comparator: str
    patients: pd.DataFrame  # patient_id, then any columns that define subgroups
    predefined: pd.DataFrame  # numbers as float64 and categories as `category`; either may be missing
    treated: Bools
    outcome: Outcome
    candidates: Candidates
    has_dimensions: bool = False  # whether the study names any dimension that should give candidates
    entries: Ints = field(default_factory=lambda: np.empty(0, int))  # each row's entry_key in hdps_cohort
    cluster: Ints | None = None  # a number for each row's cluster, or None if the rows are independent

    def __post_init__(self) -> None:
        if not len(self.entries):
            object.__setattr__(self, "entries", np.arange(len(self)))
        elif len(self.entries) != len(self):
            raise ValueError(f"A sample of {len(self)} rows was given {len(self.entries)} entry keys.")

    def __len__(self) -> int:
        return len(self.treated)


def cases(outcome: Outcome, treated: Bools) -> Bools:
    """Who counts as having the event, by the rule of the model hdps_cases.

    For a continuous outcome, those are the patients above the comparator's median or at its highest value.
    """
    values = outcome.values
    if outcome.kind != "continuous" or treated.all():
        return values > 0
    return (values > np.median(values[~treated])) | (values == values[~treated].max())
