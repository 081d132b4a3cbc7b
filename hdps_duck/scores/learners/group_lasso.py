"""The adaptive group lasso across the treatment and outcome models (GLiDeR: Koch, Vock and Wolfson 2018)."""

import numpy as np

from hdps_duck.scores.learners.base import LinearLearner, Training
from hdps_duck.scores.outcome_lasso import with_treatment
from hdps_duck.scores.penalised.pairs import walk_pairs
from hdps_duck.scores.penalised.problem import Problem


class GroupLasso(LinearLearner):
    """A flag enters both models or neither, the more easily the better it predicts the outcome.

    The penalty that is kept gives the outcome model the least AIC.
    """

    def _fit(self, data: Training) -> None:
        lasso = self._outcome_lasso(data)
        design, response = data.design.with_flags(lasso.clear), lasso.response
        y = response.y / np.sqrt(response.dispersion(lasso.linear))
        treatment = Problem(design, data.y)
        outcome = Problem(with_treatment(design, data.y == 1), y, response.family, weights=response.weights)
        least = np.inf
        for penalty, coefficients, deviance in walk_pairs(treatment, outcome, 1 / lasso.z[lasso.clear]):
            size = np.count_nonzero(coefficients[1 + design.predefined.shape[1] :])
            if (criterion := len(y) * deviance + 2 * size) < least:
                least, self.tuning_["penalty"] = criterion, penalty
                self._keep(data.design, coefficients, lasso.clear)
