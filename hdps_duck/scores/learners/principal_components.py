"""Regression on the predefined covariates and the leading principal components of the flags."""

import numpy as np

from hdps_duck.scores.components import principal_components
from hdps_duck.scores.learners.base import LinearLearner, Training
from hdps_duck.scores.learners.regression import Regression
from hdps_duck.scores.records import Design


class PrincipalComponents(LinearLearner):
    """The flags are centred and scaled. The fit is linear in them, so each gets a coefficient."""

    def _fit(self, data: Training) -> None:
        design, first = data.design, data.design.predefined.shape[1]
        found = principal_components(design.flags, self.settings.components)
        count, columns = len(found.variances), np.hstack([design.predefined, design.flags @ found.rotation])
        names = design.names[:first] + tuple(f"component {place + 1}" for place in range(count))
        reduced = data.on(Design(columns, design.flags[:, :0], names))
        fitted = Regression(self.settings, self.family).fit_to(reduced).coefficients_
        self.coefficients_ = np.r_[fitted[: 1 + first], found.rotation @ fitted[1 + first :]]
        varying = np.count_nonzero(found.centre % 1)
        self.tuning_ |= {"components": count, "share of variance": found.variances.sum() / max(varying, 1)}
