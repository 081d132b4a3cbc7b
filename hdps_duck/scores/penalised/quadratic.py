"""The penalised quadratic problem inside each Newton step."""

from collections.abc import Callable

import numpy as np

from hdps_duck.arrays import Bools, Floats
from hdps_duck.scores.penalised.columns import inverse_power

MAX_ITERATIONS = 400

# From coefficients and a step length for each, to the coefficients that the penalty leaves.
Shrink = Callable[[Floats, Floats], Floats]


class Quadratic:
    """A Hessian with its unpenalised columns solved out.

    It serves several folds and penalties: each brings its own diagonal and borrows only the correlations.
    Gradients are exact, so an approximate Hessian costs iterations and no accuracy.
    """

    def __init__(self, hessian: Floats, free: Bools) -> None:
        root = np.sqrt(np.maximum(np.diag(hessian), 1e-30))
        correlation = hessian / root / root[:, None]
        self.free = free
        self._inverse = inverse_power(correlation[np.ix_(free, free)], 1)
        self._regression = self._inverse @ correlation[np.ix_(free, ~free)]
        rest = correlation[np.ix_(~free, ~free)] - correlation[np.ix_(~free, free)] @ self._regression
        self._left = np.sqrt(np.maximum(np.diag(rest), 0) + 1e-4)[:, None]
        self._rest = (rest / self._left / self._left.T).astype(np.float32)
        np.fill_diagonal(self._rest, np.maximum(np.diag(self._rest), 0) + 1e-5)
        self._largest = _largest_eigenvalue(self._rest)

    def step(
        self, coefficients: Floats, gradient: Floats, diagonal: Floats, shrink: Shrink, tolerance: float
    ) -> tuple[Floats, Floats]:
        """Each fit's step, and the step's squared length under the Hessian. Arrays are (columns, fits)."""
        free, root = self.free, np.sqrt(np.maximum(diagonal, 1e-30))
        slope = gradient / root
        scale = root[~free] * self._left
        reduced = (slope[~free] - self._regression.T @ slope[free]) / self._left
        moved = self._accelerate(coefficients[~free], reduced, scale, shrink, tolerance)
        step = np.empty_like(coefficients)
        step[~free] = moved - coefficients[~free]
        change, alone = step[~free] * scale, self._inverse @ slope[free]
        step[free] = -(alone + self._regression @ (change / self._left)) / root[free]
        length = (alone * slope[free]).sum(axis=0) + (change * self._times(change)).sum(axis=0)
        return step, length

    def _times(self, change: Floats) -> np.ndarray:
        return self._rest @ change.astype(np.float32)

    def _accelerate(
        self, start: Floats, slope: Floats, scale: Floats, shrink: Shrink, tolerance: float
    ) -> Floats:
        """FISTA (Beck and Teboulle 2009), restarted whenever momentum points uphill."""
        rate = 1 / (self._largest * scale)
        lengths, enough = rate / scale, None
        current, ahead, age = start, start, np.zeros(start.shape[1])
        for _ in range(MAX_ITERATIONS):
            moved = shrink(ahead - rate * (slope + self._times((ahead - start) * scale)), lengths)
            pull, travel = (moved - ahead) * scale, moved - current
            residual = np.einsum("ij,ij->j", pull, pull) * self._largest**2
            enough = np.maximum(residual / 400, tolerance / 100) if enough is None else enough
            if (residual <= enough).all():
                break
            age = (age + 1) * (np.einsum("ij,ij->j", pull, travel * scale) > 0)
            current, ahead = moved, moved + travel * (age / (age + 3))
        return moved


def _largest_eigenvalue(matrix: np.ndarray) -> float:
    """A little above the estimate from power iteration, which approaches from below."""
    vector, value = np.random.default_rng(0).random(len(matrix), dtype=np.float32), 1.0
    for _ in range(30 if len(matrix) else 0):
        vector = matrix @ (vector / np.linalg.norm(vector))
        value = float(np.linalg.norm(vector))
    return max(1.1 * value, 1.0)
