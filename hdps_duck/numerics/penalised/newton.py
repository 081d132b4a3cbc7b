"""Proximal Newton descent at one penalty, for several fits that differ only in their patients' weights."""

from dataclasses import dataclass

import numpy as np

from hdps_duck.errors import NotEstimable
from hdps_duck.numerics.arrays import Bools, Floats, Ints
from hdps_duck.numerics.penalised import families
from hdps_duck.numerics.penalised.columns import Columns
from hdps_duck.numerics.penalised.quadratic import Quadratic, floored_inverse, quadratic_of

MAX_ITERATIONS = 500
# After this many iterations, each fit's free columns get a Hessian of their own. A fit that needs more may
# have a predefined category without events, unlike the others.
SHARED_STEPS = 5
NEVER = 1e100  # the lasso penalty of a column that must stay out
NEAR = 0.9  # a column may soon enter the model if its gradient is this share of its penalty


@dataclass(frozen=True)
class Penalty:
    """The penalty lasso |b| + ridge b^2 / 2, with arrays of shape (columns, fits)."""

    lasso: Floats
    ridge: Floats

    def __getitem__(self, index: object) -> "Penalty":
        return Penalty(self.lasso[index], self.ridge[index])  # type: ignore[call-overload]

    def value(self, coefficients: Floats) -> Floats:
        return (self.lasso * np.abs(coefficients) + self.ridge * coefficients**2 / 2).sum(axis=0)

    def shrink(self, coefficients: Floats, lengths: Floats) -> Floats:
        threshold = self.lasso * lengths
        cut = np.minimum(np.maximum(coefficients, -threshold), threshold)
        return (coefficients - cut) / (1 + self.ridge * lengths)


