"""Step 6: the propensity score."""

import numpy as np

from hdps_duck.arrays import Bools
from hdps_duck.errors import NotEstimable
from hdps_duck.scores.logistic import fit_logistic
from hdps_duck.scores.records import Design, Propensity
from hdps_duck.study.analysis import Analysis

SMALLER_MODEL = "Use a smaller `k` or a penalty (`propensity: lasso`)"


def fit_propensity(design: Design, treated: Bools, settings: Analysis) -> Propensity:
    """The model of treatment that the settings name."""
    return _logistic(design, treated)


def _logistic(design: Design, treated: Bools) -> Propensity:
    smaller_arm = min(treated.sum(), (~treated).sum())
    if len(design.names) >= smaller_arm:
        raise NotEstimable(
            f"too many covariates: the model has {len(design.names)} columns, "
            f"more than the smaller arm can bear. {SMALLER_MODEL}"
        )
    try:
        fit = fit_logistic(design, treated)
    except NotEstimable as error:
        raise NotEstimable(f"{error}. {SMALLER_MODEL}") from None
    names = np.array(design.names, dtype=object)
    coefficients = dict(zip(names[fit.kept], fit.coefficients[fit.kept].tolist(), strict=True))
    return Propensity(fit.fitted, {"(intercept)": fit.intercept} | coefficients, tuple(names[~fit.kept]))
