"""Finding the tables in a folder or a DuckDB file, with their columns."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import Any

import duckdb

from hdps_duck.errors import InputError
from hdps_duck.names import normalised_name
from hdps_duck.results.folder import MANIFEST
from hdps_duck.sources.formats.duckdb_tables import attach, list_tables
from hdps_duck.sources.formats.unpacking import NOT_TEXT
from hdps_duck.sources.paths import COMPRESSIONS, file_format, find_files, is_hidden, table_name
from hdps_duck.sources.reader import Kind, source_sql
from hdps_duck.sources.table import UNREAD_SUFFIXES, column_names, stage_table
from hdps_duck.study.source import Source

DATABASE_SUFFIXES = (".duckdb", ".ddb", ".db")
_FORMATS = "CSV, Parquet, xlsx, SAS, Stata, SPSS or DuckDB"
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

    @property
    def header(self) -> frozenset[str]:
        """Its columns without their order, case or spacing."""
        return frozenset(map(normalised_name, self.columns))

    def column(self, *patterns: str) -> str | None:
        """The first column whose name, without case or spacing, fits the earliest pattern."""
        fitting = (
            own for pattern in patterns for own in self.columns if re.fullmatch(pattern, normalised_name(own))
        )
        return next(fitting, None)


@dataclass(frozen=True)
class Unused:
    """A file or table that a draft leaves out. A loss may well hold data that the study needs."""

    source: str
    reason: str
    is_a_loss: bool = False


@dataclass
class DataTables:
    """The tables that were found, and the files that were passed over."""

    connection: duckdb.DuckDBPyConnection
    folder: Path
    encoding: str | None = None  # of the text files that are not UTF-8
    database: str | None = None
    tables: list[DataTable] = field(default_factory=list)
    unused: list[Unused] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)  # with values that the draft looked at

    def read_header(self, name: str, source: str, encoding: str | None = None) -> DataTable | Unused:
        """One table, or why it does not open. One that is not UTF-8 is read in the user's encoding."""
        try:
            given = Source.model_validate({"from": source, "encoding": encoding})
            columns = column_names(self.connection, given, folder=self.folder, key=name)
        except InputError as error:
            if _NOT_UTF8 in str(error) and self.encoding and not encoding:
                return self.read_header(name, source, self.encoding)
            reason = str(error).removeprefix(f"{name}: ").removeprefix(f"{source}: ")
            return Unused(source, f"It does not open: {reason.replace(_NOT_UTF8, _NAME_THE_ENCODING)}", True)
        return DataTable(name, source, columns, encoding) if columns else Unused(source, "It is empty.")

    def add(self, name: str, source: str) -> None:
        found = self.read_header(name, source)
        if isinstance(found, DataTable):
            self.tables.append(found)
        else:
            self.unused.append(found)

    def source_of(self, path: Path) -> str:
        return path.relative_to(self.folder).as_posix()

    def counts(self, table: DataTable, column: str, most: int) -> dict[str, int]:
        """The rows with each value of a column, the commonest first.

        It is empty if there are more than `most` values, or if the column cannot be read.
        """
        rows = self._ask("commonest_values", table.block, column, "label", rows=most + 1)
        return dict(rows) if len(rows) <= most else {}

    def has_more_values(self, table: DataTable, column: str, than: int) -> bool:
        return len(self._ask("commonest_values", table.block, column, "label", rows=than + 1)) > than

    def last_date(self, block: Mapping[str, Any], column: str) -> date | None:
        """The latest date in a column of the table that a block's file settings read."""
        return next((day for (day,) in self._ask("greatest_value", block, column, "date")), None)

    def _ask(self, query: str, block: Mapping[str, Any], column: str, kind: Kind, **arguments: Any) -> list:
        source, name = Source.model_validate(block), f"{block['from']}:{column}"
        try:
            stage_table(self.connection, source, {column: kind}, folder=self.folder, key="data", name=name)
        except InputError as error:
            self.problems.append(str(error).removeprefix("data: ").replace(_NOT_UTF8, _NAME_THE_ENCODING))
            return []
        sql = source_sql(f"tables.{query}", table=name, column=column, **arguments)
        return self.connection.execute(sql).fetchall()


