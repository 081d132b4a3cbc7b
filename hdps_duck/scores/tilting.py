"""The weights that a score implies, for learners that tune on them and estimators that model with them."""

import numpy as np

from hdps_duck.arrays import Bools, Floats
from hdps_duck.scores.records import Design
from hdps_duck.study.analysis import Analysis


def score_bound(settings: Analysis, patients: int) -> float:
    """By default that of R's tmle."""
    if settings.score_bound == "auto":
        return min(5 / np.sqrt(patients) / np.log(patients), 0.1)
    return settings.score_bound


def arm_weights(score: Floats, estimand: str, bound: float = 1e-12) -> Floats:
    """(2, n): each patient's weight if in the comparator arm, and if in the target arm."""
    low, high = np.minimum(score, 1 - bound), np.maximum(score, bound)
    if estimand == "overlap":
        return np.array([score, 1 - score])
    if estimand == "att":
        return np.array([low / (1 - low), np.ones(len(score))])
    return np.array([1 / (1 - low), 1 / high])


def own_arm(by_arm: Floats, treated: Bools) -> Floats:
    """From (2, n) to (n,)."""
    return np.where(treated, by_arm[1], by_arm[0])


def spreads(design: Design) -> Floats:
    """The standard deviation of each column. That of a constant is infinite, so that it can divide."""
    prevalence = np.diff(design.flags.indptr) / len(design.predefined)
    spread = np.r_[design.predefined.std(axis=0), np.sqrt(prevalence * (1 - prevalence))]
    return np.where(spread > 1e-12, spread, np.inf)


def imbalance(design: Design, treated: Bools, score: Floats, estimand: str) -> Floats:
    """Each column's absolute weighted difference between the arms, in its standard deviations."""
    weights = own_arm(arm_weights(score, estimand), treated)
    signed = weights / np.where(treated, weights[treated].sum(), -weights[~treated].sum())
    return np.abs(np.r_[signed @ design.predefined, design.flags.T @ signed]) / spreads(design)
