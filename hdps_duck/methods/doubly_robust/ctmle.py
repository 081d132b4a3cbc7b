"""`adjustment: ctmle`: scalable collaborative TMLE (Ju and others 2019).

The covariates are put in order once, and the data choose how many of them enter the propensity model.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from hdps_duck.fit import Propensity
from hdps_duck.methods.doubly_robust.estimators import DoublyRobust
from hdps_duck.methods.doubly_robust.nuisance import Nuisance, balanced_folds, logistic_scores
from hdps_duck.methods.doubly_robust.outcome_model import EDGE, Predictions
from hdps_duck.methods.learners.collaborative_choice import choose_collaboratively
from hdps_duck.methods.learners.outcome_lasso import Response, by_strength, fit_outcome_lasso
from hdps_duck.numerics.arrays import Floats, Ints, own_arm
from hdps_duck.numerics.design import Design
from hdps_duck.numerics.logistic import logit
from hdps_duck.sample import Sample
from hdps_duck.study.analysis import LOGISTIC, Analysis


class CollaborativeTmle(DoublyRobust):
    title = "scalable collaborative targeted maximum likelihood estimation"
    reads = (*DoublyRobust.reads, "outcome_screen")
    requires: ClassVar[Mapping[str, Any]] = {"propensity": LOGISTIC}
    chooses_own_score = True

    def refine(self, nuisance: Nuisance, sample: Sample, design: Design, settings: Analysis) -> Nuisance:
        chosen, targets = _collaborative_scores(sample, design, nuisance.models[-1], settings)
        propensity = replace(chosen, tuning={**chosen.tuning, **nuisance.propensity.tuning})
        return replace(nuisance, propensity=propensity, targets=targets)

    def problem_with(self, settings: Analysis) -> str | None:
        if settings.propensity == LOGISTIC:
            return None
        return (
            "`adjustment: ctmle` builds its own logistic models. Remove `propensity`, "
            "or use `adjustment: tmle` with `propensity: collaborative_lasso`."
        )

    def score_phrase(self, settings: Analysis) -> str:
        start = "those that predicted the outcome" if settings.outcome_screen else "none"
        return (
            "logistic regression on as many ordered covariates as collaborative cross-validation chose,"
            f" starting from {start}"
        )


CTMLE = CollaborativeTmle()


def _collaborative_scores(
    sample: Sample, design: Design, model: Predictions, settings: Analysis
) -> tuple[Propensity, list[Floats]]:
    """The chosen propensity model, and the scores on which to target the outcome model, in turn."""
    treated, folds = sample.treated, balanced_folds(sample, settings)
    order, least = np.arange(design.flags.shape[1]), 0
    if settings.outcome_screen:
        lasso = fit_outcome_lasso(design, treated, sample.outcome, settings)
        order, least = by_strength(lasso, design), int(lasso.predictive.sum())
    sizes, scores = _sizes(least, len(order)), []

    def candidates() -> Iterator[Floats]:
        for k in sizes:
            fitted = logistic_scores(design.with_flags(order[:k]), treated, folds)
            scores.append(fitted[:, 0].copy())
            yield fitted

    expected = own_arm(model.expected, treated)
    response = Response("binomial" if model.is_risk else "gaussian", model.response, np.ones(len(treated)))
    linear = logit(expected, EDGE) if model.is_risk else expected
    chain = choose_collaboratively(response, linear, treated, candidates(), folds, settings)
    k = int(sizes[chain[-1]])
    tuning = {"k": k, "smallest k tried": least, "largest k tried": int(sizes[len(scores) - 1])}
    used = np.isin(np.arange(len(order)), order[:k])
    return Propensity(scores[chain[-1]], tuning=tuning, used=used), [scores[index] for index in chain]


def _sizes(least: int, most: int) -> Ints:
    """The values of k to try. The first adds a tenth to the least, and each later one adds twice as many."""
    added = max(least // 10, 1) * 2 ** np.arange(20)
    return np.unique(np.minimum(np.r_[least, least + added], most))
