"""Tables by arm: events and follow-up, and the weights that patients carry."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from hdps_duck.fit import Fit
from hdps_duck.numerics.arrays import Floats
from hdps_duck.numerics.balance import effective_sample_size
from hdps_duck.sample import Sample
from hdps_duck.tables import arms

HEAVIEST = (1, 2, 3, 5, 10, 20, 50, 100, 200, 500, 1000)
SPREAD = ["min", "median", "mean", "p99", "max"]


def weight_table(sample: Sample, fits: Sequence[Fit]) -> pd.DataFrame:
    """The weights that were used and, where they were truncated, the weights before that."""
    rows = []
    for analysis, arm, used, untruncated in _weights_by_arm(sample, fits):
        if untruncated is not None:
            rows.append((analysis, arm, "untruncated", len(used), 0, *_summary(untruncated)))
        capped = 0 if untruncated is None else np.count_nonzero(used < untruncated)
        rows.append((analysis, arm, "used", len(used), capped, *_summary(used)))
    return pd.DataFrame(rows, columns=["analysis", "arm", "weights", "patients", "truncated", *SPREAD, "ess"])


def _summary(weights: Floats) -> tuple[float, ...]:
    least, median, high, most = np.quantile(weights, [0, 0.5, 0.99, 1])
    return least, median, weights.mean(), high, most, effective_sample_size(weights)


def heaviest_table(sample: Sample, fits: Sequence[Fit]) -> pd.DataFrame:
    """The share of each arm's weight that its most heavily weighted patients hold."""
    rows = []
    for analysis, arm, used, untruncated in _weights_by_arm(sample, fits):
        for stage, weights in (("untruncated", untruncated), ("used", used)):
            if weights is None:
                continue
            cut = max(len(weights) - HEAVIEST[-1], 0)
            held, total = np.cumsum(np.sort(np.partition(weights, cut)[cut:])[::-1]), weights.sum()
            counts = [count for count in HEAVIEST if 2 * count <= len(weights)]
            rows += [(analysis, arm, stage, n, held[n - 1] / n, held[n - 1] / total) for n in counts]
    return pd.DataFrame(rows, columns=["analysis", "arm", "weights", "heaviest", "mean_weight", "share"])


def _weights_by_arm(sample: Sample, fits: Sequence[Fit]) -> Iterator[tuple[str, str, Floats, Floats | None]]:
    for fit in fits:
        for arm, members in arms(sample):
            if fit.adjustment and len(rows := np.flatnonzero(members & (fit.adjustment.weights > 0))):
                before = fit.adjustment.untruncated
                yield fit.name, arm, fit.adjustment.weights[rows], None if before is None else before[rows]
