"""The result tables that state what each analysis of a sample did and found."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from hdps_duck.fit import Fit
from hdps_duck.sample import Outcome, Sample
from hdps_duck.tables import DAYS_A_YEAR, arms

INCIDENCE = [
    "events",
    "person_years",
    "rate_per_1000_years",
    "follow_up_q1",
    "follow_up_median",
    "follow_up_q3",
]


def _attrition(sample: Sample, fits: Sequence[Fit]) -> pd.DataFrame:
    """The patients that trimming or matching removed from each analysis, and those who remain."""
    rows = []
    for fit in fits:
        remaining = np.ones(len(sample), bool)
        for step, removed in fit.adjustment.removed if fit.adjustment else ():
            before = remaining.copy()
            remaining[removed] = False
            for arm, members in ((sample.target, sample.treated), (sample.comparator, ~sample.treated)):
                left = (remaining & members).sum()
                rows.append((fit.name, step, arm, left, (before & members).sum() - left))
    return pd.DataFrame(rows, columns=["analysis", "step", "arm", "patients", "removed"])


def _missing(sample: Sample) -> pd.DataFrame:
    rows = [
        (name, count, "own level" if values.dtype == "category" else "median and indicator")
        for name, values in sample.predefined.items()
        if (count := values.isna().sum())
    ]
    return pd.DataFrame(rows, columns=["covariate", "patients", "handling"])


def incidence_table(sample: Sample) -> pd.DataFrame:
    """Unadjusted. Follow-up is in years at risk, and a continuous outcome has a mean in place of events."""
    rows = [
        {"arm": arm, "patients": rows.sum()} | _incidence(sample.outcome.take(rows))
        for arm, rows in arms(sample)
    ]
    return pd.DataFrame(rows, columns=["arm", "patients", *INCIDENCE, "mean", "sd"]).astype(
        {"events": "Int64"}
    )


def _incidence(outcome: Outcome) -> dict[str, float]:
    if outcome.kind == "continuous":
        return {"mean": outcome.values.mean(), "sd": pd.Series(outcome.values).std()}
    events = outcome.values.sum()
    if outcome.time is None:
        return {"events": events}
    years = (outcome.time - outcome.lag) / DAYS_A_YEAR
    rate = 1000 * events / years.sum() if years.any() else np.nan
    return dict(
        zip(INCIDENCE, (events, years.sum(), rate, *np.quantile(years, [0.25, 0.5, 0.75])), strict=True)
    )
