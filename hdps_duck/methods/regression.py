"""`adjustment: regression`: the outcome on treatment and terms of the score, with one effect for everyone."""

import warnings
from functools import partial

import numpy as np

from hdps_duck.errors import NotEstimable
from hdps_duck.fit import Adjustment
from hdps_duck.methods.method import OUTCOME_MODEL_SETTINGS, SCORE_NAMES, ScoreMethod
from hdps_duck.methods.weighting import balancing_weights
from hdps_duck.numerics.arrays import Bools, Floats, Ints
from hdps_duck.numerics.intervals import Effect, Mean, contrast, sandwich, wald, weighted_mean
from hdps_duck.numerics.logistic import expit
from hdps_duck.numerics.splines import spline_terms
from hdps_duck.study.analysis import Analysis

KNOT_QUANTILES = (0.05, 0.35, 0.65, 0.95)


class ScoreRegression(ScoreMethod):
    """The score is a covariate of the outcome model."""

    estimands = ("overlap",)
    reads = (*OUTCOME_MODEL_SETTINGS, "score_terms")
    balances_on = ("propensity", "risk")

    def adjust(self, score: Floats, treated: Bools, settings: Analysis) -> Adjustment:
        """The weights do not enter the model. They describe the overlap population, which informs it."""
        terms = _natural_spline(score) if settings.score_terms == "spline" else score[:, None]
        return Adjustment(balancing_weights(score, treated, "overlap"), regressors=_orthonormal(terms))

    def phrase(self, settings: Analysis) -> str:
        return f"regression on the {SCORE_NAMES[settings.balance_on]}"

    def sentences(self, settings: Analysis) -> list[str]:
        return [f"The score entered the outcome model as a {settings.score_terms} term."]

    def interval_text(self, settings: Analysis, censored: bool) -> str:
        return ""


REGRESSION = ScoreRegression()


def _natural_spline(score: Floats) -> Floats:
    """Terms of the score that are cubic between the knots, and linear beyond them."""
    knots = np.unique(np.quantile(score, KNOT_QUANTILES).round(9))
    return np.column_stack([score, spline_terms(score, knots)])


def _orthonormal(terms: Floats) -> Floats:
    """Uncorrelated columns of variance 1 that span the terms. Few distinct scores leave fewer columns."""
    basis, lengths, _ = np.linalg.svd(terms - terms.mean(axis=0), full_matrices=False)
    root = np.sqrt(len(terms))
    return root * basis[:, lengths > 1e-10 * root]


def regression_effect(
    measure: str, values: Floats, treated: Bools, terms: Floats, weights: Floats, cluster: Ints | None = None
) -> Effect:
    """The coefficient of treatment, or a contrast of the logistic model's risks averaged by the weights."""
    x = np.column_stack([np.ones(len(treated)), treated, terms])
    if np.linalg.matrix_rank(x.T @ x) < x.shape[1]:
        raise NotEstimable("the score tells the arms apart exactly")
    coefficients, influence, _ = fit_glm(x, values, logistic=measure != "mean_difference")
    if measure in ("mean_difference", "odds_ratio"):
        return wald(measure, coefficients[1], sandwich(influence[:, 1], cluster))
    target, comparator = (standardised(x, arm, coefficients, influence, weights) for arm in (1, 0))
    return contrast(measure, target, comparator, partial(sandwich, clusters=cluster))


def fit_glm(x: Floats, values: Floats, *, logistic: bool) -> tuple[Floats, Floats, float]:
    """A linear or logistic model whose columns begin with ones and treatment.

    This gives its (q,) coefficients, each patient's (n, q) influence on them, and the model's own variance of
    the coefficient of treatment.
    """
    from statsmodels.genmod import families
    from statsmodels.genmod.generalized_linear_model import GLM

    if logistic and any(np.ptp(values[x[:, 1] == arm]) == 0 for arm in (0, 1)):
        raise NotEstimable("the logistic model needs patients with and without the event in each arm")
    model = GLM(values, x, families.Binomial() if logistic else families.Gaussian())
    with warnings.catch_warnings(action="ignore"):  # what they warn of becomes a status here
        fit = model.fit(tol=1e-10, scale=1.0)
    if logistic and fit.mu[values > 0].min() > fit.mu[values < 1].max():
        raise NotEstimable("complete separation: the model's terms tell who has the event")
    if logistic and not fit.converged:
        raise NotEstimable("no convergence of the outcome model")
    scale = 1.0 if logistic else fit.deviance / max(fit.df_resid, 1)
    influence = (values - fit.mu)[:, None] * x @ fit.normalized_cov_params
    return fit.params, influence, scale * fit.normalized_cov_params[1, 1]


def standardised(x: Floats, arm: int, coefficients: Floats, influence: Floats, weights: Floats) -> Mean:
    """The risk if everyone were in one arm."""
    assigned = x.copy()
    assigned[:, 1] = arm
    risks = expit(assigned @ coefficients)
    mean = weighted_mean(risks, weights, np.ones(len(x), bool))
    slope = (weights * risks * (1 - risks)) @ assigned / weights.sum()
    return Mean(mean.value, mean.influence + influence @ slope)
