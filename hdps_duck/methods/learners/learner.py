"""What every learner shares.

To add a learner, subclass `Learner`, give it a `title`, a `_fit` and a `_predict` (which a `LinearLearner`
has), and register the class in LEARNERS. A propensity model may depend only on its data and on
`propensity.score_settings`, since it is shared among the analyses that agree in those.
"""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from threadpoolctl import ThreadpoolController

from hdps_duck.errors import NotEstimable
from hdps_duck.fit import Propensity
from hdps_duck.methods.learners.outcome_lasso import OutcomeLasso, fit_outcome_lasso
from hdps_duck.methods.weighting import arm_weights
from hdps_duck.numerics.arrays import Bools, Floats, Ints, own_arm
from hdps_duck.numerics.design import Design, column_spreads
from hdps_duck.numerics.logistic import fit_logistic, fit_with_offset
from hdps_duck.numerics.penalised import families
from hdps_duck.numerics.penalised.path import linear_predictor, make_folds
from hdps_duck.registry import LEARNERS, on_first_use
from hdps_duck.sample import Outcome
from hdps_duck.study.analysis import Analysis

_from_python = on_first_use("hdps_duck.methods.learners.scikit_learn:Estimator")


@dataclass(frozen=True)
class Training:
    """The patients that a learner is fitted to. When `y` is their treatment, `outcome` comes with it."""

    design: Design
    y: Floats
    weights: Floats | None
    outcome: Outcome | None

    def take(self, rows: Bools) -> "Training":
        weights = None if self.weights is None else self.weights[rows]
        return Training(
            self.design.take(rows), self.y[rows], weights, self.outcome and self.outcome.take(rows)
        )

    @property
    def known_outcome(self) -> Outcome:
        if self.outcome is None:
            raise ValueError("this learner reads the outcome: pass `outcome` to `fit`")
        return self.outcome

    def with_design(self, design: Design) -> "Training":
        return replace(self, design=design)


class Learner:
    """A model with scikit-learn's `fit` and `predict`, whose X is a `Design`.

    It predicts a probability, a mean or a rate, as its family says. Libraries are held to one thread, because
    sums that are split among threads round differently.
    """

    title: ClassVar[str]  # its name in a methods section, in which {setting} stands for a setting's value
    reads: ClassVar[tuple[str, ...]] = ()  # which of MODEL_SETTINGS and PENALTY_SETTINGS it reads
    # The settings whose value it may be.
    serves_as: ClassVar[tuple[str, ...]] = ("propensity", "outcome_model", "learners")
    is_flexible: ClassVar[bool] = False  # whether it must not predict the patients that it was fitted to
    is_outcome_aware: ClassVar[bool] = False  # whether its model of treatment reads the outcome
    ignores_order: ClassVar[bool] = False  # whether its fit is the same in whatever order the flags come
    pools: ClassVar[ThreadpoolController] = ThreadpoolController()  # the threads of NumPy and SciPy

    tuning_: dict[str, float]  # what the data chose
    used_: Bools | None  # the flags that have a part in the prediction, if not all

    def __init__(self, settings: Analysis, family: families.Family = "binomial") -> None:
        self.settings, self.family = settings, family

    def fit(
        self,
        design: Design,
        y: Floats | Bools,
        sample_weight: Floats | None = None,
        outcome: Outcome | None = None,
    ) -> Self:
        self.tuning_, self.used_ = {}, None
        with self.pools.limit(limits=1):
            self._fit(Training(design, np.asarray(y, dtype=np.float64), sample_weight, outcome))
        return self

    def fit_to(self, data: Training) -> Self:
        return self.fit(data.design, data.y, data.weights, data.outcome)

    def predict(self, design: Design) -> Floats:
        with self.pools.limit(limits=1):
            return self._predict(design)

    def propensity(self, design: Design) -> Propensity:
        return Propensity(self.predict(design), tuning=self.tuning_, used=self.used_)

    def in_sample(self, data: Training) -> Propensity:
        """The score by which to adjust the same patients that it is fitted to."""
        return self.fit_to(data).propensity(data.design)

    def out_of_fold(self, data: Training) -> Propensity:
        """Predict each patient from a fit that never saw them."""
        folds = self.folds(data.y, self.settings.folds)
        parts = [
            self.fit_to(data.take(folds != fold)).propensity(data.design.take(folds == fold))
            for fold in range(folds.max() + 1)
        ]
        return pooled(parts, folds)

    def phrase(self) -> str:
        return self.title.format(**vars(self.settings))

    def score_phrase(self, cross_fitted: bool) -> str:
        """What follows "The propensity score was estimated by"."""
        if self.is_flexible:
            return f"{self.phrase()}, predicting out of fold in {self.settings.folds} folds"
        return self.phrase()

    def folds(self, y: Floats, count: int) -> Ints:
        """Seeded folds that each have their share of the events."""
        return make_folds((y > 0) & (self.family != "gaussian"), count, self.settings.seed)

    def _effective_size(self, y: Floats) -> int:
        """What limits a fit: the patients, the events, or the rarer of two classes."""
        events = int(np.count_nonzero(y))
        return {"gaussian": len(y), "poisson": events, "binomial": min(events, len(y) - events)}[self.family]

    def _outcome_lasso(self, data: Training) -> OutcomeLasso:
        return fit_outcome_lasso(data.design, data.y == 1, data.known_outcome, self.settings)

    def _fit(self, data: Training) -> None:
        raise NotImplementedError

    def _predict(self, design: Design) -> Floats:
        raise NotImplementedError


