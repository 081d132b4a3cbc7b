import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import yaml

import hdps_duck

VERSIONS = sorted(Path(__file__).parent.glob("v*"))
pytestmark = pytest.mark.parametrize("sample", VERSIONS, ids=lambda path: path.name)


def test_the_study_file_gives_the_stored_estimates(sample):
    stored = hdps_duck.open_result(sample / "results").estimates
    fresh = hdps_duck.run(sample / "study.yml", report=False).estimates
    assert stored["estimate"].notna().sum() > 10
    np.testing.assert_allclose(fresh[["estimate", "std_error"]], stored[["estimate", "std_error"]], rtol=1e-6)


def test_the_result_folder_opens_whole_and_redraws_its_report(sample, tmp_path):
    result = hdps_duck.open_result(sample / "results")
    assert set(result.tables) == {path.stem for path in (sample / "results").glob("*.csv")}
    assert len(result.matrix()) == result.estimates[["n_target", "n_comparator"]].iloc[0].sum()
    result.report(tmp_path / "report.html")
    assert "Stored sample" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_the_saved_risk_score_gives_the_stored_risks(sample):
    study = yaml.safe_load((sample / "study.yml").read_bytes())
    study |= {"folder": sample, "risk_score": {"saved": "results/risk_score.json"}}
    risks = hdps_duck.run(study, report=False).matrix()["risk_score"]
    np.testing.assert_allclose(risks, hdps_duck.open_result(sample / "results").matrix()["risk_score"])


def test_a_folder_of_a_newer_version_is_refused(sample, tmp_path):
    manifest = shutil.copytree(sample / "results", tmp_path / "results") / "run.json"
    manifest.write_text(
        json.dumps(json.loads(manifest.read_bytes()) | {"format_version": 99}), encoding="utf-8"
    )
    with pytest.raises(hdps_duck.InputError, match="Upgrade hdps-duck"):
        hdps_duck.open_result(manifest.parent)
