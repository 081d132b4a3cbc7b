"""The lasso as a selector only: glmnet's relaxed fit with gamma = 0."""

from hdps_duck.scores.learners.base import Training
from hdps_duck.scores.learners.elastic_net import Lasso
from hdps_duck.scores.learners.regression import Regression


class PostLasso(Lasso):
    """Refits the flags that the lasso keeps without a penalty, since a shrunken flag stays imbalanced."""

    def _fit(self, data: Training) -> None:
        super()._fit(data)
        kept = self.coefficients_[1 + data.design.predefined.shape[1] :] != 0
        refit = Regression(self.settings, self.family).fit_to(data.on(data.design.with_flags(kept)))
        self._keep(data.design, refit.coefficients_, kept)
