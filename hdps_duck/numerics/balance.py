"""How alike two weighted arms are, in means and in distribution, and how much information they hold.

Equal means can hide unequal distributions, as when one arm has the middle-aged and the other the young and
the old. Both the choice of a spline and the balance check look for that.
"""

import math
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
import pandas as pd

from hdps_duck.numerics.arrays import Bools, Floats, Ints
from hdps_duck.remembering import remembered

DOMINANT = 0.9  # a patient with this share of the squared deviations all but sets the standard deviation
CUTS = 20  # at about this many values, the distributions of a number are compared


@dataclass(frozen=True)
class Moments:
    """The weighted mean and variance of p covariates under m sets of weights, each of shape (p, m)."""

    mean: Floats
    variance: Floats


def binary_moments(totals: Floats, weight_sums: Floats) -> Moments:
    """The moments of yes-or-no covariates.

    `totals` is the (p, m) weight of the patients who have each, and `weight_sums` the (m,) weight of all.
    """
    with np.errstate(invalid="ignore"):
        share = np.clip(totals / weight_sums, 0, 1)
    share[share > 1 - 1e-12] = 1  # the two sums round differently
    return Moments(share, share * (1 - share))


def measured_moments(values: Floats, weights: Floats) -> Moments:
    """The moments of one (n,) measurement under (n, m) weights, among the patients who have a value.

    The variance is that of R's `cov.wt`, which is the sample variance when the weights are equal.
    """
    known = ~np.isnan(values)
    if not known.all():
        values, weights = values[known], weights[known]
    centre = values[0] if len(values) else 0.0
    shifted = values - centre
    total, first, second = np.stack([np.ones(len(values)), shifted, shifted**2]) @ weights
    with np.errstate(invalid="ignore", divide="ignore"):
        correction = 1 - np.einsum("nm,nm->m", weights, weights) / total**2
        variance = np.maximum(second / total - (first / total) ** 2, 0) / correction
        return Moments((centre + first / total)[None], variance[None])


def standardized_difference(target: Moments, comparator: Moments) -> Floats:
    """Target minus comparator, over the root of the mean of their variances. 0 where the means are equal."""
    difference = target.mean - comparator.mean
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.where(difference == 0, 0, difference / np.sqrt((target.variance + comparator.variance) / 2))


@dataclass(frozen=True)
class Gaps:
    """The arms' shares of patients at or below each of some cuts, compared as arrays of shape (cuts,)."""

    cuts: Floats
    smd: Floats  # target minus comparator, standardised as for any binary covariate
    std_error: Floats  # of `smd` if the arms were alike, with the weights taken as known


@remembered
def measurements(predefined: pd.DataFrame) -> dict[str, Floats]:
    """The predefined numbers that have more than two values, so that a mean does not describe them fully."""
    return {
        name: values.to_numpy(float)
        for name, values in predefined.items()
        if not isinstance(values.dtype, pd.CategoricalDtype) and _has_a_middle(values.to_numpy(float))
    }


def _has_a_middle(values: Floats) -> bool:
    lowest, highest = np.fmin.reduce(values, initial=np.inf), np.fmax.reduce(values, initial=-np.inf)
    return bool(((values > lowest) & (values < highest)).any())


def distribution_gaps(values: Floats, treated: Bools, weights: Floats) -> Gaps:
    """Compare the arms at about every twentieth of an (n,) number, among the patients who have it.

    The cuts depend on the values alone. A constant has none, and an arm without weight gives NaN.
    """
    cuts, cell = _cells_between_cuts(values, treated)
    sums, squares = (
        np.bincount(cell, each, 2 * len(cuts) + 3)[:-1].reshape(2, -1).cumsum(axis=1)
        for each in (weights, np.square(weights))
    )
    with np.errstate(invalid="ignore", divide="ignore"):
        share, squares = sums[:, :-1] / sums[:, -1:], squares / np.square(sums[:, -1:])
        difference, spread = share[1] - share[0], np.sqrt((share * (1 - share)).mean(axis=0))
        error = np.sqrt(_variance_if_alike(share, squares[:, :-1], squares[:, -1:]))
        return Gaps(cuts, np.where(difference == 0, 0, difference / spread), error / spread)


