"""The dbt package on a DuckDB file."""

import os
from collections.abc import Iterator

from benchmarks.harness import Bench, Figure
from benchmarks.warehouses import dbt_build, study_in, tables
from tests.engines.databases import DuckDBFile
from tests.engines.servers import DBT_ENVIRONMENT


def run(bench: Bench) -> Iterator[Figure]:
    os.environ |= DBT_ENVIRONMENT
    path = bench.scratch("dbt").absolute() / "warehouse.duckdb"
    path.unlink(missing_ok=True)
    database = DuckDBFile(path)
    database.load("claims", tables(bench))
    yield from dbt_build(bench, "dbt on DuckDB", study_in(bench, "dbt", database.url), database.profile())
