"""Staging one of the user's tables in DuckDB, with the asked columns in the asked types."""

from collections.abc import Collection, Mapping
from hashlib import sha256
from pathlib import Path
from typing import Literal

import duckdb

from hdps_duck.errors import InputError
from hdps_duck.study.source import Source
from hdps_duck.warehouse.files.locate import find_files
from hdps_duck.warehouse.files.templates import render

Kind = Literal["id", "text", "date", "number", "auto"]


def stage_table(
    connection: duckdb.DuckDBPyConnection,
    source: Source,
    columns: Mapping[str, Kind],
    *,
    folder: Path,
    key: str,
    name: str,
    optional: Collection[str] = (),
) -> dict[str, str]:
    """Make the temporary view or table `name`, and return the DuckDB type of each of its columns.

    An `id` is BIGINT or VARCHAR, a `number` DOUBLE, and `auto` DOUBLE or VARCHAR. Columns in `optional`
    are NULL where the source lacks them.
    """
    raw = _open(connection, source, folder, key, name)
    types = _types(connection, raw)
    casts = []
    for column, kind in columns.items():
        if column not in types and column not in optional:
            raise InputError(f"{key}: no column {column!r}. The columns are {', '.join(types)}.")
        found = types.get(column)
        if kind == "id":
            whole = found != "VARCHAR"
            kind_type = "BIGINT" if whole else "VARCHAR"
        elif kind == "auto":
            numeric = connection.execute(render("numeric", raw=raw, column=column)).fetchall()[0][0]
            kind_type = "DOUBLE" if numeric else "VARCHAR"
        else:
            kind_type = {"text": "VARCHAR", "date": "DATE", "number": "DOUBLE"}[kind]
        casts.append((column, found, kind_type))
    connection.execute(render("stage", name=name, raw=raw, casts=casts))
    return {column: kind_type for column, _, kind_type in casts}


def column_names(
    connection: duckdb.DuckDBPyConnection, source: Source, *, folder: Path, key: str
) -> list[str]:
    """The source's columns, as it spells them."""
    return list(_types(connection, _open(connection, source, folder, key, "hdps_peek")))


def fingerprint(source: Source, folder: Path) -> str:
    """A digest that changes with the data: of names, sizes and times for files, of content for frames."""
    if isinstance(source.from_, str | Path):
        files = find_files(source.from_, folder)
        facts: list = [
            source.from_,
            *((file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files),
        ]
    else:
        with duckdb.connect() as connection:
            connection.register("frame", source.from_)
            facts = connection.execute(render("digest")).fetchall()
    return sha256(repr(facts).encode()).hexdigest()


def _open(connection: duckdb.DuckDBPyConnection, source: Source, folder: Path, key: str, name: str) -> str:
    if not isinstance(source.from_, str | Path):
        connection.register(f"{name}_frame", source.from_)
        return render("read_table", parts=[f"{name}_frame"])
    files = find_files(source.from_, folder)
    if not files:
        return render("read_table", parts=["source_db", *str(source.from_).split(".")])
    return render("read_parquet" if files[0].suffix == ".parquet" else "read_csv", files=files)


def _types(connection: duckdb.DuckDBPyConnection, raw: str) -> dict[str, str]:
    return {row[0]: row[1] for row in connection.execute(render("describe", raw=raw)).fetchall()}
