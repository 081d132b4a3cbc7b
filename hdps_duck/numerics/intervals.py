"""From estimates and their variances to effects with 95% intervals."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np

from hdps_duck.errors import NotEstimable
from hdps_duck.numerics.arrays import Bools, Floats, Ints, crossed

Z95 = NormalDist().inv_cdf(0.975)
ROUNDING_NOISE = 1e-12


@dataclass(frozen=True)
class Effect:
    """One estimate with its 95% interval. Without an answer the numbers are NaN and `status` says why."""

    measure: str  # hazard_ratio, risk_difference, risk_ratio, odds_ratio or mean_difference
    estimate: float = float("nan")
    ci_lower: float = float("nan")
    ci_upper: float = float("nan")
    std_error: float = float("nan")  # on the log scale for ratios
    status: str = "ok"
    horizon_days: float | None = None  # for risks read off a survival curve

    def emptied(self, status: str) -> "Effect":
        """The same measure without an answer."""
        return Effect(self.measure, status=status, horizon_days=self.horizon_days)

    def counterparts(self, reruns: Iterable[Sequence["Effect"]]) -> list["Effect"]:
        """The same measure in each rerun of an analysis. If a rerun lacks it, that rerun's status stands."""
        key = self.measure, self.horizon_days
        return [
            next(
                (effect for effect in effects if (effect.measure, effect.horizon_days) == key),
                self.emptied(effects[0].status),
            )
            for effects in reruns
        ]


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
    bounds = np.quantile(draws, [0.025, 0.975], method="weibull")  # of 199 draws, the 5th and the 195th
    lower, upper = (np.exp(bounds) if is_ratio(effect.measure) else bounds).tolist()
    return replace(effect, ci_lower=lower, ci_upper=upper, std_error=float(draws.std(ddof=1)))


def sandwich(influence: Floats, clusters: Ints | None = None) -> float:
    """The variance of an estimate, from each patient's (n,) influence on it."""
    totals = influence if clusters is None else np.bincount(clusters, influence)
    return float(np.square(totals).sum())


def two_way_sandwich(influence: Floats, first: Ints, second: Ints) -> float:
    """The variance when patients depend on those who share either of two groups (Cameron and others 2011).

    In a small study the formula can fall to 0 or below. The larger of the one-way variances then stands in.
    """
    one_way = sandwich(influence, first), sandwich(influence, second)
    variance = sum(one_way) - sandwich(influence, crossed(first, second))
    return variance if variance > 0 else max(one_way)


def stratified_sandwich(influence: Floats, cells: Ints, clusters: Ints | None = None) -> float:
    """The variance if each cell's size is fixed, as in a stratified survey. A cell of one is not centred."""
    size = np.bincount(cells)[cells]
    centred = influence - (size > 1) * np.bincount(cells, influence)[cells] / size
    return sandwich(centred * np.sqrt(size / np.maximum(size - 1, 1)), clusters)


@dataclass(frozen=True)
class Mean:
    """The risk or mean of one arm."""

    value: float
    influence: Floats  # (n,) each patient's influence on the value, over both arms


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
    """A risk or mean on the scale where the measure is a difference, by the delta method."""
    risk = mean.value
    if measure in ("risk_ratio", "rate_ratio"):
        return Mean(np.log(risk), mean.influence / risk)
    if measure == "odds_ratio":
        return Mean(np.log(risk / (1 - risk)), mean.influence / (risk * (1 - risk)))
    return mean


def interaction_p_value(effects: Sequence[Effect]) -> float:
    """The Wald test that the effects with an answer are equal, or NaN if there are not two of them."""
    from scipy.special import chdtrc

    answered = [effect for effect in effects if effect.status == "ok"]
    if len(answered) < 2:
        return float("nan")
    values = np.array([linear_scale(effect) for effect in answered])
    precision = np.array([effect.std_error for effect in answered]) ** -2
    chi_square = precision @ np.square(values - np.average(values, weights=precision))
    return float(chdtrc(len(answered) - 1, chi_square))
