"""The tables in a folder or a DuckDB file, with their columns."""

import re
from dataclasses import dataclass, field
from pathlib import Path

import duckdb

from hdps_duck.errors import InputError
from hdps_duck.study.source import Source
from hdps_duck.warehouse.files.columns import plain
from hdps_duck.warehouse.files.database import attach, list_tables
from hdps_duck.warehouse.files.locate import file_format, table_name, tables_in
from hdps_duck.warehouse.files.stage import column_names, stage_table
from hdps_duck.warehouse.files.templates import render

DATABASE_SUFFIXES = (".duckdb", ".ddb", ".db")


@dataclass(frozen=True)
class Table:
    """One table, by the `from` that names it."""

    name: str
    source: str
    columns: list[str]

    def column(self, *patterns: str) -> str | None:
        """The first column whose name, without case or spacing, fits the earliest pattern."""
        fitting = (own for pattern in patterns for own in self.columns if re.fullmatch(pattern, plain(own)))
        return next(fitting, None)


@dataclass
class Inventory:
    """What is at a path. `unread` has a message for each file that could not be opened."""

    connection: duckdb.DuckDBPyConnection
    folder: Path
    database: str | None = None
    tables: list[Table] = field(default_factory=list)
    unread: list[str] = field(default_factory=list)

    def add(self, name: str, source: str) -> None:
        """Read one table's header."""
        try:
            columns = column_names(self.connection, _source(source), folder=self.folder, key=name)
            self.tables.append(Table(name, source, columns))
        except InputError as error:
            self.unread.append(str(error).removeprefix(f"{name}: "))

    def counts(self, table: Table, column: str, most: int) -> dict[str, int]:
        """A column's values, the commonest first. Empty if there are more than `most`, or on a fault."""
        try:
            source, name = _source(table.source), f"{table.source}:{column}"
            stage_table(
                self.connection, source, {column: "label"}, folder=self.folder, key=table.name, name=name
            )
        except InputError as error:
            self.unread.append(str(error).removeprefix(f"{table.name}: "))
            return {}
        rows = self.connection.execute(
            render("value_counts", name=name, column=column, rows=most + 1)
        ).fetchall()
        return dict(rows) if len(rows) <= most else {}


def take_inventory(connection: duckdb.DuckDBPyConnection, path: Path) -> Inventory:
    """The tables of a folder, of a DuckDB file or of a folder's only DuckDB file, or one data file."""
    if not path.exists():
        raise InputError(f"{path}: there is no such folder or file. Give the folder that holds the data.")
    found = tables_in(path) if path.is_dir() else {table_name(path): [path]} if file_format(path) else {}
    inventory = Inventory(connection, path if path.is_dir() else path.parent)
    for name, paths in found.items():
        for source in _sources(paths):
            inventory.add(name if len(paths) == 1 else _own_name(name, source), source)
    files = path.iterdir() if path.is_dir() else [path]
    databases = [file for file in files if file.suffix.lower() in DATABASE_SUFFIXES]
    if len(databases) == 1:
        attach(connection, databases[0])
        inventory.database = databases[0].name
        for schema, table in list_tables(connection):
            inventory.add(table.lower(), table if schema == "main" else f"{schema}.{table}")
    if not inventory.tables:
        formats = "CSV, Parquet, xlsx, SAS, Stata, SPSS or DuckDB"
        raise InputError("\n".join([f"{path}: it holds no {formats} table that opens.", *inventory.unread]))
    return inventory


def _sources(paths: list[Path]) -> list[str]:
    """Of a table that was saved in several formats, only the Parquet copy."""
    parquet = [path for path in paths if file_format(path) == "parquet"]
    return [path.name for path in parquet or paths]


def _own_name(name: str, source: str) -> str:
    """`dx` for dx.csv, and `dx_2015` for dx.2015.csv."""
    parts = source.lower().split(".")
    return "_".join([name, *(part for part in parts[1:-1] if not file_format(Path(f"_.{part}")))])


def _source(given: str) -> Source:
    return Source.model_validate({"from": given})
