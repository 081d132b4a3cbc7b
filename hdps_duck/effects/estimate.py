"""Every measure of effect that an outcome has, under one adjustment."""

from dataclasses import replace

from hdps_duck.arrays import Bools, Floats
from hdps_duck.effects.contrasts import contrast, weighted_mean
from hdps_duck.effects.curves import horizon_effect
from hdps_duck.effects.intervals import stratified_sandwich, wald
from hdps_duck.effects.mantel_haenszel import common_odds_ratio
from hdps_duck.effects.population import Population
from hdps_duck.effects.records import Adjustment, Effect
from hdps_duck.effects.regression import regression_effect
from hdps_duck.errors import InputError, NotEstimable
from hdps_duck.sample import Outcome
from hdps_duck.study.adjustment import DOUBLY_ROBUST, AdjustmentSettings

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
    population = Population.of(outcome, treated, adjustment)
    return tuple(_answer(wanted, population) for wanted in unanswered(outcome, settings, ""))


def _answer(wanted: Effect, population: Population) -> Effect:
    try:
        if (day := wanted.horizon_days) is not None:
            return replace(horizon_effect(wanted.measure, population, day), horizon_days=day)
        if wanted.measure == "hazard_ratio":
            return _hazard_ratio(population)
        return _untimed_effect(wanted.measure, population)
    except NotEstimable as reason:
        return replace(wanted, status=str(reason))


def _hazard_ratio(population: Population) -> Effect:
    fit = population.cox()
    variance = population.robust_variance(fit.influence()) if population.weighted else fit.model_variance()
    return wald("hazard_ratio", fit.log_hazard_ratio, variance)


def _untimed_effect(measure: str, population: Population) -> Effect:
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
