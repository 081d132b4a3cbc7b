import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hdps_duck.methods.matching import UNMATCHED, matched_sets
from hdps_duck.numerics.logistic import logit
from hdps_duck.numerics.pairing import _one_at_a_time, closest_first
from hdps_duck.study.analysis import Analysis
from tests.methods.cases import SCORE, TREATED, answers


def naive_closest_first(distance, treated, caliper, ratio):
    """Sort every possible pair."""
    width = caliper * distance.std(ddof=1)
    sets, seeking = np.full(len(distance), UNMATCHED), np.flatnonzero(treated)
    for _ in range(ratio):
        found = []
        pairs = [(abs(distance[t] - distance[c]), t, c) for t in seeking for c in np.flatnonzero(~treated)]
        for gap, target, comparator in sorted(pairs):
            if gap <= width and target not in found and sets[comparator] == UNMATCHED:
                sets[[target, comparator]] = target
                found.append(target)
        seeking = found
    return sets


@given(st.integers(0, 10**6), st.floats(0.1, 0.9), st.sampled_from([0.02, 0.2, 5]), st.integers(1, 4))
def test_closest_first_equals_a_search_of_all_pairs(seed, share, caliper, ratio):
    random = np.random.default_rng(seed)
    treated = random.random(80) < share
    distance = random.normal(treated * 1.0)
    found = matched_sets(
        distance, treated, Analysis(adjustment="matching", caliper=caliper, match_ratio=ratio)
    )
    assert found.tolist() == naive_closest_first(distance, treated, caliper, ratio).tolist()


def test_closest_first_equals_matchit():
    assert matched_sets(logit(SCORE), TREATED, Analysis(adjustment="matching")).tolist() == answers("closest")


@pytest.mark.parametrize("size", [1, 60, 3000])
def test_pairs_found_many_at_a_time_are_those_of_the_heap_despite_ties(size):
    random = np.random.default_rng(size)
    positions, treated = np.sort(random.integers(0, size, size)), random.random(size) < 0.4
    found, expected = (
        sorted(pair(positions, treated, 5).tolist()) for pair in (closest_first, _one_at_a_time)
    )
    assert found == expected


@pytest.mark.parametrize("order", ["closest", "largest"])
def test_row_order_changes_no_match(order):
    settings = Analysis(adjustment="matching", match_order=order, match_ratio=2)
    rows = np.random.default_rng(0).permutation(len(SCORE))
    shuffled = matched_sets(logit(SCORE)[rows], TREATED[rows], settings)
    expected = matched_sets(logit(SCORE), TREATED, settings)[rows]
    assert np.where(shuffled == UNMATCHED, UNMATCHED, rows[shuffled]).tolist() == expected.tolist()


def test_tied_patients_pair_off_exactly_and_not_in_the_order_of_their_ids():
    random = np.random.default_rng(0)
    distance, treated = random.integers(0, 3, 6000) * 1.0, random.random(6000) < 0.1
    sets = matched_sets(distance, treated, Analysis(adjustment="matching"))
    chosen = np.flatnonzero((sets != UNMATCHED) & ~treated)
    assert len(chosen) == treated.sum()
    assert (distance[chosen] == distance[sets[chosen]]).all()
    assert chosen.mean() == pytest.approx(3000, abs=250)
    noisy = distance + random.normal(0, 1e-14, 6000)
    assert (matched_sets(noisy, treated, Analysis(adjustment="matching")) == sets).all()


def test_the_default_order_leaves_no_gap_when_comparators_are_scarce():
    """From the top down, each target patient takes a comparator patient a whole caliper below."""
    random = np.random.default_rng(0)
    treated = random.random(20_000) < 0.7
    distance = random.normal(0.5 * treated)

    def gap(**settings):
        inside = matched_sets(distance, treated, Analysis(adjustment="matching", **settings)) != UNMATCHED
        return distance[inside & treated].mean() - distance[inside & ~treated].mean()

    assert abs(gap()) < 0.01
    assert gap(match_order="largest") > 0.15
