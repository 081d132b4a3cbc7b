"""The estimates of one comparison and outcome, as a table for each measure with a small forest plot."""

from typing import Any

import numpy as np
import pandas as pd

from hdps_duck.effects.intervals import is_ratio
from hdps_duck.report import formats

_MEASURE = ["measure", "horizon_days"]
_POINTS = ["ci_lower", "estimate", "ci_upper"]


def estimate_tables(estimates: pd.DataFrame, before: pd.DataFrame | None) -> list[dict[str, Any]]:
    """Each measure's name, rows, and the place of no effect in its plot. `before` is the previous run."""
    previous = {} if before is None else {_key(row): formats.effect(row) for row in before.itertuples()}
    tables = []
    for (measure, horizon), rows in estimates.groupby(_MEASURE, sort=False, dropna=False):
        places, no_effect = _places(rows[_POINTS].to_numpy(float), is_ratio(measure))
        shown = [
            _row(row) | {"places": own if np.isfinite(own).all() else None, "before": previous.get(_key(row))}
            for row, own in zip(rows.itertuples(), places.tolist(), strict=True)
        ]
        tables.append({"name": formats.measure_name(measure, horizon), "rows": shown, "no_effect": no_effect})
    return tables


def _key(row: Any) -> tuple[str, str]:
    return row.analysis, formats.measure_name(row.measure, row.horizon_days)


def _row(row: Any) -> dict[str, Any]:
    checks = {
        name.removeprefix("check_"): own for name, own in row._asdict().items() if name.startswith("check_")
    }
    return {
        "analysis": row.analysis,
        "name": formats.analysis_name(row.analysis),
        "effect": formats.effect(row),
        "status": row.status,
        "patients": [formats.count(row.n_target), formats.count(row.n_comparator)],
        "events": [formats.count(row.events_target), formats.count(row.events_comparator)],
        "failed": [name.replace("_", " ") for name, verdict in checks.items() if verdict == "fail"],
        "passed": sum(verdict == "pass" for verdict in checks.values()),
    }


def _places(points: np.ndarray, as_ratios: bool) -> tuple[np.ndarray, float]:
    """Where the points, and no effect, fall on a scale from 4 to 96."""
    with np.errstate(divide="ignore", invalid="ignore"):
        scaled = np.log(points) if as_ratios else points
    finite = np.append(scaled[np.isfinite(scaled)], 0.0)
    low, width = finite.min(), np.ptp(finite) or 1.0
    return (4 + 92 * (scaled - low) / width).round(1), round(4 - 92 * low / width, 1)
