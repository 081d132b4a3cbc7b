"""What all learners share."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator
from threadpoolctl import ThreadpoolController

from hdps_duck.errors import NotEstimable
from hdps_duck.fit import Propensity
from hdps_duck.methods.learners.outcome_lasso import OutcomeLasso, fit_outcome_lasso
from hdps_duck.methods.weighting import arm_weights, own_arm
from hdps_duck.numerics.arrays import Bools, Floats, Ints
from hdps_duck.numerics.design import Design, column_spreads
from hdps_duck.numerics.logistic import fit_logistic, fit_with_offset
from hdps_duck.numerics.penalised import families
from hdps_duck.numerics.penalised.path import linear_predictor, make_folds
from hdps_duck.sample import Outcome
from hdps_duck.study.analysis import Analysis

POOLS = ThreadpoolController()  # by now NumPy, SciPy and scikit-learn have loaded theirs


def imbalance(design: Design, treated: Bools, score: Floats, estimand: str) -> Floats:
    """Each column's absolute weighted difference between the arms, in its standard deviations."""
    weights = own_arm(arm_weights(score, estimand), treated)
    signed = weights / np.where(treated, weights[treated].sum(), -weights[~treated].sum())
    return np.abs(np.r_[signed @ design.predefined, design.flags.T @ signed]) / column_spreads(design)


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

    def on(self, design: Design) -> "Training":
        return replace(self, design=design)


class Learner(BaseEstimator):
    """An estimator whose X is a `Design` and whose `predict` gives a probability, a mean or a rate.

    Libraries are held to one thread, because sums split among threads round differently.
    """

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
        with POOLS.limit(limits=1):
            self._fit(Training(design, np.asarray(y, dtype=np.float64), sample_weight, outcome))
        return self

    def fit_to(self, data: Training) -> Self:
        return self.fit(data.design, data.y, data.weights, data.outcome)

    def predict(self, design: Design) -> Floats:
        with POOLS.limit(limits=1):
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

    def folds(self, y: Floats, count: int) -> Ints:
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
        if self.settings.undoes_shrinkage:
            self._undo_shrinkage(data)
        return self.propensity(data.design)

    def _undo_shrinkage(self, data: Training, steepest: float = np.inf) -> None:
        """Regress treatment on the predefined columns and the flags' part of the log odds, without a penalty.

        A penalty that is best for prediction understates how far the flags steer treatment, so that the arms
        still differ among patients with one score. This multiplies the flags' coefficients by one slope.
        """
        bare, of_flags = (
            data.design.with_flags(np.arange(0)),
            self.coefficients_[1 + data.design.predefined.shape[1] :],
        )
        if not of_flags.any():
            return
        part = data.design.flags @ of_flags
        both = Design(np.column_stack([bare.predefined, part]), bare.flags, (*bare.names, "flags"))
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


def pooled(parts: list[Propensity], folds: Ints) -> Propensity:
    """Each fold's scores as one model: tuning is averaged, and a flag that any fold used counts."""
    score = np.empty(len(folds))
    for fold, part in enumerate(parts):
        score[folds == fold] = part.score
    names = dict.fromkeys(name for part in parts for name in part.tuning)
    tuning = {name: float(np.mean([part.tuning.get(name, 0) for part in parts])) for name in names}
    used = [part.used for part in parts if part.used is not None]
    return Propensity(score, tuning=tuning, used=np.any(used, axis=0) if len(used) == len(parts) else None)
