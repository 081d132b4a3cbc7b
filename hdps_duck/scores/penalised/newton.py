"""Proximal Newton descent at one penalty, for several fits that differ only in their patients' weights."""

from dataclasses import dataclass

import numpy as np

from hdps_duck.arrays import Bools, Floats, Ints
from hdps_duck.errors import NotEstimable
from hdps_duck.scores.penalised import families
from hdps_duck.scores.penalised.columns import Columns
from hdps_duck.scores.penalised.quadratic import Quadratic, floored_inverse

MAX_COLUMNS = 8_000  # in the model at once: their Hessian is dense
MAX_ITERATIONS = 500
SHARED_STEPS = 5  # a fit that needs more may have a predefined category without events, unlike the others
NEVER = 1e100  # the lasso penalty of a column that must stay out


@dataclass(frozen=True)
class Penalty:
    """lasso |b| + ridge b^2 / 2, with arrays of shape (columns, fits)."""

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
    """Keeps one Hessian, on a working set of columns, for as long as it serves."""

    def __init__(self, columns: Columns, y: Floats, family: families.Family, free: Bools) -> None:
        self.columns, self.y, self.family, self.free = columns, y[:, None], family, free
        self._working: Ints = np.empty(0, dtype=np.int64)
        self._quadratic: Quadratic
        self._wasted = 0.0  # iterations that a new Hessian might have saved

    def solve(
        self, start: Floats, weights: Floats, penalty: Penalty, tolerance: float
    ) -> tuple[Floats, Floats]:
        """The coefficients (columns, fits) and linear predictors (n, fits) at the minimum.

        Each column of `weights` sums to 1. A fit is done when its next step has a squared length under
        `tolerance`, which is about the mean deviance that the step would still gain.
        """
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
            if self._widen(coefficients, gradient, penalty) or stale:
                hessian = self.columns.gram(curvature.mean(axis=1), self._working)
                self._quadratic = Quadratic(hessian, self.free[self._working])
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
        return int(np.clip(len(self._working) ** 2 / 20_000, 4, 30))

    def _widen(self, coefficients: Floats, gradient: Floats, penalty: Penalty) -> bool:
        """If a column outside the working set wants in, take it and plenty of the next in line."""
        urge = (np.abs(gradient) / np.maximum(penalty.lasso, 1e-100)).max(axis=1)
        urge[self.free | coefficients.any(axis=1)] = np.inf
        needed = int(np.count_nonzero(urge > 1))
        if needed == np.count_nonzero(urge[self._working] > 1):
            return False
        if needed > MAX_COLUMNS:
            raise NotEstimable(
                f"the penalised model needs {needed:,} columns at once and the limit is "
                f"{MAX_COLUMNS:,}: lower k, or use the lasso"
            )
        size = max(3 * needed + 200, len(self._working) * 3 // 2)
        size = min(size if 1.5 * size < len(urge) else len(urge), MAX_COLUMNS)
        self._working = np.sort(np.argsort(-urge, kind="stable")[:size])
        return True

    def _step(
        self,
        coefficients: Floats,
        gradient: Floats,
        diagonal: Floats,
        curvature: Floats | None,
        penalty: Penalty,
        tolerance: float,
    ) -> tuple[Floats, Floats]:
        """Given each fit's `curvature`, its free columns get a Hessian of their own."""
        working, quadratic, step = self._working, self._quadratic, np.zeros_like(coefficients)
        free, penalised = working[quadratic.free], working[~quadratic.free]
        if curvature is None:
            alone = quadratic.free_step(gradient[working], diagonal[working])
        else:
            inverses = [floored_inverse(self.columns.gram(each, free), 1e-9) for each in curvature.T]
            alone = -np.einsum("fij,jf->if", inverses, gradient[free])
        near = np.abs(quadratic.reduce(gradient[working])) > 0.9 * penalty.lasso[penalised]
        moving = (near | (coefficients[penalised] != 0)).any(axis=1)
        shrink = penalty[penalised[moving]].shrink
        step[working], length = quadratic.step(
            coefficients[working], gradient[working], diagonal[working], alone, moving, shrink, tolerance
        )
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
