"""One Newton step of a penalised model: the minimum of a quadratic plus the penalty."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from scipy.sparse.linalg import LinearOperator

from hdps_duck.numerics.arrays import Bools, Floats
from hdps_duck.numerics.penalised.columns import Columns, inverse_power

MAX_INNER_ITERATIONS = 400
# A Hessian is written out if it has few cells for each flag that is set, since it is then the faster to
# multiply by. But it takes too much memory beyond the largest size, and too little time below the smallest.
CELLS_PER_FLAG = 6
SMALLEST_UNWRITTEN, LARGEST_WRITTEN = 1_000, 6_000

# A proximal operator: it takes coefficients and a step length for each, and shrinks them by the penalty.
Shrink = Callable[[Floats, Floats], Floats]
Matrix: TypeAlias = np.ndarray | LinearOperator


def quadratic_of(columns: Columns, curvature: Floats, free: Bools) -> "Quadratic":
    """The quadratic of X' W X for (n,) weights, in whichever form is the cheaper."""
    largest = np.clip(np.sqrt(CELLS_PER_FLAG * columns.flags.nnz), SMALLEST_UNWRITTEN - 1, LARGEST_WRITTEN)
    if columns.count <= largest:
        return WrittenQuadratic(columns.gram(curvature, np.arange(columns.count)), free)
    return SparseQuadratic(columns, curvature, free)


class Quadratic(ABC):
    """A Hessian with its unpenalised (free) columns solved out.

    It serves several folds and penalties: each brings its own diagonal and borrows only the correlations.
    Gradients are exact, so an approximate Hessian costs iterations and no accuracy. The arrays of a step are
    (columns, fits), and a step's length is its square under the Hessian.
    """

    def __init__(self, rows_of_free: Floats, diagonal: Floats, free: Bools) -> None:
        self.free, self._diagonal = free, np.maximum(diagonal, 1e-30)[:, None]
        block, self._cross = rows_of_free[:, free], rows_of_free[:, ~free]
        root = np.sqrt(self._diagonal[free])
        self._regression = inverse_power(block / root / root.T, 1) @ (self._cross / root) / root
        self._inverse = floored_inverse(block, 1e-3)
        left = np.maximum(diagonal[~free] - np.einsum("ij,ij->j", self._cross, self._regression), 0)
        self._root = np.sqrt(left[:, None] + 1e-4 * self._diagonal[~free])

    @abstractmethod
    def _among(self, moving: Bools) -> Matrix:
        """What is left of some penalised columns' Hessian, scaled by `_root`, in single precision."""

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
        matrix = self._among(moving)
        slope = self.reduce(gradient)[moving] / scale
        step = np.zeros_like(coefficients)
        step[rows] = (
            _accelerate(matrix, coefficients[rows], slope, scale, shrink, tolerance) - coefficients[rows]
        )
        step[self.free] = alone - self._regression[:, moving] @ step[rows]
        change = step[rows] * scale
        length = (change * (matrix @ change.astype(np.float32))).sum(axis=0)
        return step, length - (alone * gradient[self.free]).sum(axis=0)


class WrittenQuadratic(Quadratic):
    """The quadratic of a Hessian that is given whole."""

    def __init__(self, hessian: Floats, free: Bools) -> None:
        super().__init__(hessian[free], np.diag(hessian), free)
        rest = hessian[np.ix_(~free, ~free)]
        rest -= self._cross.T @ self._regression
        rest /= self._root
        rest /= self._root.T
        self._rest = rest.astype(np.float32)
        np.fill_diagonal(self._rest, np.maximum(np.diag(self._rest), 0) + 1e-5)

    def _among(self, moving: Bools) -> Matrix:
        return self._rest if moving.all() else self._rest[moving][:, moving]


class SparseQuadratic(Quadratic):
    """The quadratic of a Hessian that is never formed. Each product with it passes over the flags twice."""

    def __init__(self, columns: Columns, curvature: Floats, free: Bools) -> None:
        weights = curvature[:, None]
        of_free = columns.times(np.equal.outer(np.arange(columns.count), np.flatnonzero(free)) * 1.0)
        super().__init__(columns.totals(of_free * weights).T, columns.squares(weights)[:, 0], free)
        self._rooted = columns.rooted(curvature, ~free)
        self._rooted.data /= self._root[self._rooted.indices, 0]

    def _among(self, moving: Bools) -> Matrix:
        rooted = self._rooted if moving.all() else self._rooted[:, moving]
        transposed = rooted.T
        cross, regression = (
            (each / self._root.T)[:, moving].astype(np.float32) for each in (self._cross, self._regression)
        )

        def times(vectors: np.ndarray) -> np.ndarray:
            # The last term outweighs the rounding of a column that the free ones all but explain.
            return transposed @ (rooted @ vectors) - cross.T @ (regression @ vectors) + vectors / 1000

        return LinearOperator((rooted.shape[1],) * 2, times, matmat=times, dtype=np.float32)


def floored_inverse(matrix: Floats, floor: float) -> Floats:
    """The inverse with a floor under the eigenvalues of the correlations, which separation takes to 0."""
    root = np.sqrt(np.maximum(np.diag(matrix), 1e-12 * matrix[0, 0]))
    values, vectors = np.linalg.eigh(matrix / root / root[:, None])
    vectors /= root[:, None]
    return (vectors / np.maximum(values, floor)) @ vectors.T


def _accelerate(
    matrix: Matrix, start: Floats, slope: Floats, scale: Floats, shrink: Shrink, tolerance: float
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


def _largest_eigenvalue(matrix: Matrix) -> float:
    """A little more than power iteration finds, since that approaches the eigenvalue from below."""
    vector, value = 1 + np.sin(np.arange(matrix.shape[0], dtype=np.float32) ** 2), 1.0
    for _ in range(12 if len(vector) else 0):
        vector = matrix @ (vector / np.sqrt(vector @ vector))
        value = float(np.sqrt(vector @ vector))
    return max(1.2 * value, 1.2)
