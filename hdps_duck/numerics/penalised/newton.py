"""Proximal Newton descent at one penalty, for several fits that differ only in their patients' weights."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from hdps_duck.errors import NotEstimable
from hdps_duck.numerics.arrays import Bools, Floats, Ints
from hdps_duck.numerics.penalised import families
from hdps_duck.numerics.penalised.columns import Columns, inverse_power

MAX_COLUMNS = 8_000  # in the model at once: their Hessian is dense
MAX_ITERATIONS = 500
# After this many iterations, each fit's free columns get a Hessian of their own. A fit that needs more may
# have a predefined category without events, unlike the others.
SHARED_STEPS = 5
NEVER = 1e100  # the lasso penalty of a column that must stay out

MAX_INNER_ITERATIONS = 400

# A proximal operator: it takes coefficients and a step length for each, and shrinks them by the penalty.
Shrink = Callable[[Floats, Floats], Floats]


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
    """The solver. It keeps one Hessian, of a working set of columns, for as long as that still serves."""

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
        """Widen the working set if a gradient outside it exceeds its penalty, and say whether it was."""
        pressure = (np.abs(gradient) / np.maximum(penalty.lasso, 1e-100)).max(axis=1)
        pressure[self.free | coefficients.any(axis=1)] = np.inf
        needed = int(np.count_nonzero(pressure > 1))
        if needed == np.count_nonzero(pressure[self._working] > 1):
            return False
        if needed > MAX_COLUMNS:
            raise NotEstimable(
                f"the penalised model needs {needed:,} columns at once and the limit is "
                f"{MAX_COLUMNS:,}: lower k, or use the lasso"
            )
        size = max(3 * needed + 200, len(self._working) * 3 // 2)
        size = min(size if 1.5 * size < len(pressure) else len(pressure), MAX_COLUMNS)
        self._working = np.sort(np.argsort(-pressure, kind="stable")[:size])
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
        """Each fit's next step and its length. With a `curvature`, its free columns get their own Hessian."""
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


class Quadratic:
    """A Hessian with its unpenalised (free) columns solved out.

    It serves several folds and penalties: each brings its own diagonal and borrows only the correlations.
    Gradients are exact, so an approximate Hessian costs iterations and no accuracy. The arrays of a step are
    (columns, fits), and a step's length is its square under the Hessian.
    """

    def __init__(self, hessian: Floats, free: Bools) -> None:
        self.free, self._diagonal = free, np.maximum(np.diag(hessian), 1e-30)[:, None]
        block, cross = hessian[np.ix_(free, free)], hessian[np.ix_(free, ~free)]
        root = np.sqrt(self._diagonal[free])
        self._regression = inverse_power(block / root / root.T, 1) @ (cross / root) / root
        self._inverse = floored_inverse(block, 1e-3)
        rest = hessian[np.ix_(~free, ~free)] - cross.T @ self._regression
        self._root = np.sqrt(np.maximum(np.diag(rest), 0)[:, None] + 1e-4 * self._diagonal[~free])
        self._rest = (rest / self._root / self._root.T).astype(np.float32)
        np.fill_diagonal(self._rest, np.maximum(np.diag(self._rest), 0) + 1e-5)

    def reduce(self, gradient: Floats) -> Floats:
        """The gradient of the penalised columns, were the free ones at their best."""
        return gradient[~self.free] - self._regression.T @ gradient[self.free]

    def free_step(self, gradient: Floats, diagonal: Floats) -> Floats:
        """The Newton step of the free columns alone."""
        return -self._inverse @ gradient[self.free] * (self._diagonal[0] / diagonal[0])

    def step(
        self,
        coefficients: Floats,
        gradient: Floats,
        diagonal: Floats,
        alone: Floats,
        moving: Bools,
        shrink: Shrink,
        tolerance: float,
    ) -> tuple[Floats, Floats]:
        """Each fit's step and its length. Of the penalised columns, only those marked `moving` change."""
        rows = np.flatnonzero(~self.free)[moving]
        scale = self._root[moving] * np.sqrt(np.maximum(diagonal[rows] / self._diagonal[rows], 1e-12))
        matrix = self._rest if moving.all() else self._rest[moving][:, moving]
        slope = self.reduce(gradient)[moving] / scale
        step = np.zeros_like(coefficients)
        step[rows] = (
            _accelerate(matrix, coefficients[rows], slope, scale, shrink, tolerance) - coefficients[rows]
        )
        step[self.free] = alone - self._regression[:, moving] @ step[rows]
        change = step[rows] * scale
        length = (change * (matrix @ change.astype(np.float32))).sum(axis=0)
        return step, length - (alone * gradient[self.free]).sum(axis=0)


def floored_inverse(matrix: Floats, floor: float) -> Floats:
    """The inverse with a floor under the eigenvalues of the correlations, which separation takes to 0."""
    root = np.sqrt(np.maximum(np.diag(matrix), 1e-12 * matrix[0, 0]))
    values, vectors = np.linalg.eigh(matrix / root / root[:, None])
    vectors /= root[:, None]
    return (vectors / np.maximum(values, floor)) @ vectors.T


def _accelerate(
    matrix: np.ndarray, start: Floats, slope: Floats, scale: Floats, shrink: Shrink, tolerance: float
) -> Floats:
    """FISTA (Beck and Teboulle 2009), restarted whenever momentum points uphill."""
    largest = _largest_eigenvalue(matrix)
    rate = 1 / (largest * scale)
    lengths, enough = rate / scale, None
    current, ahead, age = start, start, np.zeros(start.shape[1])
    for _ in range(MAX_INNER_ITERATIONS):
        moved = shrink(
            ahead - rate * (slope + matrix @ ((ahead - start) * scale).astype(np.float32)), lengths
        )
        pull, travel = (moved - ahead) * scale, moved - current
        residual = np.einsum("ij,ij->j", pull, pull) * largest**2
        enough = np.maximum(residual / 400, tolerance / 100) if enough is None else enough
        if (residual <= enough).all():
            break
        age = (age + 1) * (np.einsum("ij,ij->j", pull, travel * scale) > 0)
        current, ahead = moved, moved + travel * (age / (age + 3))
    return moved


def _largest_eigenvalue(matrix: np.ndarray) -> float:
    """A little more than power iteration finds, since that approaches the eigenvalue from below."""
    vector, value = 1 + np.sin(np.arange(len(matrix), dtype=np.float32) ** 2), 1.0
    for _ in range(12 if len(matrix) else 0):
        vector = matrix @ (vector / np.sqrt(vector @ vector))
        value = float(np.sqrt(vector @ vector))
    return max(1.2 * value, 1.2)
