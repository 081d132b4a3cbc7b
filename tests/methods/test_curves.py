from dataclasses import replace

import numpy as np
import pytest

from hdps_duck.errors import NotEstimable
from hdps_duck.fit import Adjustment
from hdps_duck.methods.effects import estimate
from hdps_duck.sample import Outcome
from hdps_duck.study.analysis import Analysis
from hdps_duck.topics.curves.tables import check_proportional_hazards, risk_curves
from tests.methods.cases import OUTCOMES, PATIENTS, SCORE, TREATED, answers

R = answers("curves")
ROWS = np.arange(len(SCORE))
WEIGHTED = Adjustment(1 / np.where(TREATED, SCORE, 1 - SCORE))
CURVES = {
    "kaplan_meier": (OUTCOMES["days"], WEIGHTED),
    "clustered": (OUTCOMES["days"], replace(WEIGHTED, matched_sets=ROWS // 3)),
    "incidence": (replace(OUTCOMES["days"], competing=PATIENTS.died.to_numpy() == 1), WEIGHTED),
}


@pytest.mark.parametrize("case", CURVES)
def test_curves_equal_those_of_r(case):
    outcome, adjustment = CURVES[case]
    curves = risk_curves(outcome, TREATED, adjustment, np.array(R["days"], float))
    for curve, expected in zip(curves, R[case], strict=True):
        for column, values in expected.items():
            assert getattr(curve, column) == pytest.approx(values, abs=1e-9), column


@pytest.mark.parametrize("case", ["kaplan_meier", "incidence"])
def test_effects_at_a_horizon_follow_from_the_two_curves(case):
    _, difference, ratio = estimate(CURVES[case][0], TREATED, WEIGHTED, Analysis(horizons=365))
    risks, errors = (np.array([arm[column][1] for arm in R[case]]) for column in ("risk", "std_error"))
    assert (difference.horizon_days, ratio.horizon_days) == (365, 365)
    assert (difference.estimate, difference.std_error) == pytest.approx(
        (risks[0] - risks[1], np.hypot(*errors))
    )
    assert (ratio.estimate, ratio.std_error) == pytest.approx(
        (risks[0] / risks[1], np.hypot(*errors / risks))
    )


TINY = Outcome("y", "survival", np.array([1.0, 0, 1, 0, 1, 0]), np.array([0.0, 5, 9, 2, 3, 4]))
TINY_ARMS = np.arange(6) < 3


def test_a_curve_counts_the_index_day_and_ends_with_follow_up():
    target, comparator = risk_curves(TINY, TINY_ARMS, None, np.array([0.0, 4, 20]))
    assert target.risk == pytest.approx([1 / 3, 1 / 3, 1])
    assert comparator.risk == pytest.approx([0, 1 / 2, np.nan], nan_ok=True)
    assert (target.at_risk.tolist(), target.events.tolist()) == ([3, 2, 0], [1, 1, 2])
    assert (target.ci_lower[2], comparator.ci_upper[0]) == (1, 0)


def test_a_horizon_without_an_answer_says_why():
    statuses = [effect.status for effect in estimate(TINY, TINY_ARMS, None, Analysis(horizons=[7, 1]))]
    late = "nobody in the comparator arm is followed to day 7"
    assert statuses == ["ok", "ok", "no events in the comparator arm by day 1", late, late]


@pytest.mark.parametrize(
    ("case", "outcome", "adjustment"),
    [
        ("crude", "days", None),
        ("tied", "years", None),
        ("stratified", "days", replace(WEIGHTED, strata=ROWS % 4)),
        ("regression", "days", replace(WEIGHTED, regressors=SCORE[:, None])),
        ("weighted", "years", WEIGHTED),
    ],
)
def test_proportional_hazards_equal_r(case, outcome, adjustment):
    found = check_proportional_hazards(OUTCOMES[outcome], TREATED, adjustment)
    assert found.chi_square == pytest.approx(R["zph"][case], abs=1e-6)


def test_one_event_time_cannot_show_a_drift():
    with pytest.raises(NotEstimable, match="distinct event times"):
        check_proportional_hazards(replace(TINY, time=np.ones(6)), TINY_ARMS, None)
