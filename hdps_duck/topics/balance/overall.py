"""Balance in two numbers: how well a new model tells the adjusted arms apart, and a mean difference."""

import numpy as np
import pandas as pd

from hdps_duck.covariates.selection import build_design
from hdps_duck.fit import Fit
from hdps_duck.numerics.arrays import Bools, Floats
from hdps_duck.numerics.design import Design
from hdps_duck.numerics.prediction import (
    c_statistic,
    general_weighted_difference,
    refitted_c_statistic,
)
from hdps_duck.tables import FittedSample, Table, reads_no_outcome, scores

PAIRED_FLAGS = 25  # the general weighted difference takes every pair, so only the top of the ranking
REFITTED_FLAGS = 1000
REFITTED_ARM = 20_000  # the patients of each arm that a model is refitted in, except for the primary analysis


@reads_no_outcome
def overall_balance_table(fitted: FittedSample) -> pd.DataFrame:
    """Two summaries of balance, on the primary model's covariates whichever analysis gave the weights."""
    sample, main, weights = fitted.sample, fitted.main_fits, fitted.weights
    design = build_design(sample, main[-1].covariates.head(REFITTED_FLAGS))
    paired = np.ascontiguousarray(np.hstack([design.predefined, design.flags[:, :PAIRED_FLAGS].toarray()]))
    rows = [
        (
            fit.name,
            _c_statistic(fit, main[-1], design, sample.treated, weights[fit.name]),
            general_weighted_difference(paired, sample.treated, weights[fit.name]),
        )
        for fit in main
        if design.names
    ]
    return pd.DataFrame(rows, columns=["analysis", "c_statistic", "general_weighted_difference"])


def _c_statistic(fit: Fit, primary: Fit, design: Design, treated: Bools, weights: Floats) -> float:
    if fit.role == "crude" and primary.propensity and primary.settings.propensity == "logistic":
        return c_statistic(primary.propensity.score, treated)  # the refit would be this model
    if fit is not primary:
        arms = (np.flatnonzero(arm & (weights > 0)) for arm in (treated, ~treated))
        rows = np.sort(
            np.concatenate([np.random.default_rng(0).permutation(arm)[:REFITTED_ARM] for arm in arms])
        )
        design, treated, weights = design.take(rows), treated[rows], weights[rows]
    return refitted_c_statistic(design, treated, weights)


TABLES = (
    Table(
        "overall_balance",
        "The C-statistic of a new propensity model after adjustment, and the general weighted difference.",
        keys=("analysis",),
        columns=(scores("c_statistic", "general_weighted_difference", blind=True),),
        per_sample=overall_balance_table,
    ),
)
