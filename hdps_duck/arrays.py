"""Names for the array types, and sums by group. In shapes, n counts patients and p counts covariates."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Bools = NDArray[np.bool_]
Ints = NDArray[np.integer]


def sum_by(groups: Ints, values: Floats, size: int = 0) -> Floats:
    """Add up the rows of an (n, ...) array within groups that are numbered from 0."""
    columns = values.reshape(len(values), -1).T
    sums = np.stack([np.bincount(groups, column, size) for column in columns], axis=1, dtype=np.float64)
    return sums.reshape(-1, *values.shape[1:])
