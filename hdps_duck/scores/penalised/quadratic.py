"""The penalised quadratic problem inside each Newton step."""

from collections.abc import Callable

import numpy as np

from hdps_duck.arrays import Bools, Floats
from hdps_duck.scores.penalised.columns import inverse_power

MAX_ITERATIONS = 400

# From coefficients and a step length for each, to the coefficients that the penalty leaves.
Shrink = Callable[[Floats, Floats], Floats]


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
    """The inverse, as if no eigenvalue of the correlations were under the floor. Separation makes them so."""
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
    for _ in range(MAX_ITERATIONS):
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
    """Somewhat above the estimate from power iteration, which approaches from below."""
    vector, value = 1 + np.sin(np.arange(len(matrix), dtype=np.float32) ** 2), 1.0
    for _ in range(12 if len(matrix) else 0):
        vector = matrix @ (vector / np.sqrt(vector @ vector))
        value = float(np.sqrt(vector @ vector))
    return max(1.2 * value, 1.2)
