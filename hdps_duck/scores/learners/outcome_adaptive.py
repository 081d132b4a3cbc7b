"""The outcome-adaptive lasso (Shortreed and Ertefaie 2017)."""

import numpy as np

from hdps_duck.scores.learners.base import LinearLearner, Training
from hdps_duck.scores.penalised import families
from hdps_duck.scores.penalised.path import fit_path, linear_predictor
from hdps_duck.scores.penalised.problem import Problem
from hdps_duck.scores.tilting import imbalance

# The paper's grid: the penalty is n to each of these powers, and gamma is 2 (3 - power).
POWERS = (0.49, 0.25, -0.25, -0.5, -0.75, -1, -2, -5, -10)


class OutcomeAdaptiveLasso(LinearLearner):
    """Each flag is penalised by its outcome coefficient to the power -gamma.

    The fit that is kept has the least imbalance, with each flag weighted by that coefficient.
    """

    def _fit(self, data: Training) -> None:
        lasso, count = self._outcome_lasso(data), len(data.y)
        design, first = data.design.with_flags(lasso.clear), data.design.predefined.shape[1]
        strength = lasso.z[lasso.clear] / np.sqrt(count)  # a standardised coefficient, in units of the noise
        fits, imbalances = [], []
        for power in POWERS:
            log_penalties = (power - 1) * np.log(count) - 2 * (3 - power) * np.log(strength)
            factors = np.r_[np.zeros(first), np.exp(np.clip(log_penalties, np.log(1e-3 / count), 0))]
            problem = Problem(design, data.y, factors=factors)
            fits.append(fit_path(problem, [problem.mean_factor]).coefficients[:, 0])
            score = families.mean("binomial", linear_predictor(design, fits[-1]))
            imbalances.append(
                strength @ imbalance(design, data.y == 1, score, self.settings.estimand)[first:]
            )
        best = int(np.argmin(np.round(imbalances, 8)))
        self.tuning_ |= {"gamma": 2 * (3 - POWERS[best]), "weighted imbalance": imbalances[best]}
        self._keep(data.design, fits[best], lasso.clear)
