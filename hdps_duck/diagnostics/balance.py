"""How alike two weighted arms are."""

from dataclasses import dataclass

import numpy as np

from hdps_duck.arrays import Bools, Floats

BLOCK_ROWS = 8192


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


def general_weighted_difference(values: Floats, treated: Bools, weights: Floats) -> float:
    """The mean absolute standardised difference of (n, p) covariates, their squares and their products.

    Squares and products count half (Franklin et al. 2014). Variances are weighted, without a correction.
    """
    target, comparator = (_product_moments(values, weights * arm) for arm in (treated, ~treated))
    varies = target.variance + comparator.variance > 1e-12 * (target.mean**2 + comparator.mean**2)
    differences = np.where(varies, np.abs(standardized_difference(target, comparator)), 0)
    differences[1:] /= 2
    return float(differences[np.triu_indices(len(differences))][1:].mean())


def _product_moments(values: Floats, weights: Floats) -> Moments:
    """Of the product of each pair of the columns [1, values], shape (p + 1, p + 1)."""
    used, total = np.flatnonzero(weights), weights.sum()
    first, second = np.zeros((2, values.shape[1] + 1, values.shape[1] + 1))
    for rows in np.array_split(used, len(used) // BLOCK_ROWS + 1):
        block = np.column_stack([np.ones(len(rows)), values[rows]])
        scaled = block * np.sqrt(weights[rows] / total)[:, None]
        first += scaled.T @ scaled
        scaled *= block
        second += scaled.T @ scaled
    return Moments(first, np.maximum(second - first**2, 0))
