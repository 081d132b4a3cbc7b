"""Replacing one model with a file of the user's, on every route."""

import runpy
import shutil

import duckdb
import pandas as pd
import pytest
import yaml

import hdps_duck
from hdps_duck import cli, templates
from hdps_duck.errors import InputError
from hdps_duck.warehouse.exported_vars import dbt_variables
from tests.engines import small
from tests.engines.databases import DuckDBFile
from tests.engines.routes import ROOT, by_scripts, dbt, link_package

LABELS = "select 'dx' as dimension, 'a' as comparable_code, 'b' as label, 'c' as chapter"


def replacing(model, sql, folder, **blocks):
    (folder / "own.sql").write_text(sql, encoding="utf-8")
    return small.study(**small.tables(), folder=folder, models={model: "own.sql"}, **blocks)


def test_a_model_that_reads_the_analysis_is_replaced_in_every_analysis(tmp_path):
    original = templates.files("models")["hdps_recurrence"].read_text(encoding="utf-8")
    study = replacing("hdps_recurrence", f"{original} where levels.level = 'once';", tmp_path)
    assert set(small.expected()["covariates"].level) > {"once"}
    assert set(hdps_duck.select(study).tables["covariates"].level) == {"once"}


@pytest.mark.parametrize(
    ("model", "sql", "message"),
    [
        ("hdps_code_label", LABELS, "Did you mean hdps_code_labels"),
        ("hdps_code_labels", "select 'dx' as dimension", "no column .*comparable_code"),
        ("hdps_code_labels", f"{LABELS} union all {LABELS}", "one row for each"),
        ("hdps_code_labels", "select nothing", r"models.hdps_code_labels \(own.sql\)"),
        ("hdps_code_labels", "select {{ 1 +", "own.sql, line 1"),
        ("hdps_code_labels", "select {{ ''.__class__.__mro__ }}", "does not render"),
        ("hdps_code_labels", "select * from {{ ref('hdps_codes') }}", "which is built from it"),
        ("hdps_periods", LABELS, "does not use that model"),
    ],
)
def test_a_replacement_that_cannot_stand_in_is_refused(model, sql, message, tmp_path):
    with pytest.raises(InputError, match=message):
        hdps_duck.select(replacing(model, sql, tmp_path))


def test_work_in_memory_never_passes_over_a_replacement(tmp_path):
    from hdps_duck.covariates.in_memory import resample

    study = replacing(
        "hdps_scores", templates.files("models")["hdps_scores"].read_text(encoding="utf-8"), tmp_path
    )
    with hdps_duck.steps(study) as steps, pytest.raises(InputError, match="your file cannot run"):
        resample(steps.sample, [0, 1])


@pytest.fixture
def hospital(tmp_path, monkeypatch):
    folder = shutil.copytree(
        ROOT / "examples/hospital",
        tmp_path / "hospital",
        ignore=shutil.ignore_patterns("dbt_packages", "*.duckdb"),
    )
    monkeypatch.chdir(folder)
    runpy.run_path("make_database.py")
    return folder


@pytest.mark.slow
def test_the_hospital_example_gives_one_answer_on_every_route(hospital, tmp_path):
    study, database = hdps_duck.load_study(hospital / "study.yml"), DuckDBFile(hospital / "hospital.duckdb")
    assert yaml.safe_load((hospital / "dbt_project.yml").read_bytes())["vars"] == dbt_variables(study)
    direct = hdps_duck.run(study, report=False).tables["estimates"]
    assert set(direct.status) == {"ok"}
    scripted = hdps_duck.run(by_scripts(database, study, "scripted", tmp_path), report=False)
    pd.testing.assert_frame_equal(scripted.tables["estimates"], direct)

    link_package(hospital)
    statuses = dbt(hospital, database, "analytics", "build", profile="hospital")
    assert set(statuses.values()) == {"success", "pass"}
    assert sum(name.startswith("hdps_unit_") for name in statuses) == 5
    with pytest.raises(SystemExit, match="0"):
        cli.main(["finish", "study.yml", "--schema", "analytics", "--out", "out", "--no-report"])
    assert pd.read_csv("out/estimates.csv").estimate.tolist() == pytest.approx(
        direct.estimate.tolist(), rel=1e-12
    )

    own = hospital / "models/hdps_stg_enrolment.sql"
    own.write_text(own.read_text(encoding="utf-8").replace("min(", "max("), encoding="utf-8")
    with pytest.raises(InputError, match="do not use the same file"):
        hdps_duck.select(study.model_copy(update={"warehouse": scripted.study.warehouse}))

    dbt(hospital, database, "analytics", "run", "--select", "hdps_periods", profile="hospital")
    with duckdb.connect(database.url) as connection:
        assert ("hdps_seal",) not in connection.execute("show tables from analytics").fetchall()
