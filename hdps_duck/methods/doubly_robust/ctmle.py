"""Scalable collaborative TMLE (Ju and others 2019): the covariates are ordered once, and the data pick k."""

from collections.abc import Iterator

import numpy as np

from hdps_duck.fit import Propensity
from hdps_duck.methods.doubly_robust.outcome_model import EDGE, Predictions
from hdps_duck.methods.learners.collaborative_choice import collaborate
from hdps_duck.methods.learners.outcome_lasso import Response, by_strength, fit_outcome_lasso
from hdps_duck.methods.weighting import own_arm
from hdps_duck.numerics.arrays import Bools, Floats, Ints
from hdps_duck.numerics.design import Design
from hdps_duck.numerics.logistic import logit
from hdps_duck.numerics.penalised import families
from hdps_duck.numerics.penalised.path import PenalisedModel, make_folds
from hdps_duck.sample import Outcome
from hdps_duck.study.analysis import Analysis

RIDGE = 1e-4  # keeps a flag that occurs in one arm only finite, and shrinks the others by about 0.05%


def collaborative_scores(
    design: Design, treated: Bools, outcome: Outcome, model: Predictions, settings: Analysis
) -> tuple[Propensity, list[Floats]]:
    """The chosen propensity model, and the scores on which to target the outcome model, in turn."""
    order, least = np.arange(design.flags.shape[1]), 0
    if settings.outcome_screen:
        lasso = fit_outcome_lasso(design, treated, outcome, settings)
        order, least = by_strength(lasso, design), int(lasso.clear.sum())
    sizes, scores = _sizes(least, len(order)), []
    folds = make_folds(treated + 2 * (outcome.values == 1), settings.folds, settings.seed)

    def candidates() -> Iterator[Floats]:
        for k in sizes:
            fitted = logistic_scores(design.with_flags(order[:k]), treated, folds)
            scores.append(fitted[:, 0].copy())
            yield fitted

    expected = own_arm(model.expected, treated)
    response = Response("binomial" if model.is_risk else "gaussian", model.response, np.ones(len(treated)))
    linear = logit(expected, EDGE) if model.is_risk else expected
    chain = collaborate(response, linear, treated, candidates(), folds, settings)
    k = int(sizes[chain[-1]])
    tuning = {"k": k, "smallest k tried": least, "largest k tried": int(sizes[len(scores) - 1])}
    used = np.isin(np.arange(len(order)), order[:k])
    return Propensity(scores[chain[-1]], tuning=tuning, used=used), [scores[index] for index in chain]


def logistic_scores(design: Design, treated: Bools, folds: Ints | None = None) -> Floats:
    """(n, 1 + folds): fitted on everybody, then without each fold."""
    problem = PenalisedModel(design, treated.astype(float), alpha=0, folds=folds)
    return families.mean("binomial", next(problem.walk([RIDGE * problem.mean_factor])).linear)


def _sizes(least: int, most: int) -> Ints:
    """Each adds about twice as many covariates as the one before, starting with a tenth of the least."""
    added = max(least // 10, 1) * 2 ** np.arange(20)
    return np.unique(np.minimum(np.r_[least, least + added], most))
