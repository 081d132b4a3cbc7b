"""Targeted maximum likelihood: move the outcome model until it needs no augmentation."""

from dataclasses import replace

import numpy as np

from hdps_duck.arrays import Bools, Floats
from hdps_duck.effects.doubly_robust.records import Predictions
from hdps_duck.scores.collaboration import fluctuate
from hdps_duck.scores.odds import logit
from hdps_duck.scores.outcome_lasso import Response
from hdps_duck.scores.penalised import families
from hdps_duck.scores.tilting import arm_weights, own_arm

EDGE = 1e-6  # how near predictions may come to the ends of the outcome's range


def target(model: Predictions, score: Floats, treated: Bools, estimand: str, bound: float) -> Predictions:
    """A logistic fluctuation in each arm, on the weights. A continuous outcome is first scaled to 0 to 1."""
    low, width = (0.0, 1.0) if model.is_risk else (model.response.min(), np.ptp(model.response) or 1.0)
    response = Response("binomial", (model.response - low) / width, np.ones(len(score)))
    linear, clever = logit((model.expected - low) / width, EDGE), arm_weights(score, estimand, bound)
    everybody = np.ones(len(score), bool)
    slopes = fluctuate(response, own_arm(linear, treated), own_arm(clever, treated), treated, everybody)
    return replace(model, expected=low + width * families.mean("binomial", linear + slopes[:, None] * clever))
