import numpy as np
import pytest

from hdps_duck.numerics.balance import distribution_gaps, landmarks


def test_gaps_are_standardised_differences_of_the_shares_below_each_cut():
    rng = np.random.default_rng(0)
    values, treated, weights = rng.gamma(2, size=500), rng.random(500) < 0.3, rng.random(500)
    values[:50] = np.nan
    gaps = distribution_gaps(values, treated, weights)
    assert len(gaps.cuts) == 20
    for cut, smd in zip(gaps.cuts, gaps.smd, strict=True):
        arms = (arm & ~np.isnan(values) for arm in (treated, ~treated))
        one, other = (np.average(values[arm] <= cut, weights=weights[arm]) for arm in arms)
        assert smd == pytest.approx((one - other) / np.sqrt((one * (1 - one) + other * (1 - other)) / 2))


def test_the_standard_error_is_the_spread_of_the_gap_between_like_arms():
    rng = np.random.default_rng(1)
    values = rng.normal(size=2000)
    weights = np.exp(values / 2)
    runs = [distribution_gaps(values, rng.random(2000) < 0.3, weights) for _ in range(400)]
    assert np.std([run.smd / run.std_error for run in runs], axis=0) == pytest.approx(1, abs=0.12)


def test_a_constant_or_a_number_that_nobody_has_gives_no_cuts():
    for value in (3.0, np.nan):
        assert len(distribution_gaps(np.full(4, value), np.arange(4) < 2, np.ones(4)).smd) == 0


def test_landmarks_are_quantiles_unless_one_value_would_take_most_of_them():
    shares = np.array([0.05, 0.275, 0.5, 0.725, 0.95])
    untied = np.random.default_rng(2).normal(size=999)
    assert landmarks(untied, shares).tolist() == np.quantile(untied, shares, method="inverted_cdf").tolist()
    # Zero counts as 25 patients beside the 100 others, so the middle one of 125 has the value 38.
    assert landmarks(np.r_[np.zeros(5000), 1:101], shares).tolist() == [0, 10, 38, 66, 94]
    assert landmarks(np.array([2.0, 0, 0, 0, 1]), shares).tolist() == [0, 1, 2]
