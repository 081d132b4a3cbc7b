"""Why follow-up ended in each arm, and the weights that make up for the losses."""

import numpy as np
import pandas as pd

from hdps_duck.methods.effects import AdjustedPatients
from hdps_duck.registry import on_first_use
from hdps_duck.sample import ENDINGS
from hdps_duck.tables import FittedSample, Table, counts, derived

SPREAD = ["median", "mean", "p99", "max"]


def ending_table(fitted: FittedSample) -> pd.DataFrame | None:
    """The reasons that occur in either arm, among the patients before any adjustment."""
    if (ending := fitted.sample.outcome.ending) is None:
        return None
    reasons = np.flatnonzero(np.bincount(ending))
    rows = [
        (fitted.fits[0].name, arm, ENDINGS[reason], patients, patients / (np.count_nonzero(members) or 1))
        for arm, members in fitted.arms
        for reason in reasons
        for patients in [np.count_nonzero(members & (ending == reason))]
    ]
    return pd.DataFrame(rows, columns=["analysis", "arm", "reason", "patients", "share"])


def censoring_weight_table(fitted: FittedSample) -> pd.DataFrame | None:
    """The censoring weights of each arm, over its patients' periods of follow-up."""
    sample, rows = fitted.sample, []
    for fit in fitted.fits:
        if fit.adjustment and fit.adjustment.by_period is not None:
            patients = AdjustedPatients.of(sample.outcome, sample.treated, fit.adjustment)
            for (arm, _), members in zip(fitted.arms, patients.arms.values(), strict=True):
                weights = np.asarray(patients.rows.censoring_weight)[members[patients.rows.patient]]
                median, high, most = np.quantile(weights, [0.5, 0.99, 1])
                rows.append((fit.name, arm, members.sum(), median, weights.mean(), high, most))
    return pd.DataFrame(rows, columns=["analysis", "arm", "patients", *SPREAD]) if rows else None


TABLES = (
    Table(
        "follow_up_ends",
        "Why follow-up ended, for the patients of each arm before any adjustment.",
        keys=("analysis", "arm", "reason"),
        columns=(counts("patients"), derived("share")),
        per_sample=ending_table,
        per_design=ending_table,
        derive=on_first_use("hdps_duck.disclosure.follow_up:endings"),
    ),
    Table(
        "censoring_weights",
        "The spread of the censoring weights in each arm, over its patients' periods of follow-up.",
        keys=("analysis", "arm"),
        columns=(counts("patients", blind=True), derived(*SPREAD, blind=True)),
        per_sample=censoring_weight_table,
        per_design=censoring_weight_table,
        derive=on_first_use("hdps_duck.disclosure.follow_up:censoring_weights"),
    ),
)
