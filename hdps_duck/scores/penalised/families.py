"""The likelihoods, on arrays of linear predictors of any shape.

A Poisson response is a rate, and its weight is the time at risk.
"""

from typing import Literal

import numpy as np

from hdps_duck.arrays import Floats

Family = Literal["binomial", "gaussian", "poisson"]


def link(family: Family, fitted: Floats) -> Floats:
    if family == "gaussian":
        return fitted
    return np.log(np.maximum(fitted, 1e-15) / (1 if family == "poisson" else np.maximum(1 - fitted, 1e-15)))


def mean(family: Family, linear: Floats) -> Floats:
    """The inverse link."""
    if family == "gaussian":
        return linear
    odds = np.exp(np.clip(linear, -100, 36))
    return odds if family == "poisson" else odds / (1 + odds)


def variance(family: Family, fitted: Floats) -> Floats:
    """The weights of a Newton step."""
    if family == "gaussian":
        return np.ones_like(fitted)
    return np.maximum(fitted if family == "poisson" else fitted * (1 - fitted), 1e-12)


def loss(family: Family, y: Floats, linear: Floats) -> Floats:
    """Half of each patient's deviance."""
    if family == "gaussian":
        return np.square(y - linear) / 2
    if family == "poisson":
        return np.exp(np.minimum(linear, 300)) - y * (linear + 1 - link(family, y))
    return np.log1p(np.exp(-np.abs(linear))) + np.maximum(linear, 0) - y * linear


def held_out_deviance(family: Family, y: Floats, linear: Floats) -> Floats:
    """Each patient's deviance, with probabilities kept 1e-5 from 0 and 1 as cv.glmnet keeps them."""
    limit = np.log(1e5 - 1) if family == "binomial" else np.inf
    return 2 * loss(family, y, np.clip(linear, -limit, limit))
