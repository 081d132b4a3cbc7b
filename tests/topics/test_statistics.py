import json
from itertools import combinations_with_replacement
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csc_array
from scipy.stats import norm

from hdps_duck.methods.trimming import preference_score
from hdps_duck.numerics.balance import (
    binary_moments,
    effective_sample_size,
    measured_moments,
    minimum_detectable_relative_risk,
    standardized_difference,
)
from hdps_duck.numerics.design import Design
from hdps_duck.numerics.prediction import (
    c_statistic,
    calibration_groups,
    calibration_line,
    general_weighted_difference,
    refitted_c_statistic,
)
from hdps_duck.topics.checks.tables import equipoise
from hdps_duck.topics.overlap.tables import histogram, outside_common_support

REFERENCE = Path(__file__).parents[1] / "reference" / "diagnostics"
R = json.loads((REFERENCE / "answers.json").read_bytes())
DATA = pd.read_csv(REFERENCE / "patients.csv").astype(float)
TREATED, SCORE, WEIGHT = DATA["treated"].to_numpy(bool), DATA["score"].to_numpy(), DATA["weight"].to_numpy()
BY_ARM = [(WEIGHT * arm)[:, None] for arm in (TREATED, ~TREATED)]
VALUES = DATA[["age", "visits", "female", "flag"]].to_numpy()


def binary_smd(target, comparator):
    moments = (binary_moments(np.array([[share]]), np.ones(1)) for share in (target, comparator))
    return standardized_difference(*moments).item()


def test_the_published_standardised_difference():
    assert binary_smd(0.30, 0.26) == pytest.approx(0.0892, abs=5e-5)


def test_a_constant_covariate_is_balanced_and_a_separating_one_is_not():
    assert (binary_smd(0, 0), binary_smd(1, 1 - 1e-16), binary_smd(1, 0)) == (0, 0, np.inf)


def test_weighted_standardised_differences_match_r():
    age = (measured_moments(DATA["age"].to_numpy() + 1e9, weights) for weights in BY_ARM)
    flag = (binary_moments(DATA[["flag"]].to_numpy().T @ weights, weights.sum(0)) for weights in BY_ARM)
    assert standardized_difference(*age).item() == pytest.approx(R["smd_age"], abs=1e-6)
    assert standardized_difference(*flag).item() == pytest.approx(R["smd_flag"], abs=1e-10)


def test_general_weighted_difference_matches_a_loop_over_products():
    def smd(x):
        means = [np.average(x, weights=w[:, 0]) for w in BY_ARM]
        variances = [np.cov(x, aweights=w[:, 0], ddof=0) for w in BY_ARM]
        return abs(means[0] - means[1]) / np.sqrt(np.mean(variances))

    terms = [smd(x) for x in VALUES.T] + [
        smd(x * y) / 2 for x, y in combinations_with_replacement(VALUES.T, 2)
    ]
    assert general_weighted_difference(VALUES, TREATED, WEIGHT) == pytest.approx(np.mean(terms), abs=1e-10)


def test_discrimination_and_calibration_match_r():
    design = Design(VALUES[:, :3], csc_array(VALUES[:, 3:] > 0), tuple("abcd"))
    assert c_statistic(SCORE, TREATED) == pytest.approx(R["c_statistic"], abs=1e-12)
    assert refitted_c_statistic(design, TREATED, WEIGHT) == pytest.approx(R["refitted_c_statistic"], abs=1e-8)
    assert calibration_line(SCORE, TREATED) == pytest.approx(R["calibration_line"], abs=1e-6)


def test_a_constant_score_has_one_group_and_no_slope():
    constant = np.full(len(SCORE), 0.4)
    assert calibration_groups(constant, TREATED).patients.tolist() == [len(SCORE)]
    assert np.isnan(calibration_line(constant, TREATED)).all()


def test_calibration_groups_match_pandas():
    expected = DATA.groupby(pd.qcut(SCORE, 10), observed=True).agg({"treated": "sum", "score": "mean"})
    groups = calibration_groups(SCORE, TREATED)
    assert groups.observed.tolist() == expected["treated"].tolist()
    assert groups.predicted == pytest.approx(expected["score"].to_numpy())


def test_preference_shifts_the_log_odds_by_those_of_the_target_arm():
    treated, score = np.array([True, False, False, False, False]), np.array([0.2, 0.5, 0.05, 0.1, 1.0])
    assert preference_score(score, treated) == pytest.approx([0.5, 4 / 5, 4 / 23, 4 / 13, 1])
    assert equipoise(score, treated) == 2 / 5
    assert histogram(score, 4).tolist() == [3, 0, 1, 1]


def test_common_support():
    treated, score = np.array([1, 1, 1, 0, 0, 0], bool), np.array([0.3, 0.6, 0.9, 0.1, 0.3, 0.7])
    assert outside_common_support(score, treated).tolist() == [False, False, True, True, False, False]


def test_effective_sample_size():
    assert effective_sample_size(np.array([1.0, 1, 4, 0])) == pytest.approx(6**2 / 18)


def test_the_minimum_detectable_risk_has_80_percent_power():
    z = np.log(minimum_detectable_relative_risk(120, 0.3)) * np.sqrt(120 * 0.3 * 0.7)
    assert norm.cdf(z - norm.ppf(0.975)) == pytest.approx(0.8)
    assert minimum_detectable_relative_risk(0, 0.3) == np.inf
