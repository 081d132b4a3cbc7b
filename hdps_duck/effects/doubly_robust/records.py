"""What the doubly robust estimators hand each other."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

from hdps_duck.arrays import Bools, Floats
from hdps_duck.scores.records import Design

# Everybody's design, with the covariates that would be selected from the given patients alone.
Reselect = Callable[[Bools], Design]


@dataclass(frozen=True)
class Predictions:
    """An outcome and its model. A censored outcome has one of these for each horizon."""

    response: Floats  # (n,) the outcome or, if censored, a stand-in with the same expectation
    expected: Floats  # (2, n) its expectation in the comparator arm, and in the target arm
    is_risk: bool
    horizon: float | None = None

    def take(self, rows: Bools) -> Self:
        return replace(self, response=self.response[rows], expected=self.expected[:, rows])
