"""Judging scores and weights as a whole: discrimination, calibration, and one measure of all balance."""

from dataclasses import dataclass

import numpy as np

from hdps_duck.errors import NotEstimable
from hdps_duck.numerics.arrays import Bools, Floats, Ints
from hdps_duck.numerics.balance import Moments, standardized_difference
from hdps_duck.numerics.design import Design
from hdps_duck.numerics.logistic import fit_logistic, logit

BLOCK_ROWS = 8192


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
    """The moments of the product of each pair of the columns [1, values], of shape (p + 1, p + 1)."""
    used, total = np.flatnonzero(weights), weights.sum()
    first, second = np.zeros((2, values.shape[1] + 1, values.shape[1] + 1))
    for rows in np.array_split(used, len(used) // BLOCK_ROWS + 1):
        block = np.column_stack([np.ones(len(rows)), values[rows]])
        scaled = block * np.sqrt(weights[rows] / total)[:, None]
        first += scaled.T @ scaled
        scaled *= block
        second += scaled.T @ scaled
    return Moments(first, np.maximum(second - first**2, 0))


@dataclass(frozen=True)
class CalibrationGroups:
    """Patients grouped by quantiles of their score, as arrays of shape (groups,)."""

    patients: Ints
    observed: Ints  # patients with the response
    predicted: Floats  # the mean score


def c_statistic(score: Floats, response: Bools, weights: Floats | None = None) -> float:
    """The chance that a patient with the response outscores one without. Ties count half."""
    weights = np.ones(len(score)) if weights is None else weights
    rank = np.unique(score, return_inverse=True)[1]
    cases, others = np.bincount(rank, weights * response), np.bincount(rank, weights * ~response)
    pairs = cases.sum() * others.sum()
    return float(cases @ (np.cumsum(others) - others / 2) / pairs) if pairs else np.nan


def refitted_c_statistic(design: Design, treated: Bools, weights: Floats) -> float:
    """How well a new logistic model tells the adjusted arms apart. 0.5 is perfect balance."""
    try:
        return c_statistic(fit_logistic(design, treated, weights).fitted, treated, weights)
    except NotEstimable:
        return np.nan


def calibration_line(score: Floats, response: Bools) -> tuple[float, float]:
    """Intercept and slope of the logistic regression of the response on the logit of the score."""
    odds, residuals = logit(score), response - score
    if np.ptp(odds) > 0 and max(abs(residuals.mean()), abs(np.mean(residuals * odds))) < 1e-8:
        return 0.0, 1.0  # the score equations hold already, as they do for any logistic model
    design = Design.without_flags(odds[:, None], ("",))
    try:
        fit = fit_logistic(design, response, start=np.ones(1))
    except NotEstimable:
        return np.nan, np.nan
    return (fit.intercept, float(fit.coefficients[0])) if fit.kept[0] else (np.nan, np.nan)


def calibration_groups(score: Floats, response: Bools, groups: int = 10) -> CalibrationGroups:
    """Tied scores stay together, so there may be fewer groups than asked for."""
    group = np.searchsorted(np.quantile(score, np.arange(1, groups) / groups), score)
    patients = np.bincount(group)
    used = patients > 0
    observed = np.bincount(group[response], minlength=len(patients))
    return CalibrationGroups(patients[used], observed[used], np.bincount(group, score)[used] / patients[used])
