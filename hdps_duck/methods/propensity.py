"""Step 6: the propensity score."""

from dataclasses import replace

import numpy as np

from hdps_duck.errors import NotEstimable
from hdps_duck.fit import Propensity
from hdps_duck.numerics.arrays import Bools
from hdps_duck.numerics.design import Design
from hdps_duck.numerics.logistic import fit_logistic
from hdps_duck.sample import Outcome
from hdps_duck.study.analysis import Analysis, is_flexible

SMALLER_MODEL = "Use `k: auto` or a smaller `k`, at most a third of the smaller arm, or add a `risk_score`"


def fit_propensity(
    design: Design, treated: Bools, settings: Analysis, outcome: Outcome | None = None
) -> Propensity:
    """The model of treatment that the settings name. Only outcome-aware learners read `outcome`."""
    if settings.propensity == "logistic":
        return _logistic(design, treated, settings)
    from hdps_duck.methods.learners import make_learner
    from hdps_duck.methods.learners.learner import Training

    data = Training(design, treated.astype(np.float64), None, outcome)
    learner = make_learner(settings.propensity, settings)
    if not is_flexible(settings.propensity):
        return learner.in_sample(data)
    fit = learner.out_of_fold(data)
    if impossible := np.count_nonzero(fit.score == ~treated):
        raise NotEstimable(
            f"the learner gives {impossible:,} patients no chance of the arm they are in. "
            "Use one with smoother probabilities"
        )
    return replace(fit, score=np.clip(fit.score, 1e-15, 1 - 1e-15))


def _logistic(design: Design, treated: Bools, settings: Analysis) -> Propensity:
    smaller_arm = min(treated.sum(), (~treated).sum())
    remedy = SMALLER_MODEL if design.flags.shape[1] else "Use fewer predefined covariates"
    if settings.numeric_terms == "spline":
        remedy += ". `numeric_terms: auto` also needs fewer columns"
    if len(design.names) >= smaller_arm:
        raise NotEstimable(
            f"too many covariates: the model has {len(design.names)} columns, "
            f"more than the smaller arm can bear. {remedy}"
        )
    try:
        fit = fit_logistic(design, treated)
    except NotEstimable as error:
        raise NotEstimable(f"{error}. {remedy}") from None
    names = np.array(design.names, dtype=object)
    coefficients = dict(zip(names[fit.kept], fit.coefficients[fit.kept].tolist(), strict=True))
    return Propensity(fit.fitted, {"(intercept)": fit.intercept} | coefficients, tuple(names[~fit.kept]))
