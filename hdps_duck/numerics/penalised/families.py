"""The likelihoods, on arrays of linear predictors of any shape.

A Poisson response is a rate, and its weight is the time at risk.
"""

from typing import Literal

import numpy as np

from hdps_duck.numerics.arrays import Floats

Family = Literal["binomial", "gaussian", "poisson"]


def link(family: Family, fitted: Floats) -> Floats:
    if family == "gaussian":
        return fitted
    return np.log(np.maximum(fitted, 1e-15) / (1 if family == "poisson" else np.maximum(1 - fitted, 1e-15)))


def mean(family: Family, linear: Floats) -> Floats:
    """The inverse link."""
    if family == "gaussian":
        return linear
    odds = np.clip(linear, -100.0, 36.0)
    np.exp(odds, out=odds)  # here and below in place, since fresh memory costs as much as the arithmetic
    return odds if family == "poisson" else np.divide(odds, 1 + odds, out=odds)


def variance(family: Family, fitted: Floats) -> Floats:
    """The weights of a Newton step."""
    if family == "gaussian":
        return np.ones_like(fitted)
    spread = fitted.copy() if family == "poisson" else (1 - fitted) * fitted
    return np.maximum(spread, 1e-12, out=spread)


def loss(family: Family, y: Floats, linear: Floats) -> Floats:
    """Half of each patient's deviance."""
    if family == "gaussian":
        return np.square(y - linear) / 2
    capped = np.minimum(linear, 300.0)
    losses = np.exp(capped)
    if family == "poisson":
        losses -= y * (1 - link(family, y))
    else:
        np.log1p(losses, out=losses)
    losses -= np.multiply(capped, y, out=capped)
    return losses


def held_out_deviance(family: Family, y: Floats, linear: Floats) -> Floats:
    """Each patient's deviance, with probabilities kept 1e-5 from 0 and 1 as cv.glmnet keeps them."""
    limit = np.log(1e5 - 1) if family == "binomial" else np.inf
    return 2 * loss(family, y, np.clip(linear, -limit, limit))
