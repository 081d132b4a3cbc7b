"""Unpenalised regression, on the flags themselves or on their principal components."""

import numpy as np

from hdps_duck.errors import NotEstimable
from hdps_duck.methods.learners.learner import LinearLearner, Training
from hdps_duck.numerics.design import Design
from hdps_duck.numerics.logistic import fit_logistic
from hdps_duck.numerics.penalised.path import PenalisedModel, fit_path
from hdps_duck.numerics.principal_components import principal_components


class Regression(LinearLearner):
    """Logistic, linear or proportional hazards regression, as the response needs."""

    title = "unpenalised regression"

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
            problem = PenalisedModel(
                data.design, data.y, self.family, factors=np.zeros(columns), weights=data.weights
            )
            self.coefficients_ = fit_path(problem, [0], rough=self.family == "poisson").coefficients[:, 0]


class Linear(Regression):
    """The same under a name that suits a continuous outcome."""

    serves_as = ("outcome_model",)


class PrincipalComponents(LinearLearner):
    """Regression on the predefined covariates and the leading principal components of the flags.

    The fit is linear in the flags, so each gets a coefficient. They are not scaled: that would put a patient
    with many rare codes far out, and give them a huge weight.
    """

    title = "regression on up to {components} principal components"
    reads = ("components",)

    def _fit(self, data: Training) -> None:
        design, first = data.design, data.design.predefined.shape[1]
        found = principal_components(design.flags, self.settings.components, scale=False)
        count, columns = len(found.variances), np.hstack([design.predefined, design.flags @ found.rotation])
        names = design.names[:first] + tuple(f"component {place + 1}" for place in range(count))
        reduced = data.with_design(Design.without_flags(columns, names))
        fitted = Regression(self.settings, self.family).fit_to(reduced).coefficients_
        self.coefficients_ = np.r_[fitted[: 1 + first], found.rotation @ fitted[1 + first :]]
        total = found.centre @ (1 - found.centre) * len(data.y) / (len(data.y) - 1)
        self.tuning_ |= {"components": count, "share of variance": found.variances.sum() / (total or 1)}
