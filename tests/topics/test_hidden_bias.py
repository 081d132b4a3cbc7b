from dataclasses import astuple

import numpy as np
import pytest
from scipy import stats

from hdps_duck.errors import NotEstimable
from hdps_duck.numerics.balance import bross_bias
from hdps_duck.numerics.intervals import wald
from hdps_duck.sample import Outcome
from hdps_duck.study.validity import BiasScenario
from hdps_duck.topics.hidden_bias.scenarios import probabilistic, simple, trapezoid_quantiles
from hdps_duck.topics.hidden_bias.tables import RecordedEvents, as_risk_ratio, e_value, e_value_of_interval
from tests.methods.cases import effects


def test_published_e_values():
    """VanderWeele and Ding's example of breastfeeding: 3.9 (1.8, 8.7) gives 7.26, and 3 for the interval."""
    assert (e_value(3.9), e_value_of_interval(1.8, 8.7)) == pytest.approx((7.26, 3.0), abs=0.005)
    assert (e_value(1 / 3.9), e_value_of_interval(1 / 8.7, 1 / 1.8)) == pytest.approx((7.26, 3.0), abs=0.005)
    assert e_value_of_interval(0.9, 1.4) == 1


def test_a_confounder_as_strong_as_the_e_value_explains_the_ratio_away():
    strength = e_value(1.7)
    assert bross_bias(1, 1 / strength, strength) == pytest.approx(1.7)


def test_ratios_of_common_outcomes_convert_exactly_when_the_risks_straddle_one_half():
    assert as_risk_ratio("odds_ratio", (0.6 / 0.4) / (0.4 / 0.6), rare=False) == pytest.approx(0.6 / 0.4)
    risks = 1 - 0.5 ** np.array([2, 1 / 2])
    assert as_risk_ratio("hazard_ratio", 4, rare=False) == pytest.approx(risks[0] / risks[1])
    assert as_risk_ratio("hazard_ratio", 4, rare=True) == 4
    assert e_value_of_interval(*(as_risk_ratio("hazard_ratio", x, rare=False) for x in (0, np.inf))) == 1


@pytest.mark.parametrize(
    ("points", "expected"),
    [
        ([2, 6], stats.uniform(2, 4)),
        ([2, 3, 6], stats.triang(0.25, 2, 4)),
        ([2, 2, 6], stats.triang(0, 2, 4)),
        ([2, 3, 5, 6], stats.trapezoid(0.25, 0.75, 2, 4)),
    ],
)
def test_distributions_equal_those_of_scipy(points, expected):
    shares = np.linspace(0, 1, 41)
    assert trapezoid_quantiles(points, shares) == pytest.approx(expected.ppf(shares))


def test_a_known_confounder_is_taken_out_exactly():
    """It triples a risk of 0.1 that treatment doubles, in 60% of one arm and 20% of the other."""
    seen = wald("risk_ratio", np.log((0.6 * 0.6 + 0.4 * 0.2) / (0.2 * 0.3 + 0.8 * 0.1)), 0.01)
    scenario = BiasScenario(confounder={"target": 0.6, "comparator": 0.2, "risk_ratio": [2, 3, 4]})
    corrected = simple(seen, None, scenario)
    assert (corrected.estimate, corrected.std_error) == pytest.approx((2, 0.1))
    drawn, impossible = probabilistic(seen, None, scenario, np.random.default_rng(0))
    assert (drawn.estimate, impossible) == (pytest.approx(2, rel=0.01), 0)
    assert drawn.ci_lower < corrected.ci_lower < corrected.ci_upper < drawn.ci_upper


def test_a_confounder_shifts_a_mean_difference():
    scenario = BiasScenario(confounder={"target": 0.6, "comparator": 0.2, "difference": -5})
    assert simple(wald("mean_difference", 1, 0.25), None, scenario).estimate == pytest.approx(1 + 0.4 * 5)


ERRORS = BiasScenario(
    misclassification={"sensitivity": 0.9, "comparator_sensitivity": 0.7, "specificity": 0.97}
)


def misclassified(random, size=5000):
    """A study whose true risks are 0.2 and 0.1."""
    treated = np.arange(2 * size) < size
    chance = np.where(treated, 0.2 * 0.9 + 0.8 * 0.03, 0.1 * 0.7 + 0.9 * 0.03)
    values = (random.random(2 * size) < chance) * 1.0
    events = np.array([values[treated].sum(), values[~treated].sum()])
    return effects(Outcome("y", "binary", values), treated)["risk_ratio"], RecordedEvents(
        events / size, events
    )


def test_correcting_misclassification_finds_the_truth_and_its_spread():
    random = np.random.default_rng(0)
    found = [simple(*misclassified(random), ERRORS) for _ in range(400)]
    logs = np.log([effect.estimate for effect in found])
    assert logs.mean() == pytest.approx(np.log(2), abs=0.012)
    assert np.mean([effect.std_error for effect in found]) == pytest.approx(logs.std(), rel=0.1)


def test_with_fixed_parameters_the_two_analyses_agree():
    study = misclassified(np.random.default_rng(0))
    drawn, fixed = probabilistic(*study, ERRORS, np.random.default_rng(0))[0], simple(*study, ERRORS)
    assert astuple(drawn)[1:5] == pytest.approx(astuple(fixed)[1:5], rel=0.02)


def test_more_false_positives_than_recorded_events_is_impossible():
    study, random = misclassified(np.random.default_rng(0)), np.random.default_rng(0)
    with pytest.raises(NotEstimable, match="do not fit"):
        simple(*study, BiasScenario(misclassification={"specificity": 0.8}))
    _, impossible = probabilistic(*study, BiasScenario(misclassification={"specificity": [0.88, 1]}), random)
    assert impossible == pytest.approx((0.12 - study[1].risks[1]) / 0.12, abs=0.02)
