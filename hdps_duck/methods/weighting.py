"""Balancing weights (Li, Morgan and Zaslavsky 2018).

A patient moves the estimate through their own outcome, and also through the score's coefficients, which move
everybody's weight. Adding the two gives the sandwich of the stacked estimating equations (Lunceford and
Davidian 2004), without ever forming their matrix for all patients.
"""

from dataclasses import replace

import numpy as np

from hdps_duck.errors import InputError, NotEstimable
from hdps_duck.fit import Adjustment, Propensity
from hdps_duck.numerics.arrays import Bools, Floats
from hdps_duck.numerics.logistic import Information
from hdps_duck.study.analysis import AdjustmentSettings, Analysis


def balancing_weights(score: Floats, treated: Bools, estimand: str, stabilize: bool = False) -> Floats:
    """(n,) weights that make both arms resemble everyone, the target arm or the overlap population."""
    with np.errstate(divide="ignore"):
        weights = own_arm(arm_weights(score, estimand, bound=0), treated)
    if estimand != "overlap" and (score == ~treated).any():
        raise NotEstimable("a patient's score rules out the arm they are in. Lower k or trim the score")
    share = treated.mean()
    return weights * np.where(treated, share, 1 - share) if stabilize and estimand == "ate" else weights


def averaging_one(weights: Floats, treated: Bools) -> Floats:
    """Rescale positive weights so that each arm's add up to its number of patients, as MatchIt's do."""
    return weights / np.where(treated, weights[treated].mean(), weights[~treated].mean())


def capped(weights: Floats, percentile: float | None) -> Adjustment:
    """Cap the weights at a type 7 percentile of both arms together. Nobody is removed."""
    if percentile is None:
        return Adjustment(weights)
    return Adjustment(np.minimum(weights, np.percentile(weights, percentile)), untruncated=weights)


def weight(score: Floats, treated: Bools, settings: AdjustmentSettings) -> Adjustment:
    weights = balancing_weights(score, treated, settings.estimand, settings.stabilize)
    return capped(weights, settings.truncate_percentile)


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


def allow_for_score(
    weighting: Adjustment, propensity: Propensity, treated: Bools, settings: AdjustmentSettings
) -> Adjustment:
    """The same weights, with a variance that allows for the fitting of the score. A cap is taken as known."""
    if propensity.design is None:
        raise InputError(
            "`variance: estimated_score` needs a score from `propensity: logistic`. Use `variance: robust`."
        )
    score, share = propensity.score, treated.mean()
    information = Information(propensity.design(), treated, score)
    moving = True if weighting.untruncated is None else weighting.weights == weighting.untruncated
    # How the log of each weight changes with the log odds of the patient's score.
    slope = {"ate": score - treated, "att": 1.0 - treated, "overlap": 1.0 - treated - score}[
        settings.estimand
    ]

    def whole_influence(influence: Floats) -> Floats:
        """An influence under known weights is also the estimate's derivative by the log of that weight."""
        derivative = influence * moving
        whole = influence + (treated - score) * information.solved(derivative * slope)
        if settings.stabilize and settings.estimand == "ate":
            by_share = derivative @ np.where(treated, 1 / share, -1 / (1 - share))
            whole += by_share * (treated - share) / len(treated)
        return whole

    return replace(weighting, whole_influence=whole_influence)


def implied_weights(score: Floats, treated: Bools, settings: Analysis) -> Adjustment:
    bounded, unbounded = (
        own_arm(arm_weights(score, settings.estimand, bound), treated)
        for bound in (score_bound(settings, len(score)), 1e-15)
    )
    return Adjustment(bounded, untruncated=unbounded if (bounded != unbounded).any() else None)