@remembered
def _cells_between_cuts(values: Floats, treated: Bools) -> tuple[Floats, Ints]:
    """The cuts, and a number for each patient's arm and place among them. The last is for missing values."""
    missing = np.isnan(values)
    known = values[~missing]
    cuts = landmarks(known, (np.arange(CUTS) + 0.5) / CUTS)
    cuts = cuts[cuts < known.max(initial=-np.inf)]
    cell = place_among(cuts, values) + np.uint8(len(cuts) + 1) * treated
    cell[missing] = 2 * len(cuts) + 2
    return cuts, cell


def place_among(cuts: Floats, values: Floats) -> Ints:
    """How many of a few cuts lie below each value. It is several times as fast as a binary search."""
    places = np.zeros(len(values), np.uint8)
    for cut in cuts:
        places += values > cut
    return places


def _variance_if_alike(share: Floats, squares_below: Floats, squares: Floats) -> Floats:
    """The variance of the difference in (2, cuts) shares, from each arm's squared shares of its weight.

    Each side of a cut counts at the size that both arms together give it. An arm's own count would make a
    tail that is thin by chance look precisely known.
    """
    pooled = (share / squares).sum(axis=0) / (1 / squares).sum()
    below = np.where(share > 0, squares_below / share, squares)
    above = np.where(share < 1, (squares - squares_below) / (1 - share), squares)
    return pooled * (1 - pooled) * (below * (1 - pooled) + above * pooled).sum(axis=0)


def landmarks(values: Floats, shares: Floats) -> Floats:
    """The distinct quantiles of a number at some shares, or all of its values if there are no more.

    No value counts for more patients than lie between two quantiles. Otherwise most quantiles of a skewed
    count would be zero, and none would be left for the patients who have more.
    """
    distinct, counts = np.unique(values, return_counts=True)
    if len(distinct) <= len(shares):
        return distinct
    commonest = np.sort(counts)[: -len(shares) - 1 : -1]
    others = counts.sum() - np.cumsum(commonest) + commonest
    most = (others / np.arange(len(shares), 0, -1)).min()
    cumulative = np.cumsum(np.minimum(counts, most))
    return np.unique(distinct[np.searchsorted(cumulative, shares * cumulative[-1])])


def effective_sample_size(weights: Floats) -> float:
    """The number of equally weighted patients that would give a mean of the same variance (Kish)."""
    return float(weights.sum() ** 2 / (weights @ weights)) if weights.any() else 0.0


def minimum_detectable_relative_risk(events: float, target_share: float) -> float:
    """The smallest relative risk that so many events detect with 80% power at a two-sided level of 5%.

    It follows Schoenfeld's formula, as CohortMethod does.
    """
    information = events * target_share * (1 - target_share)
    z = NormalDist().inv_cdf(0.975) + NormalDist().inv_cdf(0.8)
    return math.exp(min(z / math.sqrt(information), 700)) if information > 0 else math.inf


def bross_bias(target: Floats, comparator: Floats, risk_ratio: Floats) -> Floats:
    """What a confounder with these prevalences multiplies a risk ratio by."""
    return (target * (risk_ratio - 1) + 1) / (comparator * (risk_ratio - 1) + 1)


def varying(values: Floats) -> int:
    """The patients whose value is not the median, or 1 if a single patient causes nearly all the variance."""
    values = values[~np.isnan(values)]
    if not len(values):
        return 0
    squares = np.square(values - np.median(values))
    return 1 if squares.max() > DOMINANT * squares.sum() else int(np.count_nonzero(squares))
