"""Strata of a score. `adjustment: strata` conditions on them, and `fine_strata` turns them into weights."""

from dataclasses import replace
from functools import partial

import numpy as np

from hdps_duck.errors import NotEstimable
from hdps_duck.fit import Adjustment
from hdps_duck.formats import listed
from hdps_duck.methods.method import OUTCOME_MODEL_SETTINGS, SCORE_NAMES, ScoreMethod
from hdps_duck.methods.weighting import averaging_one, balancing_weights, truncated, weight_sentences
from hdps_duck.numerics.arrays import Bools, Floats, Ints
from hdps_duck.numerics.intervals import Effect, contrast, sandwich, stratified_sandwich, wald, weighted_mean
from hdps_duck.registry import METHODS
from hdps_duck.study.analysis import Analysis


class Strata(ScoreMethod):
    """The outcome model compares the arms within each stratum."""

    reads = (*OUTCOME_MODEL_SETTINGS, "strata", "exact")
    balances_on = ("propensity", "risk", "both")

    def adjust(self, score: Floats, treated: Bools, settings: Analysis) -> Adjustment:
        return stratify(_score_strata(score, treated, settings), treated, settings)

    def adjust_within(self, score: Floats, treated: Bools, groups: Ints, settings: Analysis) -> Adjustment:
        """The score is cut at the same places in every group."""
        return stratify(
            groups * strata_count(settings) + _score_strata(score, treated, settings), treated, settings
        )

    def adjust_jointly(
        self, propensity: Floats, risk: Floats, treated: Bools, groups: Ints | None, settings: Analysis
    ) -> Adjustment:
        first, second = (_score_strata(score, treated, settings) for score in (propensity, risk))
        count = strata_count(settings)
        return stratify(
            ((0 if groups is None else groups) * count + first) * count + second, treated, settings
        )

    def phrase(self, settings: Analysis) -> str:
        count = strata_count(settings)
        grid = f"{count} by {count}" if settings.balance_on == "both" else count
        within = f" within each level of {listed(settings.exact)}" * bool(settings.exact)
        return f"{grid} strata of the {SCORE_NAMES[settings.balance_on]}{within}"

    def interval_text(self, settings: Analysis, censored: bool) -> str:
        return ""


class FineStrata(ScoreMethod):
    """The outcome model knows nothing of the strata, and takes only their weights."""

    reads = (*OUTCOME_MODEL_SETTINGS, "strata", "exact", "stabilize", "truncate_percentile")

    def adjust(self, score: Floats, treated: Bools, settings: Analysis) -> Adjustment:
        return replace(STRATA.adjust(score, treated, settings), strata=None)

    def adjust_within(self, score: Floats, treated: Bools, groups: Ints, settings: Analysis) -> Adjustment:
        return replace(STRATA.adjust_within(score, treated, groups, settings), strata=None)

    def phrase(self, settings: Analysis) -> str:
        return f"fine stratification weights, from {STRATA.phrase(settings)}"

    def sentences(self, settings: Analysis) -> list[str]:
        return weight_sentences(settings)


STRATA, FINE_STRATA = Strata(), FineStrata()


def strata_count(settings: Analysis) -> int:
    """How many strata each score is cut into."""
    if settings.strata:
        return settings.strata
    if settings.balance_on == "both":
        return 5
    return 50 if isinstance(METHODS[settings.adjustment], FineStrata) else 10


def _score_strata(score: Floats, treated: Bools, settings: Analysis) -> Ints:
    """The strata are cut at the quantiles of the target arm for the ATT, and otherwise at everyone's."""
    return quantile_strata(score, strata_count(settings), treated if settings.estimand == "att" else None)


def quantile_strata(score: Floats, count: int, among: Bools | None = None) -> Ints:
    """(n,) labels from 0, cut at the type 7 quantiles of some patients. A score on a cut goes above it."""
    score = score.round(12)  # equal covariates give equal scores only up to rounding
    cuts = np.quantile(score if among is None else score[among], np.arange(1, count) / count)
    if len(distinct := np.unique(score)) <= count:
        cuts = distinct[1:]  # quantiles of so few scores would merge some of them for no gain
    return np.searchsorted(cuts, score, side="right")


def stratify(labels: Ints, treated: Bools, settings: Analysis) -> Adjustment:
    """The adjustment by any strata. Within each, the target arm's share takes the place of the score."""
    strata = np.unique(labels, return_inverse=True)[1]
    share = (np.bincount(strata, treated) / np.bincount(strata))[strata]
    kept = (share > 0) & (share < 1)
    if not kept.any():
        raise NotEstimable("no stratum holds patients of both arms")
    weights = balancing_weights(share[kept], treated[kept], settings.estimand)
    if settings.stabilize:
        weights = averaging_one(weights, treated[kept])
    adjustment = replace(truncated(weights, settings.truncate_percentile), strata=strata[kept])
    return adjustment if kept.all() else adjustment.among(kept, "Stratum holds one arm only")


def stratified_effect(
    measure: str, values: Floats, treated: Bools, strata: Ints, weights: Floats, cluster: Ints | None = None
) -> Effect:
    """The common odds ratio, or a contrast of the risks or means that the weights standardise."""
    if measure == "odds_ratio":
        return common_odds_ratio(values == 1, treated, strata, cluster)
    target, comparator = (weighted_mean(values, weights, arm) for arm in (treated, ~treated))
    return contrast(
        measure,
        target,
        comparator,
        partial(stratified_sandwich, cells=2 * strata + treated, clusters=cluster),
    )


def common_odds_ratio(event: Bools, treated: Bools, strata: Ints, cluster: Ints | None = None) -> Effect:
    """Mantel and Haenszel's estimate. Its variance is that of Robins, Breslow and Greenland (1986) or, with
    clusters, a sandwich of each patient's influence.
    """
    strata = np.unique(strata, return_inverse=True)[1]
    cells = 4 * strata + 2 * ~treated + ~event
    tables = np.bincount(cells, minlength=4 * (strata.max() + 1)).reshape(-1, 4)
    size = tables.sum(axis=1)
    a, b, c, d = tables.T / size
    agreeing, opposing = a * d * size, b * c * size
    r, s = agreeing.sum(), opposing.sum()
    if not (r and s):
        raise NotEstimable("within the strata, every event points to the same arm")
    variance = ((a + d) / r + (b + c) / s) @ (agreeing / r + opposing / s) / 2
    if cluster is not None:
        by_cell = np.column_stack([d / r, -c / s, -b / s, a / r]) - (a * d / r - b * c / s)[:, None]
        variance = sandwich(by_cell.ravel()[cells], cluster)
    return wald("odds_ratio", np.log(r / s), variance)
