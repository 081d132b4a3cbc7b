"""A penalised regression, its path from the largest penalty down, and its cross-validation."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from hdps_duck.errors import NotEstimable
from hdps_duck.numerics.arrays import Bools, Floats, Ints
from hdps_duck.numerics.design import Design
from hdps_duck.numerics.penalised import families
from hdps_duck.numerics.penalised.columns import Columns
from hdps_duck.numerics.penalised.newton import NEVER, Newton, Penalty

# Shares of the null deviance that a fit may leave ungained: along a path, and in the fit that is kept.
ROUGH, EXACT = 2e-8, 1e-14
STEPS = 100  # the penalties in a whole path

PATIENCE = 12  # penalties tried past the best one, unless they are clearly worse sooner


@dataclass(frozen=True)
class Step:
    """The fits at one penalty. Fit 0 is on everybody, and fit f + 1 leaves fold f out."""

    penalty: float
    solution: Floats  # (columns, fits), on the solver's scale
    linear: Floats  # (n, fits)


class PenalisedModel:
    """A regression with glmnet's objective, on standardised columns.

    It minimises mean loss + penalty * sum of factor * (alpha |b| + (1 - alpha) b^2 / 2).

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
        all_barred = Penalty(NEVER * (self._unit + self._barred > 0), np.zeros_like(self._unit))
        last, linear = self._newton.solve(self._start, self.weights, all_barred, tolerance / 100)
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
        """glmnet's penalties, which start just above the one at which the first column enters."""
        residuals = (self.y - families.mean(self.family, linear)) * self.weights[:, 0]
        open_ = (self._unit[:, 0] > 0) & (self._barred[:, 0] == 0)
        pressure = np.abs(self.columns.totals(residuals[:, None])[open_, 0]) / self._unit[open_, 0]
        if not pressure.any():
            return np.zeros(1)
        largest = pressure.max() / max(self.alpha, 1e-3) * (1 + 1e-6)
        return np.geomspace(largest, largest * (1e-4 if len(linear) >= len(open_) - 1 else 1e-2), STEPS)

    def _extrapolate(self, before: Floats, last: Floats, penalties: Floats) -> Floats:
        """Continue the line through the last two fits, stopping penalised coefficients at zero."""
        if len(penalties) < 3 or penalties[0] == penalties[1]:
            return last
        guess = last + (last - before) * min((penalties[2] - penalties[1]) / (penalties[1] - penalties[0]), 1)
        return np.where((guess * last > 0) | (self._unit == 0), guess, 0)


def _training_weights(y: Floats, folds: Ints | None, weights: Floats | None) -> Floats:
    """(n, fits) weights that add up to 1: of everybody, and then of everybody outside each fold."""
    training = np.ones((len(y), 1)) if folds is None else folds[:, None] != np.arange(-1, folds.max() + 1)
    weighted = training * (1.0 if weights is None else weights[:, None])
    if any(len(seen) == 0 or np.ptp(seen) == 0 for seen in (y[column > 0] for column in weighted.T)):
        raise NotEstimable("too few events or patients to fit and cross-validate a penalised model")
    return weighted / weighted.sum(axis=0)


@dataclass(frozen=True)
class Path:
    """The fits on everybody at L penalties."""

    penalties: Floats  # (L,)
    coefficients: Floats  # (1 + columns, L): the intercept, then the design's columns on their own scale
    deviance: Floats  # (L,) mean deviance: held out when cross-validated, else apparent

    @property
    def best(self) -> int:
        return int(np.argmin(self.deviance))


def linear_predictor(design: Design, coefficients: Floats) -> Floats:
    """For one column of `Path.coefficients` (n,), and for all of them (n, L)."""
    first_flag = 1 + design.predefined.shape[1]
    dense = design.predefined @ coefficients[1:first_flag]
    return coefficients[0] + dense + design.flags @ coefficients[first_flag:]


def fit_path(
    problem: PenalisedModel, penalties: Sequence[float] | Floats | None = None, rough: bool = False
) -> Path:
    """Fit every penalty. `rough` is about glmnet's default precision, and enough to compare penalties."""
    steps = [
        (step.penalty, problem.columns.original(step.solution[:, 0]), problem.deviance(step.linear[:, 0]))
        for step in problem.walk(penalties, rough)
    ]
    tried, coefficients, deviance = map(np.array, zip(*steps, strict=True))
    return Path(tried, coefficients.T, deviance)


def cross_validate(problem: PenalisedModel, penalties: Sequence[float] | Floats | None = None) -> Path:
    """Walk a problem that has folds until the held-out deviance is past its minimum.

    The best fit has full precision and the others are rough. Penalties that are given are all tried.
    """
    folds, weights = problem.folds, problem.weights[:, 0]
    if folds is None:
        raise ValueError("cross-validation needs a problem with folds")
    tried, solutions, by_fold = [], [], []
    for step in problem.walk(penalties):
        held_out = step.linear[np.arange(len(folds)), folds + 1]
        deviance = families.held_out_deviance(problem.family, problem.y, held_out)
        tried.append(step.penalty)
        solutions.append(step.solution[:, 0].copy())
        by_fold.append(np.bincount(folds, deviance * weights))
        if penalties is None and past_the_minimum(np.array(by_fold)):
            break
    path = Path(np.array(tried), problem.columns.original(np.array(solutions).T), np.sum(by_fold, axis=1))
    path.coefficients[:, path.best] = problem.polish(tried[path.best], solutions[path.best])
    return path


def past_the_minimum(by_fold: Floats) -> bool:
    """Whether smaller penalties can be skipped, given the (penalties so far, folds) held-out deviances."""
    best = int(np.argmin(by_fold.sum(axis=1)))
    since, rise = len(by_fold) - 1 - best, by_fold[-1] - by_fold[best]
    clearly_worse = rise.mean() > 3 * rise.std(ddof=1) / np.sqrt(len(rise))
    return since >= PATIENCE or (since >= 4 and bool(clearly_worse))


def make_folds(strata: Bools | Ints, count: int, seed: int) -> Ints:
    """Each patient's fold, from 0. Every stratum is spread over the folds as evenly as it can be."""
    shuffled = np.random.default_rng(seed).permutation(len(strata))
    folds = np.empty(len(strata), dtype=np.int64)
    folds[shuffled[np.argsort(strata[shuffled], kind="stable")]] = np.arange(len(strata)) % count
    return folds
