"""What a causal forest or an X-learner found about differences in effect among patients."""

from collections.abc import Sequence
from dataclasses import asdict

import pandas as pd
import pyarrow as pa

from hdps_duck.fit import Fit
from hdps_duck.sample import Sample
from hdps_duck.study.study import Study
from hdps_duck.topics.estimates.tables import arm_counts


def heterogeneity_tables(sample: Sample, fits: Sequence[Fit], study: Study) -> dict[str, pd.DataFrame]:
    """A row for each quartile of predicted effect, with the doubly robust estimate among its patients."""
    rows = [
        {"analysis": fit.name, "quartile": group + 1, "predicted": pd.Series(found.predicted[members]).mean()}
        | asdict(effect)
        | arm_counts(sample, members, effect.horizon_days)
        for fit in fits
        if (found := fit.heterogeneity)
        for group, effect in enumerate(found.effects)
        for members in [found.groups == group]
    ]
    types = {"horizon_days": float, "events_target": "Int64", "events_comparator": "Int64"}
    return {"heterogeneity": pd.DataFrame(rows).astype(types)} if rows else {}


def predicted_effects(sample: Sample, fits: Sequence[Fit]) -> pa.Table | None:
    """A row for each such analysis and each patient."""
    ids = sample.patients["patient_id"]
    parts = [
        pa.table({"analysis": pa.repeat(fit.name, len(ids)), "patient_id": ids, "effect": found.predicted})
        for fit in fits
        if (found := fit.heterogeneity)
    ]
    return pa.concat_tables(parts) if parts else None
