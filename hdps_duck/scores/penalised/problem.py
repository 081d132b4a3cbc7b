"""A penalised regression, and the walk along its penalties from the largest down."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from hdps_duck.arrays import Floats, Ints
from hdps_duck.errors import NotEstimable
from hdps_duck.scores.penalised import families
from hdps_duck.scores.penalised.columns import Columns
from hdps_duck.scores.penalised.newton import NEVER, Newton, Penalty
from hdps_duck.scores.records import Design

# Shares of the null deviance that a fit may leave ungained: along a path, and in the fit that is kept.
ROUGH, EXACT = 2e-8, 1e-14
STEPS = 100


@dataclass(frozen=True)
class Step:
    """The fits at one penalty. Fit 0 is on everybody, and fit f + 1 leaves fold f out."""

    penalty: float
    solution: Floats  # (columns, fits), on the solver's scale
    linear: Floats  # (n, fits)


class Problem:
    """mean loss + penalty * sum of factor * (alpha |b| + (1 - alpha) b^2 / 2), over standardised columns.

    `factors` has one entry for each column of the design: 0 leaves it unpenalised and infinity leaves it
    out. By default the predefined columns have 0 and the flags 1. As in glmnet, they are rescaled to a mean
    of 1 and each fold is standardised by itself. `folds` numbers each patient's fold from 0.
    """

    def __init__(
        self,
        design: Design,
        y: Floats,
        family: families.Family = "binomial",
        *,
        alpha: float = 1.0,
        factors: Floats | None = None,
        folds: Ints | None = None,
        weights: Floats | None = None,
    ) -> None:
        self.y, self.family, self.alpha = np.asarray(y, dtype=np.float64), family, alpha
        self.folds, self.weights = folds, _training_weights(self.y, folds, weights)
        if factors is None:
            factors = np.repeat([0.0, 1.0], [design.predefined.shape[1], design.flags.shape[1]])
        self.columns = Columns(design, factors == 0)
        self._newton = Newton(self.columns, self.y, family, np.r_[True, factors == 0])
        centre = self.y @ self.weights
        y_spread = np.sqrt(np.einsum("ij,ij->j", (self.y[:, None] - centre) ** 2, self.weights))
        self._y_scale = y_spread if family == "gaussian" else 1.0

        finite = np.where(np.isfinite(factors), factors, 1.0)
        self.mean_factor = float(finite.mean()) if finite.any() else 1.0  # the penalty that undoes rescaling
        rescaled = np.r_[0.0, finite / self.mean_factor][:, None]
        self._spread = self.columns.spread(self.weights)
        self._unit = rescaled * self._spread
        self._barred = NEVER * ((rescaled > 0) & ((self._spread == 0) | np.isinf(np.r_[0, factors])[:, None]))

        self._start = np.zeros_like(self._unit)
        self._start[0] = families.link(family, centre)
        self.null_deviance = self.deviance(np.full(len(self.y), self._start[0, 0]))

    def deviance(self, linear: Floats) -> float:
        """The mean deviance of everybody."""
        return float(2 * families.loss(self.family, self.y, linear) @ self.weights[:, 0])

    def walk(self, penalties: Sequence[float] | Floats | None = None, rough: bool = True) -> Iterator[Step]:
        """Fit each penalty in turn. By default they are glmnet's, and end once the model is saturated."""
        tolerance = self.null_deviance * (ROUGH if rough else EXACT)
        shut = Penalty(NEVER * (self._unit + self._barred > 0), np.zeros_like(self._unit))
        last, linear = self._newton.solve(self._start, self.weights, shut, tolerance / 100)
        before = last
        sequence = self._sequence(linear[:, 0]) if penalties is None else np.asarray(penalties, dtype=float)
        for index, penalty in enumerate(sequence):
            guess = self._extrapolate(before, last, sequence[max(index - 2, 0) : index + 1])
            solution, linear = self._newton.solve(guess, self.weights, self._penalty(penalty), tolerance)
            before, last = last, solution
            yield Step(float(penalty), solution, linear)
            if penalties is None and self.deviance(linear[:, 0]) < self.null_deviance / 1000:
                return

    def polish(self, penalty: float, solution: Floats) -> Floats:
        """The intercept and the design's coefficients at full precision, from a rough fit on everybody."""
        exact, _ = self._newton.solve(
            solution[:, None], self.weights[:, :1], self._penalty(penalty)[:, :1], self.null_deviance * EXACT
        )
        return self.columns.original(exact[:, 0])

    def _penalty(self, penalty: float) -> Penalty:
        ridge = penalty * (1 - self.alpha) * self._unit * self._spread / self._y_scale
        return Penalty(penalty * self.alpha * self._unit + self._barred, ridge)

    def _sequence(self, linear: Floats) -> Floats:
        """From just above the penalty at which the first column enters."""
        residuals = (self.y - families.mean(self.family, linear)) * self.weights[:, 0]
        open_ = (self._unit[:, 0] > 0) & (self._barred[:, 0] == 0)
        urge = np.abs(self.columns.totals(residuals[:, None])[open_, 0]) / self._unit[open_, 0]
        if not urge.any():
            return np.zeros(1)
        largest = urge.max() / max(self.alpha, 1e-3) * (1 + 1e-6)
        return np.geomspace(largest, largest * (1e-4 if len(linear) >= len(open_) - 1 else 1e-2), STEPS)

    def _extrapolate(self, before: Floats, last: Floats, penalties: Floats) -> Floats:
        """Continue the line through the last two fits, stopping penalised coefficients at zero."""
        if len(penalties) < 3 or penalties[0] == penalties[1]:
            return last
        guess = last + (last - before) * min((penalties[2] - penalties[1]) / (penalties[1] - penalties[0]), 1)
        return np.where((guess * last > 0) | (self._unit == 0), guess, 0)


def _training_weights(y: Floats, folds: Ints | None, weights: Floats | None) -> Floats:
    training = np.ones((len(y), 1)) if folds is None else folds[:, None] != np.arange(-1, folds.max() + 1)
    weighted = training * (1.0 if weights is None else weights[:, None])
    if any(len(seen) == 0 or np.ptp(seen) == 0 for seen in (y[column > 0] for column in weighted.T)):
        raise NotEstimable("too few events or patients to fit and cross-validate a penalised model")
    return weighted / weighted.sum(axis=0)