class LinearLearner(Learner):
    """A learner that ends in an intercept and a coefficient for each column."""

    coefficients_: Floats

    def _keep(self, design: Design, coefficients: Floats, flags: Bools | None = None) -> None:
        """Store the coefficients of a fit that was offered only these flags."""
        first = 1 + design.predefined.shape[1]
        self.coefficients_ = np.zeros(first + design.flags.shape[1])
        self.coefficients_[np.s_[:] if flags is None else np.r_[np.ones(first, bool), flags]] = coefficients
        self.used_ = self.coefficients_[first:] != 0
        self.tuning_["covariates kept"] = int(self.used_.sum())

    def in_sample(self, data: Training) -> Propensity:
        self.fit_to(data)
        if self.undoes_shrinkage:
            self._undo_shrinkage(data)
        return self.propensity(data.design)

    @property
    def undoes_shrinkage(self) -> bool:
        """Whether a penalised score is refitted before it is used for adjustment."""
        if "recalibrate" not in self.reads:
            return False
        wanted = self.settings.recalibrate
        return self.settings.penalty == "deviance" if wanted == "auto" else wanted

    def score_phrase(self, cross_fitted: bool) -> str:
        phrase = super().score_phrase(cross_fitted) + self._penalty_clause()
        if self.undoes_shrinkage and not cross_fitted:  # cross-fitting has a recalibration of its own
            return f"{phrase}. {self._recalibration_text()}"
        return phrase

    def _penalty_clause(self) -> str:
        return ""

    def _recalibration_text(self) -> str:
        return (
            "The score was recalibrated by unpenalised logistic regression on the predefined covariates and"
            " the empirical covariates' part of its log odds"
        )

    def _undo_shrinkage(self, data: Training, steepest: float = np.inf) -> None:
        """Regress treatment on the predefined columns and the flags' part of the log odds, without a penalty.

        A penalty that is best for prediction understates how far the flags steer treatment, so that the arms
        still differ among patients with one score. This multiplies the flags' coefficients by one slope.
        """
        bare = data.design.with_flags(np.arange(0))
        of_flags = self.coefficients_[1 + data.design.predefined.shape[1] :]
        if not of_flags.any():
            return
        part = data.design.flags @ of_flags
        both = Design.without_flags(np.column_stack([bare.predefined, part]), (*bare.names, "flags"))
        try:
            slope = fit_logistic(both, data.y).coefficients[-1]
        except NotEstimable as reason:
            if np.isinf(steepest):
                raise NotEstimable(f"{reason}. Use a smaller `k`, or a larger `penalty`") from None
            slope = steepest
        slope = float(np.clip(slope, 1, steepest))
        fit = fit_with_offset(bare, data.y, slope * part)
        self.coefficients_ = np.r_[fit.intercept, fit.coefficients, slope * of_flags]
        self.tuning_["recalibration slope"] = slope

    def _predict(self, design: Design) -> Floats:
        return families.mean(self.family, linear_predictor(design, self.coefficients_))

    def propensity(self, design: Design) -> Propensity:
        named = zip(("(intercept)", *design.names), self.coefficients_.tolist(), strict=True)
        return replace(
            super().propensity(design), coefficients={name: value for name, value in named if value}
        )


def make_learner(choice: Any, settings: Analysis, family: families.Family = "binomial") -> Learner:
    """An unfitted learner, from a name or a scikit-learn estimator."""
    if isinstance(choice, str) and choice in LEARNERS:
        return LEARNERS[choice](settings, family)
    return _from_python(settings, family, choice)


def is_flexible(choice: Any) -> bool:
    """Whether a learner must predict out of fold. An estimator from Python always does."""
    return not (isinstance(choice, str) and choice in LEARNERS) or LEARNERS[choice].is_flexible


def fit_learner(design: Design, treated: Bools, settings: Analysis, outcome: Outcome | None) -> Propensity:
    """The propensity score of the learner that the settings name, out of fold if it is flexible."""
    data = Training(design, treated.astype(np.float64), None, outcome)
    learner = make_learner(settings.propensity, settings)
    if not learner.is_flexible:
        return learner.in_sample(data)
    fit = learner.out_of_fold(data)
    if impossible := np.count_nonzero(fit.score == ~treated):
        raise NotEstimable(
            f"the learner gives {impossible:,} patients no chance of the arm they are in. "
            "Use one with smoother probabilities"
        )
    return replace(fit, score=np.clip(fit.score, 1e-15, 1 - 1e-15))


def pooled(parts: list[Propensity], folds: Ints) -> Propensity:
    """Join the folds' scores into one model. Its tuning is their mean, and it uses any flag that one did."""
    score = np.empty(len(folds))
    for fold, part in enumerate(parts):
        score[folds == fold] = part.score
    names = dict.fromkeys(name for part in parts for name in part.tuning)
    tuning = {name: float(np.mean([part.tuning.get(name, 0) for part in parts])) for name in names}
    used = [part.used for part in parts if part.used is not None]
    return Propensity(score, tuning=tuning, used=np.any(used, axis=0) if len(used) == len(parts) else None)


def imbalance(design: Design, treated: Bools, score: Floats, estimand: str) -> Floats:
    """Each column's absolute weighted difference between the arms, in its standard deviations."""
    weights = own_arm(arm_weights(score, estimand), treated)
    signed = weights / np.where(treated, weights[treated].sum(), -weights[~treated].sum())
    return np.abs(np.r_[signed @ design.predefined, design.flags.T @ signed]) / column_spreads(design)
