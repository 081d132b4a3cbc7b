"""Incidence rates: each arm's events for 1,000 person-years, and their ratio and difference."""

from collections.abc import Iterator
from dataclasses import asdict
from functools import partial

import numpy as np
import pandas as pd

from hdps_duck.errors import NotEstimable
from hdps_duck.methods.effects import AdjustedPatients
from hdps_duck.numerics.arrays import Bools, Floats
from hdps_duck.numerics.intervals import Effect, Mean, contrast, wald
from hdps_duck.registry import on_first_use
from hdps_duck.tables import DAYS_A_YEAR, INTERVAL, FittedSample, Table, counts, derived, private

PER = 1000  # person-years
COLUMNS = [
    "analysis",
    "measure",
    "arm",
    *INTERVAL,
    "std_error",
    "patients",
    "events",
    "person_years",
    "status",
]


def rate_table(fitted: FittedSample) -> pd.DataFrame | None:
    """Four rows for each analysis that weights, matches or stratifies, and for the crude one."""
    sample, rows = fitted.sample, []
    if sample.outcome.kind != "survival":
        return None
    for fit in fitted.fits:
        if fit.rests_on_adjustment:
            patients = AdjustedPatients.of(sample.outcome, sample.treated, fit.adjustment, sample.cluster)
            rows += [
                {"analysis": fit.name} | row
                for row in _rows(patients, [name for name, _ in fitted.arms], fit.role == "crude")
            ]
    return pd.DataFrame(rows, columns=COLUMNS).astype({"arm": object, "patients": "Int64", "events": "Int64"})


def _rows(patients: AdjustedPatients, names: list[str], is_crude: bool) -> Iterator[dict]:
    """Counts and person-years are unweighted. Only crude rates without clusters take events as Poisson."""
    is_poisson = is_crude and patients.cluster is None
    rates = [_rate(patients, arm, is_poisson=is_poisson) for arm in patients.arms.values()]
    days = patients.time - patients.outcome.lag
    for name, rate, arm in zip(names, rates, patients.arms.values(), strict=True):
        sizes = {
            "patients": np.count_nonzero(arm),
            "events": (patients.outcome.values * arm).sum(),
            "person_years": (days * arm).sum() / DAYS_A_YEAR,
        }
        yield _answer("rate", partial(_of_one_arm, rate, patients)) | {"arm": name} | sizes
    for measure in ("rate_ratio", "rate_difference"):
        yield _answer(measure, partial(_compared, measure, rates, patients))


def _rate(patients: AdjustedPatients, arm: Bools, *, is_poisson: bool) -> Mean:
    """Weighted events over weighted person-time, with the influence of each of the patients' rows."""
    rows = patients.rows
    weights: Floats = patients.row_weights * arm[rows.patient]
    time = (rows.end - rows.start) / (DAYS_A_YEAR * PER)
    if not (total := weights @ time) > 0:
        return Mean(np.nan, np.zeros(len(weights)))
    rate = float(weights @ rows.event / total)
    return Mean(rate, weights * (rows.event - (0 if is_poisson else rate * time)) / total)


def _of_one_arm(rate: Mean, patients: AdjustedPatients) -> Effect:
    """The interval is symmetric on the log scale, on which the standard error is too."""
    if not rate.value > 0:
        return Effect(
            "rate", rate.value, status="no events in this arm" if rate.value == 0 else "no time at risk"
        )
    return wald("rate_ratio", np.log(rate.value), patients.robust_variance(rate.influence / rate.value))


def _compared(measure: str, rates: list[Mean], patients: AdjustedPatients) -> Effect:
    patients.refuse_empty_cells(measure)
    if np.isnan([rate.value for rate in rates]).any():
        raise NotEstimable("an arm has no time at risk")
    return contrast(measure, rates[0], rates[1], patients.robust_variance)


def _answer(measure: str, estimate: partial[Effect]) -> dict:
    try:
        return asdict(estimate()) | {"measure": measure}
    except NotEstimable as reason:
        return asdict(Effect(measure, status=str(reason)))


TABLES = (
    Table(
        "rates",
        "Each arm's incidence rate for 1,000 person-years under each analysis, "
        "with their ratio and difference.",
        keys=("analysis", "measure", "arm"),
        columns=(
            counts("patients", "events"),
            derived(*INTERVAL, "person_years", "approximate", "status"),
            private("std_error"),
        ),
        per_sample=rate_table,
        per_design=rate_table,
        derive=on_first_use("hdps_duck.disclosure.follow_up:rates"),
    ),
)
