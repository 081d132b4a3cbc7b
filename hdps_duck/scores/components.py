"""Principal components of sparse flags, from their Gram matrix, so that they are never held dense."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh
from scipy.sparse import csc_array

from hdps_duck.arrays import Floats
from hdps_duck.scores.blocks import BlockMatrix
from hdps_duck.scores.records import Design


@dataclass(frozen=True)
class Components:
    centre: Floats  # (p,)
    rotation: Floats  # (p, m), any scaling included
    variances: Floats  # (m,)

    def of(self, flags: csc_array) -> Floats:
        """The components of any patients, shape (n, m)."""
        return flags @ self.rotation - self.centre @ self.rotation


def principal_components(flags: csc_array, count: int, *, scale: bool = True) -> Components:
    """R's `prcomp`, up to `count` components that vary. Each one's largest loading is positive."""
    patients, width = flags.shape
    if not width:
        return Components(np.zeros(0), np.zeros((0, 0)), np.zeros(0))
    gram = BlockMatrix(Design(np.empty((patients, 0)), flags, ())).gram()
    centre = gram[0, 1:] / patients
    covariance = (gram[1:, 1:] - np.outer(gram[0, 1:], centre)) / (patients - 1)
    spread = np.sqrt(np.diag(covariance)) if scale else np.ones(width)
    spread[spread == 0] = 1
    wanted = max(width - count, 0), width - 1
    variances, loadings = eigh(covariance / np.outer(spread, spread), subset_by_index=wanted)
    kept = np.flatnonzero(variances > 1e-10 * variances[-1])[::-1]
    signs = np.sign(loadings[np.abs(loadings[:, kept]).argmax(axis=0), kept])
    return Components(centre, loadings[:, kept] * signs / spread[:, None], variances[kept])
