"""Unpenalised regression: logistic, linear or proportional hazards, as the response needs."""

import numpy as np

from hdps_duck.errors import NotEstimable
from hdps_duck.scores.learners.base import LinearLearner, Training
from hdps_duck.scores.logistic import fit_logistic
from hdps_duck.scores.penalised.path import fit_path
from hdps_duck.scores.penalised.problem import Problem


class Regression(LinearLearner):
    def _fit(self, data: Training) -> None:
        columns = len(data.design.names)
        if columns >= self._effective_size(data.y):
            raise NotEstimable(
                f"too many covariates for an unpenalised model: {columns} columns. Use a smaller `k`"
            )
        if self.family == "binomial":
            fit = fit_logistic(data.design, data.y, data.weights)
            self.coefficients_ = np.r_[fit.intercept, fit.coefficients]
        else:
            problem = Problem(
                data.design, data.y, self.family, factors=np.zeros(columns), weights=data.weights
            )
            self.coefficients_ = fit_path(problem, [0], rough=self.family == "poisson").coefficients[:, 0]
