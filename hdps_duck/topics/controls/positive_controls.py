"""Synthetic positive controls: a negative control with events added to the target arm (Schuemie 2018)."""

from dataclasses import replace

import numpy as np

from hdps_duck.errors import NotEstimable
from hdps_duck.numerics.arrays import Bools, Floats
from hdps_duck.numerics.design import Design
from hdps_duck.numerics.logistic import fit_logistic
from hdps_duck.numerics.survival import breslow
from hdps_duck.sample import Outcome

MIN_EVENTS = 25
EVENTS_PER_COLUMN = 10
MAX_SHORTFALL = 0.02  # the share of the added events that may be lost because no risk can exceed 1


def target_risks(outcome: Outcome, treated: Bools, design: Design) -> Floats:
    """The target patients' risks of the event, from as many leading columns as their events can bear."""
    values = outcome.values[treated]
    if values.sum() < MIN_EVENTS:
        raise NotEstimable(f"injection needs {MIN_EVENTS} events in the target arm")
    width = int(min(values.sum(), (1 - values).sum())) // EVENTS_PER_COLUMN
    flags = max(0, width - design.predefined.shape[1])
    leading = Design(design.predefined[:, :width], design.flags[:, :flags], design.names[:width])
    return fit_logistic(leading.take(treated), values).fitted


def inject(
    outcome: Outcome, treated: Bools, risks: Floats, ratio: float, random: np.random.Generator
) -> Outcome:
    """Multiply each target patient's hazard, or for a binary outcome their risk, by the ratio.

    Events go to patients in proportion to their risk, so the control stays as confounded as it was.
    """
    rows, values = np.flatnonzero(treated), outcome.values.copy()
    if outcome.time is None:
        values[rows[random.random(len(rows)) < _chance_of_an_event(risks, ratio)]] = 1
        return replace(outcome, values=values)
    time = outcome.time.copy()
    onset = _onset(time[rows], values[rows], -np.log1p(-risks), ratio, random)
    struck = onset <= time[rows]
    values[rows[struck]], time[rows[struck]] = 1, onset[struck]
    competing = None if outcome.competing is None else outcome.competing & (values == 0)
    return replace(outcome, values=values, time=time, competing=competing)


def _chance_of_an_event(risks: Floats, ratio: float) -> Floats:
    if np.maximum(ratio * risks - 1, 0).sum() > MAX_SHORTFALL * (ratio - 1) * risks.sum():
        raise NotEstimable(f"the outcome is too common for its risk to grow {ratio:g} times")
    return (ratio - 1) * risks / (1 - risks)


def _onset(time: Floats, events: Floats, rates: Floats, ratio: float, random: np.random.Generator) -> Floats:
    """When the added hazard strikes each patient. Breslow's baseline gives it the outcome's own timing."""
    times, slot = np.unique(time, return_inverse=True)
    baseline = breslow(slot, events, rates)
    endurance = random.exponential(size=len(time)) / ((ratio - 1) * rates)
    return np.append(times, np.inf)[np.searchsorted(baseline, endurance)]
