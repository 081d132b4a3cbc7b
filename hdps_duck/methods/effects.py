"""Every measure of effect that an outcome has, under one adjustment."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from hdps_duck.errors import InputError, NotEstimable
from hdps_duck.fit import Adjustment
from hdps_duck.methods.regression import regression_effect
from hdps_duck.methods.strata import common_odds_ratio
from hdps_duck.numerics.arrays import Bools, Floats
from hdps_duck.numerics.cox import CoxFit, fit_cox
from hdps_duck.numerics.intervals import (
    Effect,
    contrast,
    is_ratio,
    sandwich,
    stratified_sandwich,
    wald,
    weighted_mean,
)
from hdps_duck.numerics.survival import Incidence
from hdps_duck.sample import Outcome
from hdps_duck.study.analysis import DOUBLY_ROBUST, AdjustmentSettings

MEASURES = {
    "survival": ("hazard_ratio",),
    "binary": ("risk_difference", "risk_ratio", "odds_ratio"),
    "continuous": ("mean_difference",),
}
AT_HORIZONS = ("risk_difference", "risk_ratio")


def measures(outcome: Outcome) -> tuple[str, ...]:
    return MEASURES[outcome.kind]


def unanswered(outcome: Outcome, settings: AdjustmentSettings, status: str) -> tuple[Effect, ...]:
    """The effects that `estimate` returns, horizons included, each empty and with this status."""
    days = settings.horizons if outcome.kind == "survival" else []
    return (
        *(Effect(measure, status=status) for measure in measures(outcome)),
        *(Effect(measure, status=status, horizon_days=day) for day in days for measure in AT_HORIZONS),
    )


def estimate(
    outcome: Outcome, treated: Bools, adjustment: Adjustment | None, settings: AdjustmentSettings
) -> tuple[Effect, ...]:
    """The effects, crude without an adjustment. One that has no answer says why, and the others stand."""
    if adjustment is not None and settings.adjustment in DOUBLY_ROBUST:
        raise InputError(
            f"`adjustment: {settings.adjustment}` needs the covariates as well as the weights. "
            "Run the whole analysis, or estimate with `adjustment: weighting`."
        )
    population = AdjustedPatients.of(outcome, treated, adjustment)
    return tuple(_answer(wanted, population) for wanted in unanswered(outcome, settings, ""))


@dataclass(frozen=True)
class AdjustedPatients:
    outcome: Outcome
    treated: Bools
    adjustment: Adjustment  # every weight is positive
    weighted: bool  # False when crude, and when the model conditions on strata or regressors instead

    @classmethod
    def of(cls, outcome: Outcome, treated: Bools, adjustment: Adjustment | None) -> Self:
        if adjustment is None:
            return cls(outcome, treated, Adjustment(np.ones(len(treated))), weighted=False)
        if not (kept := adjustment.weights > 0).all():
            outcome, treated, adjustment = outcome.take(kept), treated[kept], adjustment.take(kept)
        return cls(outcome, treated, adjustment, adjustment.strata is None and adjustment.regressors is None)

    @property
    def arms(self) -> dict[str, Bools]:
        return {"target": self.treated, "comparator": ~self.treated}

    @property
    def time(self) -> Floats:
        if self.outcome.time is None:
            raise NotEstimable("the outcome has no follow-up time")
        return self.outcome.time

    def robust_variance(self, influence: Floats) -> float:
        if self.adjustment.whole_influence:
            influence = self.adjustment.whole_influence(influence)
        return sandwich(influence, self.adjustment.matched_sets)

    def refuse_empty_cells(self, measure: str) -> None:
        for name, arm in self.arms.items():
            values = self.outcome.values[arm]
            if len(values) < 2:
                raise NotEstimable(f"too few patients in the {name} arm")
            if is_ratio(measure) and not values.any():
                raise NotEstimable(f"no events in the {name} arm")
            if measure == "odds_ratio" and values.all():
                raise NotEstimable(f"every patient in the {name} arm has the event")

    def cox(self) -> CoxFit:
        """A competing event censors, so the hazard ratio is cause-specific."""
        self.refuse_empty_cells("hazard_ratio")
        used = self.adjustment
        weights = used.weights if self.weighted else np.ones(len(self.treated))
        event = self.outcome.values == 1
        return fit_cox(self.time, event, self.treated, weights, used.strata, used.regressors)


def _answer(wanted: Effect, population: AdjustedPatients) -> Effect:
    try:
        if (day := wanted.horizon_days) is not None:
            return replace(horizon_effect(wanted.measure, population, day), horizon_days=day)
        if wanted.measure == "hazard_ratio":
            return _hazard_ratio(population)
        return _untimed_effect(wanted.measure, population)
    except NotEstimable as reason:
        return replace(wanted, status=str(reason))


def _hazard_ratio(population: AdjustedPatients) -> Effect:
    fit = population.cox()
    variance = population.robust_variance(fit.influence()) if population.weighted else fit.model_variance()
    return wald("hazard_ratio", fit.log_hazard_ratio, variance)


def _untimed_effect(measure: str, population: AdjustedPatients) -> Effect:
    population.refuse_empty_cells(measure)
    values, treated, used = population.outcome.values, population.treated, population.adjustment
    if used.regressors is not None:
        return regression_effect(measure, values, treated, used.regressors, used.weights)
    if used.strata is not None and measure == "odds_ratio":
        return common_odds_ratio(values == 1, treated, used.strata)

    def variance(influence: Floats) -> float:
        if used.strata is None:
            return population.robust_variance(influence)
        return stratified_sandwich(influence, 2 * used.strata + treated)

    target, comparator = (weighted_mean(values, used.weights, arm) for arm in (treated, ~treated))
    return contrast(measure, target, comparator, variance)


def horizon_effect(measure: str, population: AdjustedPatients, day: float) -> Effect:
    """The difference or the ratio of the risks by the end of a day."""
    means = []
    for name, incidence in arm_incidences(population).items():
        if not incidence.reaches(day):
            raise NotEstimable(f"nobody in the {name} arm is followed to day {day:g}")
        if is_ratio(measure) and not incidence.risk(day):
            raise NotEstimable(f"no events in the {name} arm by day {day:g}")
        means.append(incidence.mean(day))
    return contrast(measure, means[0], means[1], population.robust_variance)


def arm_incidences(population: AdjustedPatients) -> dict[str, Incidence]:
    population.refuse_empty_cells("risk_difference")
    outcome, weights = population.outcome, population.adjustment.weights
    return {name: Incidence(outcome, population.time, weights, arm) for name, arm in population.arms.items()}
