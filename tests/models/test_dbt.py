"""Real `dbt build`, from the repository root, beside the built-in runner."""

import json
import os
import subprocess
import sys
from pathlib import Path

import duckdb
import pandas as pd
import pyarrow as pa
import pytest
import yaml

from hdps_duck import templates as project
from hdps_duck.study.loading import load_study
from hdps_duck.warehouse.build import build
from hdps_duck.warehouse.exported_vars import dbt_variables
from tests.engines import small
from tests.engines.databases import DuckDBFile
from tests.engines.routes import consumer, dbt
from tests.engines.servers import DBT_ENVIRONMENT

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


@pytest.mark.parametrize(("ranking", "shared_period"), [("exposure", True), ("outcome", False)])
def test_the_unit_tests_hold_in_another_study(tmp_path, ranking, shared_period):
    analysis = {"ranking": ranking, "k": 3, "top_codes": "all", "cutoffs": "floor", "zero_cell": 0.5}
    changes = {"analysis": analysis, "cohort": VARS["cohort"] | {"shared_period": shared_period}}
    statuses, output = dbt_build(tmp_path, "--vars", json.dumps(changes))
    assert statuses["hdps_cells"] == "success"
    assert set(statuses.values()) == {"success", "pass"}, output


def test_dbt_stops_before_the_ranking_on_an_event_that_is_not_0_or_1(tmp_path):
    statuses, _ = dbt_build(tmp_path, "--vars", json.dumps({"outcomes": {"old": {"event": "age"}}}))
    assert statuses["hdps_check_cohort_values"] == "fail"
    assert statuses["hdps_ranking"] == "skipped"


def test_dbt_stops_on_a_misspelt_key(tmp_path):
    changes = {"dimensions": {"dx": VARS["dimensions"]["dx"] | {"lookback_day": 90}}}
    with pytest.raises(AssertionError, match=r"dimensions\.dx: unknown key 'lookback_day'"):
        dbt_build(tmp_path, "--vars", json.dumps(changes))


OWN_VIEWS = {
    "hdps_stg_records": """
        select 'dx' as dimension, cast(patient_id as varchar) as patient_id, event_date, '' as code_system,
            case when code = 3 then '1' else cast(code as varchar) end as raw_code, 1 as copies
        from {{ source('small', 'dx') }}
        where patient_id % 7 != 0""",
    "hdps_windowed_records": """
        select records.*, entry_key, index_date, index_date - event_date as days_before
        from {{ ref('hdps_standing_records') }} as records
        inner join {{ ref('hdps_cohort') }} as cohort on records.patient_id = cohort.patient_id
        where index_date - event_date > 30""",
}


def test_a_dbt_project_replaces_both_views_of_records(tmp_path, monkeypatch):
    """The codes are whole numbers, which the package's own views would join through a column of their own."""
    for name, value in DBT_ENVIRONMENT.items():
        monkeypatch.setenv(name, value)
    cohort, records = (table.to_pandas() for table in small.tables().values())
    records["code"] = records.code.factorize()[0]
    database = DuckDBFile(tmp_path / "warehouse.duckdb")
    database.load("small", {"cohort": pa.table(cohort), "dx": pa.table(records)})
    study = load_study(small.study(dimension={"code_type": "integer"}, database=database.url))
    switched_off = {"hdps_duck": {"staging": {name: {"+enabled": False} for name in OWN_VIEWS}}}
    folder = consumer(
        tmp_path / "project", dbt_variables(study), {"small": ["cohort", "dx"]}, models=switched_off
    )
    for name, sql in OWN_VIEWS.items():
        (folder / "models" / f"{name}.sql").write_text(sql, encoding="utf-8")

    statuses = dbt(folder, database, "analytics", "build", "--exclude", "test_type:unit")
    assert set(statuses.values()) == {"success", "pass"}
    assert statuses["hdps_check_replaced_records"] == "pass"

    kept = records[records.patient_id % 7 != 0].replace({"code": {3: 1}})
    by_settings = small.study(cohort, kept)
    by_settings["dimensions"]["dx"] = {"from": kept, "date": "event_date", "windows": {"old": [31, "all"]}}
    with build(load_study(by_settings), None) as warehouse, duckdb.connect(database.url) as built:
        expected, found = warehouse.table("hdps_ranking"), built.sql("from analytics.hdps_ranking").df()
    columns = ["rank", "code", "level", "patients", "bias"]
    assert len(expected) > 0
    pd.testing.assert_frame_equal(in_order(found[columns]), in_order(expected[columns]), check_dtype=False)
