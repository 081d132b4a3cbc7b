"""From an estimate and its variance to an effect with a 95% interval."""

from dataclasses import replace
from statistics import NormalDist

import numpy as np

from hdps_duck.arrays import Floats, Ints
from hdps_duck.effects.records import Effect
from hdps_duck.errors import NotEstimable

Z95 = NormalDist().inv_cdf(0.975)
ROUNDING_NOISE = 1e-12


def is_ratio(measure: str) -> bool:
    return measure.endswith("_ratio")


def linear_scale(effect: Effect) -> float:
    """The estimate on the scale of its standard error, which is the log for a ratio."""
    return float(np.log(effect.estimate)) if is_ratio(effect.measure) else effect.estimate


def wald(measure: str, value: float, variance: float, quantile: float = Z95) -> Effect:
    """The effect with this value and variance, both on the log scale for a ratio."""
    error = float(np.sqrt(max(variance, 0.0)))
    if not error > ROUNDING_NOISE * max(1.0, abs(value)):
        raise NotEstimable("the outcome does not vary within the arms")
    points = value + np.array([0.0, -quantile, quantile]) * error
    with np.errstate(over="ignore"):
        estimate, lower, upper = (np.exp(points) if is_ratio(measure) else points).tolist()
    return Effect(measure, estimate, lower, upper, error)


def percentile_interval(effect: Effect, draws: Floats) -> Effect:
    """The effect with the interval and standard error of some draws, which are logs for a ratio."""
    bounds = np.quantile(draws, [0.025, 0.975], method="weibull")  # the (draws + 1) * share smallest
    lower, upper = (np.exp(bounds) if is_ratio(effect.measure) else bounds).tolist()
    return replace(effect, ci_lower=lower, ci_upper=upper, std_error=float(draws.std(ddof=1)))


def sandwich(influence: Floats, clusters: Ints | None = None) -> float:
    """The variance of an estimate, from each patient's (n,) influence on it."""
    totals = influence if clusters is None else np.bincount(clusters, influence)
    return float(np.square(totals).sum())


def stratified_sandwich(influence: Floats, cells: Ints) -> float:
    """The same when the size of each cell is fixed, as in a stratified survey. A lone patient stays as is."""
    size = np.bincount(cells)[cells]
    centred = influence - (size > 1) * np.bincount(cells, influence)[cells] / size
    return float((np.square(centred) * size / np.maximum(size - 1, 1)).sum())
