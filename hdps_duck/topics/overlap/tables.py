"""The propensity scores themselves: how the arms overlap, and how well the scores predict treatment."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from hdps_duck.fit import Fit
from hdps_duck.methods.trimming import preference_score
from hdps_duck.numerics.arrays import Bools, Floats, Ints
from hdps_duck.numerics.prediction import (
    c_statistic,
    calibration_groups,
    calibration_line,
)
from hdps_duck.registry import on_first_use
from hdps_duck.tables import (
    FittedSample,
    Table,
    counts,
    derived,
    reads_no_outcome,
    scores,
)

EXTREME = 0.01  # a score this close to 0 or 1 all but decides the treatment


@reads_no_outcome
def overlap_table(fitted: FittedSample) -> pd.DataFrame:
    """Histograms of the propensity and preference scores, before any trimming."""
    sample = fitted.sample
    bins = 20 if len(sample) < 5000 else 50
    rows = [
        (name, scale, arm, position / bins, (position + 1) / bins, count)
        for name, score in _scores(fitted.fits)
        for scale, values in (("propensity", score), ("preference", preference_score(score, sample.treated)))
        for arm, members in fitted.arms
        for position, count in enumerate(histogram(values[members], bins))
    ]
    return pd.DataFrame(rows, columns=["analysis", "scale", "arm", "lower", "upper", "patients"])


@reads_no_outcome
def score_table(fitted: FittedSample) -> pd.DataFrame:
    """Discrimination, calibration, and the patients whose scores strain positivity."""
    sample = fitted.sample
    rows = [
        (
            name,
            c_statistic(score, sample.treated),
            *calibration_line(score, sample.treated),
            np.count_nonzero(outside_common_support(score, sample.treated)),
            np.count_nonzero((score < EXTREME) | (score > 1 - EXTREME)),
        )
        for name, score in _scores(fitted.fits)
    ]
    columns = [
        "c_statistic",
        "calibration_intercept",
        "calibration_slope",
        "outside_support",
        "extreme_scores",
    ]
    return pd.DataFrame(rows, columns=["analysis", *columns])


@reads_no_outcome
def calibration_table(fitted: FittedSample) -> pd.DataFrame:
    """The patients of each arm in each tenth of the score."""
    sample = fitted.sample
    rows = []
    for name, score in _scores(fitted.fits):
        groups = calibration_groups(score, sample.treated)
        cells = zip(groups.predicted, groups.observed, groups.patients - groups.observed, strict=True)
        rows += [(name, number, *cell) for number, cell in enumerate(cells, 1)]
    return pd.DataFrame(
        rows, columns=["analysis", "group", "mean_score", "patients_target", "patients_comparator"]
    )


def _scores(fits: Sequence[Fit]) -> Iterator[tuple[str, Floats]]:
    """The predefined and primary scores, and those of other kinds of model."""
    usual = {fit.settings.propensity for fit in fits if fit.role == "primary"}
    for fit in fits:
        if fit.propensity and (fit.role in ("predefined", "primary") or fit.settings.propensity not in usual):
            yield fit.name, fit.propensity.score


def outside_common_support(score: Floats, treated: Bools) -> Bools:
    """The patients whose score lies beyond every score of the other arm."""
    arms = score[treated], score[~treated]
    return (score < max(arm.min() for arm in arms)) | (score > min(arm.max() for arm in arms))


def histogram(score: Floats, bins: int) -> Ints:
    """Counts in equal bins from 0 to 1."""
    return np.bincount(np.minimum((score * bins).astype(np.intp), bins - 1), minlength=bins)


TABLES = (
    Table(
        "overlap",
        "Histograms of the propensity and preference scores in each arm.",
        keys=("analysis", "arm", "scale", "lower", "upper"),
        columns=(derived("patients", blind=True),),
        per_sample=overlap_table,
        derive=on_first_use("hdps_duck.disclosure.patients:histogram"),
    ),
    Table(
        "score_fit",
        "The discrimination and calibration of each propensity score, and the patients with extreme scores.",
        keys=("analysis",),
        columns=(
            counts("outside_support", "extreme_scores", blind=True),
            scores("c_statistic", "calibration_intercept", "calibration_slope", blind=True),
        ),
        per_sample=score_table,
    ),
    Table(
        "calibration",
        "The patients of each arm in each tenth of the propensity score.",
        keys=("analysis", "group"),
        columns=(
            counts("patients_target", "patients_comparator", blind=True),
            scores("mean_score", blind=True),
        ),
        per_sample=calibration_table,
    ),
)
