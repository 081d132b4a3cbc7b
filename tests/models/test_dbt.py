"""Real `dbt build`, from the repository root, beside the built-in runner."""

import json
import os
import subprocess
import sys
from pathlib import Path

import duckdb
import pandas as pd
import pytest
import yaml

from hdps_duck import templates as project
from hdps_duck.study.loading import load_study
from hdps_duck.warehouse.build import build

ROOT = Path(__file__).parents[2]
VARS = yaml.safe_load((ROOT / "dbt_project.yml").read_bytes())["vars"]
VARS["dimensions"] = VARS.pop("fixture_dimensions")

pytestmark = pytest.mark.slow


def dbt_build(folder, *options):
    environment = {
        "HDPS_DUCK_DBT_DATABASE": str(folder / "built.duckdb"),
        "DBT_TARGET_PATH": str(folder / "target"),
        "DBT_LOG_PATH": str(folder / "logs"),
    }
    command = [sys.executable, "-m", "dbt.cli.main", "build", *options]
    done = subprocess.run(
        command, cwd=ROOT, env=os.environ | environment, capture_output=True, encoding="utf-8"
    )
    assert (folder / "target/run_results.json").exists(), done.stdout + done.stderr
    results = json.loads((folder / "target/run_results.json").read_bytes())["results"]
    return {result["unique_id"].split(".")[2]: result["status"] for result in results}, done.stdout


def with_files(block):
    """The vars with each seed named by its file."""
    if not isinstance(block, dict):
        return block
    if "ref" in block:
        return ROOT / "fixtures" / f"{block['ref']}.csv"
    return {key: with_files(value) for key, value in block.items()}


def in_order(table):
    return table.sort_values(list(table.columns), ignore_index=True)


def test_dbt_and_the_runner_give_identical_tables(tmp_path):
    changes = {"id_type": "integer", "only_doubts": False, "analysis": {"k": 15}}
    statuses, output = dbt_build(tmp_path, "--vars", json.dumps(changes))
    assert set(statuses.values()) == {"success", "pass"}, output
    models = statuses.keys() & project.files("models").keys()
    assert {"hdps_cohort", "hdps_code_counts", "hdps_ranking", "hdps_selected"} <= models

    study = load_study(with_files(VARS) | {"analysis": changes["analysis"]})
    with build(study, tmp_path / "work") as warehouse, duckdb.connect(tmp_path / "built.duckdb") as built:
        assert warehouse.table("hdps_ranking").selected.sum() == 2 * 15
        for model in models:
            theirs = built.table(model).to_arrow_table().to_pandas()
            pd.testing.assert_frame_equal(
                in_order(warehouse.table(model)),
                in_order(theirs),
                check_dtype=False,
                check_exact=True,
                obj=model,
            )


def test_dbt_stops_before_the_ranking_on_an_event_that_is_not_0_or_1(tmp_path):
    statuses, _ = dbt_build(tmp_path, "--vars", json.dumps({"outcomes": {"old": {"event": "age"}}}))
    assert statuses["hdps_check_cohort_values"] == "fail"
    assert statuses["hdps_ranking"] == "skipped"


def test_dbt_stops_on_a_misspelt_key(tmp_path):
    changes = {"dimensions": {"dx": VARS["dimensions"]["dx"] | {"lookback_day": 90}}}
    with pytest.raises(AssertionError, match=r"dimensions\.dx: unknown key 'lookback_day'"):
        dbt_build(tmp_path, "--vars", json.dumps(changes))
