"""`censoring_weights: true`: the covariates that predict loss to follow-up, and the weights that result."""

from dataclasses import replace
from typing import cast

import numpy as np
import pandas as pd

from hdps_duck.covariates.selection import build_design
from hdps_duck.fit import Adjustment
from hdps_duck.numerics.arrays import Bools, Floats
from hdps_duck.numerics.censoring import period_ends, stabilised_weights
from hdps_duck.numerics.survival import breslow
from hdps_duck.sample import Sample
from hdps_duck.study.analysis import Analysis

# A candidate enters if its z statistic for the outcome is clear, or suggestive while that for loss is clear.
CLEAR, SUGGESTIVE = 3.0, 1.0
MOST_FLAGS, LOSSES_FOR_EACH_FLAG = 100, 20


def with_censoring_weights(adjustment: Adjustment, sample: Sample, settings: Analysis) -> Adjustment:
    """The adjustment with weights for each period. The model is fitted to the patients whom it keeps."""
    outcome, kept = sample.outcome, adjustment.weights > 0
    time = cast(Floats, outcome.time)
    lost = outcome.lost & kept & (time < time[kept].max())  # nobody needs to stand in for the last to leave
    if not lost.any():
        return adjustment
    design, ends = build_design(sample, _outcome_predictors(sample, lost, settings)), period_ends(time[lost])
    by_period = np.ones((len(sample), len(ends) + 1))
    for arm in (kept & sample.treated, kept & ~sample.treated):
        by_period[arm] = stabilised_weights(design.take(arm), time[arm], lost[arm], ends, outcome.lag)
    return replace(adjustment, by_period=by_period, period_ends=ends)


def _outcome_predictors(sample: Sample, lost: Bools, settings: Analysis) -> pd.DataFrame:
    """The candidates for the model of loss.

    Loss biases an estimate only through what predicts the outcome. That need not differ between the arms at
    baseline, so the covariates that Bross's formula selects would not do.
    """
    if not sample.has_dimensions or settings.k == 0:
        return pd.DataFrame()
    ranking = sample.candidates.ranking(settings.model_copy(update={"ranking": "bross"}))
    arms = (sample.treated, ~sample.treated)
    for_outcome = _observed_and_expected(sample, sample.outcome.values == 1)
    for_loss = _observed_and_expected(sample, lost)
    columns = np.hstack([for_outcome, *(for_loss * arm[:, None] for arm in arms)])
    flagged, everybody = sample.candidates.totals(ranking, columns), columns.sum(axis=0)
    observed, expected = flagged[:, ::2], flagged[:, 1::2]
    variance = expected * (1 - expected / np.maximum(everybody[1::2], 1e-12))
    z = (np.abs(observed - expected) / np.sqrt(np.where(variance > 1e-9, variance, np.inf))).round(9)
    with_outcome, with_loss = z[:, 0], z[:, 1:].max(axis=1)
    is_wanted = (with_outcome > CLEAR) | ((with_outcome > SUGGESTIVE) & (with_loss > CLEAR))
    order = np.argsort(-with_outcome, kind="stable")
    return ranking.iloc[order[is_wanted[order]][: min(MOST_FLAGS, lost.sum() // LOSSES_FOR_EACH_FLAG)]]


def _observed_and_expected(sample: Sample, happened: Bools) -> Floats:
    """(n, 2): whether it happened to each patient, and how often it does in their arm in as much time."""
    expected = np.zeros(len(sample))
    for arm in (sample.treated, ~sample.treated):
        slot = pd.factorize(cast(Floats, sample.outcome.time)[arm], sort=True)[0]
        expected[arm] = breslow(slot, happened[arm])[slot]
    return np.column_stack([happened, expected])
