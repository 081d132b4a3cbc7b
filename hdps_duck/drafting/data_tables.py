"""Finding the tables in a folder or a DuckDB file, with their columns."""

import re
from dataclasses import dataclass, field, replace
from itertools import groupby
from pathlib import Path

import duckdb

from hdps_duck.errors import InputError
from hdps_duck.names import normalised_name
from hdps_duck.sources.formats.duckdb_tables import attach, list_tables
from hdps_duck.sources.formats.unpacking import NOT_TEXT
from hdps_duck.sources.paths import file_format, table_name, tables_in
from hdps_duck.sources.reader import source_sql
from hdps_duck.sources.table import column_names, stage_table
from hdps_duck.study.source import Source

DATABASE_SUFFIXES = (".duckdb", ".ddb", ".db")
_NOT_UTF8 = NOT_TEXT.format("utf-8")
_NAME_THE_ENCODING = (
    "this is not UTF-8 text. Delete the draft, and run `init` again with `--encoding cp1252` for most files "
    "from Windows or Excel, or `--encoding utf-16` for their 'Unicode text'."
)


@dataclass(frozen=True)
class DataTable:
    """One of the user's tables. `source` is what a study's `from` would say to read it."""

    name: str
    source: str
    columns: list[str]
    encoding: str | None = None

    @property
    def block(self) -> dict[str, str]:
        """The settings of a study that read this table."""
        return {"from": self.source} | ({"encoding": self.encoding} if self.encoding else {})

    def column(self, *patterns: str) -> str | None:
        """The first column whose name, without case or spacing, fits the earliest pattern."""
        fitting = (
            own for pattern in patterns for own in self.columns if re.fullmatch(pattern, normalised_name(own))
        )
        return next(fitting, None)


@dataclass
class DataTables:
    """The tables that were found. `unread` has a message for each file that could not be opened."""

    connection: duckdb.DuckDBPyConnection
    folder: Path
    encoding: str | None = None  # of the text files that are not UTF-8
    database: str | None = None
    tables: list[DataTable] = field(default_factory=list)
    unread: list[str] = field(default_factory=list)

    def add(self, name: str, source: str, encoding: str | None = None) -> None:
        """Read one table's header. A file that is not UTF-8 is read in the encoding that the user gave."""
        try:
            columns = column_names(self.connection, _source(source, encoding), folder=self.folder, key=name)
            self.tables.append(DataTable(name, source, columns, encoding))
        except InputError as error:
            if _NOT_UTF8 in str(error) and self.encoding and not encoding:
                return self.add(name, source, self.encoding)
            self.unread.append(str(error).removeprefix(f"{name}: ").replace(_NOT_UTF8, _NAME_THE_ENCODING))

    def counts(self, table: DataTable, column: str, most: int) -> dict[str, int]:
        """The rows with each value of a column, the commonest first.

        It is empty if there are more than `most` values, or if the column cannot be read.
        """
        try:
            source, name = _source(table.source, table.encoding), f"{table.source}:{column}"
            stage_table(
                self.connection, source, {column: "label"}, folder=self.folder, key=table.name, name=name
            )
        except InputError as error:
            self.unread.append(str(error).removeprefix(f"{table.name}: "))
            return {}
        query = source_sql("tables.commonest_values", table=name, column=column, rows=most + 1)
        rows = self.connection.execute(query).fetchall()
        return dict(rows) if len(rows) <= most else {}


def find_tables(connection: duckdb.DuckDBPyConnection, path: Path, encoding: str | None) -> DataTables:
    """The tables of a folder, of a DuckDB file or of a folder's only DuckDB file, or one data file."""
    if not path.exists():
        raise InputError(f"{path}: there is no such folder or file. Give the folder that holds the data.")
    by_name = tables_in(path) if path.is_dir() else {table_name(path): [path]} if file_format(path) else {}
    found = DataTables(connection, path if path.is_dir() else path.parent, encoding)
    for name, paths in by_name.items():
        for source in _sources(paths):
            found.add(name if len(paths) == 1 else _own_name(name, source), source)
    files = path.iterdir() if path.is_dir() else [path]
    databases = [file for file in files if file.suffix.lower() in DATABASE_SUFFIXES]
    if len(databases) == 1:
        attach(connection, databases[0])
        found.database = databases[0].name
        for schema, table in list_tables(connection):
            found.add(table.lower(), table if schema == "main" else f"{schema}.{table}")
    if not found.tables:
        formats = "CSV, Parquet, xlsx, SAS, Stata, SPSS or DuckDB"
        raise InputError("\n".join([f"{path}: it holds no {formats} table that opens.", *found.unread]))
    return found


def _sources(paths: list[Path]) -> list[str]:
    """The files of one name. Where a table was saved in several formats, the Parquet copy is taken."""
    parquet = [path for path in paths if file_format(path) == "parquet"]
    return [path.name for path in parquet or paths]


def _own_name(name: str, source: str) -> str:
    """A name that tells apart files which start alike: `dx` for dx.csv, and `dx_2015` for dx.2015.csv."""
    parts = source.lower().split(".")
    return "_".join([name, *(part for part in parts[1:-1] if not file_format(Path(f"_.{part}")))])


def _source(given: str, encoding: str | None) -> Source:
    return Source.model_validate({"from": given, "encoding": encoding})


def join_parts(tables: list[DataTable]) -> list[DataTable]:
    """Files that differ only in a final number, such as dx_2015.csv and dx_2016.csv, as one pattern."""

    def family(table: DataTable) -> tuple[str, ...]:
        numbered = re.fullmatch(r"(\D+[_ .-])\d+(\..+)", table.source)
        return (*numbered.groups(), *table.columns, str(table.encoding)) if numbered else (table.source,)

    joined = []
    for key, group in groupby(sorted(tables, key=family), family):
        first, *others = group
        name = key[0].lower().rstrip("_ .-")
        joined.append(replace(first, name=name, source=f"{key[0]}[0-9]*{key[1]}") if others else first)
    return joined
