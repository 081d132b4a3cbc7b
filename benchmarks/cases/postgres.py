"""Selection in a PostgreSQL server of its own, as installed and with no index: directly, and through dbt."""

import os
from collections.abc import Iterator

from benchmarks.harness import Bench, Figure
from benchmarks.warehouses import dbt_build, selection, study_in, tables
from tests.engines.databases import PostgresDatabase
from tests.engines.servers import DBT_ENVIRONMENT, PASSWORD, postgres_server


def run(bench: Bench) -> Iterator[Figure]:
    os.environ |= DBT_ENVIRONMENT | {"PGPASSWORD": PASSWORD}
    with postgres_server() as server:
        server.load("claims", tables(bench))
        for schema in ("hdps_work", "analytics"):
            server.grant(schema)
        study = study_in(bench, "postgres", server.url)
        yield from selection(bench, "PostgreSQL", study)
        yield from dbt_build(bench, "dbt on PostgreSQL", study, PostgresDatabase(server).profile())
