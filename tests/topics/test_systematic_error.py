import numpy as np
import pandas as pd
import pytest

from hdps_duck.errors import NotEstimable
from hdps_duck.topics.controls.systematic_error import ErrorModel, fit_error_model, fit_null


def test_published_null_and_calibrated_p_value(public_data):
    data = pd.read_parquet(public_data / "empirical_calibration" / "sccs.parquet")
    controls, drug = data[data.groundTruth == 0], data[data.groundTruth == 1].iloc[0]
    null = fit_null(controls.logRr.to_numpy(), controls.seLogRr.to_numpy())
    assert (null.mean, null.sd) == pytest.approx((0.7922, 0.2834), abs=2e-4)
    assert null.p_value(drug.logRr, drug.seLogRr) == pytest.approx(0.8389142, abs=2e-4)


def test_published_error_model_and_calibrated_interval(public_data):
    data = pd.read_parquet(public_data / "empirical_calibration" / "southworthReplication.parquet")
    controls, bleeding = data.dropna(), data[data.trueLogRr.isna()].iloc[0]
    model = fit_error_model(*controls[["logRr", "seLogRr", "trueLogRr"]].to_numpy().T)
    assert list(vars(model).values()) == pytest.approx(
        [-0.0665508, 0.1874684, 0.9332921, 0.0029795], abs=2e-4
    )
    calibrated = np.exp(model.calibrate(bleeding.logRr, bleeding.seLogRr))
    assert calibrated == pytest.approx([0.7321498, 0.4800058, 1.112606], abs=2e-4)


@pytest.mark.parametrize(("spread", "sd"), [(0.5, 0.4), (0.1, 0)])
def test_with_equal_errors_the_null_takes_the_variance_that_they_leave(spread, sd):
    null = fit_null(0.2 + spread * np.array([-1, 1, -1, 1]), np.full(4, 0.3))
    assert (null.mean, null.sd) == pytest.approx((0.2, sd), abs=1e-6)


def test_the_error_model_recovers_a_simulated_truth():
    random = np.random.default_rng(0)
    truths, errors = np.log(np.repeat([1, 2, 4], 3000)), random.uniform(0.05, 0.2, 9000)
    estimates = random.normal(0.2 + 0.8 * truths, np.hypot(0.1 + 0.15 * truths, errors))
    model = fit_error_model(estimates, errors, truths)
    assert list(vars(model).values()) == pytest.approx([0.2, 0.1, 0.8, 0.15], abs=0.012)


@pytest.mark.parametrize(("mean", "sd"), [(0, 0.3), (-0.2, 0.1), (-0.4, 0)])
def test_expected_absolute_error_equals_its_simulation(mean, sd):
    simulated = np.abs(np.random.default_rng(0).normal(mean, sd, 200_000)).mean()
    assert ErrorModel(mean, sd).expected_absolute_error == pytest.approx(simulated, abs=2e-3)


def test_a_null_alone_shifts_and_widens_the_interval():
    assert ErrorModel(0.2, 0.3).calibrate(1.0, 0.4) == pytest.approx([0.8, 0.8 - 0.98, 0.8 + 0.98], abs=1e-4)


def test_error_that_outgrows_the_truth_bounds_nothing():
    assert ErrorModel(0, 0.1, 1, 0.6).calibrate(0.0, 0.1)[1:] == (-np.inf, np.inf)
    with pytest.raises(NotEstimable, match="do not rise"):
        ErrorModel(0, 0.1, -0.1, 0).calibrate(0.0, 0.1)


def test_with_few_controls_the_interval_is_the_prediction_interval_of_a_normal_sample():
    controls = np.random.default_rng(0).normal(0.2, 0.3, 10)
    null = fit_null(controls, np.full(10, 0.1))
    centre, lower, upper = null.calibrate(1.0, 0.1, controls=10)
    assert upper - centre == pytest.approx(2.262157 * controls.std(ddof=1) * np.sqrt(1.1), rel=1e-5)
    assert null.p_value(1.0 - lower, 0.1, controls=10) == pytest.approx(0.05)


@pytest.mark.slow
def test_ten_controls_give_intervals_that_cover():
    random, p_values = np.random.default_rng(0), []
    for _ in range(1000):
        errors = random.uniform(0.05, 0.25, 11)
        estimates = random.normal(0.2, np.hypot(0.25, errors))
        null = fit_null(estimates[1:], errors[1:])
        p_values.append([null.p_value(estimates[0], errors[0], controls) for controls in (10, 1000)])
    few, as_if_known = np.mean(np.array(p_values) > 0.05, axis=0)
    assert few >= 0.93 > as_if_known
