"""The weighted risk of an event over time: Aalen-Johansen, which is Kaplan-Meier if no event competes.

lifelines counts a weight as so many patients, which makes its intervals too narrow. The variance here is
the infinitesimal jackknife, as in R's `survfit`.
"""

import numpy as np

from hdps_duck.arrays import Bools, Floats
from hdps_duck.effects.contrasts import Mean
from hdps_duck.effects.risk_sets import Timeline
from hdps_duck.sample import Outcome

CENSORED, EVENT, COMPETING = range(3)


class Incidence:
    """The curve of one arm. Patients with the same time and ending share a cell."""

    def __init__(self, outcome: Outcome, time: Floats, weights: Floats, arm: Bools) -> None:
        self.arm, self.weights = arm, weights[arm]
        timeline, slot = Timeline.of(time[arm])
        ending = np.where(outcome.values == 1, EVENT, CENSORED)
        if outcome.competing is not None:
            ending[outcome.competing & (ending == CENSORED)] = COMPETING
        self.time, self.cell = timeline.time, 3 * slot + ending[arm]
        ended, self._squares = self.by_cell(self.weights), self.by_cell(np.square(self.weights))
        self._at_risk = timeline.from_here_on(ended.sum(axis=1))
        self._hazard = ended[:, EVENT] / self._at_risk
        self._staying = np.append(self._at_risk[1:], 0) + ended[:, CENSORED]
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

    def variance(self, day: float) -> float:
        """That of `risk` when patients are independent. Its cost does not grow with their number."""
        return float((self._squares * np.square(self._derivatives(day))).sum())

    def mean(self, day: float) -> Mean:
        influence = np.zeros(len(self.arm))
        influence[self.arm] = self.weights * self._derivatives(day).ravel()[self.cell]
        return Mean(self.risk(day), influence)

    def _derivatives(self, day: float) -> Floats:
        """(slots, 3) how the risk moves with the weight of a patient in each cell."""
        passed = self.time <= day
        direct = passed * self._free_before / self._at_risk
        still_to_come = passed * (self.risk(day) - self._risk)
        forgone = np.divide(still_to_come, self._staying, out=np.zeros_like(direct), where=self._staying > 0)
        followed = np.cumsum(forgone * (1 - self._staying / self._at_risk) - direct * self._hazard)
        return np.column_stack([followed, followed + direct - forgone, followed - forgone])
