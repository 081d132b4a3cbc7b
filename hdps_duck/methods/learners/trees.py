"""Gradient-boosted trees and random forests, and `ranking: random_forest`."""

from typing import Any

import numpy as np
from sklearn.ensemble import (
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)

from hdps_duck.covariates.selection import Ranking
from hdps_duck.errors import NotEstimable
from hdps_duck.methods.learners.learner import Training
from hdps_duck.methods.learners.outcome_lasso import Response, with_treatment
from hdps_duck.methods.learners.scikit_learn import Estimator
from hdps_duck.numerics.arrays import Floats
from hdps_duck.numerics.design import Design
from hdps_duck.sample import Sample
from hdps_duck.study.analysis import Analysis

# Small trees and early stopping keep the probabilities calibrated, which weights depend on.
BOOSTING: dict[str, Any] = {
    "max_iter": 500,
    "max_leaf_nodes": 8,
    "min_samples_leaf": 20,
    "l2_regularization": 5.0,
    "max_features": 0.3,
    "early_stopping": True,
    "n_iter_no_change": 20,
    "validation_fraction": 0.15,
}

TREES = 200  # in a forest
MOST_PATIENTS = 20_000  # in one tree


class GradientBoosting(Estimator):
    title = "gradient-boosted trees"

    def _unfitted(self, data: Training) -> Any:
        if self._effective_size(data.y) < 10:
            raise NotEstimable("too few events or patients for gradient boosting")
        if self.family == "binomial":
            return HistGradientBoostingClassifier(**BOOSTING)
        return HistGradientBoostingRegressor(
            loss="poisson" if self.family == "poisson" else "squared_error", **BOOSTING
        )

    def _fit(self, data: Training) -> None:
        super()._fit(data)
        self.tuning_["trees"] = self.fitted_.n_iter_


class RandomForest(Estimator):
    title = "a random forest"

    def _unfitted(self, data: Training) -> Any:
        """Leaves are large enough to estimate a probability: they expect two of the rarer class."""
        leaf = int(np.clip(2 * len(data.y) / self._effective_size(data.y), 10, 200))
        forest = RandomForestClassifier if self.family == "binomial" else RandomForestRegressor
        return forest(
            TREES, min_samples_leaf=leaf, max_features="sqrt", max_samples=min(len(data.y), MOST_PATIENTS)
        )


def _importance(design: Design, sample: Sample, settings: Analysis) -> Floats:
    """Each flag's share of the fall in impurity, in a forest of the outcome on treatment and all columns."""
    response, design = Response.of(sample.outcome, sample.treated), with_treatment(design, sample.treated)
    weights = response.weights if response.family == "poisson" else None
    forest = RandomForest(settings, response.family).fit(design, response.y, weights)
    return forest.fitted_.feature_importances_[design.predefined.shape[1] :]


FOREST_RANKING = Ranking("by their importance in a random forest of the outcome", _importance)
