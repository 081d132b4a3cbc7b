import duckdb
import pytest

from hdps_duck.sources.table import stage_table
from hdps_duck.study.source import Source


@pytest.fixture
def connection():
    with duckdb.connect(config={"threads": 1}) as connection:
        yield connection


@pytest.fixture
def read(connection, tmp_path):
    """The staged rows of a source. Bytes, or text with a line end, are first saved as `file`."""

    def read(given, columns, *, file="data.csv", optional=(), **settings):
        if isinstance(given, bytes) or (isinstance(given, str) and ("\n" in given or "\r" in given)):
            (tmp_path / file).write_bytes(given if isinstance(given, bytes) else given.encode())
            given = file
        source = Source.model_validate({"from": given, **settings})
        stage_table(connection, source, columns, folder=tmp_path, key="dx", name="staged", optional=optional)
        return connection.execute("from staged").fetchall()

    return read
