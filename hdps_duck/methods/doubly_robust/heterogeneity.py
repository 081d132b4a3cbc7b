"""Effects that differ among patients: predicted out of fold, then checked in groups."""

from dataclasses import replace
from importlib.util import find_spec
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.ensemble import HistGradientBoostingRegressor

from hdps_duck.errors import NotEstimable, missing_extra
from hdps_duck.methods.doubly_robust.nuisance import Nuisance
from hdps_duck.methods.doubly_robust.outcome_model import Predictions
from hdps_duck.methods.learners.scikit_learn import dense_matrix
from hdps_duck.methods.learners.trees import BOOSTING
from hdps_duck.numerics.arrays import Bools, Floats, Ints
from hdps_duck.study.analysis import Analysis

GROUPS = 4
FEWEST = 50  # patients in an arm

TREES = 200
MOST_PATIENTS = 20_000  # in one tree


def x_learner(
    matrix: Floats, treated: Bools, response: Floats, score: Floats, marginal: Floats, test: Bools, seed: int
) -> Floats:
    """Both stages are boosted trees, fitted on the other rows to the outcome less its expectation."""
    from econml.metalearners import XLearner

    matrix, train = np.column_stack([matrix, score]), ~test
    trees = HistGradientBoostingRegressor(**BOOSTING, random_state=seed)
    learner = XLearner(models=trees, propensity_model=_LastColumn())
    learner.fit((response - marginal)[train], treated[train].astype(int), X=matrix[train])
    return learner.effect(matrix[test])


def causal_forest(
    matrix: Floats, treated: Bools, response: Floats, score: Floats, marginal: Floats, test: Bools, seed: int
) -> Floats:
    """Grown on the other rows, after centring treatment by its score and the outcome by its expectation."""
    from econml.grf import CausalForest

    train = ~test
    share = min(0.45, MOST_PATIENTS / train.sum())
    forest = CausalForest(
        TREES,
        min_samples_leaf=20,
        max_samples=share,
        max_features=min(matrix.shape[1], int(np.sqrt(matrix.shape[1])) + 20),
        n_jobs=1,
        random_state=seed,
    )
    forest.fit(matrix[train], (treated - score)[train], (response - marginal)[train])
    return forest.predict(matrix[test]).ravel()


LEARNERS = {"causal_forest": causal_forest, "x_learner": x_learner}


def require_library(adjustment: str) -> None:
    if adjustment in LEARNERS and find_spec("econml") is None:
        raise missing_extra(f"adjustment: {adjustment} needs EconML", "causal")


def with_conditional_effects(
    model: Predictions, nuisance: Nuisance, treated: Bools, settings: Analysis
) -> Predictions:
    """The outcome model, with the learner's effect as each patient's difference between the arms."""
    if min(treated.sum(), (~treated).sum()) < FEWEST:
        raise NotEstimable(f"{settings.adjustment} needs {FEWEST} patients in each arm")
    score, effect = nuisance.propensity.score, np.empty(len(treated))
    marginal = (1 - score) * model.expected[0] + score * model.expected[1]
    for fold, design in enumerate(nuisance.designs):
        test, learner = np.asarray(nuisance.folds == fold), LEARNERS[settings.adjustment]
        effect[test] = learner(
            dense_matrix(design), treated, model.response, score, marginal, test, settings.seed % 2**32
        )
    return replace(model, expected=np.array([marginal - score * effect, marginal + (1 - score) * effect]))


def quartiles(effect: Floats, folds: Ints) -> Ints:
    """From 0, within each fold, so that no patient's outcome has a say in their own group."""
    groups = np.empty(len(effect), dtype=np.int64)
    for rows in (np.flatnonzero(folds == fold) for fold in np.unique(folds)):
        groups[rows[np.argsort(effect[rows], kind="stable")]] = np.arange(len(rows)) * GROUPS // len(rows)
    return groups


class _LastColumn(BaseEstimator):
    """Hands EconML the score that is already fitted."""

    def fit(self, matrix: Floats, treated: Floats) -> Self:
        return self

    def predict_proba(self, matrix: Floats) -> Floats:
        return np.column_stack([1 - matrix[:, -1], matrix[:, -1]])
