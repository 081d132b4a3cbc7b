"""Nearest-neighbour matching without replacement, within a caliper."""

import numpy as np

from hdps_duck.arrays import Bools, Floats, Ints
from hdps_duck.effects.pairing import closest_first, largest_first
from hdps_duck.effects.records import Adjustment
from hdps_duck.effects.weights import averaging_one
from hdps_duck.scores.odds import logit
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
