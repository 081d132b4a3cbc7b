"""Gradient-boosted trees."""

from typing import Any

from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

from hdps_duck.errors import NotEstimable
from hdps_duck.scores.learners.base import Training
from hdps_duck.scores.learners.estimator import Estimator

# Small trees and early stopping keep the probabilities calibrated, which weights depend on.
TREES: dict[str, Any] = {
    "max_iter": 500,
    "max_leaf_nodes": 8,
    "min_samples_leaf": 20,
    "l2_regularization": 5.0,
    "max_features": 0.3,
    "early_stopping": True,
    "n_iter_no_change": 20,
    "validation_fraction": 0.15,
}


class GradientBoosting(Estimator):
    def _unfitted(self, data: Training) -> Any:
        if self._effective_size(data.y) < 10:
            raise NotEstimable("too few events or patients for gradient boosting")
        if self.family == "binomial":
            return HistGradientBoostingClassifier(**TREES)
        return HistGradientBoostingRegressor(
            loss="poisson" if self.family == "poisson" else "squared_error", **TREES
        )

    def _fit(self, data: Training) -> None:
        super()._fit(data)
        self.tuning_["trees"] = self.fitted_.n_iter_
