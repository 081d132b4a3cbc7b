"""The truth against large simulated trials, analysed without any of the truth's own arithmetic."""

import numpy as np
import pytest

from hdps_duck.numerics.cox import fit_cox
from hdps_duck.simulation import Scenario, true_effects
from hdps_duck.simulation.people import draw_people
from hdps_duck.simulation.population import population_of
from hdps_duck.simulation.truth import marginal_hazard_ratio

SCENARIO = Scenario(
    arms={"A": 2, "B": 1, "C": 1},
    effects=[0.3, 1],
    risk=0.45,
    frailty=2,
    covariates=3,
    binary_outcomes=1,
    continuous_outcomes=1,
    negative_controls=1,
)


def truth(scenario, outcome, estimand, target="B"):
    rows = true_effects(scenario).query("target == @target and outcome == @outcome and estimand == @estimand")
    return dict(zip(rows["measure"], rows["truth"], strict=True))


@pytest.fixture(scope="module")
def trial():
    """Each estimand's patients, found by drawing treatments, with both of their potential outcomes."""
    population, rng = population_of(SCENARIO), np.random.default_rng(5)
    people = draw_people(SCENARIO, 400_000, rng)
    arm, chances = population.treatment.draw(people, rng), population.treatment.probabilities(people)
    other_arm = rng.random(len(arm)) < chances[:, 0] / (chances[:, 0] + chances[:, 1])
    members = {"ate": arm < 2, "att": arm == 1, "overlap": (arm == 1) & other_arm}
    potential = {
        m.name: [m.draw(people, np.full(len(arm), a), rng) for a in (0, 1)] for m in population.outcomes
    }
    return members, potential


@pytest.mark.parametrize("round_days", [1, 1300])
@pytest.mark.parametrize("estimand", ["ate", "att", "overlap"])
def test_hazard_ratio_is_that_of_a_randomised_trial(trial, estimand, round_days):
    members, potential = trial
    arms = [outcome.take(members[estimand]) for outcome in potential["outcome"]]
    treated = np.repeat([False, True], members[estimand].sum())
    time = np.ceil(np.concatenate([arm.time for arm in arms]) / round_days)
    weights = np.where(treated, 1, 2.0 if estimand == "ate" else 1.0)
    log_ratio = fit_cox(
        time, np.concatenate([arm.values for arm in arms]) > 0, treated, weights
    ).log_hazard_ratio
    scenario = SCENARIO.model_copy(update={"round_days": round_days})
    assert np.exp(log_ratio) == pytest.approx(truth(scenario, "outcome", estimand)["hazard_ratio"], rel=0.02)
    assert np.exp(log_ratio) > 0.3 * 1.2


@pytest.mark.parametrize("estimand", ["ate", "att", "overlap"])
def test_risks_and_means_are_those_of_the_potential_outcomes(trial, estimand):
    members, potential = trial
    p0, p1 = (outcome.values[members[estimand]].mean() for outcome in potential["binary"])
    expected = {
        "risk_difference": p1 - p0,
        "risk_ratio": p1 / p0,
        "odds_ratio": p1 / p0 * (1 - p0) / (1 - p1),
    }
    assert truth(SCENARIO, "binary", estimand) == pytest.approx(expected, rel=0.03)
    m0, m1 = (outcome.values[members[estimand]].mean() for outcome in potential["value"])
    assert truth(SCENARIO, "value", estimand) == pytest.approx({"mean_difference": m1 - m0}, abs=0.02)


def test_risk_is_calibrated_under_the_comparator(trial):
    for name in ("outcome", "binary", "control_1"):
        assert trial[1][name][0].values.mean() == pytest.approx(0.45, abs=0.006)


def test_controls_and_null_arms_have_no_effect():
    assert truth(SCENARIO, "control_1", "ate") == {"hazard_ratio": 1}
    assert truth(SCENARIO, "outcome", "att", target="C") == {"hazard_ratio": 1}


def test_proportional_marginal_hazards_give_their_ratio():
    survival = np.exp(-np.outer([0.001, 0.0025], np.arange(1001)))
    assert marginal_hazard_ratio(survival[:, :-1], -np.diff(survival)) == pytest.approx(2.5, rel=1e-5)
