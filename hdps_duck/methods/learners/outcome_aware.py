"""Propensity models that favour the covariates which predict the outcome."""

from collections.abc import Iterator

import numpy as np

from hdps_duck.methods.learners.collaborative_choice import bound_text, choose_collaboratively
from hdps_duck.methods.learners.learner import LinearLearner, Training, imbalance
from hdps_duck.methods.learners.outcome_lasso import with_treatment
from hdps_duck.numerics.arrays import Floats
from hdps_duck.numerics.penalised import families
from hdps_duck.numerics.penalised.group_lasso import walk_pairs
from hdps_duck.numerics.penalised.path import PenalisedModel, cross_validate, fit_path, linear_predictor

# Shortreed and Ertefaie's grid: the penalty is n to each of these powers, and gamma is 2 (3 - power).
POWERS = (0.49, 0.25, -0.25, -0.5, -0.75, -1, -2, -5, -10)

SHARES = np.geomspace(1, 0.01, 10)  # of the cross-validated penalty, tried by the collaborative lasso


class OutcomeAware(LinearLearner):
    """A linear model of treatment that first fits a lasso of the outcome."""

    serves_as = ("propensity",)
    is_outcome_aware = True


class OutcomeAdaptiveLasso(OutcomeAware):
    """The outcome-adaptive lasso of Shortreed and Ertefaie (2017).

    Each flag is penalised by its outcome coefficient to the power -gamma. The fit that is kept has the least
    imbalance, with each flag weighted by that coefficient.
    """

    title = "the outcome-adaptive lasso"

    def _fit(self, data: Training) -> None:
        lasso, count = self._outcome_lasso(data), len(data.y)
        design, first = data.design.with_flags(lasso.predictive), data.design.predefined.shape[1]
        # Each flag's standardised outcome coefficient, in units of the noise.
        strength = lasso.z[lasso.predictive] / np.sqrt(count)
        fits, imbalances = [], []
        for power in POWERS:
            log_penalties = (power - 1) * np.log(count) - 2 * (3 - power) * np.log(strength)
            factors = np.r_[np.zeros(first), np.exp(np.clip(log_penalties, np.log(1e-3 / count), 0))]
            problem = PenalisedModel(design, data.y, factors=factors)
            fits.append(fit_path(problem, [problem.mean_factor]).coefficients[:, 0])
            score = families.mean("binomial", linear_predictor(design, fits[-1]))
            imbalances.append(
                strength @ imbalance(design, data.y == 1, score, self.settings.estimand)[first:]
            )
        best = int(np.argmin(np.round(imbalances, 8)))
        self.tuning_ |= {"gamma": 2 * (3 - POWERS[best]), "weighted imbalance": imbalances[best]}
        self._keep(data.design, fits[best], lasso.predictive)


class GroupLasso(OutcomeAware):
    """The adaptive group lasso across the treatment and outcome models (GLiDeR: Koch, Vock and Wolfson 2018).

    A flag enters both models or neither, the more easily the better it predicts the outcome. The penalty that
    is kept gives the outcome model the least AIC.
    """

    title = "a group lasso across the treatment and outcome models"

    def _fit(self, data: Training) -> None:
        lasso = self._outcome_lasso(data)
        design, response = data.design.with_flags(lasso.predictive), lasso.response
        y = response.y / np.sqrt(response.dispersion(lasso.linear))
        treatment = PenalisedModel(design, data.y)
        outcome = PenalisedModel(
            with_treatment(design, data.y == 1), y, response.family, weights=response.weights
        )
        least = np.inf
        for penalty, coefficients, deviance in walk_pairs(treatment, outcome, 1 / lasso.z[lasso.predictive]):
            size = np.count_nonzero(coefficients[1 + design.predefined.shape[1] :])
            if (criterion := len(y) * deviance + 2 * size) < least:
                least, self.tuning_["penalty"] = criterion, penalty
                self._keep(data.design, coefficients, lasso.predictive)


class CollaborativeLasso(OutcomeAware):
    """The collaborative-controlled lasso of Ju and others (2017).

    Among penalties from the cross-validated one down, it takes the one that best helps an outcome model.
    """

    title = "the collaborative-controlled lasso"
    reads = ("recalibrate", "outcome_screen", "score_bound")

    def phrase(self) -> str:
        offered = (
            "the covariates that predicted the outcome" if self.settings.outcome_screen else "all covariates"
        )
        return f"{self.title} on {offered}, with scores bounded at {bound_text(self.settings)} in choosing it"

    def _fit(self, data: Training) -> None:
        lasso = self._outcome_lasso(data)
        offered = lasso.predictive | (not self.settings.outcome_screen)
        folds = self.folds(data.y, self.settings.penalty_folds)
        problem = PenalisedModel(data.design.with_flags(offered), data.y, folds=folds)
        path, solutions = cross_validate(problem), []
        penalties = path.penalties[path.best] * SHARES

        def candidates() -> Iterator[Floats]:
            for step in problem.walk(penalties):
                solutions.append(step.solution[:, 0])
                yield families.mean("binomial", step.linear)

        best = choose_collaboratively(
            lasso.response, lasso.linear, data.y == 1, candidates(), folds, self.settings
        )[-1]
        self.tuning_ |= {"penalty": penalties[best], "cross-validated penalty": penalties[0]}
        self._keep(data.design, problem.polish(penalties[best], solutions[best]), offered)
