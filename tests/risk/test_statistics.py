import numpy as np
import pytest
from scipy.special import expit, logit

from hdps_duck.methods.matching import joint_sets
from hdps_duck.methods.strata import STRATA, quantile_strata
from hdps_duck.study.analysis import Analysis
from hdps_duck.topics.risk_scores.performance import dry_run, pseudo_exposures


def greedy(points, treated, caliper, ratio):
    points, sets = points / points.std(axis=0, ddof=1), np.full(len(points), -1)
    seeking = set(np.flatnonzero(treated))
    for _ in range(ratio):
        pairs = [
            (np.linalg.norm(points[a] - points[b]), a, b) for a in seeking for b in np.flatnonzero(~treated)
        ]
        found = set()
        for distance, a, b in sorted(pairs):
            if distance <= caliper and a not in found and sets[b] == -1:
                sets[[a, b]] = a
                found.add(a)
        seeking = found
    return sets


@pytest.mark.parametrize(("share", "ratio", "caliper"), [(0.3, 1, 0.2), (0.2, 3, 0.5), (0.7, 1, None)])
def test_joint_matching_is_the_greedy_one(share, ratio, caliper):
    random = np.random.default_rng(1)
    points, treated = random.normal(size=(250, 2)) * [1, 5], random.random(250) < share
    settings = Analysis(adjustment="matching", balance_on="both", caliper=caliper, match_ratio=ratio)
    assert (
        joint_sets(points, treated, settings).tolist()
        == greedy(points, treated, caliper or 99, ratio).tolist()
    )


def test_joint_strata_cross_the_quintiles_of_both_scores():
    random = np.random.default_rng(2)
    propensity, risk, treated = random.random(2000), random.random(2000), random.random(2000) < 0.5
    strata = STRATA.adjust_jointly(
        propensity, risk, treated, None, Analysis(adjustment="strata", balance_on="both")
    ).strata
    first, second = (score.argsort().argsort() // 400 for score in (propensity, risk))
    assert strata.tolist() == (5 * first + second).tolist()


def test_the_dry_run_finds_confounding_that_a_good_score_removes():
    random = np.random.default_rng(3)
    frailty = random.normal(size=40_000)
    propensity, risk = expit(frailty - 0.5), expit(frailty - 2)
    treated = random.random(len(risk)) < propensity
    events = (random.random(len(risk)) < risk)[~treated]
    draws = pseudo_exposures(propensity, treated, seed=1)
    assert np.mean(draws) == pytest.approx(treated.mean(), abs=0.002)
    chances = np.mean(draws, axis=0).clip(0.01, 0.99)
    assert np.polyfit(logit(propensity[~treated]), logit(chances), 1)[0] == pytest.approx(1, abs=0.03)
    assert dry_run(events, np.zeros(len(events), int), draws)[0] > 1.8
    assert dry_run(events, quantile_strata(risk[~treated], 10), draws)[0] == pytest.approx(1, abs=0.07)
