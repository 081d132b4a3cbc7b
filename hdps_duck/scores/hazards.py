"""Proportional hazards as a weighted Poisson regression, which any learner can fit.

Given the baseline, a Cox model's likelihood is that of a rate: the event over the baseline hazard that the
patient lived through, weighted by that hazard. Each arm has its own baseline.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from hdps_duck.arrays import Bools, Floats, Ints


def at_risk(slot: Ints, weights: Floats | None = None) -> Floats:
    """The patients, or their weight, still followed at each distinct time. `slot` numbers those from 0."""
    return np.bincount(slot, weights)[::-1].cumsum(dtype=np.float64)[::-1]


def breslow(slot: Ints, events: Bools | Floats, relative: Floats | None = None) -> Floats:
    """The cumulative baseline hazard at each distinct time. Without relative hazards it is Nelson-Aalen's."""
    return np.cumsum(np.bincount(slot, events) / at_risk(slot, relative))


@dataclass(frozen=True)
class Baseline:
    """Cumulative hazards as step functions: the comparator's, then the target's."""

    times: tuple[Floats, ...]
    cumulative: tuple[Floats, ...]  # each led by a 0

    @classmethod
    def of(cls, time: Floats, event: Bools, treated: Bools, relative: Floats | None = None) -> Self:
        """Breslow's estimator, with steps such that equal relative hazards give Kaplan-Meier."""
        times, cumulative = [], []
        for arm in (~treated, treated):
            distinct, slot = np.unique(time[arm], return_inverse=True)
            events = np.bincount(slot, event[arm])
            followed, exposed = at_risk(slot), at_risk(slot, None if relative is None else relative[arm])
            steps = -np.log1p(-events / np.maximum(followed, events + 0.5)) * followed / exposed
            times.append(distinct[events > 0])
            cumulative.append(np.r_[0, steps[events > 0].cumsum()])
        return cls(tuple(times), tuple(cumulative))

    def by(self, time: Floats | float, treated: Bools | bool) -> Floats:
        """The cumulative hazard up to and including a time."""
        comparator, target = (
            cumulative[np.searchsorted(times, time, side="right")]
            for times, cumulative in zip(self.times, self.cumulative, strict=True)
        )
        return np.where(treated, target, comparator)

    def rates(self, time: Floats, event: Bools, treated: Bools) -> tuple[Floats, Floats]:
        """The response of the Poisson regression, and its weights, which average 1."""
        exposure = self.by(time, treated)
        exposure /= exposure.mean() or 1
        return event / np.where(event, exposure, 1), exposure
