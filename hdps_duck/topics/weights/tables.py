"""The weights that the patients of each arm carry, and how much of them the heaviest patients hold."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from hdps_duck.numerics.arrays import Floats
from hdps_duck.numerics.balance import effective_sample_size
from hdps_duck.registry import on_first_use
from hdps_duck.tables import (
    FittedSample,
    Table,
    counts,
    derived,
    reads_no_outcome,
)

HEAVIEST = (1, 2, 3, 5, 10, 20, 50, 100, 200, 500, 1000)
SPREAD = ["min", "median", "mean", "p99", "max"]


@reads_no_outcome
def weight_table(fitted: FittedSample) -> pd.DataFrame:
    """The weights that were used and, where they were truncated, the weights before that."""
    rows = []
    for analysis, arm, used, untruncated in _weights_by_arm(fitted):
        if untruncated is not None:
            rows.append((analysis, arm, "untruncated", len(used), 0, *_summary(untruncated)))
        capped = 0 if untruncated is None else np.count_nonzero(used < untruncated)
        rows.append((analysis, arm, "used", len(used), capped, *_summary(used)))
    return pd.DataFrame(rows, columns=["analysis", "arm", "weights", "patients", "truncated", *SPREAD, "ess"])


def _summary(weights: Floats) -> tuple[float, ...]:
    least, median, high, most = np.quantile(weights, [0, 0.5, 0.99, 1])
    return least, median, weights.mean(), high, most, effective_sample_size(weights)


@reads_no_outcome
def heaviest_table(fitted: FittedSample) -> pd.DataFrame:
    """The share of each arm's weight that its most heavily weighted patients hold."""
    rows = []
    for analysis, arm, used, untruncated in _weights_by_arm(fitted):
        for stage, weights in (("untruncated", untruncated), ("used", used)):
            if weights is None:
                continue
            cut = max(len(weights) - HEAVIEST[-1], 0)
            held, total = np.cumsum(np.sort(np.partition(weights, cut)[cut:])[::-1]), weights.sum()
            sizes = [count for count in HEAVIEST if 2 * count <= len(weights)]
            rows += [(analysis, arm, stage, n, held[n - 1] / n, held[n - 1] / total) for n in sizes]
    return pd.DataFrame(rows, columns=["analysis", "arm", "weights", "heaviest", "mean_weight", "share"])


def _weights_by_arm(fitted: FittedSample) -> Iterator[tuple[str, str, Floats, Floats | None]]:
    """The analysis, the arm, and its weights above 0: as they were used, and before any truncation."""
    for fit in fitted.fits:
        for arm, members in fitted.arms:
            if fit.adjustment and len(rows := np.flatnonzero(members & (fit.adjustment.weights > 0))):
                before = fit.adjustment.untruncated
                yield fit.name, arm, fit.adjustment.weights[rows], None if before is None else before[rows]


TABLES = (
    Table(
        "weights",
        "The spread of each arm's weights, and its effective sample size.",
        keys=("analysis", "arm", "weights"),
        columns=(counts("patients", "truncated", "ess", blind=True), derived(*SPREAD, blind=True)),
        per_sample=weight_table,
        per_design=weight_table,
        derive=on_first_use("hdps_duck.disclosure.patients:weights"),
    ),
    Table(
        "heaviest_weights",
        "The share of each arm's weight that its most heavily weighted patients hold.",
        keys=("analysis", "arm", "weights", "heaviest"),
        columns=(derived("mean_weight", "share", blind=True),),
        per_sample=heaviest_table,
        derive=on_first_use("hdps_duck.disclosure.patients:heaviest"),
    ),
)
