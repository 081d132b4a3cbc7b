"""Differences and ratios of the two arms' risks or means, with variances by the delta method."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from hdps_duck.arrays import Bools, Floats
from hdps_duck.effects.intervals import sandwich, wald
from hdps_duck.effects.records import Effect


@dataclass(frozen=True)
class Mean:
    """The risk or mean of one arm."""

    value: float
    influence: Floats  # (n,) over the patients of both arms


def weighted_mean(values: Floats, weights: Floats, arm: Bools) -> Mean:
    """The mean of one arm with its weights normalised (Hajek) and taken as known."""
    share = weights * arm
    share /= share.sum()
    mean = float((share * values).sum())
    return Mean(mean, share * (values - mean))


def contrast(
    measure: str, target: Mean, comparator: Mean, variance: Callable[[Floats], float] = sandwich
) -> Effect:
    """A risk or mean difference, a risk ratio or an odds ratio. `variance` takes the influences on it."""
    first, second = _on_scale(measure, target), _on_scale(measure, comparator)
    return wald(measure, first.value - second.value, variance(first.influence - second.influence))


def _on_scale(measure: str, mean: Mean) -> Mean:
    risk = mean.value
    if measure == "risk_ratio":
        return Mean(np.log(risk), mean.influence / risk)
    if measure == "odds_ratio":
        return Mean(np.log(risk / (1 - risk)), mean.influence / (risk * (1 - risk)))
    return mean
