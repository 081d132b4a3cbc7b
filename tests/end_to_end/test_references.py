import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import hdps_duck
from hdps_duck.simulation import Scenario, write_simulation

ROOT = Path(__file__).parents[2]


def assert_agrees_with_baseline(result, answers):
    ranking = pd.read_csv(answers / "covariates.csv", dtype={"code": str})
    pd.testing.assert_frame_equal(result.covariates[ranking.columns], ranking, check_dtype=False, rtol=1e-9)
    scores = result.scores().query("analysis == 'hdps'")
    expected = pd.read_csv(answers / "scores.csv").sort_values("patient_id")
    np.testing.assert_allclose(scores["score"], expected["score"], atol=1e-5)
    ours, theirs = result.estimates.query("analysis == 'hdps'").iloc[0], pd.read_csv(answers / "estimate.csv")
    assert np.log(ours["estimate"]) == pytest.approx(theirs["log_hr"][0], abs=1e-6)
    assert ours["std_error"] == pytest.approx(theirs["std_error"][0], abs=1e-6)


def test_the_fixtures_give_the_stored_answers_of_the_baseline(study):
    assert_agrees_with_baseline(hdps_duck.run(study, report=False), ROOT / "tests/reference/baseline")


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("Rscript"), reason="R is not installed")
@pytest.mark.parametrize("round_days", [1, 1300], ids=["daily times", "four distinct times"])
def test_simulated_data_give_the_answers_of_the_baseline(tmp_path, round_days):
    write_simulation(Scenario(patients=12_000, seed=7, round_days=round_days), tmp_path, "csv")
    baseline = ["Rscript", ROOT / "benchmarks/baseline.R", tmp_path, "CCB", "ACEI", "250", tmp_path / "r"]
    subprocess.run(baseline, check=True, capture_output=True)
    assert_agrees_with_baseline(hdps_duck.run(tmp_path / "largest.yml", report=False), tmp_path / "r")


def test_nhefs_gives_the_textbook_estimate(public_data):
    people = pd.read_csv(public_data / "nhefs/NHEFS.csv").dropna(subset="wt82_71")
    measured = ["age", "smokeintensity", "smokeyrs", "wt71"]
    people = people.join((people[measured] ** 2).add_suffix("_squared"))
    cohort = {"from": people, "id": "seqn", "treatment": "qsmk", "comparator": 0}
    cohort["covariates"] = ["sex", "race", *measured, *(f"{name}_squared" for name in measured)]
    cohort["categorical"] = ["education", "exercise", "active"]
    rows = hdps_duck.run({"cohort": cohort, "outcomes": {"gain": {"value": "wt82_71"}}}).estimates
    assert rows["analysis"].tolist() == ["crude", "predefined"]
    assert rows["estimate"].tolist() == pytest.approx([2.540581, 3.440535], abs=1e-6)
    assert rows["std_error"][1] == pytest.approx(0.525494, abs=1e-6)


def patients_from(cells):
    """Rows from (arm, stratum, patients, events)."""
    rows = [(arm, stratum, int(i < events)) for arm, stratum, size, events in cells for i in range(size)]
    return pd.DataFrame(rows, columns=["treatment", "stratum", "event"]).reset_index(names="patient_id")


def test_the_worked_risk_difference():
    people = patients_from(
        [("A", 0, 2000, 160), ("B", 0, 8000, 800), ("A", 1, 6000, 360), ("B", 1, 4000, 360)]
    )
    cohort = {"from": people, "comparator": "B", "covariates": "stratum"}
    study = {"cohort": cohort, "outcomes": {"y": {"event": "event"}}, "analysis": {"stabilize": False}}
    result = hdps_duck.run(study, report=False)
    estimates = result.estimates.query("analysis == 'predefined'").set_index("measure")["estimate"]
    assert estimates["risk_difference"] == pytest.approx(0.070 - 0.095)
    assert estimates["risk_ratio"] == pytest.approx(0.070 / 0.095)
    assert result.scores()["score"].round(8).unique().tolist() == [0.2, 0.6]
    assert result.scores()["weight"].round(3).unique().tolist() == [5, 1.25, 1.667, 2.5]


@pytest.mark.parametrize(
    ("target", "comparator", "published"),
    [((3874, 49), (5360, 129), [0.52, 0.37, 0.72]), ((31875, 189), (15930, 87), [1.09, 0.84, 1.40])],
)
def test_the_published_crude_odds_ratios(target, comparator, published):
    people = patients_from([("new", 0, *target), ("old", 0, *comparator)])
    study = {"cohort": {"from": people, "comparator": "old"}, "outcomes": {"y": {"event": "event"}}}
    rows = hdps_duck.run(study, report=False).estimates.query("measure == 'odds_ratio'")
    assert rows["analysis"].tolist() == ["crude"]
    assert rows[["estimate", "ci_lower", "ci_upper"]].round(2).iloc[0].tolist() == published
