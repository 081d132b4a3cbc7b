"""Strata of a score, for outcome models that condition on them or as fine stratification weights."""

from dataclasses import replace

import numpy as np

from hdps_duck.errors import NotEstimable
from hdps_duck.fit import Adjustment
from hdps_duck.methods.weighting import averaging_one, balancing_weights, capped
from hdps_duck.numerics.arrays import Bools, Floats, Ints
from hdps_duck.numerics.intervals import Effect, wald
from hdps_duck.study.analysis import AdjustmentSettings, Analysis


def strata_count(settings: Analysis) -> int:
    """How many strata each score is cut into."""
    usual = 5 if settings.balance_on == "both" else 50 if settings.adjustment == "fine_strata" else 10
    return settings.strata or usual


def quantile_strata(score: Floats, count: int, among: Bools | None = None) -> Ints:
    """(n,) labels from 0, cut at the type 7 quantiles of some patients. A score on a cut goes above it."""
    score = score.round(12)  # equal covariates give equal scores only up to rounding
    cuts = np.quantile(score if among is None else score[among], np.arange(1, count) / count)
    if len(distinct := np.unique(score)) <= count:
        cuts = distinct[1:]  # quantiles of so few scores would merge some of them for no gain
    return np.searchsorted(cuts, score, side="right")


def score_strata(score: Floats, treated: Bools, settings: Analysis) -> Ints:
    """The strata that the settings ask for: of the target arm for the ATT, and otherwise of everyone."""
    return quantile_strata(score, strata_count(settings), treated if settings.estimand == "att" else None)


def stratify(labels: Ints, treated: Bools, settings: AdjustmentSettings) -> Adjustment:
    """The adjustment by any strata. Within each, the target arm's share takes the place of the score."""
    strata = np.unique(labels, return_inverse=True)[1]
    share = (np.bincount(strata, treated) / np.bincount(strata))[strata]
    kept = (share > 0) & (share < 1)
    if not kept.any():
        raise NotEstimable("no stratum holds patients of both arms")
    weights = balancing_weights(share[kept], treated[kept], settings.estimand)
    if settings.stabilize:
        weights = averaging_one(weights, treated[kept])
    adjustment = capped(weights, settings.truncate_percentile)
    if settings.adjustment != "fine_strata":
        adjustment = replace(adjustment, strata=strata[kept])
    return adjustment if kept.all() else adjustment.among(kept, "Stratum holds one arm only")


def stratify_score(score: Floats, treated: Bools, settings: Analysis) -> Adjustment:
    return stratify(score_strata(score, treated, settings), treated, settings)


def common_odds_ratio(event: Bools, treated: Bools, strata: Ints) -> Effect:
    """Mantel and Haenszel's estimate, with the variance of Robins, Breslow and Greenland (1986)."""
    tables = np.bincount(4 * strata + 2 * ~treated + ~event, minlength=4 * (strata.max() + 1)).reshape(-1, 4)
    tables = tables[tables.any(axis=1)]
    size = tables.sum(axis=1)
    a, b, c, d = tables.T / size
    agreeing, opposing = a * d * size, b * c * size
    r, s = agreeing.sum(), opposing.sum()
    if not (r and s):
        raise NotEstimable("within the strata, every event points to the same arm")
    variance = ((a + d) / r + (b + c) / s) @ (agreeing / r + opposing / s) / 2
    return wald("odds_ratio", np.log(r / s), variance)
