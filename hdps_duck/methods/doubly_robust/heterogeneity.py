"""`adjustment: causal_forest` and `x_learner`, which predict each patient's own effect through EconML.

The predictions are made out of fold, and then checked by a doubly robust estimate in each of their quartiles.
"""

from abc import abstractmethod
from dataclasses import replace
from importlib.util import find_spec
from typing import Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.ensemble import HistGradientBoostingRegressor

from hdps_duck.errors import NotEstimable, missing_extra
from hdps_duck.fit import Fit, Heterogeneity
from hdps_duck.methods.doubly_robust.estimators import DoublyRobust, Estimation
from hdps_duck.methods.doubly_robust.nuisance import Nuisance
from hdps_duck.methods.doubly_robust.outcome_model import Predictions
from hdps_duck.methods.learners.scikit_learn import dense_matrix
from hdps_duck.methods.learners.trees import BOOSTING, MOST_PATIENTS, TREES
from hdps_duck.numerics.arrays import Bools, Floats, Ints
from hdps_duck.numerics.design import Design
from hdps_duck.numerics.intervals import Effect
from hdps_duck.sample import Sample
from hdps_duck.study.analysis import Analysis

GROUPS = 4
FEWEST = 50  # patients in an arm


class EffectLearner(DoublyRobust):
    """AIPW, with a learner's predicted effects as the outcome model's differences between the arms."""

    always_cross_fits = True

    @abstractmethod
    def predict_effects(
        self, matrix: Floats, treated: Bools, residual: Floats, score: Floats, test: Bools, seed: int
    ) -> Floats:
        """The effects of the `test` rows, learned from the others. `residual` is outcome less expectation."""

    def fit(self, sample: Sample, covariates: pd.DataFrame, settings: Analysis) -> Fit:
        if find_spec("econml") is None:
            raise missing_extra(f"adjustment: {settings.adjustment} needs EconML", "causal")
        return super().fit(sample, covariates, settings)

    def refine(self, nuisance: Nuisance, sample: Sample, design: Design, settings: Analysis) -> Nuisance:
        if min(sample.treated.sum(), (~sample.treated).sum()) < FEWEST:
            raise NotEstimable(f"{settings.adjustment} needs {FEWEST} patients in each arm")
        seed = settings.seed % 2**32
        models = [self._with_effects(model, nuisance, sample.treated, seed) for model in nuisance.models]
        return replace(nuisance, models=models)

    def _with_effects(self, model: Predictions, nuisance: Nuisance, treated: Bools, seed: int) -> Predictions:
        """The model with the same expectation for each patient, and the learner's difference between arms."""
        score, effect = nuisance.propensity.score, np.empty(len(treated))
        marginal = (1 - score) * model.expected[0] + score * model.expected[1]
        residual = model.response - marginal
        for fold, design in enumerate(nuisance.designs):
            test = np.asarray(nuisance.folds == fold)
            effect[test] = self.predict_effects(dense_matrix(design), treated, residual, score, test, seed)
        return replace(model, expected=np.array([marginal - score * effect, marginal + (1 - score) * effect]))

    def heterogeneity(self, estimation: Estimation) -> Heterogeneity:
        model = estimation.nuisance.models[-1]
        predicted = model.expected[1] - model.expected[0]
        groups = np.where(estimation.kept, _quartiles(predicted, np.asarray(estimation.nuisance.folds)), -1)
        wanted = Effect("risk_difference" if model.is_risk else "mean_difference", horizon_days=model.horizon)
        effects = tuple(estimation.effect(wanted, groups == group) for group in range(GROUPS))
        return Heterogeneity(predicted, groups, effects)


class CausalForest(EffectLearner):
    """The forest of Athey, Tibshirani and Wager (2019), grown after treatment is centred by its score."""

    title = "a causal forest with augmented inverse probability weighting"

    def predict_effects(
        self, matrix: Floats, treated: Bools, residual: Floats, score: Floats, test: Bools, seed: int
    ) -> Floats:
        from econml import grf

        train = ~test
        forest = grf.CausalForest(
            TREES,
            min_samples_leaf=20,
            max_samples=min(0.45, MOST_PATIENTS / train.sum()),
            max_features=min(matrix.shape[1], int(np.sqrt(matrix.shape[1])) + 20),
            n_jobs=1,
            random_state=seed,
        )
        forest.fit(matrix[train], (treated - score)[train], residual[train])
        return forest.predict(matrix[test]).ravel()


class XLearner(EffectLearner):
    """The X-learner of Künzel and others (2019), with boosted trees in both of its stages."""

    title = "an X-learner with augmented inverse probability weighting"

    def predict_effects(
        self, matrix: Floats, treated: Bools, residual: Floats, score: Floats, test: Bools, seed: int
    ) -> Floats:
        from econml import metalearners

        matrix, train = np.column_stack([matrix, score]), ~test
        trees = HistGradientBoostingRegressor(**BOOSTING, random_state=seed)
        learner = metalearners.XLearner(models=trees, propensity_model=_ScoreInLastColumn())
        learner.fit(residual[train], treated[train].astype(int), X=matrix[train])
        return learner.effect(matrix[test])


CAUSAL_FOREST, X_LEARNER = CausalForest(), XLearner()


class _ScoreInLastColumn(BaseEstimator):
    """A propensity model that hands EconML the score which is already fitted."""

    def fit(self, matrix: Floats, treated: Floats) -> Self:
        return self

    def predict_proba(self, matrix: Floats) -> Floats:
        return np.column_stack([1 - matrix[:, -1], matrix[:, -1]])


def _quartiles(effect: Floats, folds: Ints) -> Ints:
    """Each patient's quartile from 0, taken within their fold so that their outcome has no say in it."""
    groups = np.empty(len(effect), dtype=np.int64)
    for rows in (np.flatnonzero(folds == fold) for fold in np.unique(folds)):
        groups[rows[np.argsort(effect[rows], kind="stable")]] = np.arange(len(rows)) * GROUPS // len(rows)
    return groups
