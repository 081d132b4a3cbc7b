"""Balancing weights (Li, Morgan and Zaslavsky 2018)."""

import numpy as np

from hdps_duck.arrays import Bools, Floats
from hdps_duck.effects.records import Adjustment
from hdps_duck.errors import NotEstimable
from hdps_duck.scores.tilting import arm_weights, own_arm
from hdps_duck.study.adjustment import AdjustmentSettings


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
