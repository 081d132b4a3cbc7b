"""Who was studied: the patients who remain after each step, their missing values and their events."""

import numpy as np
import pandas as pd

from hdps_duck.pipeline.study import Run, stacked
from hdps_duck.registry import on_first_use
from hdps_duck.remembering import remembered
from hdps_duck.sample import Outcome
from hdps_duck.tables import (
    DAYS_A_YEAR,
    FittedSample,
    Table,
    counts,
    derived,
    plain,
    private,
    reads_no_outcome,
)

INCIDENCE = [
    "events",
    "person_years",
    "rate_per_1000_years",
    "follow_up_q1",
    "follow_up_median",
    "follow_up_q3",
]


@reads_no_outcome
def attrition_table(fitted: FittedSample) -> pd.DataFrame:
    """The patients that trimming or matching removed from each analysis, and those who remain."""
    rows = []
    for fit in fitted.fits:
        remaining = np.ones(len(fitted.sample), bool)
        for step, removed in fit.adjustment.removed if fit.adjustment else ():
            before = remaining.copy()
            remaining[removed] = False
            for arm, members in fitted.arms:
                left = (remaining & members).sum()
                rows.append((fit.name, step, arm, left, (before & members).sum() - left))
    return pd.DataFrame(rows, columns=["analysis", "step", "arm", "patients", "removed"])


def with_cohort_steps(run: Run, of_analyses: pd.DataFrame) -> pd.DataFrame:
    """The steps that built the cohort, and that of each changed design, come before those of the analyses."""
    designs = [own.attrition().assign(analysis=name) for name, own in run.warehouse.designs.items()]
    return stacked([run.warehouse.attrition(), *designs, of_analyses])


def missing_table(fitted: FittedSample) -> pd.DataFrame:
    return _missing(fitted.sample.predefined)


@remembered
def _missing(predefined: pd.DataFrame) -> pd.DataFrame:
    rows = [
        (name, count, "own level" if values.dtype == "category" else "median and indicator")
        for name, values in predefined.items()
        if (count := np.count_nonzero(values.isna()))
    ]
    return pd.DataFrame(rows, columns=["covariate", "patients", "handling"])


def incidence_table(fitted: FittedSample) -> pd.DataFrame:
    """A row for each arm. Follow-up is in years at risk; a continuous outcome has a mean and no events."""
    rows = [
        {"arm": arm, "patients": rows.sum()} | _incidence(fitted.sample.outcome.take(rows))
        for arm, rows in fitted.arms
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


TABLES = (
    Table(
        "attrition",
        "The patients who remain after each step of the cohort, of trimming and of matching.",
        keys=("analysis", "arm", "step"),
        columns=(counts("patients", blind=True), derived("removed", blind=True)),
        per_sample=attrition_table,
        per_design=attrition_table,
        per_study=with_cohort_steps,
        in_selection=True,
        derive=on_first_use("hdps_duck.disclosure.patients:attrition"),
    ),
    Table(
        "missing",
        "The predefined covariates with missing values, and how they were handled.",
        keys=("covariate",),
        columns=(plain("handling", blind=True), private("patients", blind=True)),
        per_sample=missing_table,
    ),
    Table(
        "incidence",
        "The events, person-years and follow-up of each arm, without adjustment.",
        keys=("arm",),
        columns=(counts("patients", blind=True), counts("events"), derived(*INCIDENCE[1:], "mean", "sd")),
        per_sample=incidence_table,
        report_only=True,
        derive=on_first_use("hdps_duck.disclosure.outcomes:incidence"),
    ),
)
