"""What the reruns of the primary analysis share: subgroups, imputations and control outcomes."""

from collections.abc import Sequence

import pandas as pd

from hdps_duck.diagnostics.tables.survival import horizon_table
from hdps_duck.fit import Fit
from hdps_duck.pipeline.tables import estimates
from hdps_duck.sample import Sample
from hdps_duck.study.study import CRUDE, PREDEFINED, PRIMARY

BUILT_IN = (CRUDE, PREDEFINED, PRIMARY)


def primary_fit(fits: Sequence[Fit]) -> Fit:
    """The hdPS analysis or, in a study without dimensions, the most adjusted built-in one."""
    return [fit for fit in fits if fit.name in BUILT_IN][-1]


def rerun_estimates(sample: Sample, fits: Sequence[Fit]) -> pd.DataFrame:
    """Rows as in `estimates`, with the events by each horizon, which disclosure control needs."""
    by_horizon = horizon_table(sample, fits).astype(
        {"analysis": object, "horizon_days": float, "events_target": "Int64", "events_comparator": "Int64"}
    )
    keys = ["analysis", "horizon_days"]
    return estimates(sample, fits).merge(by_horizon, "left", keys, suffixes=("", "_by_horizon"))
