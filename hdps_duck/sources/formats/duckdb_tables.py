"""Tables of the user's DuckDB file."""

from difflib import get_close_matches
from pathlib import Path

import duckdb

from hdps_duck.errors import InputError
from hdps_duck.sources.paths import not_found, resolve
from hdps_duck.sources.reader import RawTable, Request, match_columns
from hdps_duck.sources.statements import render


def attach(connection: duckdb.DuckDBPyConnection, database: str | Path, folder: Path = Path()) -> None:
    """Attach the study's `database`, read-only, as `source_db`."""
    path = resolve(str(database), folder)
    if not path.is_file():
        raise InputError(f"database: {database}: {not_found(str(database), folder)}")
    try:
        connection.execute(render("attach", path=path))
    except duckdb.Error as error:
        if any(
            sign in str(error) for sign in ("set lock", "already open", "another process", "handle conflict")
        ):
            raise InputError(
                f"database: {database}: another program or connection has this file open for writing. "
                "Close it there, or open it there read-only, and run again."
            ) from None
        raise InputError(f"database: {database}: this is not a DuckDB file that opens ({error}).") from None


def list_tables(connection: duckdb.DuckDBPyConnection) -> list[tuple[str, str]]:
    """The schema and name of each table and view of `source_db`. Empty if none is attached."""
    return connection.execute(render("list_tables")).fetchall()


def open_table(request: Request) -> RawTable | None:
    """The table that `from` names, if there is one."""
    given = request.source.from_.lower()
    for schema, table in list_tables(request.connection):
        if given == f"{schema}.{table}".lower() or (schema == "main" and given == table.lower()):
            origin = f"table {request.source.from_}"
            try:
                return open_relation(
                    request, render("read_table", parts=["source_db", schema, table]), origin, is_table=True
                )
            except duckdb.Error as error:
                raise request.problem(origin, f"DuckDB cannot read it ({error}).") from None
    return None


def open_relation(request: Request, relation: str, origin: str, *, is_table: bool = False) -> RawTable:
    """The asked columns of anything that DuckDB can select from."""
    described = request.run("describe", relation=relation)
    positions = match_columns(request, [row[0] for row in described], origin)
    names = {column: described[at][0] for column, at in positions.items()}
    types = {column: described[at][1] for column, at in positions.items()}
    collated = [column for column in names if is_table and types[column] == "VARCHAR"]
    return RawTable(origin, types, render("rename", relation=relation, names=names, collated=collated))


def other_tables(request: Request) -> str:
    """What the database holds instead of the table asked for."""
    listed = list_tables(request.connection)
    names = [table if schema == "main" else f"{schema}.{table}" for schema, table in listed]
    nearest = get_close_matches(request.source.from_, names, n=3, cutoff=0.5)
    return (
        f" Nor is it a table of the database, which has {', '.join(nearest or names[:20])}." if names else ""
    )
