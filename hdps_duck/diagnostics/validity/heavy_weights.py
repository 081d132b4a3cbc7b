"""Whether so few patients carry the weight that a robust interval cannot be trusted."""

import numpy as np

from hdps_duck.arrays import Bools, Floats


def heaviest_share(weights: Floats, treated: Bools) -> float:
    """The share of a contrast's variance that its heaviest patient would cause, whatever the outcome.

    The sandwich learns the variance from the events that happened. When a few heavy patients stand for a
    whole group and by chance have none, the estimate is far off and its interval narrow, even with balance.
    """
    squares = np.square(weights / np.where(treated, weights[treated].sum(), weights[~treated].sum()))
    return float(squares.max() / squares.sum())
