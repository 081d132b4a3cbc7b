"""Spark outside this process: a standalone cluster with executors of its own, and Spark Connect."""

import os
import signal
import subprocess
import sys
import time

import pyarrow.parquet as pq
import pytest
import yaml

import hdps_duck
from hdps_duck.errors import InputError
from hdps_duck.registry import ENGINES
from hdps_duck.study.loading import load_study
from hdps_duck.warehouse.build import build
from tests.engines import small
from tests.engines.databases import SPARK_SETTINGS, local_spark
from tests.engines.servers import free_port, spark_cluster, spark_connect

pytestmark = pytest.mark.engines


@pytest.fixture
def records(tmp_path):
    pq.write_table(small.tables()["dx"], tmp_path / "dx.parquet")
    return (tmp_path / "dx.parquet").as_uri()


def test_a_cluster_with_two_executor_processes(records, tmp_path):
    pq.write_table(small.tables()["cohort"], tmp_path / "cohort.parquet")
    settings = SPARK_SETTINGS | {
        "spark.sql.warehouse.dir": str(tmp_path / "shared"),
        "spark.executor.cores": "1",
        "spark.executor.extraJavaOptions": SPARK_SETTINGS["spark.driver.extraJavaOptions"],
        "spark.scheduler.minRegisteredResourcesRatio": "1",
        "spark.cores.max": "2",
        "spark.log.level": "INFO",
    }
    with spark_cluster(tmp_path) as url:
        study = small.study("cohort.parquet", records, database=url, warehouse={"settings": settings})
        (tmp_path / "study.yml").write_text(yaml.safe_dump(study), encoding="utf-8")
        command = [sys.executable, "-m", "hdps_duck", "run", "study.yml", "--out", "out", "--no-report"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr[-3000:]
    small.assert_as_in_duckdb(hdps_duck.open_result(tmp_path / "out"))
    logs = [path.read_text(encoding="utf-8") for path in tmp_path.glob("worker/*/*/stderr")]
    assert sum("Finished task" in log for log in logs) == 2
    assert not list(tmp_path.glob("shared/hdps_work.db/*"))


def test_a_rerun_drops_the_marked_tables_of_its_own_folder_and_no_others(tmp_path):
    study = hdps_duck.load_study(small.study(database="spark", resources={"keep": "models"}))
    with local_spark(tmp_path) as database:
        left = {}
        for folder in ("ours", "theirs"):
            with ENGINES["spark"].open(study, tmp_path / folder, None) as engine:
                engine.create("hdps_left", "select 1 as one", view=False)
                left[folder] = engine.table_name("hdps_left")
        unmarked = f"{left['ours']}_unmarked"
        database.run_script(f"create table hdps_work.{unmarked} as select 1 as one")
        with ENGINES["spark"].open(study, tmp_path / "ours", None) as engine:
            assert {name for _, name in engine.tables_in("hdps_work")} == {left["theirs"], unmarked}


@pytest.mark.parametrize("is_ansi", [True, False])
def test_a_session_that_guards_its_settings_as_databricks_serverless_does(
    is_ansi, records, tmp_path, monkeypatch
):
    from pyspark.errors import AnalysisException
    from pyspark.sql.conf import RuntimeConfig

    def refuse(_, name, *values):
        raise AnalysisException(f"[CONFIG_NOT_AVAILABLE] Configuration {name} is not available.")

    study = small.study(small.tables()["cohort"], records, database="spark")
    with local_spark(tmp_path) as database, monkeypatch.context() as patch:
        database.session.conf.set("spark.sql.ansi.enabled", is_ansi)
        for method in ("get", "set", "unset"):
            patch.setattr(RuntimeConfig, method, refuse)
        if is_ansi:
            small.assert_as_in_duckdb(hdps_duck.run(study, report=False))
        else:
            with pytest.raises(InputError, match=r"need spark\.sql\.ansi\.enabled = true"):
                hdps_duck.select(study)


def test_what_a_killed_local_spark_spilled_is_private_and_goes_with_the_next_run(records, tmp_path):
    pq.write_table(small.tables()["cohort"], tmp_path / "cohort.parquet")
    study = small.study("cohort.parquet", "dx.parquet")
    for name, given in {"duck.yml": study, "spark.yml": study | {"database": "spark://local"}}.items():
        (tmp_path / name).write_text(yaml.safe_dump(given), encoding="utf-8")
    command = [sys.executable, "-m", "hdps_duck", "run", "--out", "out", "--no-report"]
    with subprocess.Popen([*command, "spark.yml"], cwd=tmp_path, start_new_session=True) as run:
        while not (spilled := next(tmp_path.glob("out/patients/*/blockmgr-*/*/*"), None)):
            assert run.poll() is None
            time.sleep(0.2)
        os.killpg(run.pid, signal.SIGKILL)
    private = spilled.parents[2]
    assert private.stat().st_mode & 0o777 == 0o700
    subprocess.run([*command, "duck.yml"], cwd=tmp_path, check=True)
    assert not private.exists()


def test_spark_connect_and_the_loss_of_its_server(records, tmp_path):
    port = free_port()
    study = load_study(small.study(small.tables()["cohort"], records, database=f"sc://127.0.0.1:{port}"))
    with pytest.raises(InputError, match=r"cannot start sc://.*refused"):
        hdps_duck.select(study)
    with spark_connect(tmp_path, port, SPARK_SETTINGS) as server:
        with pytest.raises(InputError, match="Give Parquet files"):
            hdps_duck.select(
                small.study(small.tables()["cohort"], f"{records}.absent", database=study.database)
            )
        with (
            pytest.raises(InputError, match="connection to Spark was lost"),
            build(study, tmp_path / "work") as warehouse,
        ):
            sample = warehouse.sample("B", "outcome")
            ranking = sample.candidates.ranking(study.analysis)
            assert ranking.code.tolist() == small.expected()["covariates"].code.tolist()
            assert sample.candidates.flags(ranking).sum(axis=0).tolist() == ranking.patients.tolist()
            server.kill()
            server.wait()
            warehouse.table("hdps_cohort")
    assert "SPARK_CONNECT_MODE_ENABLED" not in os.environ
