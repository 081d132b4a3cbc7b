"""Regression on the predefined covariates and the leading principal components of the flags."""

import numpy as np

from hdps_duck.scores.components import principal_components
from hdps_duck.scores.learners.base import LinearLearner, Training
from hdps_duck.scores.learners.regression import Regression
from hdps_duck.scores.records import Design


class PrincipalComponents(LinearLearner):
    """The fit is linear in the flags, so each gets a coefficient.

    They are not scaled: that would put a patient with many rare codes far out, and give them a huge weight.
    """

    def _fit(self, data: Training) -> None:
        design, first = data.design, data.design.predefined.shape[1]
        found = principal_components(design.flags, self.settings.components, scale=False)
        count, columns = len(found.variances), np.hstack([design.predefined, design.flags @ found.rotation])
        names = design.names[:first] + tuple(f"component {place + 1}" for place in range(count))
        reduced = data.on(Design(columns, design.flags[:, :0], names))
        fitted = Regression(self.settings, self.family).fit_to(reduced).coefficients_
        self.coefficients_ = np.r_[fitted[: 1 + first], found.rotation @ fitted[1 + first :]]
        total = found.centre @ (1 - found.centre) * len(data.y) / (len(data.y) - 1)
        self.tuning_ |= {"components": count, "share of variance": found.variances.sum() / (total or 1)}
