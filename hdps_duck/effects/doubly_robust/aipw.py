"""Augmented inverse probability weighting: the mean of the efficient influence function."""

import numpy as np

from hdps_duck.arrays import Bools, Floats
from hdps_duck.effects.contrasts import Mean
from hdps_duck.effects.doubly_robust.records import Predictions
from hdps_duck.scores.tilting import arm_weights


def aipw(model: Predictions, score: Floats, treated: Bools, estimand: str, bound: float) -> list[Mean]:
    """The comparator's mean, then the target's.

    For the overlap population their difference is the partialling-out estimate of double machine learning.
    """
    population = {"ate": np.ones(len(score)), "att": treated * 1.0, "overlap": (treated - score) ** 2}[
        estimand
    ]
    weights = arm_weights(score, estimand, bound) * [~treated, treated]
    terms = (population * model.expected + weights * (model.response - model.expected)) / population.sum()
    return [Mean(float(arm.sum()), arm - arm.sum() * population / population.sum()) for arm in terms]
