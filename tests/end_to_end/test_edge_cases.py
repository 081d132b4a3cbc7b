"""Situations that break tools of this kind, where only a whole run shows the right result."""

import json

import numpy as np
import pandas as pd
import pytest

import hdps_duck
from tests.pipeline.small_studies import cohort, study

PATIENTS = cohort(400)
RECORDS = pd.DataFrame(
    np.random.default_rng(1).integers(0, [400, 4], (500, 2)), columns=["patient_id", "code"]
)


def run(patients=PATIENTS, records=RECORDS, out=None, **blocks):
    dimensions = {"dx": {"from": records}}
    return hdps_duck.run(study(patients, ["timed"], dimensions=dimensions, **blocks), out, report=False)


def test_without_any_covariate_there_is_a_crude_analysis_alone():
    given = {"cohort": {"from": PATIENTS, "comparator": "B"}, "outcomes": {"y": {"event": "event"}}}
    estimates = hdps_duck.run(given, report=False).estimates.set_index("measure")
    risks = PATIENTS.groupby("treatment")["event"].mean()
    assert set(estimates["analysis"]) == {"crude"}
    assert estimates["estimate"]["risk_ratio"] == pytest.approx(risks["A"] / risks["B"])


def test_a_k_above_the_number_of_candidates_selects_them_all_and_says_how_many(command, tmp_path):
    PATIENTS.to_csv(tmp_path / "cohort.csv")
    RECORDS.to_csv(tmp_path / "dx.csv")
    given = study("cohort.csv", ["ever"], dimensions={"dx": {"from": "dx.csv"}}, analysis={"k": 500})
    (tmp_path / "study.yml").write_text(json.dumps(given), encoding="utf-8")
    _, printed = command("run", tmp_path / "study.yml", "--out", tmp_path / "out", "--no-report")
    assert "4 of 4 candidate covariates selected" in printed


def test_a_test_ordered_in_one_arm_stops_the_analysis_and_is_named():
    ordered = PATIENTS.query("treatment == 'A'")[["patient_id"]][20:].assign(code=99)
    statuses = run(records=pd.concat([RECORDS, ordered])).estimates.set_index("analysis")["status"]
    assert statuses["predefined"] == "ok"
    assert "dx 99" in statuses["hdps"]


def test_threads_and_the_order_of_rows_change_no_match_and_no_estimate(tmp_path):
    tied = PATIENTS.assign(age=PATIENTS["age"].round())
    blocks = {
        "analysis": {"k": 2, "adjustment": "matching"},
        "sensitivity": {"weighted": {"adjustment": "weighting"}},
    }
    first = run(tied, RECORDS, tmp_path / "1", resources={"threads": 1}, **blocks)
    shuffled = (table.sample(frac=1, random_state=2) for table in (tied, RECORDS))
    second = run(*shuffled, tmp_path / "2", resources={"threads": 4}, **blocks)
    assert first.estimates["estimate"].notna().all()
    scores = [pd.read_parquet(tmp_path / name / "patients" / "scores_A_timed.parquet") for name in "12"]
    assert scores[0]["matched_set"].nunique() > 100
    pd.testing.assert_frame_equal(*scores, rtol=1e-9)
    pd.testing.assert_frame_equal(first.estimates, second.estimates, rtol=1e-9)
