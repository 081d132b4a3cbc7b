"""The risk curves of the two arms under an adjustment, with pointwise intervals."""

from dataclasses import dataclass

import numpy as np

from hdps_duck.fit import Adjustment
from hdps_duck.methods.effects import AdjustedPatients
from hdps_duck.numerics.arrays import Bools, Floats, Ints
from hdps_duck.numerics.intervals import Z95
from hdps_duck.numerics.survival import EVENT, Incidence
from hdps_duck.sample import Outcome


@dataclass(frozen=True)
class Curve:
    """One arm on some days, as (days,) arrays. The risk is NaN once nobody is followed."""

    days: Floats
    risk: Floats  # by the end of the day
    std_error: Floats
    ci_lower: Floats
    ci_upper: Floats
    at_risk: Ints  # patients followed on the day, unweighted
    events: Ints  # by the end of the day, unweighted


def risk_curves(
    outcome: Outcome, treated: Bools, adjustment: Adjustment | None, days: Floats, cluster: Ints | None = None
) -> tuple[Curve, Curve]:
    """The target's curve and the comparator's: one minus Kaplan-Meier, or the cumulative incidence."""
    patients = AdjustedPatients.of(outcome, treated, adjustment, cluster)
    target, comparator = (_curve(patients, arm, days) for arm in patients.incidences().values())
    return target, comparator


def _curve(patients: AdjustedPatients, incidence: Incidence, days: Floats) -> Curve:
    sets = patients.dependent_groups
    if sets is not None and np.bincount(sets[incidence.arm]).max() > 1:
        variance = [patients.robust_variance(incidence.mean(day).influence) for day in days]
    else:
        variance = [incidence.variance(day) for day in days]
    risk = np.array([incidence.risk(day) if incidence.reaches(day) else np.nan for day in days])
    error = np.where(np.isnan(risk), np.nan, np.sqrt(variance))
    counts = incidence.by_cell(np.ones(len(incidence.cell))).astype(np.int64)
    gone = np.append(0, counts.sum(axis=1).cumsum())[np.searchsorted(incidence.time, days)]
    events = np.append(0, counts[:, EVENT].cumsum())[np.searchsorted(incidence.time, days, side="right")]
    return Curve(days, risk, error, *_log_log_interval(risk, error), counts.sum() - gone, events)


def _log_log_interval(risk: Floats, error: Floats) -> tuple[Floats, Floats]:
    """An interval that is symmetric in the log of the cumulative hazard, so that it stays between 0 and 1."""
    with np.errstate(all="ignore"):
        factor = np.exp(Z95 * error / ((1 - risk) * -np.log1p(-risk)))
    factor = np.where((risk > 0) & (risk < 1), factor, 1.0)
    return 1 - (1 - risk) ** (1 / factor), 1 - (1 - risk) ** factor