def find_tables(connection: duckdb.DuckDBPyConnection, path: Path, encoding: str | None) -> DataTables:
    """The tables under a folder, those of a DuckDB file or of a folder's only one, or one data file."""
    if not path.exists():
        raise InputError(f"{path}: there is no such folder or file. Give the folder that holds the data.")
    found = DataTables(connection, path if path.is_dir() else path.parent, encoding)
    entries = _entries(path) if path.is_dir() else [path]
    databases = [file for file in entries if file.suffix.lower() in DATABASE_SUFFIXES]
    _add_entries(found, [entry for entry in entries if [entry] != databases])
    _set_copies_aside(found)
    if len(databases) == 1:
        attach(connection, databases[0])
        found.database = databases[0].name
        for schema, table in list_tables(connection):
            found.add(table.lower(), table if schema == "main" else f"{schema}.{table}")
    if not found.tables:
        reasons = [f"{each.source}: {each.reason}" for each in found.unused[:20]]
        raise InputError("\n".join([f"{path}: it holds no {_FORMATS} table that opens.", *reasons]))
    return found


def _entries(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if not is_hidden(path.name))


def _add_entries(found: DataTables, entries: list[Path]) -> None:
    names = [table_name(path) for path in entries]
    for path in entries:
        source = found.source_of(path)
        if unused := _passed_over(path, source):
            found.unused.append(unused)
        elif path.is_dir() and not _is_one_table(found, path):
            _add_entries(found, _entries(path))
        else:
            found.add(table_name(path) if names.count(table_name(path)) == 1 else stem_of(source), source)


def _passed_over(path: Path, source: str) -> Unused | None:
    """Why a file or folder is not opened at all, if it is not."""
    suffix = path.suffix.lower()
    if path.is_dir() and (path / MANIFEST).exists():
        return Unused(source, "It holds the results of a run.")
    if path.is_dir():
        return None if _data_files(path) else Unused(source, f"It holds no {_FORMATS} file.")
    if suffix in DATABASE_SUFFIXES:
        return Unused(source, "A study reads one DuckDB file. To use this one, give its own path.", True)
    if {".tar", ".tgz", ".7z", ".rar"} & set(map(str.lower, path.suffixes)):
        return Unused(source, "It is an archive of several files. Unpack it to use them.", True)
    if suffix in UNREAD_SUFFIXES:
        return Unused(source, f"{suffix} files are not read. Save the table as CSV, Parquet or .xlsx.", True)
    return None if file_format(path) else Unused(source, f"Its name is not that of a {_FORMATS} file.")


def _data_files(folder: Path) -> list[Path]:
    return [file for file in find_files(".", folder) if file_format(file)]


def _is_one_table(found: DataTables, folder: Path) -> bool:
    """Whether a folder's files are all of one kind, have the same columns, and are not named like copies."""
    shapes = set()
    for file in _data_files(folder):
        if re.search(r"\(\d+\)|\bcopy\b", file.name.lower()):
            return False
        table = found.read_header(folder.name, found.source_of(file))
        shapes.add((file.suffix.lower(), table.header if isinstance(table, DataTable) else None))
        if len(shapes) > 1:
            return False
    return True


def stem_of(source: str) -> str:
    """A file's name without its extensions: `dx` for dx.csv.gz, and `dx_2015` for dx.2015.csv."""
    first, *others = Path(source).name.lower().split(".")
    return "_".join([first, *(part for part in others if not file_format(Path(f"_.{part}")))])


def _set_copies_aside(found: DataTables) -> None:
    """Of a table that was saved in several ways, take the Parquet copy, or else one that is not packed."""
    kept: dict[tuple[str, frozenset[str]], list[DataTable]] = {}
    for table in sorted(found.tables, key=_cost_of_reading):
        alike = kept.setdefault((stem_of(table.source), table.header), [])
        if original := next((other for other in alike if _is_copy(table, other)), None):
            found.unused.append(Unused(table.source, f"It is taken for a copy of {original.source}."))
            found.tables.remove(table)
        else:
            alike.append(table)


def _cost_of_reading(table: DataTable) -> tuple[bool, bool]:
    path = Path(table.source)
    return path.suffix.lower() in COMPRESSIONS, file_format(path) != "parquet"


def _is_copy(table: DataTable, other: DataTable) -> bool:
    """Files of one name in two folders are parts, unless one is the archive that the other came from."""
    path, other_path = Path(table.source), Path(other.source)
    is_archive = path.suffix.lower() in COMPRESSIONS and other_path.suffix.lower() not in COMPRESSIONS
    return is_archive or path.parent == other_path.parent
