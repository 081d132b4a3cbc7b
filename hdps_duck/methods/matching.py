"""Nearest-neighbour matching without replacement, within a caliper."""

import numpy as np
from scipy.spatial import KDTree

from hdps_duck.errors import NotEstimable
from hdps_duck.fit import Adjustment
from hdps_duck.methods.strata import score_strata, strata_count, stratify
from hdps_duck.methods.weighting import averaging_one
from hdps_duck.numerics.arrays import Bools, Floats, Ints
from hdps_duck.numerics.logistic import logit
from hdps_duck.numerics.pairing import closest_first, largest_first
from hdps_duck.study.analysis import Analysis

UNMATCHED = -1
RESOLUTION = 1e-9  # distances are whole multiples of this, so that rounding noise breaks no tie
PAIRINGS = {"closest": closest_first, "largest": largest_first}


def match(score: Floats, treated: Bools, settings: Analysis) -> Adjustment:
    """Match on the logit of a probability."""
    return matched(matched_sets(logit(score), treated, settings), treated)


def matched_sets(distance: Floats, treated: Bools, settings: Analysis) -> Ints:
    """(n,) each patient's set, which bears the row number of its target patient, or UNMATCHED.

    1:n matching goes in rounds, so nobody gets a second match before all have had the chance of a first.
    Tied patients take a seeded random order, since the order of ids may follow the calendar or the outcome.
    """
    positions = np.rint(distance / RESOLUTION).astype(np.int64)
    width = np.ptp(positions) if settings.caliper is None else settings.caliper * positions.std(ddof=1)
    shuffled = np.random.default_rng(settings.seed).permutation(len(positions))
    rows = shuffled[np.argsort(positions[shuffled], kind="stable")]
    sets = np.full(len(positions), UNMATCHED)
    for _ in range(settings.match_ratio):
        first, second = rows[PAIRINGS[settings.match_order](positions[rows], treated[rows], int(width))].T
        targets = np.where(treated[first], first, second)
        sets[first] = sets[second] = targets
        goes_on = ~treated & (sets == UNMATCHED)
        goes_on[targets] = True
        rows = rows[goes_on[rows]]
    return sets


def matched(sets: Ints, treated: Bools) -> Adjustment:
    """The adjustment of any matched sets: each set has the same share of both arms' weights."""
    inside = sets != UNMATCHED
    own, arm = sets[inside], treated[inside]
    weights = np.zeros(len(sets))
    if inside.any():
        targets, comparators = np.bincount(own, arm)[own], np.bincount(own, ~arm)[own]
        weights[inside] = averaging_one(np.where(arm, 1, targets / comparators), arm)
    return Adjustment(weights, matched_sets=sets, removed=(("No match", np.flatnonzero(~inside)),))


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
