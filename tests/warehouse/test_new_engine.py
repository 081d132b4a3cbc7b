"""An engine plugs in from one file, with one registration."""

from contextlib import contextmanager

import duckdb
import pytest

import hdps_duck
from hdps_duck.errors import InputError
from hdps_duck.registry import ENGINES
from hdps_duck.sources.staging import stage_in_duckdb
from hdps_duck.warehouse.engines.engine import Engine
from hdps_duck.warehouse.variables import study_variables
from tests.engines import small

CREATED = []


class Toy(Engine):
    """A plain DuckDB connection, under a scheme of its own."""

    dialect = "duckdb"

    def __init__(self, connection):
        self.connection = connection

    @classmethod
    @contextmanager
    def open(cls, study, work_folder, private):
        with duckdb.connect() as connection:
            yield cls(connection)

    def stage(self, study, staged):
        return stage_in_duckdb(
            study.model_copy(update={"database": None}), self.connection, study_variables, staged
        )

    def create(self, model, sql, *, view):
        CREATED.append(model)
        self.connection.execute(self.sql("create", kind="view" if view else "table", relation=model, sql=sql))

    def fetch(self, name, sql):
        return self.connection.sql(sql).to_arrow_table()

    @contextmanager
    def lend(self, name, table):
        self.connection.register(name, table)
        yield name


def test_a_registered_engine_runs_the_study_to_the_same_estimate(tmp_path):
    study = small.study(**small.tables(), database="toy://here")
    with pytest.raises(InputError, match="give a DuckDB file"):
        hdps_duck.load_study(study)

    ENGINES.register("toy://", Toy)
    try:
        result = hdps_duck.run(study, tmp_path, report=False)
    finally:
        ENGINES.unregister("toy://")

    assert "hdps_code_counts" in CREATED
    assert set(result.tables["estimates"].status) == {"ok"}
    small.assert_as_in_duckdb(result)
