"""True marginal effects: what an analysis without confounding would estimate from endless patients."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import expit

from hdps_duck.numerics.arrays import Floats
from hdps_duck.simulation.population import (
    CENSORING_RATE,
    OutcomeModel,
    Population,
    event_probability,
    population_of,
)
from hdps_duck.simulation.scenario import Scenario

COLUMNS = ["target", "comparator", "outcome", "estimand", "measure", "truth", "conditional"]
ESTIMANDS = ("ate", "att", "overlap")
INTERVALS = 12  # follow-up is summed over about this many, or fewer where its times are rounded


def true_effects(scenario: Scenario) -> pd.DataFrame:
    """The marginal effect for each comparison, outcome, estimand and measure.

    The population is that of the two arms compared. `conditional` is the effect within one patient, which
    the simulator was given; a hazard ratio or odds ratio over many patients lies nearer to 1.
    """
    return _true_effects(population_of(scenario)).copy()


@lru_cache(maxsize=8)
def _true_effects(population: Population) -> pd.DataFrame:
    return pd.DataFrame(list(_rows(population)), columns=COLUMNS)


def _rows(population: Population) -> Iterator[tuple[str, str, str, str, str, float, float]]:
    """Each effect is an average over the reference people, weighted by their part in the estimand."""
    scenario, chances = population.scenario, population.treatment.probabilities(population.reference)
    for arm, target in enumerate(scenario.targets, start=1):
        either = chances[:, 0] + chances[:, arm]
        score = chances[:, arm] / either
        weights = np.array([either * estimand_weights(score, name) for name in ESTIMANDS])
        weights /= weights.sum(axis=1, keepdims=True)
        share = chances[:, arm].sum() / either.sum()
        for model in population.outcomes:
            effect = model.effects[arm]
            given = {"hazard_ratio": np.exp(effect), "odds_ratio": np.exp(effect), "mean_difference": effect}
            truths = _effects(population, model, effect, weights, share)
            for estimand, measures in zip(ESTIMANDS, truths, strict=True):
                for measure, truth in measures.items():
                    conditional = given.get(measure, np.nan)
                    yield target, scenario.comparator, model.name, estimand, measure, truth, conditional


def _effects(
    population: Population, model: OutcomeModel, effect: float, weights: Floats, share: float
) -> list[dict[str, float]]:
    """The true measures of one outcome for each row of `weights`. `share` is the target arm's."""
    if model.kind == "continuous":
        return [{"mean_difference": effect}] * len(weights)
    if model.kind == "survival" and effect == 0:
        return [{"hazard_ratio": 1.0}] * len(weights)
    linear = model.baseline(population.reference)
    if model.kind == "binary":
        return list(map(risk_contrasts, weights @ expit(linear + effect), weights @ expit(linear)))
    curves = np.array(
        [_expected_curves(population, np.exp(linear + shift), weights) for shift in (0, effect)]
    )
    # Stabilised ATE weights keep each arm's share; ATT and overlap weights give the arms equal totals.
    curves[:, :, 0] *= np.array([1 - share, share])[:, None, None]
    return [
        {"hazard_ratio": marginal_hazard_ratio(curves[:, 0, row], curves[:, 1, row])}
        for row in range(len(weights))
    ]


def _expected_curves(population: Population, hazard: Floats, weights: Floats) -> Floats:
    """The weight at risk as each interval opens, and that of its events, shape (2, estimands, intervals)."""
    end, rounding = population.reference.days_to_end, population.scenario.round_days
    width = rounding * max(1, end.max() // INTERVALS // rounding)
    opens = np.arange(0, end.max(), width)[:, None]
    at_risk = np.exp(-(hazard + CENSORING_RATE) * opens) * (end > opens)
    events = at_risk * event_probability(hazard, np.clip(end - opens, 0, width))
    return np.array([weights @ at_risk.T, weights @ events.T])


def estimand_weights(score: Floats, estimand: str) -> Floats:
    """How much each patient counts towards an estimand, from the true propensity score."""
    return {"ate": np.ones_like(score), "att": score, "overlap": score * (1 - score)}[estimand]


def risk_contrasts(target: float, comparator: float) -> dict[str, float]:
    """Each measure of a binary outcome, from the risks if everyone took one arm or the other."""
    return {
        "risk_difference": target - comparator,
        "risk_ratio": target / comparator,
        "odds_ratio": target / (1 - target) / (comparator / (1 - comparator)),
    }


def marginal_hazard_ratio(at_risk: Floats, events: Floats) -> float:
    """The hazard ratio at which the expected score of a Cox model of treatment is zero.

    Both arrays are (2, intervals), the comparator first: the expected weight at risk as an interval opens,
    and the expected weight of its events. Marginal hazards are seldom proportional, so the answer is an
    average over follow-up, and depends on censoring as the estimate does. For Efron's method of ties, half of
    an interval's events leave its risk set.
    """
    used = events.sum(axis=0) > 0
    comparator, target = (at_risk - events / 2)[:, used]
    total, observed = events.sum(axis=0)[used], events[1].sum()

    def score(log_ratio: float) -> float:
        return observed - total @ (target / (target + comparator * np.exp(-log_ratio)))

    return float(np.exp(brentq(score, -20, 20)))
