"""Sums over the patients who are still followed, in time linear in their number."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from hdps_duck.arrays import Floats, Ints


@dataclass(frozen=True)
class Timeline:
    """The distinct (stratum, time) pairs in order. Each is a slot, and has one risk set."""

    time: Floats  # (slots,)
    first: Ints  # (slots,) the first slot of the same stratum
    last: Ints  # (slots,) and its last

    @classmethod
    def of(cls, time: Floats, strata: Ints | None = None) -> tuple[Self, Ints]:
        """The timeline, and the slot in which each patient's follow-up ends."""
        slot, times = pd.factorize(time, sort=True)
        keys = np.arange(len(times))
        if strata is not None:
            slot, keys = pd.factorize(strata.astype(np.int64) * len(times) + slot, sort=True)
        stratum, position = np.divmod(keys, len(times))
        first, end = np.searchsorted(stratum, stratum), np.searchsorted(stratum, stratum, side="right")
        return cls(times[position], first, end - 1), slot

    def __len__(self) -> int:
        return len(self.time)

    def from_here_on(self, values: Floats) -> Floats:
        """For each slot, the sum over itself and the later slots of its stratum."""
        sums = np.concatenate([np.cumsum(values[::-1], axis=0)[::-1], np.zeros_like(values[:1])])
        return sums[:-1] - sums[self.last + 1]

    def up_to_here(self, values: Floats) -> Floats:
        """For each slot, the sum over itself and the earlier slots of its stratum."""
        sums = np.concatenate([np.zeros_like(values[:1]), np.cumsum(values, axis=0)])
        return sums[1:] - sums[self.first]
