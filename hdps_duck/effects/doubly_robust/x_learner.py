"""Each patient's effect from the X-learner (Künzel and others 2019), through EconML."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.ensemble import HistGradientBoostingRegressor

from hdps_duck.arrays import Bools, Floats
from hdps_duck.scores.learners.gradient_boosting import TREES


class _LastColumn(BaseEstimator):
    """Hands EconML the score that is already fitted."""

    def fit(self, matrix: Floats, treated: Floats) -> Self:
        return self

    def predict_proba(self, matrix: Floats) -> Floats:
        return np.column_stack([1 - matrix[:, -1], matrix[:, -1]])


def x_learner(
    matrix: Floats, treated: Bools, response: Floats, score: Floats, marginal: Floats, test: Bools, seed: int
) -> Floats:
    """Both stages are boosted trees, fitted on the other rows to the outcome less its expectation."""
    from econml.metalearners import XLearner

    matrix, train = np.column_stack([matrix, score]), ~test
    trees = HistGradientBoostingRegressor(**TREES, random_state=seed)
    learner = XLearner(models=trees, propensity_model=_LastColumn())
    learner.fit((response - marginal)[train], treated[train].astype(int), X=matrix[train])
    return learner.effect(matrix[test])