class Newton:
    """The solver. It descends in a working set of columns, and reads the others to see if they must join."""

    def __init__(self, columns: Columns, y: Floats, family: families.Family, free: Bools) -> None:
        self.columns, self.y, self.family, self.free = columns, y[:, None], family, free
        self._working: Ints = np.empty(0, dtype=np.int64)
        self._descent: _Descent
        self._widen(np.where(free, np.inf, 0))

    def solve(
        self, start: Floats, weights: Floats, penalty: Penalty, tolerance: float
    ) -> tuple[Floats, Floats]:
        """The coefficients (columns, fits) and linear predictors (n, fits) at the minimum.

        Each column of `weights` sums to 1. A fit is done when its next step has a squared length under
        `tolerance`, which is about the mean deviance that the step would still gain.
        """
        solution = start.copy()
        self._widen(np.where(self.free | start.any(axis=1), np.inf, 0))
        while True:
            working = self._working
            solution[working], linear = self._descent.solve(
                solution[working], weights, penalty[working], tolerance
            )
            if len(working) == len(solution):
                return solution, linear
            gradient = self.columns.totals((families.mean(self.family, linear) - self.y) * weights)
            pressure = (np.abs(gradient) / np.maximum(penalty.lasso, 1e-100)).max(axis=1)
            pressure[self.free | solution.any(axis=1)] = np.inf
            self._widen(pressure)
            if np.delete(pressure, working).max() <= 1:
                return solution, linear

    def _widen(self, pressure: Floats) -> None:
        """Make room in the working set if a column outside it is near to entering, and for some more."""
        first = self.columns.first_flag
        pressure = np.r_[np.full(first, np.inf), pressure[first:]]
        needed = int(np.count_nonzero(pressure > NEAR))
        if needed == np.count_nonzero(pressure[self._working] > NEAR):
            return
        size = max(needed * 3 // 2 + 200, len(self._working))
        size = size if 1.5 * size < len(pressure) else len(pressure)
        self._working = np.sort(np.argsort(-pressure, kind="stable")[:size])
        columns = self.columns.with_flags(self._working[first:] - first)
        self._descent = _Descent(columns, self.y, self.family, self.free[self._working])


class _Descent:
    """Newton's method on all of some columns. It keeps one Hessian for as long as that still serves."""

    def __init__(self, columns: Columns, y: Floats, family: families.Family, free: Bools) -> None:
        self.columns, self.y, self.family, self.free = columns, y, family, free
        self._quadratic: Quadratic
        self._wasted = np.inf  # iterations that a new Hessian might have saved. At first there is none.

    def solve(
        self, start: Floats, weights: Floats, penalty: Penalty, tolerance: float
    ) -> tuple[Floats, Floats]:
        """As `Newton.solve`."""
        solution, predictors = start.copy(), self.columns.times(start)
        live, coefficients, linear = np.arange(start.shape[1]), start, predictors
        objective = self._objective(coefficients, linear, weights, penalty)
        for iteration in range(MAX_ITERATIONS):
            fitted = families.mean(self.family, linear)
            gradient = self.columns.totals((fitted - self.y) * weights)
            curvature = families.variance(self.family, fitted)
            curvature *= weights
            self._wasted += (iteration > 1) * len(live) / start.shape[1]
            stale = self._wasted >= self._patience() or (iteration + 1) % (2 * self._patience()) == 0
            if start.shape[1] > 1 and iteration > 3 * self._patience():
                for place, fit in enumerate(live):  # too unlike each other to share a Hessian
                    one = np.s_[:, [place]]
                    alone = self.solve(coefficients[one], weights[one], penalty[one], tolerance)
                    solution[:, [fit]], predictors[:, [fit]] = alone
                return solution, predictors
            if stale:
                self._quadratic = quadratic_of(self.columns, curvature.mean(axis=1), self.free)
                self._wasted = 0
            if iteration % 2 == 0 or stale:
                diagonal = self.columns.squares(curvature)
            own = curvature if iteration >= SHARED_STEPS else None
            step, length = self._step(coefficients, gradient, diagonal, own, penalty, tolerance)
            going = length > tolerance
            if not going.all():
                solution[:, live], predictors[:, live] = coefficients, linear
                if not going.any():
                    return solution, predictors
                live, objective, penalty = live[going], objective[going], penalty[:, going]
                coefficients, linear, weights, step, diagonal = (
                    each.compress(going, axis=1) for each in (coefficients, linear, weights, step, diagonal)
                )
            coefficients, linear, objective = self._move(
                coefficients, linear, objective, step, weights, penalty
            )
        raise NotEstimable("the penalised model did not converge: use fewer predefined covariates")

    def _patience(self) -> int:
        """The iterations that cost about as much as a new Hessian."""
        return int(np.clip(self.columns.count**2 / 20_000, 4, 30))

    def _step(
        self,
        coefficients: Floats,
        gradient: Floats,
        diagonal: Floats,
        curvature: Floats | None,
        penalty: Penalty,
        tolerance: float,
    ) -> tuple[Floats, Floats]:
        """Each fit's next step and its length. With a `curvature`, its free columns get their own Hessian."""
        quadratic, free, penalised = self._quadratic, np.flatnonzero(self.free), np.flatnonzero(~self.free)
        if curvature is None:
            alone = quadratic.free_step(gradient, diagonal)
        else:
            inverses = [floored_inverse(self.columns.gram(each, free), 1e-9) for each in curvature.T]
            alone = -np.einsum("fij,jf->if", inverses, gradient[free])
        near = np.abs(quadratic.reduce(gradient)) > NEAR * penalty.lasso[penalised]
        moving = (near | (coefficients[penalised] != 0)).any(axis=1)
        shrink = penalty[penalised[moving]].shrink
        step, length = quadratic.step(coefficients, gradient, diagonal, alone, moving, shrink, tolerance)
        return step, length + (penalty.ridge * step**2).sum(axis=0)

    def _move(
        self,
        coefficients: Floats,
        linear: Floats,
        objective: Floats,
        step: Floats,
        weights: Floats,
        penalty: Penalty,
    ) -> tuple[Floats, Floats, Floats]:
        """Take each fit's step, halved until its objective does not rise."""
        change = self.columns.times(step)
        for _ in range(50):
            moved = coefficients + step, linear + change
            reached = self._objective(*moved, weights, penalty)
            worse = ~(reached <= objective * (1 + 1e-12))
            if not worse.any():
                break
            step, change = step / (1 + worse), change / (1 + worse)
        return *moved, reached

    def _objective(self, coefficients: Floats, linear: Floats, weights: Floats, penalty: Penalty) -> Floats:
        losses = families.loss(self.family, self.y, linear)
        return np.einsum("ij,ij->j", losses, weights) + penalty.value(coefficients)
