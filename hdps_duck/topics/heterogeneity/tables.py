"""What a causal forest or an X-learner found about differences in effect among patients."""

from dataclasses import asdict

import pandas as pd
import pyarrow as pa

from hdps_duck.registry import on_first_use
from hdps_duck.tables import COUNTS, MEASURE, FittedSample, PatientTable, Table, counts, derived, effects
from hdps_duck.topics.estimates.tables import ESTIMATE, arm_counts


def quartile_table(fitted: FittedSample) -> pd.DataFrame | None:
    """A row for each quartile of predicted effect, with the doubly robust estimate among its patients."""
    rows = [
        {"analysis": fit.name, "quartile": group + 1, "predicted": pd.Series(found.predicted[members]).mean()}
        | asdict(effect)
        | arm_counts(fitted.sample, members, effect.horizon_days)
        for fit in fitted.fits
        if (found := fit.heterogeneity)
        for group, effect in enumerate(found.effects)
        for members in [found.groups == group]
    ]
    types = {"horizon_days": float, "events_target": "Int64", "events_comparator": "Int64"}
    return pd.DataFrame(rows).astype(types) if rows else None


def predicted_effects(fitted: FittedSample) -> pa.Table | None:
    """A row for each such analysis and each patient."""
    ids = fitted.sample.patients["patient_id"]
    parts = [
        pa.table({"analysis": pa.repeat(fit.name, len(ids)), "patient_id": ids, "effect": found.predicted})
        for fit in fitted.fits
        if (found := fit.heterogeneity)
    ]
    return pa.concat_tables(parts) if parts else None


TABLES = (
    Table(
        "heterogeneity",
        "The estimate among the patients in each quartile of predicted effect.",
        keys=("analysis", "quartile", *MEASURE),
        columns=(counts(*COUNTS), effects("predicted"), derived(*ESTIMATE)),
        per_sample=quartile_table,
        derive=on_first_use("hdps_duck.disclosure.outcomes:estimates"),
    ),
    PatientTable("effects", predicted_effects),
)
