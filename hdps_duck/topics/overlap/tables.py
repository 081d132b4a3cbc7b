"""Tables on the propensity scores: overlap, positivity, calibration and the balance they reach."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from hdps_duck.covariates.selection import build_design
from hdps_duck.fit import Fit
from hdps_duck.methods.trimming import preference_score
from hdps_duck.numerics.arrays import Bools, Floats, Ints
from hdps_duck.numerics.design import Design
from hdps_duck.numerics.prediction import (
    c_statistic,
    calibration_groups,
    calibration_line,
    general_weighted_difference,
    refitted_c_statistic,
)
from hdps_duck.sample import Sample
from hdps_duck.study.study import CRUDE, PREDEFINED, PRIMARY
from hdps_duck.tables import arms, main_fits, populations

EXTREME = 0.01  # a score this close to 0 or 1 all but decides the treatment
PAIRED_FLAGS = 25  # the general weighted difference takes every pair, so only the top of the ranking
REFITTED_FLAGS = 1000
REFITTED_ARM = 20_000  # the patients of each arm that a model is refitted in, except for the primary analysis


def overlap_table(sample: Sample, fits: Sequence[Fit]) -> pd.DataFrame:
    """Histograms of the propensity and preference scores, before any trimming."""
    bins = 20 if len(sample) < 5000 else 50
    rows = [
        (name, scale, arm, position / bins, (position + 1) / bins, count)
        for name, score in _scores(fits)
        for scale, values in (("propensity", score), ("preference", preference_score(score, sample.treated)))
        for arm, members in arms(sample)
        for position, count in enumerate(histogram(values[members], bins))
    ]
    return pd.DataFrame(rows, columns=["analysis", "scale", "arm", "lower", "upper", "patients"])


def score_table(sample: Sample, fits: Sequence[Fit]) -> pd.DataFrame:
    """Discrimination, calibration, and the patients whose scores strain positivity."""
    rows = [
        (
            name,
            c_statistic(score, sample.treated),
            *calibration_line(score, sample.treated),
            np.count_nonzero(outside_common_support(score, sample.treated)),
            np.count_nonzero((score < EXTREME) | (score > 1 - EXTREME)),
        )
        for name, score in _scores(fits)
    ]
    columns = [
        "c_statistic",
        "calibration_intercept",
        "calibration_slope",
        "outside_support",
        "extreme_scores",
    ]
    return pd.DataFrame(rows, columns=["analysis", *columns])


def calibration_table(sample: Sample, fits: Sequence[Fit]) -> pd.DataFrame:
    """The patients of each arm in each tenth of the score."""
    rows = []
    for name, score in _scores(fits):
        groups = calibration_groups(score, sample.treated)
        cells = zip(groups.predicted, groups.observed, groups.patients - groups.observed, strict=True)
        rows += [(name, number, *cell) for number, cell in enumerate(cells, 1)]
    return pd.DataFrame(
        rows, columns=["analysis", "group", "mean_score", "patients_target", "patients_comparator"]
    )


def overall_balance_table(sample: Sample, fits: Sequence[Fit]) -> pd.DataFrame:
    """Two summaries of balance, on the primary model's covariates whichever analysis gave the weights."""
    main = main_fits(fits)
    design = build_design(sample, main[-1].covariates.head(REFITTED_FLAGS))
    paired = np.ascontiguousarray(np.hstack([design.predefined, design.flags[:, :PAIRED_FLAGS].toarray()]))
    rows = [
        (
            name,
            _c_statistic(name, main[-1], design, sample.treated, weights),
            general_weighted_difference(paired, sample.treated, weights),
        )
        for name, weights in populations(sample, main).items()
        if design.names
    ]
    return pd.DataFrame(rows, columns=["analysis", "c_statistic", "general_weighted_difference"])


def _c_statistic(name: str, primary: Fit, design: Design, treated: Bools, weights: Floats) -> float:
    if name == CRUDE and primary.propensity and primary.settings.propensity == "logistic":
        return c_statistic(primary.propensity.score, treated)  # the refit would be this model
    if name != primary.name:
        arms = (np.flatnonzero(arm & (weights > 0)) for arm in (treated, ~treated))
        rows = np.sort(
            np.concatenate([np.random.default_rng(0).permutation(arm)[:REFITTED_ARM] for arm in arms])
        )
        design, treated, weights = design.take(rows), treated[rows], weights[rows]
    return refitted_c_statistic(design, treated, weights)


def _scores(fits: Sequence[Fit]) -> Iterator[tuple[str, Floats]]:
    """The predefined and primary scores, and those of other kinds of model."""
    usual = {fit.settings.propensity for fit in fits if fit.name == PRIMARY}
    for fit in fits:
        if fit.propensity and (fit.name in (PREDEFINED, PRIMARY) or fit.settings.propensity not in usual):
            yield fit.name, fit.propensity.score


def outside_common_support(score: Floats, treated: Bools) -> Bools:
    """The patients whose score lies beyond every score of the other arm."""
    arms = score[treated], score[~treated]
    return (score < max(arm.min() for arm in arms)) | (score > min(arm.max() for arm in arms))


def histogram(score: Floats, bins: int) -> Ints:
    """Counts in equal bins from 0 to 1."""
    return np.bincount(np.minimum((score * bins).astype(np.intp), bins - 1), minlength=bins)
