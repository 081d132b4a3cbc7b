"""Time-to-event outcomes over follow-up: the risk curves, and whether the hazards are proportional."""

import math
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd

from hdps_duck.errors import NotEstimable
from hdps_duck.fit import Adjustment
from hdps_duck.methods.effects import AdjustedPatients
from hdps_duck.numerics.arrays import Bools, Floats, Ints
from hdps_duck.numerics.intervals import Z95
from hdps_duck.numerics.survival import Incidence, Timeline, at_risk
from hdps_duck.registry import on_first_use
from hdps_duck.sample import Outcome
from hdps_duck.tables import DAYS_A_YEAR, FittedSample, Table, derived, figures, private

CURVE = ["risk", "ci_lower", "ci_upper", "at_risk", "events"]
STEPS = (0.1, 0.5, 1, 2, 5, 10, *(DAYS_A_YEAR / parts for parts in (20, 10, 5, 2)))
MOST_POINTS = 100


def curve_table(fitted: FittedSample) -> pd.DataFrame:
    """The risk in each arm on a grid of days. `at_risk` and `events` are unweighted."""
    sample = fitted.sample
    rows: list[tuple] = []
    weighted = [
        fit
        for fit in fitted.fits
        if fit.role == "sensitivity" and fit.adjustment and fit.settings.censoring_weights is True
    ]
    for fit in (*fitted.main_fits, *weighted):
        if sample.outcome.time is None:
            break
        days = _grid(sample.outcome.time)
        with suppress(NotEstimable):
            curves = risk_curves(sample.outcome, sample.treated, fit.adjustment, days, sample.cluster)
            for (arm, _), curve in zip(fitted.arms, curves, strict=True):
                points = zip(days, *(getattr(curve, column) for column in CURVE), strict=True)
                rows += [(fit.name, arm, *point) for point in points]
    return pd.DataFrame(rows, columns=["analysis", "arm", "day", *CURVE])


def _grid(time: Floats) -> Floats:
    """Round days, up to where one patient in a hundred is still followed."""
    last = np.quantile(time, 0.99)
    step = next((step for step in STEPS if last <= step * MOST_POINTS), last / MOST_POINTS)
    return step * np.arange(last // step + 1)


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
    target, comparator = (
        _curve(patients, patients.arms[name], each, days) for name, each in patients.incidences().items()
    )
    return target, comparator


def _curve(patients: AdjustedPatients, arm: Bools, incidence: Incidence, days: Floats) -> Curve:
    if not patients.are_independent(arm):
        variance = np.array([patients.robust_variance(incidence.mean(day).influence) for day in days])
    else:
        variance = incidence.variances(days)
    risk = np.array([incidence.risk(day) if incidence.reaches(day) else np.nan for day in days])
    error = np.where(np.isnan(risk), np.nan, np.sqrt(variance))
    followed = arm.sum() - np.searchsorted(np.sort(patients.time[arm]), days)
    events = np.searchsorted(np.sort(patients.time[arm & (patients.outcome.values == 1)]), days, side="right")
    return Curve(days, risk, error, *_log_log_interval(risk, error), followed, events)


def _log_log_interval(risk: Floats, error: Floats) -> tuple[Floats, Floats]:
    """An interval that is symmetric in the log of the cumulative hazard, so that it stays between 0 and 1."""
    with np.errstate(all="ignore"):
        factor = np.exp(Z95 * error / ((1 - risk) * -np.log1p(-risk)))
    factor = np.where((risk > 0) & (risk < 1), factor, 1.0)
    return 1 - (1 - risk) ** (1 / factor), 1 - (1 - risk) ** factor


def hazards_table(fitted: FittedSample) -> pd.DataFrame:
    sample = fitted.sample
    rows = []
    for fit in fitted.main_fits:
        if any(effect.measure == "hazard_ratio" and effect.status == "ok" for effect in fit.effects):
            with suppress(NotEstimable):
                check = check_proportional_hazards(
                    sample.outcome, sample.treated, fit.adjustment, sample.cluster
                )
                rows.append((fit.name, check.chi_square, check.p_value))
    return pd.DataFrame(rows, columns=["analysis", "chi_square", "p_value"])


@dataclass(frozen=True)
class HazardsCheck:
    chi_square: float  # on one degree of freedom
    p_value: float


def check_proportional_hazards(
    outcome: Outcome, treated: Bools, adjustment: Adjustment | None, cluster: Ints | None = None
) -> HazardsCheck:
    """Grambsch and Therneau's score test of treatment by time, on the Kaplan-Meier scale.

    Without weights it is R's `cox.zph`. That treats weights as counts, so with weights or matched sets the
    variance is a sandwich instead. Raises NotEstimable.
    """
    population = AdjustedPatients.of(outcome, treated, adjustment, cluster)
    fit = population.cox()
    model = fit.likelihood
    of_time = _share_failed_before(population, model.cells.timeline.time)
    cross = model.information(of_time)[0]
    explained = np.linalg.solve(model.information(), cross)  # the part that the fitted coefficients absorb
    total = model.information(of_time**2)[0, 0]
    variance = total - cross @ explained
    if variance <= 1e-9 * total:
        raise NotEstimable("too few distinct event times")
    influence = fit.weights * (model.residuals(of_time)[:, 0] - model.residuals() @ explained)[fit.cell]
    if population.needs_robust_variance:
        variance = population.robust_variance(influence)
    chi_square = float(influence.sum() ** 2 / variance)
    return HazardsCheck(chi_square, math.erfc(math.sqrt(chi_square / 2)))


def _share_failed_before(population: AdjustedPatients, days: Floats) -> Floats:
    """One minus the unweighted Kaplan-Meier curve of both arms together, just before each day."""
    timeline, slot = Timeline.of(population.time)
    free = np.cumprod(1 - np.bincount(slot, population.outcome.values) / at_risk(slot))
    return 1 - np.append(1, free)[np.searchsorted(timeline.time, days)]


TABLES = (
    Table(
        "curves",
        "The risk in each arm over time, with its interval and the patients at risk.",
        keys=("analysis", "arm", "day"),
        columns=(derived("risk", "ci_lower", "ci_upper", "at_risk"), private("events")),
        per_sample=curve_table,
        derive=on_first_use("hdps_duck.disclosure.outcomes:curves"),
    ),
    Table(
        "proportional_hazards",
        "The test of whether the hazard ratio changes over follow-up.",
        keys=("analysis",),
        columns=(figures("chi_square", "p_value"),),
        per_sample=hazards_table,
        derive=on_first_use("hdps_duck.disclosure.outcomes:with_events"),
    ),
)
