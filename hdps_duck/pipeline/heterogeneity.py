"""What a causal forest or an X-learner found about differences in effect among patients."""

from collections.abc import Sequence
from dataclasses import asdict

import numpy as np
import pandas as pd
import pyarrow as pa

from hdps_duck.fit import Fit
from hdps_duck.sample import Sample
from hdps_duck.study.study import Study


def heterogeneity_tables(sample: Sample, fits: Sequence[Fit], study: Study) -> dict[str, pd.DataFrame]:
    """A row for each quartile of predicted effect, with the doubly robust estimate among its patients."""
    rows = [
        {"analysis": fit.name, "quartile": group + 1, "patients": len(predicted)}
        | {"predicted": predicted.mean() if len(predicted) else np.nan}
        | asdict(effect)
        for fit in fits
        if (found := fit.heterogeneity)
        for group, effect in enumerate(found.effects)
        for predicted in [found.predicted[found.groups == group]]
    ]
    return {"heterogeneity": pd.DataFrame(rows).astype({"horizon_days": float})} if rows else {}


def predicted_effects(sample: Sample, fits: Sequence[Fit]) -> pa.Table | None:
    """A row for each such analysis and each patient."""
    ids = sample.patients["patient_id"]
    parts = [
        pa.table({"analysis": pa.repeat(fit.name, len(ids)), "patient_id": ids, "effect": found.predicted})
        for fit in fits
        if (found := fit.heterogeneity)
    ]
    return pa.concat_tables(parts) if parts else None
