"""How alike two weighted arms are."""

import math
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from hdps_duck.numerics.arrays import Floats

DOMINANT = 0.9  # a patient with this share of the squared deviations all but sets the standard deviation


@dataclass(frozen=True)
class Moments:
    """The weighted mean and variance of p covariates under m sets of weights, each of shape (p, m)."""

    mean: Floats
    variance: Floats


def binary_moments(totals: Floats, weight_sums: Floats) -> Moments:
    """From the (p, m) weight of the patients who have each covariate, and the (m,) weight of all."""
    with np.errstate(invalid="ignore"):
        share = np.clip(totals / weight_sums, 0, 1)
    share[share > 1 - 1e-12] = 1  # the two sums round differently
    return Moments(share, share * (1 - share))


def measured_moments(values: Floats, weights: Floats) -> Moments:
    """Of one (n,) measurement under (n, m) weights, among the patients in whom it is not missing.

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


def effective_sample_size(weights: Floats) -> float:
    """The number of equally weighted patients that would give a mean of the same variance (Kish)."""
    return float(weights.sum() ** 2 / (weights @ weights)) if weights.any() else 0.0


def minimum_detectable_relative_risk(events: float, target_share: float) -> float:
    """At 80% power and a two-sided level of 5%, by Schoenfeld's formula, as CohortMethod computes it."""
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
