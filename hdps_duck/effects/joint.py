"""Matching and stratification on the propensity score and the disease risk score together."""

import numpy as np
from scipy.spatial import KDTree

from hdps_duck.arrays import Bools, Floats, Ints
from hdps_duck.effects.matching import UNMATCHED, matched
from hdps_duck.effects.records import Adjustment
from hdps_duck.effects.strata import score_strata, strata_count, stratify
from hdps_duck.errors import NotEstimable
from hdps_duck.scores.odds import logit
from hdps_duck.study.analysis import Analysis


def adjust_jointly(propensity: Floats, risk: Floats, treated: Bools, settings: Analysis) -> Adjustment:
    if settings.adjustment == "matching":
        sets = joint_sets(np.column_stack([logit(propensity), logit(risk)]), treated, settings)
        if (sets == UNMATCHED).all():
            raise NotEstimable("no patient has a counterpart in the other arm")
        return matched(sets, treated)
    first, second = (score_strata(score, treated, settings) for score in (propensity, risk))
    return stratify(first * strata_count(settings) + second, treated, settings)


def joint_sets(points: Floats, treated: Bools, settings: Analysis) -> Ints:
    """Closest pairs first, by Euclidean distance in standard deviations of each (n, 2) column."""
    spread = points.std(axis=0, ddof=1)
    points = (points / np.where(spread > 1e-9, spread, 1)).round(7)
    points += np.random.default_rng(settings.seed).uniform(0, 1e-8, points.shape)  # orders tied patients
    sets = np.full(len(points), UNMATCHED)
    seeking: Ints = np.flatnonzero(treated)
    for _ in range(settings.match_ratio):
        free = np.flatnonzero(~treated & (sets == UNMATCHED))
        seeking, partners = _closest_pairs(points, seeking, free, settings.caliper or np.inf)
        sets[seeking] = sets[partners] = seeking
    return sets


def _closest_pairs(points: Floats, targets: Ints, others: Ints, caliper: float) -> tuple[Ints, Ints]:
    """Patients who are each other's nearest are a pair of the greedy matching, so take all at once."""
    pairs = [np.empty((2, 0), int)]
    while len(targets) and len(others):
        _, nearest = KDTree(points[others], balanced_tree=False).query(
            points[targets], distance_upper_bound=caliper
        )
        targets, nearest = targets[nearest < len(others)], nearest[nearest < len(others)]
        if not len(targets):
            break
        wanted = np.unique(nearest)
        _, back = KDTree(points[targets], balanced_tree=False).query(points[others[wanted]])
        mutual = nearest[back] == wanted
        pairs.append(np.stack([targets[back[mutual]], others[wanted[mutual]]]))
        targets, others = np.delete(targets, back[mutual]), np.delete(others, wanted[mutual])
    first, second = np.hstack(pairs)
    return first, second
