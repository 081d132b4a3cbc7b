"""Lasso, ridge and elastic net, with the penalty chosen by deviance or by covariate balance."""

from typing import ClassVar

import numpy as np

from hdps_duck.methods.learners.learner import LinearLearner, Training, imbalance
from hdps_duck.methods.learners.regression import Regression
from hdps_duck.numerics.arrays import Floats
from hdps_duck.numerics.penalised import families
from hdps_duck.numerics.penalised.path import PATIENCE, PenalisedModel, cross_validate, fit_path

NEARLY = 1.05  # a sparser model is preferred if its imbalance is within this multiple of the best
UNDERSMOOTHING = 0.1  # the share of a cross-validated ridge penalty that a score for adjustment keeps
STEEPEST = 2.0  # the largest recalibration slope of a model with a ridge part


class ElasticNet(LinearLearner):
    """glmnet's model, with the predefined covariates left unpenalised."""

    title = "an elastic net with alpha {l1_ratio:g}"
    reads: ClassVar[tuple[str, ...]] = ("penalty", "recalibrate", "l1_ratio")
    ignores_order = True

    def _alpha(self) -> float:
        """The lasso's share of the penalty."""
        return self.settings.l1_ratio

    def _fit(self, data: Training) -> None:
        choice = self.settings.penalty
        folds = self.folds(data.y, self.settings.penalty_folds) if choice == "deviance" else None
        problem = PenalisedModel(
            data.design, data.y, self.family, alpha=self._alpha(), folds=folds, weights=data.weights
        )
        if choice == "balance":
            coefficients = self._best_balanced(problem, data)
        else:
            path = cross_validate(problem) if choice == "deviance" else fit_path(problem, [choice])
            coefficients, self.tuning_["penalty"] = path.coefficients[:, path.best], path.penalties[path.best]
            if choice == "deviance":
                self.tuning_["cross-validated deviance"] = path.deviance[path.best]
        self._keep(data.design, coefficients)

    def _undo_shrinkage(self, data: Training, steepest: float = np.inf) -> None:
        """A ridge part spreads the fit over so many flags that each patient's own treatment shows in it.

        A slope would magnify that and overcorrect. So that part of a cross-validated penalty is lowered
        first, and the slope is limited. With more flags than the smaller arm has patients, a lower penalty
        would only come near to separating the arms, so it stays.
        """
        alpha = self._alpha()
        has_room = self.tuning_["covariates kept"] < self._effective_size(data.y)
        if alpha < 1 and self.settings.penalty == "deviance" and has_room:
            chosen, share = self.tuning_["penalty"], alpha + (1 - alpha) * UNDERSMOOTHING
            problem = PenalisedModel(data.design, data.y, alpha=alpha / share)
            self._keep(data.design, fit_path(problem, [chosen * share]).coefficients[:, 0])
            self.tuning_ |= {
                "penalty": chosen * share,
                "alpha": alpha / share,
                "cross-validated penalty": chosen,
            }
        super()._undo_shrinkage(data, STEEPEST if alpha < 1 else steepest)

    def _best_balanced(self, problem: PenalisedModel, data: Training) -> Floats:
        """The coefficients whose weights leave the least mean absolute standardised difference."""
        fits, means = [], []
        for step in problem.walk():
            score = families.mean("binomial", step.linear[:, 0])
            differences = imbalance(data.design, data.y == 1, score, self.settings.estimand)
            fits.append((step.penalty, step.solution[:, 0]))
            means.append(differences.sum() / max(len(differences), 1))
            best = int(np.argmax(np.array(means) <= NEARLY * min(means)))
            if len(means) - best > 2 * PATIENCE:
                break
        self.tuning_ |= {"penalty": fits[best][0], "mean standardised difference": means[best]}
        return problem.polish(*fits[best])

    def _penalty_clause(self) -> str:
        choice, folds = self.settings.penalty, self.settings.penalty_folds
        if choice == "deviance":
            how = f"chosen by {folds}-fold cross-validated deviance"
        else:
            how = "chosen for covariate balance" if choice == "balance" else f"of {choice}"
        return f", with a penalty {how} and none on the predefined covariates"

    def _recalibration_text(self) -> str:
        sentence = super()._recalibration_text()
        if self._alpha() == 1:
            return sentence
        if self.settings.penalty == "deviance":
            sentence = (
                "Where the smaller arm had more patients than the model had empirical covariates, the ridge"
                f" part of that penalty was then lowered to a tenth. {sentence}"
            )
        return f"{sentence}, with a slope of at most {STEEPEST:g}"


class Lasso(ElasticNet):
    title = "a lasso"
    reads: ClassVar[tuple[str, ...]] = ("penalty", "recalibrate")

    def _alpha(self) -> float:
        return 1.0


class Ridge(ElasticNet):
    title = "ridge regression"
    reads = ("penalty", "recalibrate")

    def _alpha(self) -> float:
        return 0.0


class PostLasso(Lasso):
    """The lasso only selects, as in glmnet's relaxed fit with gamma = 0.

    The flags that it keeps are refitted without a penalty, since a shrunken flag stays imbalanced.
    """

    title = "unpenalised regression on the covariates kept by a lasso"
    reads = ("penalty",)

    def _fit(self, data: Training) -> None:
        super()._fit(data)
        kept = self.coefficients_[1 + data.design.predefined.shape[1] :] != 0
        refit = Regression(self.settings, self.family).fit_to(data.with_design(data.design.with_flags(kept)))
        self._keep(data.design, refit.coefficients_, kept)
