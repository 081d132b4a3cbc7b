"""A random forest."""

from typing import Any

import numpy as np
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

from hdps_duck.scores.learners.base import Training
from hdps_duck.scores.learners.estimator import Estimator

TREES = 200
MOST_PATIENTS = 20_000  # in one tree


class RandomForest(Estimator):
    def _unfitted(self, data: Training) -> Any:
        """Leaves are large enough to estimate a probability: they expect two of the rarer class."""
        leaf = int(np.clip(2 * len(data.y) / self._effective_size(data.y), 10, 200))
        forest = RandomForestClassifier if self.family == "binomial" else RandomForestRegressor
        return forest(
            TREES, min_samples_leaf=leaf, max_features="sqrt", max_samples=min(len(data.y), MOST_PATIENTS)
        )
