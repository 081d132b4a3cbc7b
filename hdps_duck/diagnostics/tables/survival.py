"""Tables on time-to-event outcomes: risk curves, and whether hazards are proportional."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pandas as pd

from hdps_duck.arrays import Floats
from hdps_duck.diagnostics.tables.patients import DAYS_A_YEAR
from hdps_duck.diagnostics.tables.populations import arms, main_fits, populations
from hdps_duck.effects.curves import risk_curves
from hdps_duck.effects.proportional_hazards import check_proportional_hazards
from hdps_duck.errors import NotEstimable
from hdps_duck.fit import Fit
from hdps_duck.sample import Sample

CURVE = ["risk", "ci_lower", "ci_upper", "at_risk", "events"]
STEPS = (0.1, 0.5, 1, 2, 5, 10, *(DAYS_A_YEAR / parts for parts in (20, 10, 5, 2)))
MOST_POINTS = 100


def curve_table(sample: Sample, fits: Sequence[Fit]) -> pd.DataFrame:
    """The risk in each arm on a grid of days. `at_risk` and `events` are unweighted."""
    rows: list[tuple] = []
    for fit in main_fits(fits):
        if sample.outcome.time is None:
            break
        days = _grid(sample.outcome.time)
        with suppress(NotEstimable):
            curves = risk_curves(sample.outcome, sample.treated, fit.adjustment, days)
            for (arm, _), curve in zip(arms(sample), curves, strict=True):
                points = zip(days, *(getattr(curve, column) for column in CURVE), strict=True)
                rows += [(fit.name, arm, *point) for point in points]
    return pd.DataFrame(rows, columns=["analysis", "arm", "day", *CURVE])


def _grid(time: Floats) -> Floats:
    """Round days, up to where one patient in a hundred is still followed."""
    last = np.quantile(time, 0.99)
    step = next((step for step in STEPS if last <= step * MOST_POINTS), last / MOST_POINTS)
    return step * np.arange(last // step + 1)


def hazards_table(sample: Sample, fits: Sequence[Fit]) -> pd.DataFrame:
    rows = []
    for fit in main_fits(fits):
        if any(effect.measure == "hazard_ratio" and effect.status == "ok" for effect in fit.effects):
            with suppress(NotEstimable):
                check = check_proportional_hazards(sample.outcome, sample.treated, fit.adjustment)
                rows.append((fit.name, check.chi_square, check.p_value))
    return pd.DataFrame(rows, columns=["analysis", "chi_square", "p_value"])


def horizon_table(sample: Sample, fits: Sequence[Fit]) -> pd.DataFrame:
    """The unweighted events behind each risk at a horizon."""
    weights, time, rows = populations(sample, fits), sample.outcome.time, []
    for fit in fits:
        if time is not None and fit.name in weights:
            for day in fit.settings.horizons:
                counted = (sample.outcome.values > 0) & (time <= day) & (weights[fit.name] > 0)
                rows.append((fit.name, day, *(np.count_nonzero(counted & arm) for _, arm in arms(sample))))
    return pd.DataFrame(rows, columns=["analysis", "horizon_days", "events_target", "events_comparator"])
