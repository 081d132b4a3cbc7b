"""Array types, sums by group and tied times. In shapes, n counts patients and p counts covariates."""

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


def tied_times(time: Floats) -> Floats:
    """Times that differ only by rounding error made equal, by the rule of `aeqSurv` in R's survival.

    A time that is as near to a round number becomes that number, so that it is tied with a horizon too.
    """
    if (time == np.rint(time)).all():
        return time
    rounded = time.round(3)
    time = np.where(np.abs(time - rounded) <= TIME_TOLERANCE, rounded, time)
    distinct, place = np.unique(time, return_inverse=True)
    is_new = np.r_[True, np.diff(distinct) > TIME_TOLERANCE * max(1.0, np.abs(distinct).mean())]
    return distinct[is_new][np.cumsum(is_new) - 1][place]
