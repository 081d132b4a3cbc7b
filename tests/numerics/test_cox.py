import numpy as np
import pytest

from hdps_duck.numerics.cox import fit_cox
from hdps_duck.numerics.intervals import sandwich
from hdps_duck.sample import Outcome
from tests.methods.cases import OUTCOMES, PATIENTS, SCORE, TREATED, effects


@pytest.mark.slow
def test_equals_lifelines_where_no_times_are_tied():
    from lifelines import CoxPHFitter

    data = PATIENTS[["event", "treated"]].assign(time=PATIENTS.days + SCORE, weight=1 / SCORE)
    theirs = CoxPHFitter().fit(data, "time", "event", weights_col="weight", robust=True)
    ours = fit_cox(data.time.to_numpy(), data.event.to_numpy() == 1, TREATED, 1 / SCORE)
    assert ours.log_hazard_ratio == pytest.approx(theirs.params_.iloc[0], abs=1e-5)
    assert np.sqrt(sandwich(ours.influence())) == pytest.approx(theirs.standard_errors_.iloc[0], abs=1e-5)


def test_row_order_changes_nothing():
    order = np.random.default_rng(0).permutation(len(SCORE))
    first = effects(OUTCOMES["years"], TREATED, SCORE)["hazard_ratio"]
    second = effects(OUTCOMES["years"].take(order), TREATED[order], SCORE[order])["hazard_ratio"]
    assert (second.estimate, second.std_error) == pytest.approx((first.estimate, first.std_error), rel=1e-12)


def test_events_after_the_other_arm_has_left_give_no_estimate():
    outcome = Outcome("y", "survival", np.array([1.0, 0, 1, 0]), np.array([1.0, 2, 3, 4]))
    found = effects(outcome, np.array([False, False, True, True]))["hazard_ratio"]
    assert found.status.startswith("no event in the target arm has a patient of the other arm")


def test_a_huge_hazard_ratio_converges():
    """With events tied on one day, the estimate solves Efron's score equation for two steps."""
    treated = np.arange(100_002) < 2
    event = np.isin(np.arange(100_002), [0, 2])
    ratio = np.exp(fit_cox(np.zeros(100_002), event, treated, np.ones(100_002)).log_hazard_ratio)
    assert 2 * ratio / (2 * ratio + 100_000) + 1.5 * ratio / (1.5 * ratio + 99_999.5) == pytest.approx(1)
