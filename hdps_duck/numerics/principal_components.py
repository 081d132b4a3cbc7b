"""Principal components of sparse flags, which are never held dense."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh
from scipy.sparse import csc_array
from scipy.sparse.linalg import LinearOperator, eigsh

from hdps_duck.numerics.arrays import Floats
from hdps_duck.numerics.block_matrix import BlockMatrix
from hdps_duck.numerics.design import Design

WIDE = 1000  # with more flags, Lanczos iteration is quicker than forming and factoring their Gram matrix


@dataclass(frozen=True)
class Components:
    """The leading m principal components of p flags."""

    centre: Floats  # (p,)
    rotation: Floats  # (p, m), any scaling included
    variances: Floats  # (m,)

    def of(self, flags: csc_array) -> Floats:
        """The components of any patients, shape (n, m)."""
        return flags @ self.rotation - self.centre @ self.rotation


def principal_components(flags: csc_array, count: int, *, scale: bool = True) -> Components:
    """Up to `count` components that vary, as R's `prcomp` finds them. Each largest loading is positive."""
    patients, width = flags.shape
    if not width:
        return Components(np.zeros(0), np.zeros((0, 0)), np.zeros(0))
    if width > WIDE and count < min(patients, width) // 10:
        centre, spread, variances, loadings = _by_lanczos(flags, count, scale)
    else:
        centre, spread, variances, loadings = _by_gram(flags, count, scale)
    kept = np.flatnonzero(variances > 1e-10 * variances[-1])[::-1]
    signs = np.sign(loadings[np.abs(loadings[:, kept]).argmax(axis=0), kept])
    return Components(centre, loadings[:, kept] * signs / spread[:, None], variances[kept])


def _by_lanczos(flags: csc_array, count: int, scale: bool) -> tuple[Floats, ...]:
    """The flags' centres and spreads, and the leading eigenvalues and eigenvectors, by Lanczos iteration."""
    patients, width = flags.shape
    numbers = flags.astype(np.float64)
    centre = numbers.sum(axis=0) / patients
    spread = np.sqrt(centre * (1 - centre) * patients / (patients - 1)) if scale else np.ones(width)
    spread[spread == 0] = 1

    def covariance_times(vector: Floats) -> Floats:
        scores = numbers @ (vector.ravel() / spread)
        return numbers.T @ (scores - scores.mean()) / spread / (patients - 1)

    operator = LinearOperator((width, width), covariance_times, dtype=np.float64)
    return centre, spread, *eigsh(operator, count, which="LA", v0=np.random.default_rng(0).random(width))


def _by_gram(flags: csc_array, count: int, scale: bool) -> tuple[Floats, ...]:
    """The same four arrays, from the whole covariance matrix."""
    patients, width = flags.shape
    gram = BlockMatrix(Design(np.empty((patients, 0)), flags, ())).gram()
    centre = gram[0, 1:] / patients
    covariance = (gram[1:, 1:] - np.outer(gram[0, 1:], centre)) / (patients - 1)
    spread = np.sqrt(np.diag(covariance)) if scale else np.ones(width)
    spread[spread == 0] = 1
    wanted = max(width - count, 0), width - 1
    return centre, spread, *eigh(covariance / np.outer(spread, spread), subset_by_index=wanted)
