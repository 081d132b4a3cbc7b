"""The choice among ever richer propensity models by what each adds to an outcome model.

This is the template of collaborative TMLE (van der Laan and Gruber 2010), as in the R package ctmle.
"""

from collections.abc import Iterable

import numpy as np

from hdps_duck.methods.learners.outcome_lasso import Response
from hdps_duck.methods.weighting import arm_weights
from hdps_duck.numerics.arrays import Bools, Floats, Ints, own_arm
from hdps_duck.numerics.penalised import families
from hdps_duck.study.analysis import Analysis

PATIENCE = 4  # candidates tried past the best one


def score_bound(settings: Analysis, patients: int) -> float:
    """The least that the probability of an arm counts as. By default it is that of R's tmle."""
    if settings.score_bound == "auto":
        return min(5 / np.sqrt(patients) / np.log(patients), 0.1)
    return settings.score_bound


def bound_text(settings: Analysis) -> str:
    """That bound, in the words of a methods section."""
    return "5 / (sqrt(n) ln n)" if settings.score_bound == "auto" else f"{settings.score_bound:g}"


def fluctuate(response: Response, linear: Floats, clever: Floats, treated: Bools, rows: Bools) -> Floats:
    """(2,): in each arm, the slope on `clever` that best improves the linear predictor of some rows.

    This is the fluctuation of TMLE, and `clever` is its clever covariate: each patient's weight.
    """
    return np.array(
        [
            _slope(response.family, response.y[arm], response.weights[arm], linear[arm], clever[arm])
            for arm in (rows & ~treated, rows & treated)
        ]
    )


def _slope(family: families.Family, y: Floats, weights: Floats, linear: Floats, clever: Floats) -> float:
    """Find the slope by Newton steps, which are halved while they overshoot."""
    slope, step, last = 0.0, 0.0, np.inf
    for _ in range(100):
        fitted = families.mean(family, linear + (slope + step) * clever)
        score = (weights * clever * (y - fitted)).sum()
        if abs(score) >= last:
            step /= 2
        else:
            information = (weights * clever**2 * families.variance(family, fitted)).sum()
            slope, step, last = slope + step, score / (information or 1), abs(score)
        if abs(step) * clever.max(initial=0) < 1e-10:
            break
    return slope


class _Updates:
    """The outcome model of one training set, as candidate after candidate updates it."""

    def __init__(self, response: Response, linear: Floats, treated: Bools, rows: Bools) -> None:
        self.response, self.treated, self.rows = response, treated, rows
        self.before_last, self.linear, self.loss = linear, linear, np.inf
        self.chain: list[int] = []  # the candidates that made `linear`, in order

    def offer(self, candidate: int, clever: Floats) -> None:
        """Replace the last update or, if that would fit worse, keep it and add this one."""
        linear, loss = self._updated(clever)
        if loss < self.loss:
            self.chain = self.chain[:-1]
        else:
            self.before_last = self.linear
            linear, loss = self._updated(clever)
        self.linear, self.loss, self.chain = linear, loss, [*self.chain, candidate]

    def _updated(self, clever: Floats) -> tuple[Floats, float]:
        slopes = fluctuate(self.response, self.before_last, clever, self.treated, self.rows)
        linear = self.before_last + own_arm(slopes, self.treated) * clever
        losses = families.loss(self.response.family, self.response.y, linear) * self.response.weights
        return linear, losses[self.rows].sum()


def choose_collaboratively(
    response: Response,
    linear: Floats,
    treated: Bools,
    candidates: Iterable[Floats],
    folds: Ints,
    settings: Analysis,
) -> list[int]:
    """The numbers of the candidates that update the outcome model in turn. The last is the chosen one.

    A candidate is an (n, 1 + folds) array of scores: fitted on everybody, then without each fold. The one
    chosen has the least held-out deviance plus ln(n) times the variance that it gives the estimate.
    """
    count, bound = len(folds), score_bound(settings, len(folds))
    fits = [_Updates(response, linear, treated, folds != fold) for fold in range(-1, folds.max() + 1)]
    squares = np.square(response.weights * (response.y - families.mean(response.family, linear)))
    best, chain = np.inf, [0]
    for index, scores in enumerate(candidates):
        clever = [own_arm(arm_weights(score, settings.estimand, bound), treated) for score in scores.T]
        for fit, covariate in zip(fits, clever, strict=True):
            fit.offer(index, covariate)
        held_out = np.array([fit.linear for fit in fits])[folds + 1, np.arange(count)]
        deviance = 2 * (families.loss(response.family, response.y, held_out) * response.weights).sum()
        variance = np.average(np.square(2 * clever[0] / clever[0].mean()), weights=squares + 1e-300)
        criterion = deviance / response.dispersion(linear) + np.log(count) * variance
        if criterion < best:
            best, chain = criterion, fits[0].chain
        elif index - chain[-1] >= PATIENCE:
            break
    return chain
