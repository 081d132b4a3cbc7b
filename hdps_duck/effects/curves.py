"""Risk curves of the two arms with pointwise intervals, and their contrast at a horizon."""

from dataclasses import dataclass

import numpy as np

from hdps_duck.arrays import Bools, Floats, Ints
from hdps_duck.effects.contrasts import contrast
from hdps_duck.effects.incidence import EVENT, Incidence
from hdps_duck.effects.intervals import Z95, is_ratio
from hdps_duck.effects.population import Population
from hdps_duck.effects.records import Adjustment, Effect
from hdps_duck.errors import NotEstimable
from hdps_duck.sample import Outcome


@dataclass(frozen=True)
class Curve:
    """One arm on some days, as (days,) arrays. The risk is NaN once nobody is followed."""

    days: Floats
    risk: Floats  # by the end of the day
    std_error: Floats
    ci_lower: Floats
    ci_upper: Floats
    at_risk: Ints  # patients followed on the day, unweighted
    events: Ints  # by the end of the day, unweighted


def risk_curves(
    outcome: Outcome, treated: Bools, adjustment: Adjustment | None, days: Floats
) -> tuple[Curve, Curve]:
    """Target, then comparator: one minus Kaplan-Meier, or the cumulative incidence if events compete."""
    population = Population.of(outcome, treated, adjustment)
    target, comparator = (_curve(population, arm, days) for arm in _incidences(population).values())
    return target, comparator


def horizon_effect(measure: str, population: Population, day: float) -> Effect:
    """The difference or the ratio of the risks by the end of a day."""
    means = []
    for name, incidence in _incidences(population).items():
        if not incidence.reaches(day):
            raise NotEstimable(f"nobody in the {name} arm is followed to day {day:g}")
        if is_ratio(measure) and not incidence.risk(day):
            raise NotEstimable(f"no events in the {name} arm by day {day:g}")
        means.append(incidence.mean(day))
    return contrast(measure, means[0], means[1], population.robust_variance)


def _incidences(population: Population) -> dict[str, Incidence]:
    population.refuse_empty_cells("risk_difference")
    outcome, weights = population.outcome, population.adjustment.weights
    return {name: Incidence(outcome, population.time, weights, arm) for name, arm in population.arms.items()}


def _curve(population: Population, incidence: Incidence, days: Floats) -> Curve:
    sets = population.adjustment.matched_sets
    if sets is not None and np.bincount(sets[incidence.arm]).max() > 1:
        variance = [population.robust_variance(incidence.mean(day).influence) for day in days]
    else:
        variance = [incidence.variance(day) for day in days]
    risk = np.array([incidence.risk(day) if incidence.reaches(day) else np.nan for day in days])
    error = np.where(np.isnan(risk), np.nan, np.sqrt(variance))
    counts = incidence.by_cell(np.ones(len(incidence.cell))).astype(np.int64)
    gone = np.append(0, counts.sum(axis=1).cumsum())[np.searchsorted(incidence.time, days)]
    events = np.append(0, counts[:, EVENT].cumsum())[np.searchsorted(incidence.time, days, side="right")]
    return Curve(days, risk, error, *_log_log_interval(risk, error), counts.sum() - gone, events)


def _log_log_interval(risk: Floats, error: Floats) -> tuple[Floats, Floats]:
    """Symmetric in the log of the cumulative hazard, so that it stays between 0 and 1."""
    with np.errstate(all="ignore"):
        factor = np.exp(Z95 * error / ((1 - risk) * -np.log1p(-risk)))
    factor = np.where((risk > 0) & (risk < 1), factor, 1.0)
    return 1 - (1 - risk) ** (1 / factor), 1 - (1 - risk) ** factor
