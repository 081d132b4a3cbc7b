"""Array types, and a few operations on arrays of patients. In shapes, n counts patients and p covariates."""

import hashlib

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Bools = NDArray[np.bool_]
Ints = NDArray[np.integer]

TIME_TOLERANCE = float(np.sqrt(np.finfo(np.float64).eps))


def sum_by(groups: Ints, values: Floats, size: int = 0) -> Floats:
    """Add up the rows of an (n, ...) array within groups that are numbered from 0."""
    columns = values.reshape(len(values), -1).T
    sums = np.stack([np.bincount(groups, column, size) for column in columns], axis=1, dtype=np.float64)
    return sums.reshape(-1, *values.shape[1:])


def crossed(*groupings: Ints | None) -> Ints | None:
    """A number from 0 for each combination of some (n,) groupings. Those that are None are passed over."""
    combined: Ints | None = None
    for groups in (each for each in groupings if each is not None):
        if combined is not None:
            groups = np.unique(combined * (np.int64(groups.max()) + 1) + groups, return_inverse=True)[1]
        combined = groups.astype(np.int64)
    return combined


def own_arm(by_arm: Floats, treated: Bools) -> Floats:
    """From a (2, n) array, which has the comparator first, take each patient's value in their own arm."""
    return np.where(treated, by_arm[1], by_arm[0])


def tied_times(time: Floats) -> Floats:
    """Make times equal that differ only by rounding error, by the rule of `aeqSurv` in R's survival.

    A time that is as near to a round number becomes that number, so that it is tied with a horizon too.
    """
    if (time == np.rint(time)).all():
        return time
    rounded = time.round(3)
    time = np.where(np.abs(time - rounded) <= TIME_TOLERANCE, rounded, time)
    distinct, place = np.unique(time, return_inverse=True)
    is_new = np.r_[True, np.diff(distinct) > TIME_TOLERANCE * max(1.0, np.abs(distinct).mean())]
    return distinct[is_new][np.cumsum(is_new) - 1][place]


def digest(*arrays: np.ndarray | None) -> bytes:
    """A SHA-256 of the types, shapes and values of some arrays of numbers."""
    total = hashlib.sha256()
    for array in arrays:
        if array is None:
            total.update(b"none")
            continue
        total.update(f"{array.dtype}{array.shape}".encode())
        total.update(array.T.ravel().data)  # designs are stored by column, so this copies nothing
    return total.digest()
