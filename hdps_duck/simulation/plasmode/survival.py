"""Times to event from a Cox model of the study's patients, with a known hazard ratio."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from hdps_duck.numerics.arrays import Bools, Floats, Ints
from hdps_duck.numerics.survival import breslow
from hdps_duck.sample import Outcome
from hdps_duck.simulation import marginal
from hdps_duck.simulation.plasmode import regression
from hdps_duck.simulation.plasmode.outcomes import Truth, with_treatment
from hdps_duck.simulation.plasmode.settings import PlasmodeSettings

MOST_TIMES = 2000  # with more distinct times than this, each is rounded up to one of this many quantiles
HAZARD_GROUPS = 300  # the truth is summed over this many levels of the log relative hazard


@dataclass(frozen=True)
class SurvivalGenerator:
    """Censoring and competing events follow the study's own curves, and are the same for everyone.

    On one day an event comes first, then a competing event, then censoring.
    """

    name: str
    times: Floats  # (t,) distinct and rising, as are the three curves
    baseline: Floats  # cumulative hazard
    uncensored: Floats  # the chance of no censoring up to and including each time
    no_competing: Floats | None
    log_hazard: Floats  # (n,) relative to the baseline, under the comparator
    ratio: float

    @classmethod
    def fit(
        cls, x: sparse.csr_array, treated: Bools, outcome: Outcome, settings: PlasmodeSettings
    ) -> "SurvivalGenerator":
        """The baseline is refitted under the known effect, so events stay about as common as in the study."""
        time, event = np.asarray(outcome.time), outcome.values == 1
        times = np.unique(time)
        if len(times) > MOST_TIMES:
            times = np.unique(np.quantile(time, np.linspace(0, 1, MOST_TIMES), method="higher"))
        slot = np.searchsorted(times, time)
        log_hazard = settings.confounding * (x @ regression.cox(with_treatment(x, treated), slot, event)[:-1])
        baseline = breslow(slot, event, np.exp(log_hazard) * settings.ratio**treated)
        competing = np.zeros_like(event) if outcome.competing is None else outcome.competing
        uncensored = _product_limit(slot, ~event & ~competing, earlier=event | competing)
        uncensored[-1] = 0
        no_competing = None if outcome.competing is None else _product_limit(slot, competing, earlier=event)
        return cls(outcome.name, times, baseline, uncensored, no_competing, log_hazard, settings.ratio)

    def draw(self, rows: Ints, treated: Bools, rng: np.random.Generator) -> Outcome:
        hazard = np.exp(self.log_hazard[rows]) * self.ratio**treated
        onset = np.searchsorted(self.baseline, rng.standard_exponential(len(rows)) / hazard)
        end = np.searchsorted(-self.uncensored, -rng.random(len(rows)))
        competing = None
        if self.no_competing is not None:
            rival = np.searchsorted(-self.no_competing, -rng.random(len(rows)))
            competing, end = (rival < onset) & (rival <= end), np.minimum(rival, end)
        time = self.times[np.minimum(onset, end)]
        return Outcome(self.name, "survival", (onset <= end).astype(float), time, competing)

    def effects(self, population: Floats, target_share: float, horizons: list[float]) -> Truth:
        survival = self._marginal_survival(population)
        onsets = -np.diff(survival)
        alive = 1.0 if self.no_competing is None else _before(self.no_competing)
        observed = np.array([[1 - target_share], [target_share]]) * alive * _before(self.uncensored)
        ratio = marginal.hazard_ratio(observed * survival[:, :-1], observed * onsets)
        truth: Truth = {("hazard_ratio", None): 1.0 if self.ratio == 1 else ratio}
        for day in horizons:
            comparator, target = (onsets * alive)[:, self.times <= day].sum(axis=1)
            truth["risk_difference", day] = target - comparator
            truth["risk_ratio", day] = target / comparator if comparator else np.nan
        return truth

    def _marginal_survival(self, population: Floats) -> Floats:
        """(2, 1 + t): from the start, if everyone took the comparator, and if everyone took the target."""
        edges = np.histogram_bin_edges(self.log_hazard, HAZARD_GROUPS)
        group = np.digitize(self.log_hazard, edges[1:-1])
        weights, totals = (np.bincount(group, population * v) for v in (1, np.exp(self.log_hazard)))
        cumulative = np.outer(totals[weights > 0] / weights[weights > 0], np.r_[0, self.baseline])
        shares = weights[weights > 0] / weights.sum()
        return np.array([shares @ np.exp(-cumulative * ratio) for ratio in (1, self.ratio)])


def _product_limit(slot: Ints, ends: Bools, earlier: Bools) -> Floats:
    """The Kaplan-Meier curve of one way of ending, which those who end `earlier` on the same day escape."""
    from lifelines import KaplanMeierFitter

    curve = KaplanMeierFitter().fit(1 + slot - earlier / 2, ends, timeline=1.0 + np.arange(slot.max() + 1))
    return curve.survival_function_.to_numpy(copy=True)[:, 0]


def _before(curve: Floats) -> Floats:
    return np.r_[1, curve[:-1]]
