"""The odds ratio that strata have in common."""

import numpy as np

from hdps_duck.arrays import Bools, Ints
from hdps_duck.effects.intervals import wald
from hdps_duck.effects.records import Effect
from hdps_duck.errors import NotEstimable


def common_odds_ratio(event: Bools, treated: Bools, strata: Ints) -> Effect:
    """Mantel and Haenszel's estimate, with the variance of Robins, Breslow and Greenland (1986)."""
    tables = np.bincount(4 * strata + 2 * ~treated + ~event, minlength=4 * (strata.max() + 1)).reshape(-1, 4)
    tables = tables[tables.any(axis=1)]
    size = tables.sum(axis=1)
    a, b, c, d = tables.T / size
    agreeing, opposing = a * d * size, b * c * size
    r, s = agreeing.sum(), opposing.sum()
    if not (r and s):
        raise NotEstimable("within the strata, every event points to the same arm")
    variance = ((a + d) / r + (b + c) / s) @ (agreeing / r + opposing / s) / 2
    return wald("odds_ratio", np.log(r / s), variance)
