"""What the cases for PostgreSQL, Spark and dbt share: the largest comparison, with its tables in a schema."""

import json
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import yaml

from benchmarks.harness import HDPS_DUCK, Bench, Figure, faster
from benchmarks.workloads import output_of, run_baseline, workload
from hdps_duck import load_study
from hdps_duck.warehouse.exported_vars import dbt_variables
from tests.engines.routes import consumer

TABLES = ("cohort", "dx", "rx", "lab")


def tables(bench: Bench) -> dict[str, pa.Table]:
    return {name: pq.read_table(workload(bench) / f"{name}.parquet") for name in TABLES}


def study_in(bench: Bench, name: str, database: str, schema: str | None = "claims") -> Path:
    """largest.yml on a database, reading a schema's tables or else the files."""
    given = yaml.safe_load((workload(bench) / "largest.yml").read_bytes())
    for block in (given["cohort"], *given["dimensions"].values()):
        block.pop("labels", None)
        block["from"] = f"{schema}.{Path(block['from']).stem}" if schema else block["from"]
    path = workload(bench) / f"largest_{name}.yml"
    changes = {"database": database, "warehouse": {"id_type": "integer"}}
    path.write_text(yaml.safe_dump(given | changes, sort_keys=False), encoding="utf-8")
    return path


def selection(bench: Bench, title: str, study: Path) -> Iterator[Figure]:
    """`hdps-duck select`, which ends with the wide matrix on this machine's disk."""
    out = output_of(bench, study)
    ours = bench.measure([*HDPS_DUCK, "select", study, "--out", out], clear=out, repeats=1)
    yield faster(
        f"{title}: `select`, against the whole baseline", ours.seconds, run_baseline(bench)[0].seconds, 1
    )
    yield _agreement(bench, title, out)


def dbt_build(bench: Bench, title: str, study: Path, profile: dict[str, Any]) -> Iterator[Figure]:
    """Every model and test of the package, and then the rest of the study from its tables."""
    project = bench.scratch(f"{study.stem}_project")
    shutil.rmtree(project)
    consumer(project, dbt_variables(load_study(study)), {"claims": TABLES})
    outputs = {"bench": profile | {"schema": "analytics", "threads": 2}}
    profiles = {"consumer": {"target": "bench", "outputs": outputs}}
    (project / "profiles.yml").write_text(json.dumps(profiles), encoding="utf-8")
    places = ("--project-dir", project, "--profiles-dir", project)
    built = bench.measure([sys.executable, "-m", "dbt.cli.main", "build", *places], repeats=1)
    peer = run_baseline(bench)[0].seconds
    yield faster(f"{title}: `dbt build`, against the whole baseline", built.seconds, peer, 1)
    out = output_of(bench, study)
    command = [*HDPS_DUCK, "finish", study, "--schema", "analytics", "--out", out, "--no-report"]
    yield Figure(f"{title}: `finish --no-report`", str(bench.measure(command, clear=out, repeats=1)))
    yield _agreement(bench, title, out)


def _agreement(bench: Bench, title: str, out: Path) -> Figure:
    key = ["dimension", "code", "level", "min_count", "patients"]
    ours, theirs = (
        pd.read_csv(folder / "covariates.csv", dtype=str)[key] for folder in (out, run_baseline(bench)[1])
    )
    same = ours.equals(theirs)
    return Figure(f"{title}: ranking", "equal" if same else "differs", "equal to R's", same)
