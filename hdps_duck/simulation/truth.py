"""The true effects of a scenario."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np
import pandas as pd
from scipy.special import expit

from hdps_duck.numerics.arrays import Floats
from hdps_duck.simulation import marginal
from hdps_duck.simulation.population import CENSORING_RATE, OutcomeModel, World, event_probability, world_of
from hdps_duck.simulation.scenario import Scenario

COLUMNS = ["target", "comparator", "outcome", "estimand", "measure", "truth", "conditional"]
INTERVALS = 12  # of follow-up, unless rounded times set their own


def true_effects(scenario: Scenario) -> pd.DataFrame:
    """The marginal effect for each comparison, outcome, estimand and measure.

    The population is that of the two arms compared. `conditional` is the effect within one patient, which
    the simulator was given; a hazard ratio or odds ratio over many patients lies nearer to 1.
    """
    return _true_effects(world_of(scenario)).copy()


@lru_cache(maxsize=8)
def _true_effects(world: World) -> pd.DataFrame:
    return pd.DataFrame(list(_rows(world)), columns=COLUMNS)


def _rows(world: World) -> Iterator[tuple[str, str, str, str, str, float, float]]:
    scenario, chances = world.scenario, world.treatment.probabilities(world.reference)
    for arm, target in enumerate(scenario.targets, start=1):
        either = chances[:, 0] + chances[:, arm]
        score = chances[:, arm] / either
        weights = np.array([either * marginal.population(score, name) for name in marginal.ESTIMANDS])
        weights /= weights.sum(axis=1, keepdims=True)
        share = chances[:, arm].sum() / either.sum()
        for model in world.outcomes:
            effect = model.effects[arm]
            given = {"hazard_ratio": np.exp(effect), "odds_ratio": np.exp(effect), "mean_difference": effect}
            truths = _effects(world, model, effect, weights, share)
            for estimand, measures in zip(marginal.ESTIMANDS, truths, strict=True):
                for measure, truth in measures.items():
                    conditional = given.get(measure, np.nan)
                    yield target, scenario.comparator, model.name, estimand, measure, truth, conditional


def _effects(
    world: World, model: OutcomeModel, effect: float, weights: Floats, share: float
) -> list[dict[str, float]]:
    """The measures of one outcome, for each row of `weights`."""
    if model.kind == "continuous":
        return [{"mean_difference": effect}] * len(weights)
    if model.kind == "survival" and effect == 0:
        return [{"hazard_ratio": 1.0}] * len(weights)
    linear = model.baseline(world.reference)
    if model.kind == "binary":
        return list(map(marginal.risk_contrasts, weights @ expit(linear + effect), weights @ expit(linear)))
    curves = np.array([_expected(world, np.exp(linear + shift), weights) for shift in (0, effect)])
    # Stabilised ATE weights keep each arm's share; ATT and overlap weights give the arms equal totals.
    curves[:, :, 0] *= np.array([1 - share, share])[:, None, None]
    return [
        {"hazard_ratio": marginal.hazard_ratio(curves[:, 0, row], curves[:, 1, row])}
        for row in range(len(weights))
    ]


def _expected(world: World, hazard: Floats, weights: Floats) -> Floats:
    """(2, estimands, intervals): the weight at risk as each interval opens, and that of its events."""
    end, rounding = world.reference.days_to_end, world.scenario.round_days
    width = rounding * max(1, end.max() // INTERVALS // rounding)
    opens = np.arange(0, end.max(), width)[:, None]
    at_risk = np.exp(-(hazard + CENSORING_RATE) * opens) * (end > opens)
    events = at_risk * event_probability(hazard, np.clip(end - opens, 0, width))
    return np.array([weights @ at_risk.T, weights @ events.T])
