import numpy as np
import pytest

import hdps_duck
from hdps_duck.simulation import simulate

BLOCKS = {"analysis": {"k": 40}, "sensitivity": {"top_5": {"k": 5}}}


@pytest.fixture(scope="module")
def simulation():
    return simulate(
        patients=4000,
        arms={"B": 1, "A": 1},
        risk=0.15,
        negative_controls=6,
        binary_outcomes=1,
        covariates=4,
        codes=90,
        records=30,
    )


def run(simulation, controls, blind=False):
    return hdps_duck.run(
        simulation.study(**BLOCKS, negative_controls=controls), report=False, blind=blind
    ).tables


@pytest.fixture(scope="module")
def tables(simulation):
    return run(simulation, {"outcomes": "control_*", "min_controls": 5})


def test_a_control_gets_the_estimate_that_it_would_as_an_outcome(simulation, tables):
    study = simulation.study(**BLOCKS, negative_controls=None)
    study["outcomes"] = {"control_4": study["outcomes"]["control_4"]}
    alone = hdps_duck.run(study, report=False).estimates.query("analysis != 'top_5'")
    assert tables["controls"].query("control == 'control_4'").estimate.tolist() == pytest.approx(
        alone.estimate.tolist()
    )
    assert set(tables["estimates"].outcome) == {"outcome", "binary"}


def test_systematic_error_falls_with_adjustment_and_decides_the_check(tables):
    ease = tables["empirical_null"].set_index("analysis").ease
    assert ease["crude"] > 0.25 > ease["hdps"]
    verdicts = tables["estimates"].query("outcome == 'outcome'").set_index("analysis").check_ease
    assert verdicts[["crude", "hdps", "top_5"]].tolist() == ["fail", "pass", "not run"]


def test_calibration_takes_the_shared_bias_out_of_the_crude_estimate(simulation, tables):
    crude = tables["calibrated"].query("outcome == 'outcome' and analysis == 'crude'").iloc[0]
    truth = simulation.truth.query("outcome == 'outcome' and estimand == 'ate'").truth.iloc[0]
    assert crude.calibrated_ci_lower < truth < crude.calibrated_ci_upper
    assert truth < crude.ci_lower
    assert (
        tables["calibrated"].query("outcome == 'binary'").status.str.startswith("not run: no control").all()
    )


@pytest.mark.slow
def test_too_few_controls_is_not_run(simulation):
    tables = run(simulation, ["control_1", "control_2", "control_3", "control_4", "control_5", "control_6"])
    assert set(tables["empirical_null"].status) == {"not run: 6 controls have an estimate, and it takes 10"}
    assert set(tables["estimates"].check_ease) == {"not run"}
    assert tables["calibrated"].calibrated_estimate.isna().all()


@pytest.mark.slow
def test_a_blind_run_keeps_the_controls_and_nothing_that_holds_an_estimate(simulation, tables):
    blind = run(simulation, {"outcomes": "control_*", "min_controls": 5, "sensitivity": "top_5"}, blind=True)
    assert not blind.keys() & {"calibrated", "e_values"}
    assert blind["empirical_null"].ease.tolist()[:3] == pytest.approx(tables["empirical_null"].ease.tolist())
    assert "not run" not in set(blind["estimates"].check_ease)


@pytest.mark.slow
def test_positive_controls_rise_with_their_truth(simulation):
    tables = run(simulation, {"outcomes": "control_*", "min_controls": 5, "positive_controls": [1.5, 2]})
    logs = (
        np.log(tables["controls"].query("analysis == 'hdps'").set_index("true_ratio").estimate)
        .groupby(level=0)
        .mean()
    )
    assert (logs - logs[1]).tolist() == pytest.approx(np.log([1, 1.5, 2]), abs=0.08)
    model = tables["empirical_null"].set_index("analysis").loc["hdps"]
    assert (model.positive_controls, model.mean_slope) == (12, pytest.approx(1, abs=0.12))
