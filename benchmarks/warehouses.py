"""The cases for dbt, PostgreSQL and Spark: the largest comparison, with its tables in a schema."""

import json
import os
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
import yaml

from benchmarks.harness import HDPS_DUCK, Bench, Cost, Figure, faster
from benchmarks.workloads import output_of, ranking_agreement, run_baseline, workload
from hdps_duck import load_study
from hdps_duck.warehouse.exported_vars import dbt_variables
from tests.engines.databases import DuckDBFile, PostgresDatabase
from tests.engines.routes import consumer
from tests.engines.servers import DBT_ENVIRONMENT, PASSWORD, SPARK_ENVIRONMENT, postgres_server

TABLES = ("cohort", "dx", "rx", "lab")
ANALYTICS = ("--schema", "analytics")  # where dbt builds


def dbt(bench: Bench) -> Iterator[Figure]:
    """The dbt package on a DuckDB file."""
    os.environ |= DBT_ENVIRONMENT
    path = bench.scratch("dbt").absolute() / "warehouse.duckdb"
    path.unlink(missing_ok=True)
    database = DuckDBFile(path)
    database.load("claims", _tables(workload(bench)))
    study = _study_in(workload(bench), "dbt", database.url)
    yield from _dbt_build(bench, "dbt on DuckDB", study, database.profile())
    for kind in ("parquet", "csv"):
        folder = bench.scratch(f"dbt_{kind}").absolute()
        database.run_script(f"export database '{folder}' (format {kind})")
        for file in folder.glob("analytics_*"):
            file.replace(folder / file.name.removeprefix("analytics_"))
        yield from _finish(bench, f"Exported as {kind}", study, "--tables", folder)


def dbt_outcomes(bench: Bench) -> Iterator[Figure]:
    """One outcome and 50 on an outcome-blind score, through dbt on a DuckDB file and then `finish`."""
    os.environ |= DBT_ENVIRONMENT
    path, data = bench.scratch("dbt_outcomes").absolute() / "warehouse.duckdb", workload(bench, outcomes=100)
    for count in (1, 50):
        path.unlink(missing_ok=True)
        (database := DuckDBFile(path)).load("claims", _tables(data))
        given = yaml.safe_load((study := _study_in(data, f"dbt_{count}", database.url)).read_bytes())
        given |= {"outcomes": dict(list(given["outcomes"].items())[:count])}
        given["analysis"] |= {"ranking": "exposure"}
        study.write_text(yaml.safe_dump(given, sort_keys=False), encoding="utf-8")
        built, finished = _built(bench, study, database.profile()), _finished(bench, study, *ANALYTICS)
        yield Figure(f"Outcomes through dbt: {count}", f"`dbt build` {built}; `finish` {finished}")


def postgres(bench: Bench) -> Iterator[Figure]:
    """Selection in a fresh PostgreSQL server, untuned and without indexes: directly, and through dbt."""
    os.environ |= DBT_ENVIRONMENT | {"PGPASSWORD": PASSWORD}
    with postgres_server() as server:
        server.load("claims", _tables(workload(bench)))
        for schema in ("hdps_work", "analytics"):
            server.grant(schema)
        study = _study_in(workload(bench), "postgres", server.url)
        yield from _selection(bench, "PostgreSQL", study)
        yield from _dbt_build(bench, "dbt on PostgreSQL", study, PostgresDatabase(server).profile())
        url = server.url.replace("postgresql://", "postgresql+psycopg://")
        yield from _finish(bench, "PostgreSQL", study, "--connection", url, "--schema", "analytics")


def spark(bench: Bench) -> Iterator[Figure]:
    """Selection in a local Spark, from the start of its JVM, on the Parquet files."""
    os.environ |= SPARK_ENVIRONMENT
    yield from _selection(bench, "Spark", _study_in(workload(bench), "spark", "spark://local", schema=None))


def _tables(data: Path) -> dict[str, pa.Table]:
    return {name: pq.read_table(data / f"{name}.parquet") for name in TABLES}


def _study_in(data: Path, name: str, database: str, schema: str | None = "claims") -> Path:
    """largest.yml on a database, reading a schema's tables or else the files."""
    given = yaml.safe_load((data / "largest.yml").read_bytes())
    for block in (given["cohort"], *given["dimensions"].values()):
        block.pop("labels", None)
        block["from"] = f"{schema}.{Path(block['from']).stem}" if schema else block["from"]
    path = data / f"largest_{name}.yml"
    changes = {"database": database, "warehouse": {"id_type": "integer"}}
    path.write_text(yaml.safe_dump(given | changes, sort_keys=False), encoding="utf-8")
    return path


def _selection(bench: Bench, title: str, study: Path) -> Iterator[Figure]:
    """`hdps-duck select`, which ends with the wide matrix on this machine's disk."""
    out = output_of(bench, study)
    ours = bench.measure([*HDPS_DUCK, "select", study, "--out", out], clear=out, repeats=1)
    yield faster(
        f"{title}: `select`, against the whole baseline", ours.seconds, run_baseline(bench)[0].seconds, 1
    )
    yield ranking_agreement(f"{title}: ranking", out, run_baseline(bench)[1])


def _dbt_build(bench: Bench, title: str, study: Path, profile: dict[str, Any]) -> Iterator[Figure]:
    """Every model and test of the package, and then the rest of the study from its tables."""
    built, peer = _built(bench, study, profile), run_baseline(bench)[0].seconds
    yield faster(f"{title}: `dbt build`, against the whole baseline", built.seconds, peer, 1)
    yield from _finish(bench, title, study, *ANALYTICS)


def _built(bench: Bench, study: Path, profile: dict[str, Any]) -> Cost:
    project = bench.scratch(f"{study.stem}_project")
    shutil.rmtree(project)
    consumer(project, dbt_variables(load_study(study)), {"claims": TABLES})
    outputs = {"bench": profile | {"schema": "analytics", "threads": 2}}
    profiles = {"consumer": {"target": "bench", "outputs": outputs}}
    (project / "profiles.yml").write_text(json.dumps(profiles), encoding="utf-8")
    places = ("--project-dir", project, "--profiles-dir", project)
    return bench.measure([sys.executable, "-m", "dbt.cli.main", "build", *places], repeats=1)


def _finish(bench: Bench, title: str, study: Path, *place: str | Path) -> Iterator[Figure]:
    yield Figure(f"{title}: `finish {place[0]} --no-report`", str(_finished(bench, study, *place)))
    yield ranking_agreement(f"{title}: ranking", output_of(bench, study), run_baseline(bench)[1])


def _finished(bench: Bench, study: Path, *place: str | Path) -> Cost:
    out = output_of(bench, study)
    return bench.measure(
        [*HDPS_DUCK, "finish", study, *place, "--out", out, "--no-report"], clear=out, repeats=1
    )
