"""How far the distribution of a number differs between two weighted arms.

Equal means can hide unequal distributions, as when one arm has the middle-aged and the other the young and
the old. Both the choice of a spline and the balance check look for that here.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from hdps_duck.numerics.arrays import Bools, Floats

CUTS = 20


@dataclass(frozen=True)
class Gaps:
    """The arms' shares of patients at or below each of some cuts, compared as arrays of shape (cuts,)."""

    cuts: Floats
    smd: Floats  # target minus comparator, standardised as for any binary covariate
    std_error: Floats  # of `smd` if the arms were alike, with the weights taken as known


def measurements(predefined: pd.DataFrame) -> dict[str, Floats]:
    """The predefined numbers that have more than two values, so that a mean does not describe them fully."""
    return {
        name: values.to_numpy(float)
        for name, values in predefined.items()
        if not isinstance(values.dtype, pd.CategoricalDtype) and _has_a_middle(values.to_numpy(float))
    }


def _has_a_middle(values: Floats) -> bool:
    lowest, highest = np.fmin.reduce(values, initial=np.inf), np.fmax.reduce(values, initial=-np.inf)
    return bool(((values > lowest) & (values < highest)).any())


def distribution_gaps(values: Floats, treated: Bools, weights: Floats) -> Gaps:
    """Compare the arms at about every twentieth of an (n,) number, among the patients who have it.

    The cuts depend on the values alone. A constant has none, and an arm without weight gives NaN.
    """
    if not (known := ~np.isnan(values)).all():
        values, treated, weights = values[known], treated[known], weights[known]
    cuts = landmarks(values, (np.arange(CUTS) + 0.5) / CUTS)
    cuts = cuts[cuts < values.max(initial=-np.inf)]
    cell = np.searchsorted(cuts, values) + (len(cuts) + 1) * treated
    sums, squares = (
        np.bincount(cell, each, 2 * len(cuts) + 2).reshape(2, -1).cumsum(axis=1)
        for each in (weights, np.square(weights))
    )
    with np.errstate(invalid="ignore", divide="ignore"):
        share, squares = sums[:, :-1] / sums[:, -1:], squares / np.square(sums[:, -1:])
        difference, spread = share[1] - share[0], np.sqrt((share * (1 - share)).mean(axis=0))
        error = np.sqrt(_variance_if_alike(share, squares[:, :-1], squares[:, -1:]))
        return Gaps(cuts, np.where(difference == 0, 0, difference / spread), error / spread)


def _variance_if_alike(share: Floats, squares_below: Floats, squares: Floats) -> Floats:
    """The variance of the difference in (2, cuts) shares, from each arm's squared shares of its weight.

    Each side of a cut counts at the size that both arms together give it. An arm's own count would make a
    tail that is thin by chance look precisely known.
    """
    pooled = (share / squares).sum(axis=0) / (1 / squares).sum()
    below = np.where(share > 0, squares_below / share, squares)
    above = np.where(share < 1, (squares - squares_below) / (1 - share), squares)
    return pooled * (1 - pooled) * (below * (1 - pooled) + above * pooled).sum(axis=0)


def landmarks(values: Floats, shares: Floats) -> Floats:
    """The distinct quantiles of a number at some shares, or all of its values if there are no more.

    No value counts for more patients than lie between two quantiles. Otherwise most quantiles of a skewed
    count would be zero, and none would be left for the patients who have more.
    """
    distinct, counts = np.unique(values, return_counts=True)
    if len(distinct) <= len(shares):
        return distinct
    commonest = np.sort(counts)[: -len(shares) - 1 : -1]
    others = counts.sum() - np.cumsum(commonest) + commonest
    most = (others / np.arange(len(shares), 0, -1)).min()
    cumulative = np.cumsum(np.minimum(counts, most))
    return np.unique(distinct[np.searchsorted(cumulative, shares * cumulative[-1])])
