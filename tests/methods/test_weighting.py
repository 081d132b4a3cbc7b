import numpy as np
import pandas as pd
import pytest

from hdps_duck.errors import NotEstimable
from hdps_duck.methods.weighting import balancing_weights
from hdps_duck.sample import Outcome
from tests.methods.cases import OUTCOMES, SCORE, TREATED, answers, assert_as_in_r, effects

WEIGHTS = {
    "crude": {},
    "ate": {"stabilize": False},
    "stabilised": {},
    "truncated": {"truncate_percentile": 95},
    "att": {"estimand": "att"},
    "overlap": {"estimand": "overlap"},
}


@pytest.mark.parametrize("outcome", OUTCOMES)
@pytest.mark.parametrize("weights", WEIGHTS)
def test_effects_equal_those_of_r(weights, outcome):
    found = effects(OUTCOMES[outcome], TREATED, None if weights == "crude" else SCORE, **WEIGHTS[weights])
    assert_as_in_r(found, answers("weighting")[weights][outcome])


def groups(*cells):
    """Patients from (treated, patients, events) cells."""
    treated = np.concatenate([np.full(patients, arm) for arm, patients, _ in cells])
    values = np.concatenate([np.arange(patients) < events for _, patients, events in cells])
    return Outcome("y", "binary", values.astype(float)), treated


def test_worked_example_of_weighting():
    outcome, treated = groups((True, 2000, 160), (False, 8000, 800), (True, 6000, 360), (False, 4000, 360))
    score = np.repeat([0.2, 0.6], 10_000)
    assert pd.unique(balancing_weights(score, treated, "ate")) == pytest.approx([5, 1.25, 5 / 3, 2.5])
    found = effects(outcome, treated, score)
    assert found["risk_difference"].estimate == pytest.approx(-0.025)
    assert found["risk_ratio"].estimate == pytest.approx(0.070 / 0.095)


@pytest.mark.parametrize(
    ("target", "comparator", "published"),
    [((3874, 49), (5360, 129), [0.52, 0.37, 0.72]), ((31_875, 189), (15_930, 87), [1.09, 0.84, 1.40])],
)
def test_published_crude_odds_ratios(target, comparator, published):
    found = effects(*groups((True, *target), (False, *comparator)))["odds_ratio"]
    assert np.round([found.estimate, found.ci_lower, found.ci_upper], 2).tolist() == published


def test_a_ratio_without_events_is_empty_while_the_difference_stands():
    found = effects(*groups((True, 50, 0), (False, 50, 10)))
    assert found["risk_difference"].estimate == pytest.approx(-10 / 50)
    assert found["risk_ratio"].status == found["odds_ratio"].status == "no events in the target arm"
    assert np.isnan(found["risk_ratio"].estimate)


def test_odds_need_patients_without_the_event():
    found = effects(*groups((True, 50, 10), (False, 50, 50)))
    assert found["risk_ratio"].estimate == pytest.approx(10 / 50)
    assert found["odds_ratio"].status == "every patient in the comparator arm has the event"


def test_no_interval_has_zero_width():
    assert effects(*groups((True, 50, 0), (False, 50, 0)))["risk_difference"].status != "ok"
    assert effects(*groups((True, 49, 49), (False, 47, 47)))["risk_ratio"].status != "ok"


def test_an_infinite_weight_is_refused():
    with pytest.raises(NotEstimable, match="rules out"):
        balancing_weights(np.array([0.0, 0.5]), np.array([True, False]), "ate")
