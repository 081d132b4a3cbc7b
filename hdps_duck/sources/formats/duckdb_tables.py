"""Tables of the user's DuckDB file."""

from pathlib import Path

import duckdb

from hdps_duck.errors import InputError
from hdps_duck.registry import on_first_use
from hdps_duck.sources.paths import not_found, resolve
from hdps_duck.sources.reader import RawTable, Request, read_relation, source_sql

_why_not_attached = on_first_use("hdps_duck.sources.suggestions:why_not_attached")


def attach(connection: duckdb.DuckDBPyConnection, database: str | Path, folder: Path = Path()) -> None:
    """Attach the study's `database`, read-only, as `source_db`."""
    path = resolve(str(database), folder)
    if not path.is_file():
        raise InputError(f"database: {database}: {not_found(str(database), folder)}")
    try:
        connection.execute(source_sql("tables.attach", path=path))
    except duckdb.Error as error:
        raise InputError(f"database: {database}: {_why_not_attached(error)}") from None


def list_tables(connection: duckdb.DuckDBPyConnection) -> list[tuple[str, str]]:
    """The schema and name of each table and view of `source_db`. The list is empty if none is attached."""
    return connection.execute(source_sql("tables.list_tables")).fetchall()


def read_table(request: Request) -> RawTable | None:
    """The table that `from` names, if there is one."""
    given, origin = request.source.from_.lower(), f"table {request.source.from_}"
    for schema, table in list_tables(request.connection):
        if given == f"{schema}.{table}".lower() or (schema == "main" and given == table.lower()):
            relation = source_sql("tables.named", parts=["source_db", schema, table])
            try:
                return read_relation(request, relation, origin, has_collations=True)
            except duckdb.Error as error:
                raise request.problem(origin, f"DuckDB cannot read it ({error}).") from None
    return None
