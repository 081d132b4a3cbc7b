import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import hdps_duck
from hdps_duck.simulation import simulate

DOCS = Path(__file__).parents[2] / "docs"
pytestmark = pytest.mark.slow


def blocks(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", (DOCS / page).read_text(encoding="utf-8"), re.M | re.S)


def test_the_tutorial_runs_as_written(tmp_path):
    for language, text in blocks("tutorial.md"):
        if language == "yaml":
            (tmp_path / text.split()[1]).write_text(text, encoding="utf-8")
        for line in text.splitlines() if language == "sh" else ():
            subprocess.run(
                [sys.executable, "-m", "hdps_duck", *shlex.split(line)[1:]], cwd=tmp_path, check=True
            )
    estimates = hdps_duck.open_result(tmp_path / "results").estimates.set_index("analysis")
    assert (estimates["status"] == "ok").all() and (tmp_path / "bundle.zip").exists()
    assert estimates["estimate"]["crude"] > 1 > estimates["estimate"]["hdps"]


def test_the_network_page_runs_as_written(tmp_path):
    for line in "".join(text for _, text in blocks("network.md")).splitlines():
        subprocess.run([sys.executable, "-m", "hdps_duck", *shlex.split(line)[1:]], cwd=tmp_path, check=True)
    pooled, of_demo = (pd.read_csv(tmp_path / folder / "estimates.csv") for folder in ("pooled", "network"))
    pd.testing.assert_frame_equal(pooled, of_demo)
    adjusted = pooled.query("analysis in ('hdps', 'large_scale') and pooling == 'random' and sites > 1")
    assert len(adjusted) == 6 and (adjusted.negative_controls == 12).all()
    assert (adjusted.calibrated_ci_lower < 0.82).all() and (adjusted.calibrated_ci_upper > 0.82).all()
    assert "West General" in (tmp_path / "pooled" / "report.html").read_text(encoding="utf-8")


def test_the_python_page_runs_as_written(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for _, text in blocks("python.md"):
        exec(text, names)
    assert (names["result"].estimates["status"] == "ok").all() and (tmp_path / "again.html").exists()


def test_the_hong_kong_protocol_runs_from_raw_claims(tmp_path):
    folder = shutil.copytree(DOCS.parent / "examples" / "hong-kong", tmp_path / "study")
    subprocess.run([sys.executable, "make_data.py", "12000"], cwd=folder, check=True)
    result = hdps_duck.run(folder / "study.yml", out=tmp_path / "results")
    cohort = simulate(patients=12_000, form="claims", outcome_name="dementia").tables["cohort"].to_pandas()
    cohort = cohort.query("age >= 40 and dementia_days > 0")
    crude = result.estimates.query("analysis == 'crude'").set_index("target")
    expected = cohort.groupby("treatment").dementia.agg(["size", "sum"]).drop("ACEI").loc[crude.index]
    assert crude[["n_target", "events_target"]].to_numpy().tolist() == expected.to_numpy().tolist()
    assert len(result.estimates) == 5 * 12
    assert (result.estimates.query("target == 'CCB'").status == "ok").all()
    predefined = result.balance.query("analysis == 'crude' and target == 'CCB' and kind != 'empirical'")
    assert predefined.covariate.nunique() == 32
    systolic = predefined.query("covariate == 'systolic' and kind == 'measurement'").iloc[0]
    assert [systolic.mean_target, systolic.mean_comparator] == pytest.approx([154.4, 146.7], abs=1.5)
