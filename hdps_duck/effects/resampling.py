"""Bootstrap resamples, and the intervals that their estimates give."""

from collections.abc import Sequence

import numpy as np

from hdps_duck.arrays import Ints
from hdps_duck.effects.intervals import linear_scale, percentile_interval
from hdps_duck.effects.records import Effect

MAX_FAILED = 0.025  # more than this could fill a whole tail of the interval


def resample_sets(sets: Ints, random: np.random.Generator) -> tuple[Ints, Ints]:
    """Draw whole matched sets with replacement: the rows, and a new set number for each."""
    rows = np.flatnonzero(sets >= 0)
    rows = rows[np.argsort(sets[rows], kind="stable")]
    _, starts, sizes = np.unique(sets[rows], return_index=True, return_counts=True)
    drawn = random.integers(len(sizes), size=len(sizes))
    numbers = np.repeat(np.arange(len(drawn)), sizes[drawn])
    offsets = starts[drawn] - (np.cumsum(sizes[drawn]) - sizes[drawn])
    return rows[offsets[numbers] + np.arange(len(numbers))], numbers


def bootstrap_interval(effect: Effect, replicates: Sequence[Effect]) -> Effect:
    """The same estimate with a percentile interval, or none if too many replicates have no answer."""
    if effect.status != "ok":
        return effect
    failed = [replicate.status for replicate in replicates if replicate.status != "ok"]
    if len(failed) > MAX_FAILED * len(replicates):
        status = f"too many bootstrap resamples have no estimate ({failed[0]}). Remove `bootstrap`"
        return effect.emptied(status)
    values = [linear_scale(replicate) for replicate in replicates if replicate.status == "ok"]
    return percentile_interval(effect, np.array(values))
