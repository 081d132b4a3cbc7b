"""`adjustment: matching`: nearest-neighbour matching without replacement, within a caliper."""

import numpy as np

from hdps_duck.errors import NotEstimable
from hdps_duck.fit import Adjustment
from hdps_duck.formats import listed
from hdps_duck.methods.method import OUTCOME_MODEL_SETTINGS, SCORE_NAMES, ScoreMethod
from hdps_duck.methods.weighting import averaging_one
from hdps_duck.numerics.arrays import Bools, Floats, Ints
from hdps_duck.numerics.logistic import logit
from hdps_duck.numerics.pairing import closest_first, closest_in_plane, largest_first
from hdps_duck.study.analysis import MATCHED_SET, Analysis

UNMATCHED = -1
RESOLUTION = 1e-9  # distances are whole multiples of this, so that rounding noise breaks no tie
PAIRINGS = {"closest": closest_first, "largest": largest_first}


class Matching(ScoreMethod):
    """Each target patient gets the comparator patients whose scores are nearest on the logit scale."""

    estimands = ("att",)
    reads = (*OUTCOME_MODEL_SETTINGS, "exact", "caliper", "match_ratio", "match_order")
    balances_on = ("propensity", "risk", "both")

    def adjust(self, score: Floats, treated: Bools, settings: Analysis) -> Adjustment:
        return adjust_by_sets(matched_sets(logit(score), treated, settings), treated)

    def adjust_within(self, score: Floats, treated: Bools, groups: Ints, settings: Analysis) -> Adjustment:
        return adjust_by_sets(matched_sets(logit(score), treated, settings, groups), treated)

    def adjust_jointly(
        self, propensity: Floats, risk: Floats, treated: Bools, groups: Ints | None, settings: Analysis
    ) -> Adjustment:
        sets = joint_sets(np.column_stack([logit(propensity), logit(risk)]), treated, settings, groups)
        if (sets == UNMATCHED).all():
            raise NotEstimable("no patient has a counterpart in the other arm")
        return adjust_by_sets(sets, treated)

    def problem_with(self, settings: Analysis) -> str | None:
        if settings.balance_on == "both" and settings.match_order != "closest":
            return "matching on both scores takes the closest pair first. Remove `match_order`."
        return None

    def equal_weights(self, settings: Analysis) -> tuple[bool, bool]:
        return True, settings.match_ratio == 1

    def phrase(self, settings: Analysis) -> str:
        return (
            f"1:{settings.match_ratio} nearest-neighbour matching on the {SCORE_NAMES[settings.balance_on]}"
        )

    def sentences(self, settings: Analysis) -> list[str]:
        first = "closest pair" if settings.match_order == "closest" else "largest score"
        exact = f" It was exact on {listed(settings.exact)}." * bool(settings.exact)
        return [
            f"Matching was without replacement, the {first} first, with {_caliper_phrase(settings)}.{exact}"
        ]

    def interval_text(self, settings: Analysis, censored: bool) -> str:
        if censored and MATCHED_SET in settings.stratify_by and settings.censoring_weights is not True:
            return (
                "95% intervals of hazard ratios came from the conditional likelihood, "
                "and others from a robust variance."
            )
        return super().interval_text(settings, censored)


MATCHING = Matching()


def matched_sets(distance: Floats, treated: Bools, settings: Analysis, groups: Ints | None = None) -> Ints:
    """(n,): each patient's set, which bears the row number of its target patient, or UNMATCHED.

    1:n matching goes in rounds, so nobody gets a second match before all have had the chance of a first.
    Tied patients take a seeded random order, since the order of ids may follow the calendar or the outcome.
    With exact `groups`, the caliper is still in standard deviations of everybody's score.
    """
    positions = np.rint(distance / RESOLUTION).astype(np.int64)
    width = np.ptp(positions) if settings.caliper is None else settings.caliper * positions.std(ddof=1)
    if groups is not None:  # each group is moved out of the reach of the one before
        width = min(width, np.ptp(positions))
        positions = positions + groups * (2 * np.ptp(positions) + 2)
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


def joint_sets(points: Floats, treated: Bools, settings: Analysis, groups: Ints | None = None) -> Ints:
    """The sets that are matched on (n, 2) scores, by Euclidean distance in standard deviations of each."""
    spread = points.std(axis=0, ddof=1)
    points = (points / np.where(spread > 1e-9, spread, 1)).round(7)
    points += np.random.default_rng(settings.seed).uniform(0, 1e-8, points.shape)  # orders tied patients
    caliper = settings.caliper or np.inf
    if groups is not None:  # a third coordinate moves the groups out of each other's reach
        caliper = min(caliper, np.ptp(points, axis=0).sum() + 1)
        points = np.column_stack([points, 2 * caliper * groups])
    sets = np.full(len(points), UNMATCHED)
    seeking: Ints = np.flatnonzero(treated)
    for _ in range(settings.match_ratio):
        free = np.flatnonzero(~treated & (sets == UNMATCHED))
        seeking, partners = closest_in_plane(points, seeking, free, caliper)
        sets[seeking] = sets[partners] = seeking
    return sets


def adjust_by_sets(sets: Ints, treated: Bools) -> Adjustment:
    """Weight matched patients so that each set has the same share of both arms' weights."""
    inside = sets != UNMATCHED
    own, arm = sets[inside], treated[inside]
    weights = np.zeros(len(sets))
    if inside.any():
        targets, comparators = np.bincount(own, arm)[own], np.bincount(own, ~arm)[own]
        weights[inside] = averaging_one(np.where(arm, 1, targets / comparators), arm)
    return Adjustment(weights, matched_sets=sets, removed=(("No match", np.flatnonzero(~inside)),))


def _caliper_phrase(settings: Analysis) -> str:
    if not settings.caliper:
        return "no caliper"
    if settings.balance_on == "both":
        return f"a caliper of {settings.caliper:g} on the Euclidean distance between the standardised logits"
    return f"a caliper of {settings.caliper:g} standard deviations of the score's logit"
