"""Sums over risk sets, baseline hazards and the cumulative incidence, in time linear in the patients."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from hdps_duck.numerics.arrays import Bools, Floats, Ints
from hdps_duck.numerics.intervals import Mean
from hdps_duck.remembering import remembered

CENSORED, EVENT, COMPETING = range(3)


@dataclass(frozen=True)
class Timeline:
    """The distinct (stratum, time) pairs in order. Each is a slot, and has one risk set."""

    time: Floats  # (slots,)
    first: Ints  # (slots,) the first slot of the same stratum
    last: Ints  # (slots,) and its last

    @classmethod
    def of(cls, time: Floats, strata: Ints | None = None) -> tuple[Self, Ints]:
        """The timeline, and the slot in which each patient's follow-up ends."""
        slot, times = distinct_times(time)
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


@remembered
def distinct_times(time: Floats) -> tuple[Ints, Floats]:
    """Each patient's place among the distinct times, and those times in order."""
    return pd.factorize(time, sort=True)


def at_risk(slot: Ints, weights: Floats | None = None) -> Floats:
    """The number or weight of patients still followed at each distinct time, which `slot` numbers from 0."""
    return np.bincount(slot, weights)[::-1].cumsum(dtype=np.float64)[::-1]


def breslow(slot: Ints, events: Bools | Floats, relative: Floats | None = None) -> Floats:
    """The cumulative baseline hazard at each distinct time. Without relative hazards it is Nelson-Aalen's."""
    return np.cumsum(np.bincount(slot, events) / at_risk(slot, relative))


@dataclass(frozen=True)
class BaselineHazard:
    """Each arm's cumulative baseline hazard as a step function: the comparator's, and then the target's.

    It turns proportional hazards into a weighted Poisson regression, which any learner can fit. Given the
    baseline, a Cox model's likelihood is that of a rate: the event over the baseline hazard that the patient
    lived through, weighted by that hazard.
    """

    times: tuple[Floats, ...]
    cumulative: tuple[Floats, ...]  # each starts with the 0 that holds before the first time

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


@dataclass(frozen=True)
class Spells:
    """Follow-up as rows, each one patient's time within one period. Arrays have shape (rows,)."""

    patient: Ints
    period: Ints
    start: Floats  # the spell begins after this time
    end: Floats
    is_last: Bools  # the patient's follow-up ends with it

    @classmethod
    def of(cls, time: Floats, period_ends: Sequence[float], origin: float = 0) -> Self:
        """Cut (n,) times at the ends of some periods, each of which includes its end."""
        last = np.searchsorted(period_ends, time)
        patient = np.repeat(np.arange(len(time)), last + 1)
        period = np.arange(len(patient)) - (np.cumsum(last + 1) - last - 1)[patient]
        limits = np.r_[origin, period_ends, np.inf]
        return cls(
            patient,
            period,
            limits[period],
            np.minimum(limits[period + 1], time[patient]),
            period == last[patient],
        )


class Incidence:
    """One arm's weighted risk over time: Aalen-Johansen's estimate, or Kaplan-Meier's if no event competes.

    Patients whose follow-up ends at the same time and in the same way share a cell. The variance is the
    infinitesimal jackknife, as in R's `survfit`. lifelines counts a weight as so many patients, which makes
    its intervals too narrow.

    Given `periods`, each row is a spell, and is at risk only in its own period. Weights can so change over
    time.
    """

    def __init__(
        self,
        time: Floats,
        event: Bools,
        competing: Bools | None,
        weights: Floats,
        arm: Bools,
        periods: Ints | None = None,
    ) -> None:
        self.arm, self.weights = arm, weights[arm]
        timeline, slot = Timeline.of(time[arm], None if periods is None else periods[arm])
        self._timeline = timeline
        ending = np.where(event, EVENT, CENSORED)
        if competing is not None:
            ending[competing & (ending == CENSORED)] = COMPETING
        self.time, self.cell = timeline.time, 3 * slot + ending[arm]
        ended, self._squares = self.by_cell(self.weights), self.by_cell(np.square(self.weights))
        self._at_risk = timeline.from_here_on(ended.sum(axis=1))
        self._hazard = ended[:, EVENT] / self._at_risk
        is_final = timeline.last == np.arange(len(timeline))
        self._staying = np.where(is_final, 0, np.append(self._at_risk[1:], 0)) + ended[:, CENSORED]
        self._free_before = np.append(1, np.cumprod(self._staying / self._at_risk)[:-1])
        self._risk = np.minimum(np.cumsum(self._free_before * self._hazard), 1)

    def by_cell(self, values: Floats) -> Floats:
        """(slots, 3) sums of a value that each patient of the arm has."""
        return np.bincount(self.cell, values, 3 * len(self.time)).astype(np.float64).reshape(-1, 3)

    def reaches(self, day: float) -> bool:
        """Whether the risk is known: somebody is still followed, or the last patient was not censored."""
        return bool(day <= self.time[-1] or self._staying[-1] == 0)

    def risk(self, day: float) -> float:
        """The risk by the end of a day."""
        passed = np.searchsorted(self.time, day, side="right")
        return float(self._risk[passed - 1]) if passed else 0.0

    def variances(self, days: Floats) -> Floats:
        """The variance of `risk` on each day when patients are independent, from running sums.

        Up to a day, each of `_derivatives` is a straight line in that day's risk. The later slots of the same
        period keep the value that those who are followed have reached, and those of later periods have 0.
        """
        direct = self._free_before / self._at_risk
        forgone = np.divide(1, self._staying, out=np.zeros_like(direct), where=self._staying > 0)
        level, slope = self._by_ending(direct, -self._risk * forgone), self._by_ending(0 * direct, forgone)
        last = np.searchsorted(self.time, days, side="right") - 1
        risk, squares = self._risk[last], self._squares.sum(axis=1)

        def passed(products: Floats) -> Floats:
            return (self._squares * products).sum(axis=1).cumsum()[last]

        so_far = passed(level**2) + 2 * risk * passed(level * slope) + risk**2 * passed(slope**2)
        later = (self._timeline.from_here_on(squares) - squares)[last]
        total = so_far + later * np.square(level[last, CENSORED] + risk * slope[last, CENSORED])
        return np.where(last < 0, 0, np.maximum(total, 0))

    def mean(self, day: float) -> Mean:
        """The risk by the end of a day, with each patient's influence on it."""
        influence = np.zeros(len(self.arm))
        influence[self.arm] = self.weights * self._derivatives(day).ravel()[self.cell]
        return Mean(self.risk(day), influence)

    def _derivatives(self, day: float) -> Floats:
        """(slots, 3) how the risk moves with the weight of a patient in each cell."""
        passed = self.time <= day
        direct = passed * self._free_before / self._at_risk
        still_to_come = passed * (self.risk(day) - self._risk)
        forgone = np.divide(still_to_come, self._staying, out=np.zeros_like(direct), where=self._staying > 0)
        return self._by_ending(direct, forgone)

    def _by_ending(self, direct: Floats, forgone: Floats) -> Floats:
        """The derivatives, from what a slot's event adds to the risk and what a leaver takes from it."""
        followed = self._timeline.up_to_here(
            forgone * (1 - self._staying / self._at_risk) - direct * self._hazard
        )
        return np.column_stack([followed, followed + direct - forgone, followed - forgone])
