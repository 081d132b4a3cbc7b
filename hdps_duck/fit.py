"""One finished analysis of one sample, and its parts: the score, the adjustment and the effects."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from hdps_duck.numerics.arrays import Bools, Floats, Ints
from hdps_duck.numerics.design import Design
from hdps_duck.numerics.intervals import Effect
from hdps_duck.registry import METHODS
from hdps_duck.study.analysis import Analysis
from hdps_duck.study.study import CRUDE, PREDEFINED, PRIMARY

Role = Literal["crude", "predefined", "primary", "sensitivity"]
_ROLES: dict[str, Role] = {CRUDE: "crude", PREDEFINED: "predefined", PRIMARY: "primary"}

SPLINE_KNOTS = "spline knots: "  # in the `tuning` table, this comes before the name of a number


def role_of(name: str) -> Role:
    """The part that an analysis plays in its study. `drs` counts as a sensitivity analysis."""
    return _ROLES.get(name, "sensitivity")


@dataclass(frozen=True)
class Propensity:
    """A fitted propensity model."""

    score: Floats  # (n,) each patient's probability of the target arm
    coefficients: Mapping[str, float] = field(default_factory=dict)  # by column name, for linear models
    collinear: tuple[str, ...] = ()  # the columns that were dropped
    tuning: Mapping[str, float] = field(default_factory=dict)  # what the data chose: a penalty, k, weights
    used: Bools | None = None  # (p,) the flags that have a part in the score, if the model leaves any out
    knots: Mapping[str, Floats] = field(default_factory=dict)  # of each number that entered as a spline
    # For the plain logistic model, this builds its columns again. Keeping them would take much memory.
    design: Callable[[], Design] | None = field(default=None, repr=False)

    @property
    def choices(self) -> dict[str, float]:
        """The rows of the `tuning` table. Knots are patients' values, so only their count is given."""
        return {f"{SPLINE_KNOTS}{name}": len(at) for name, at in self.knots.items()} | dict(self.tuning)


@dataclass(frozen=True)
class Adjustment:
    """How a score makes the arms comparable, as arrays of shape (n,)."""

    weights: Floats  # under every method these define the adjusted population; 0 if trimmed or unmatched
    untruncated: Floats | None = None  # the weights before the cap, when there is one
    matched_sets: Ints | None = None  # the clusters of the robust variance; -1 for those left out
    strata: Ints | None = None  # the outcome model conditions on these; -1 for those left out
    regressors: Floats | None = None  # (n, q) terms that the outcome model adjusts for
    baselines: Ints | None = None  # groups, such as sites, that each have their own baseline hazard
    is_conditional: bool = False  # the Cox model compares within `baselines`, and takes no weights
    # Censoring weights, (n, periods): what each weight is multiplied by in each period of follow-up.
    by_period: Floats | None = None
    period_ends: tuple[float, ...] = ()  # the last day of every period but the final one
    removed: tuple[tuple[str, Ints], ...] = ()  # each step that removed patients, with their rows
    # Under `variance: estimated_score`, this adds each patient's influence through the fitted score to the
    # influence that they have when the weights are taken as known.
    whole_influence: Callable[[Floats], Floats] | None = None

    def take(self, rows: Ints | Bools) -> Self:
        """The adjustment of some of the patients."""
        return self._map(lambda values: values[rows], removed=(), whole_influence=None)

    def among(self, kept: Bools, step: str) -> Self:
        """Widen an adjustment of the `kept` patients to everybody, noting that `step` removed the rest."""

        def spread(values: Any) -> Any:
            whole = np.full((len(kept), *values.shape[1:]), -1 if values.dtype.kind == "i" else 0.0)
            whole[kept] = values
            return whole

        later = tuple((name, np.flatnonzero(kept)[rows]) for name, rows in self.removed)
        return self._map(spread, removed=((step, np.flatnonzero(~kept)), *later))

    def _map(self, change: Callable[[Any], Any], **others: Any) -> Self:
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        arrays = {name: change(value) for name, value in values.items() if isinstance(value, np.ndarray)}
        return replace(self, **arrays, **others)


@dataclass(frozen=True)
class Heterogeneity:
    """Each patient's predicted difference between the arms, and the estimate in each quartile of it."""

    predicted: Floats  # (n,) out of fold
    groups: Ints  # (n,) numbered from 0, and -1 for those left out
    effects: tuple[Effect, ...]


@dataclass(frozen=True)
class Fit:
    """One analysis of one sample, as the diagnostics and the result tables read it.

    Whatever the analysis did not reach is None, and its effects then carry the reason as their status.
    """

    name: str  # crude, predefined, hdps, drs or the name of a sensitivity analysis
    settings: Analysis
    covariates: pd.DataFrame  # the rows of the ranking that entered the model
    propensity: Propensity | None = None  # the crude analysis has none
    adjustment: Adjustment | None = None
    effects: tuple[Effect, ...] = ()
    heterogeneity: Heterogeneity | None = None  # from a causal forest or an X-learner

    @property
    def role(self) -> Role:
        return role_of(self.name)

    @property
    def rests_on_adjustment(self) -> bool:
        """Whether it is crude, or its effects come from its weights, matched sets or strata alone."""
        is_enough = METHODS[self.settings.adjustment].estimates_from_adjustment
        return self.role == "crude" or (self.adjustment is not None and is_enough)

    def with_score(self, propensity: Propensity) -> Self:
        """This fit with its propensity model, and without the covariates that the model left out."""
        covariates = self.covariates if propensity.used is None else self.covariates.loc[propensity.used]
        return replace(self, covariates=covariates, propensity=propensity)
