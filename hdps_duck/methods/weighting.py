"""`adjustment: weighting`, with the balancing weights of Li, Morgan and Zaslavsky (2018)."""

from dataclasses import replace

import numpy as np

from hdps_duck.errors import InputError, NotEstimable
from hdps_duck.fit import Adjustment, Propensity
from hdps_duck.methods.method import OUTCOME_MODEL_SETTINGS, ScoreMethod
from hdps_duck.numerics.arrays import Bools, Floats, own_arm
from hdps_duck.numerics.logistic import Information
from hdps_duck.sample import Sample
from hdps_duck.study.analysis import Analysis

NAMES = {
    "ate": "inverse probability of treatment weighting",
    "att": "standardised mortality ratio weighting",
    "overlap": "overlap weighting",
}


class Weighting(ScoreMethod):
    """Weights make both arms resemble everyone, the target arm or the overlap population."""

    reads = (*OUTCOME_MODEL_SETTINGS, "stabilize", "truncate_percentile", "variance")

    def adjust(self, score: Floats, treated: Bools, settings: Analysis) -> Adjustment:
        weights = balancing_weights(score, treated, settings.estimand, settings.stabilize)
        return truncated(weights, settings.truncate_percentile)

    def adjust_by_model(self, propensity: Propensity, sample: Sample, settings: Analysis) -> Adjustment:
        weighting = super().adjust_by_model(propensity, sample, settings)
        if settings.variance == "robust":
            return weighting
        return _allowing_for_the_score(weighting, propensity, sample.treated, settings)

    def phrase(self, settings: Analysis) -> str:
        return NAMES[settings.estimand]

    def sentences(self, settings: Analysis) -> list[str]:
        return weight_sentences(settings)

    def interval_text(self, settings: Analysis, censored: bool) -> str:
        if settings.variance == "robust":
            return super().interval_text(settings, censored)
        return (
            "95% intervals used a sandwich variance that allows for the estimation of the propensity score."
        )


WEIGHTING = Weighting()


def arm_weights(score: Floats, estimand: str, bound: float = 1e-12) -> Floats:
    """(2, n): the weight that each patient would have in the comparator arm, and in the target arm.

    The probability of an arm counts as at least `bound`.
    """
    low, high = np.minimum(score, 1 - bound), np.maximum(score, bound)
    if estimand == "overlap":
        return np.array([score, 1 - score])
    if estimand == "att":
        return np.array([low / (1 - low), np.ones(len(score))])
    return np.array([1 / (1 - low), 1 / high])


def balancing_weights(score: Floats, treated: Bools, estimand: str, stabilize: bool = False) -> Floats:
    """(n,): each patient's weight in their own arm, without any bound."""
    with np.errstate(divide="ignore"):
        weights = own_arm(arm_weights(score, estimand, bound=0), treated)
    if estimand != "overlap" and (score == ~treated).any():
        raise NotEstimable("a patient's score rules out the arm they are in. Lower k or trim the score")
    share = treated.mean()
    return weights * np.where(treated, share, 1 - share) if stabilize and estimand == "ate" else weights


def averaging_one(weights: Floats, treated: Bools) -> Floats:
    """Rescale positive weights so that each arm's add up to its number of patients, as MatchIt's do."""
    return weights / np.where(treated, weights[treated].mean(), weights[~treated].mean())


def truncated(weights: Floats, percentile: float | None) -> Adjustment:
    """Cap the weights at a type 7 percentile of both arms together. Nobody is removed."""
    if percentile is None:
        return Adjustment(weights)
    return Adjustment(np.minimum(weights, np.percentile(weights, percentile)), untruncated=weights)


def weight_sentences(settings: Analysis) -> list[str]:
    """What a methods section says of stabilisation and truncation."""
    sentences = []
    if settings.estimand == "ate":
        how = "stabilised by each arm's share of the patients" if settings.stabilize else "not stabilised"
        sentences.append(f"Weights were {how}.")
    if percentile := settings.truncate_percentile:
        sentences.append(f"Weights were truncated at percentile {percentile:g} of both arms together.")
    return sentences


def _allowing_for_the_score(
    weighting: Adjustment, propensity: Propensity, treated: Bools, settings: Analysis
) -> Adjustment:
    """The same weights, with a variance that allows for the fitting of a logistic score.

    A patient moves the estimate through their own outcome, and also through the score's coefficients, which
    move everybody's weight. Adding the two gives the sandwich of the stacked estimating equations (Lunceford
    and Davidian 2004), without ever forming their matrix for all patients. Any cap is taken as known.
    """
    if propensity.design is None:
        raise InputError(
            "`variance: estimated_score` needs a score from `propensity: logistic`. Use `variance: robust`."
        )
    score, share = propensity.score, treated.mean()
    information = Information(propensity.design(), treated, score)
    uncapped = True if weighting.untruncated is None else weighting.weights == weighting.untruncated
    # How the log of each weight changes with the log odds of the patient's score.
    slopes = {"ate": score - treated, "att": 1.0 - treated, "overlap": 1.0 - treated - score}
    slope = slopes[settings.estimand]

    def whole_influence(influence: Floats) -> Floats:
        """An influence under known weights is also the estimate's derivative by the log of that weight."""
        derivative = influence * uncapped
        whole = influence + (treated - score) * information.solved(derivative * slope)
        if settings.stabilize and settings.estimand == "ate":
            by_share = derivative @ np.where(treated, 1 / share, -1 / (1 - share))
            whole += by_share * (treated - share) / len(treated)
        return whole

    return replace(weighting, whole_influence=whole_influence)
