"""What is kept between runs, and when it is not trusted."""

import os
import shutil
import stat

import duckdb
import pandas as pd
import pytest

import hdps_duck
from hdps_duck import templates
from hdps_duck.errors import InputError
from hdps_duck.folders import private_folder
from hdps_duck.warehouse.build import build
from hdps_duck.warehouse.engines.duckdb import DuckDB
from tests.models.inline import cohort_of, records_of, study_of

pytestmark = pytest.mark.slow

RECORDS = records_of((1, "a", 5), (1, "a", 50), (3, "a", 5), (2, "b", 50))


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs a study on files, and returns its ranking and whether it read them."""
    RECORDS.to_parquet(tmp_path / "dx.parquet")
    cohort_of().to_parquet(tmp_path / "cohort.parquet")
    stagings, stage = [], DuckDB.stage
    monkeypatch.setattr(DuckDB, "stage", lambda *given: stagings.append(1) or stage(*given))

    def run(records="dx.parquet", **changes):
        stagings.clear()
        study = study_of(records, "cohort.parquet", folder=tmp_path, **changes)
        with build(study, tmp_path / "work") as warehouse:
            return warehouse.sample("T", "y").candidates.ranking(study.analysis), bool(stagings)

    return run


def test_a_rerun_with_another_analysis_reads_no_input_and_gives_a_fresh_runs_answer(run):
    run()
    again, has_read = run(analysis={"cutoffs": "floor", "k": 1}, sensitivity={"few": {"k": 0}})
    fresh, has_read_afresh = run(analysis={"cutoffs": "floor", "k": 1}, resources={"keep": "nothing"})
    assert (has_read, has_read_afresh) == (False, True)
    pd.testing.assert_frame_equal(again, fresh)


def test_large_models_are_read_from_the_kept_file_with_the_same_answer(run, tmp_path, monkeypatch):
    expected, _ = run(resources={"keep": "nothing"})
    monkeypatch.setattr(DuckDB, "holds_much", lambda self: True)
    with build(study_of("dx.parquet", "cohort.parquet", folder=tmp_path), tmp_path / "work") as warehouse:
        in_memory = "select table_name from duckdb_tables() where database_name = 'memory'"
        assert warehouse.runner.fetch("tables", in_memory).to_pylist() == []
        found = warehouse.sample("T", "y").candidates.ranking(warehouse.study.analysis)
    again, has_read = run()
    assert not has_read
    pd.testing.assert_frame_equal(found, expected)
    pd.testing.assert_frame_equal(again, expected)


def test_a_change_of_window_input_frame_or_model_is_seen(run, tmp_path, monkeypatch):
    assert set(run()[0].code) == {"a", "b"}
    assert set(run(dimension={"lookback_days": 10})[0].code) == {"a"}
    RECORDS.assign(code="c").to_parquet(tmp_path / "dx.parquet")
    assert set(run(dimension={"lookback_days": 10})[0].code) == {"c"}
    assert [set(run(RECORDS.assign(code=code))[0].code) for code in "de"] == [{"d"}, {"e"}]
    assert not run(RECORDS.assign(code="e"))[1]
    (tmp_path / "model.sql").write_text("select 1", encoding="utf-8")
    monkeypatch.setattr("hdps_duck.warehouse.cache.templates", type("Templates", (), {"ROOT": tmp_path}))
    assert run(RECORDS.assign(code="e"))[1]


def test_a_view_in_a_database_may_hide_a_change_so_nothing_is_reused(run, tmp_path):
    with duckdb.connect(tmp_path / "claims.duckdb") as database:
        database.read_parquet(str(tmp_path / "dx.parquet")).create_view("claims")
    run("claims", database="claims.duckdb")
    RECORDS.assign(code="c").to_parquet(tmp_path / "dx.parquet")
    assert set(run("claims", database="claims.duckdb")[0].code) == {"c"}


@pytest.mark.parametrize("name", ["models.duckdb", "models.seal"])
def test_what_a_killed_run_left_is_replaced(run, tmp_path, name):
    expected, _ = run()
    os.truncate(tmp_path / "work" / name, 20)
    (tmp_path / "work/hdps-temporary-left").mkdir()

    ranking, has_read = run()

    assert has_read
    pd.testing.assert_frame_equal(ranking, expected)
    assert {path.name for path in (tmp_path / "work").iterdir()} == {"models.duckdb", "models.seal"}


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
def test_kept_files_are_their_owners_alone_and_keeping_nothing_removes_them(run, tmp_path):
    run()
    assert [stat.S_IMODE(path.stat().st_mode) for path in (tmp_path / "work").iterdir()] == [0o600, 0o600]
    run(resources={"keep": "nothing", "scratch": "spill", "memory_limit": "200MB"})
    assert [*(tmp_path / "work").iterdir(), *(tmp_path / "spill").iterdir()] == []


def test_a_rerun_clears_what_a_killed_run_left_in_scratch_and_nothing_else(run, tmp_path, monkeypatch):
    with private_folder(tmp_path / "spill") as of_another_run:
        with monkeypatch.context() as killed:
            killed.setattr(shutil, "rmtree", lambda *given, **named: None)
            run(resources={"scratch": "spill"})
        assert len(list(tmp_path.glob("spill/*/"))) == 2
        run(resources={"scratch": "spill"})
        assert list(tmp_path.glob("spill/*/")) == [of_another_run]
    assert list(tmp_path.glob("spill/*")) == []


def test_every_model_can_be_kept_and_queried(run, tmp_path):
    ranking, _ = run(resources={"keep": "models"})
    with duckdb.connect(tmp_path / "work/models.duckdb", read_only=True) as kept:
        assert list(kept.table("hdps_ranking").order("rank").df().bias) == list(ranking.bias)
        assert sorted(kept.table("hdps_windowed_records").df().days_before) == [5, 5, 50, 50]
        names = {name for (name,) in kept.sql("show tables").fetchall()}
    assert (
        {"hdps_stg_cohort", "hdps_stg_records", "hdps_cells", "hdps_selected"}
        <= names
        <= set(templates.files("models"))
    )
    assert "hdps_standing_records" not in names


def test_a_scratch_folder_that_cannot_be_made_is_named(run):
    with pytest.raises(InputError, match=r"resources\.scratch: cannot write in .*dx\.parquet"):
        run(resources={"scratch": "dx.parquet/spill"})


def test_nothing_is_reused_with_a_model_of_the_users(run, tmp_path):
    model = "select 'dx' as dimension, 'A' as comparable_code, '{}' as label, 'all' as chapter"
    for label in ("first", "second"):
        (tmp_path / "labels.sql").write_text(model.format(label), encoding="utf-8")
        assert set(run(models={"hdps_code_labels": "labels.sql"})[0].label.dropna()) == {label}


def test_a_rerun_stages_the_inputs_only_once_it_is_asked_for_a_view_of_them(run, tmp_path, monkeypatch):
    run()
    stagings, stage = [], DuckDB.stage
    monkeypatch.setattr(DuckDB, "stage", lambda *given: stagings.append(1) or stage(*given))
    with build(study_of("dx.parquet", "cohort.parquet", folder=tmp_path), tmp_path / "work") as warehouse:
        assert len(warehouse.table("hdps_code_counts")) == 3
        assert stagings == []
        assert sorted(warehouse.table("hdps_stg_records").raw_code) == ["a", "a", "a", "b"]
        assert sorted(warehouse.table("hdps_windowed_records").days_before) == [5, 5, 50, 50]
        assert stagings == [1]


def test_a_rerun_queries_under_the_vars_that_staging_gave(run, tmp_path):
    study, found = study_of("dx.parquet", "cohort.parquet", folder=tmp_path), []
    for _ in range(2):
        with build(study, tmp_path / "work") as warehouse:
            found.append({key: warehouse.runner.plan.variables[key] for key in ("id_type", "dimensions")})
    assert warehouse.runner.created == []
    assert found[0] == found[1]
    assert found[1]["id_type"] == "integer"


def test_a_whole_rerun_reads_no_input(run, tmp_path, monkeypatch):
    study = study_of("dx.parquet", "cohort.parquet", folder=tmp_path)
    first = hdps_duck.run(study, tmp_path / "out", report=False).tables["attrition"]
    monkeypatch.setattr(DuckDB, "stage", None)
    pd.testing.assert_frame_equal(
        hdps_duck.run(study, tmp_path / "out", report=False).tables["attrition"], first
    )
