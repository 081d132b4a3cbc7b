"""A censored outcome as an uncensored one with the same risk at a horizon.

An event is weighted by the inverse chance of staying uncensored until then, and whoever is censored passes
on the risk that the hazard models still gave them. The result has the right mean if either the censoring
model or the other hazard models are right (Ozenne, Scheike, Staerk and Gerds 2020).
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from hdps_duck.arrays import Bools, Floats
from hdps_duck.effects.doubly_robust.records import Predictions
from hdps_duck.sample import Outcome
from hdps_duck.scores.hazards import Baseline
from hdps_duck.scores.tilting import own_arm

INTERVALS = 24  # the risk still to come is constant within each; times and weights are exact
LEAST_UNCENSORED = 0.02  # a patient's chance of staying uncensored counts as at least this
FEWEST_UNCENSORED = 0.05  # and below this, an arm as a whole has no estimate


@dataclass(frozen=True)
class Hazard:
    baseline: Baseline
    relative: Floats  # (2, n) in the comparator arm, and in the target arm

    def between(self, start: float, end: float) -> Floats:
        """(2, n) cumulative hazards."""
        arms = np.array([False, True])
        return self.relative * (self.baseline.by(end, arms) - self.baseline.by(start, arms))[:, None]


def exits(outcome: Outcome, horizon: float) -> tuple[Floats, dict[str, Bools]]:
    """When follow-up ends, and whose ends by the horizon in each way. Censoring comes last on its day."""
    event = outcome.values == 1
    competing = np.zeros(len(event), bool) if outcome.competing is None else outcome.competing & ~event
    censored = ~event & ~competing
    time = np.asarray(outcome.time, dtype=np.float64)
    time = np.where(censored, np.nextafter(time, np.inf), time)
    kinds = {"outcome": event, "competing event": competing, "censoring": censored}
    return time, {name: ended & (time <= horizon) for name, ended in kinds.items()}


def out_of_reach(outcome: Outcome, treated: Bools, horizon: float) -> str | None:
    """Why a horizon has no estimate, if it has none."""
    time, kinds = exits(outcome, horizon)
    baseline = Baseline.of(time, kinds["censoring"], treated)
    for name, arm in (("target", True), ("comparator", False)):
        ends = time[treated == arm]
        if ends.max() < horizon and kinds["censoring"][treated == arm][ends.argmax()]:
            return f"nobody in the {name} arm is followed to day {horizon:g}"
        if np.exp(-baseline.by(horizon, arm)) < FEWEST_UNCENSORED:
            return (
                f"under {FEWEST_UNCENSORED:.0%} of the {name} arm would stay uncensored to day {horizon:g}. "
                "Choose an earlier horizon"
            )
    return None


def at_horizon(
    horizon: float, time: Floats, ended: Mapping[str, Bools], treated: Bools, hazards: Mapping[str, Hazard]
) -> Predictions:
    """Works back from the horizon, an interval at a time."""
    censoring = hazards["censoring"]
    relative, until_exit = own_arm(censoring.relative, treated), censoring.baseline.by(time, treated)

    def weight(day: float) -> Floats:
        """0 if censored by then, else the inverse chance of that, up to the day or an earlier exit."""
        cumulative = relative * np.minimum(until_exit, censoring.baseline.by(day, treated))
        return ~(ended["censoring"] & (time <= day)) / np.maximum(np.exp(-cumulative), LEAST_UNCENSORED)

    later = weight(horizon)
    response, risk = (ended["outcome"] & (time <= horizon)) * later, np.zeros((2, len(time)))
    days = _grid(horizon, hazards["outcome"].baseline)
    for start, end in zip(days[-2::-1], days[:0:-1], strict=True):
        event, other = (hazards[name].between(start, end) for name in ("outcome", "competing event"))
        either = np.maximum(event + other, 1e-300)
        risk_after, risk = risk, -np.expm1(-either) * event / either + np.exp(-either) * risk
        earlier = weight(start)
        response += own_arm(risk + risk_after, treated) / 2 * (earlier - later)
        later = earlier
    return Predictions(response, risk, is_risk=True, horizon=horizon)


def _grid(horizon: float, baseline: Baseline) -> Floats:
    """From before day 0 to the horizon, with about as many days of events in each interval."""
    times = np.concatenate([[horizon], *baseline.times])
    return np.r_[-1, np.unique(np.quantile(times[times <= horizon], np.linspace(0, 1, INTERVALS + 1)))]
