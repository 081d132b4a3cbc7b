"""A study's ranking and estimates are the same however its files are saved."""

import pandas as pd
import pyreadstat
import pytest

import hdps_duck
from hdps_duck.simulation import simulate
from hdps_duck.sources import table
from hdps_duck.warehouse.build import build


@pytest.fixture(scope="module")
def frames():
    tables = simulate(patients=400, seed=1, risk=0.3, arms={"0": 1, "1": 1}).tables
    cohort = tables["cohort"].to_pandas()
    columns = ["patient_id", "index_date", "treatment", "outcome", "followup_days", "age"]
    cohort = cohort[columns].astype({"treatment": float}).assign(bmi=cohort["systolic_bp"] / 4)
    return {"cohort": cohort, "dx": tables["dx"].to_pandas().astype({"code": str})}


def results(cohort, dx):
    study = {
        "cohort": {"from": cohort, "comparator": 0, "covariates": ["age", "bmi"]},
        "outcomes": {"y": {"event": "outcome", "time": "followup_days"}},
        "dimensions": {"dx": {"from": dx, "date": "event_date"}},
        "analysis": {"k": 5, "min_patients": 3},
        "resources": {"threads": 1},
    }
    result = hdps_duck.run(study, report=False)
    return pd.concat([result.estimates[["estimate", "std_error"]], result.covariates[["code", "bias"]]])


@pytest.fixture(scope="module")
def expected(frames):
    expected = results(**frames)
    assert expected["estimate"].count() == 3 and expected["bias"].count() > 10
    return expected


def timed(frame):
    dates = [column for column in frame if column.endswith("_date")]
    return frame.assign(
        **{column: pd.to_datetime(frame[column]) + pd.Timedelta(hours=23) for column in dates}
    )


SAVERS = {
    "european.csv": lambda frame, path: (
        timed(frame)
        .rename(columns=str.upper)
        .to_csv(path, sep=";", decimal=",", date_format="%d.%m.%Y %H:%M")
    ),
    "sas.tsv.gz": lambda frame, path: timed(frame).to_csv(path, sep="\t", date_format="%d%b%Y"),
    "float_ids.csv": lambda frame, path: (
        timed(frame).astype({"patient_id": float}).to_csv(path, date_format="%m/%d/%Y")
    ),
    "text.parquet": lambda frame, path: timed(frame).astype(str).to_parquet(path),
    "stata.dta": lambda frame, path: pyreadstat.write_dta(frame, str(path)),
}


@pytest.mark.slow
@pytest.mark.parametrize("form", SAVERS)
def test_the_same_results(frames, expected, tmp_path, monkeypatch, form):
    monkeypatch.setattr(table, "MOST_ROWS_IN_MEMORY", 400)
    for name, frame in frames.items():
        SAVERS[form](frame, tmp_path / f"{name}.{form}")
    pd.testing.assert_frame_equal(results(*(tmp_path / f"{name}.{form}" for name in frames)), expected)


def test_working_copies_stay_with_the_patient_files_and_go_with_the_run(frames, tmp_path, monkeypatch):
    monkeypatch.setattr(table, "MOST_ROWS_IN_MEMORY", 1)
    frames["cohort"].to_csv(tmp_path / "cohort.csv")
    cohort = {"from": tmp_path / "cohort.csv", "comparator": 0}
    study = hdps_duck.load_study({"cohort": cohort, "outcomes": {"y": {"event": "outcome"}}})
    (work := tmp_path / "patients").mkdir()
    with build(study, work, keep=False):
        assert list(work.rglob("hdps-staged-*/*.parquet"))
    assert not list(work.rglob("*.parquet"))
