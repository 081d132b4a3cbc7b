"""The two likelihoods, on arrays of linear predictors of any shape."""

from typing import Literal

import numpy as np

from hdps_duck.arrays import Floats

Family = Literal["binomial", "gaussian"]


def mean(family: Family, linear: Floats) -> Floats:
    """The inverse link."""
    return linear if family == "gaussian" else 1 / (1 + np.exp(np.minimum(-linear, 700)))


def variance(family: Family, fitted: Floats) -> Floats:
    """The weights of a Newton step."""
    return np.ones_like(fitted) if family == "gaussian" else np.maximum(fitted * (1 - fitted), 1e-12)


def loss(family: Family, y: Floats, linear: Floats) -> Floats:
    """Half of each patient's deviance."""
    if family == "gaussian":
        return np.square(y - linear) / 2
    return np.log1p(np.exp(-np.abs(linear))) + np.maximum(linear, 0) - y * linear


def held_out_deviance(family: Family, y: Floats, linear: Floats) -> Floats:
    """Each patient's deviance, with probabilities kept 1e-5 from 0 and 1 as cv.glmnet keeps them."""
    limit = np.inf if family == "gaussian" else np.log(1e5 - 1)
    return 2 * loss(family, y, np.clip(linear, -limit, limit))
