"""What the reader of each format is asked for, and what it hands back.

A reader is a function `(request, files) -> RawTable` that is entered in `registry.FORMATS`. It finds the
asked columns with `match_columns`, and gives them the study's names. Converting their values is not its job.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import duckdb

from hdps_duck.errors import InputError
from hdps_duck.names import normalised_name
from hdps_duck.registry import on_first_use
from hdps_duck.study.source import DateRole, Source
from hdps_duck.templates import statement

# What a study needs a column to be. `table.stage_table` says what each kind becomes.
Kind = Literal["id", "integer", "text", "code", "arm", "group", "label", "date", "number", "auto", "category"]

_similar_column = on_first_use("hdps_duck.sources.suggestions:similar_column")


def source_sql(name: str, dialect: str = "duckdb", /, **arguments: Any) -> str:
    """The SQL of a macro in sql/sources. `tables.describe` names the macro `describe` of tables.sql."""
    file, _, macro = name.partition(".")
    return statement(f"sources/{file}", macro, dialect, **arguments)


@dataclass(frozen=True)
class Request:
    """One source, and the columns that are wanted from it. A request for no columns asks for its header."""

    connection: duckdb.DuckDBPyConnection
    source: Source
    columns: Mapping[str, Kind]
    optional: Collection[str]  # the columns that the source may lack
    folder: Path  # of the study file, to which paths are relative
    key: str  # where the study names the source, such as `dimensions.dx`
    name: str  # of the staged table
    roles: Mapping[str, DateRole] = field(default_factory=dict)
    keys: tuple[str, ...] = ()  # the columns that are read only for a computed one, and may well be blank

    def run(self, name: str, /, **arguments: Any) -> list[tuple[Any, ...]]:
        """The rows that a statement of sql/sources returns."""
        return self.connection.execute(source_sql(name, **arguments)).fetchall()

    def needs_zeros(self, column: str) -> bool:
        """Whether a column holds codes whose zeros matter, which a number with decimals cannot keep."""
        return self.columns.get(column) == "code" and not self.source.exact_numbers

    def problem(self, place: str, text: str) -> InputError:
        """An error that leads with the study's key and the place in the data."""
        return InputError(f"{self.key}: {place}: {text}")

    def shown(self, file: Path) -> str:
        """A file's path as the study would give it."""
        return str(file.relative_to(self.folder) if file.is_relative_to(self.folder) else file)


@dataclass(frozen=True)
class RawTable:
    """A source's columns, under the study's names and still in the source's types."""

    origin: str  # how a message names the source
    types: dict[str, str]  # the DuckDB type of each asked column that the source has
    relation: str = ""  # the SQL that selects those columns when it follows `from`
    # A reader that has made a working copy of the rows gives the function that deletes it.
    remove_copy: Callable[[], None] | None = None
    # Every value is text as somebody typed or printed it, so `NA` may stand for a missing one.
    is_printed: bool = False
    # Semicolons part the cells, as they do where the comma is the decimal mark.
    has_semicolons: bool = False
    time_zones: Mapping[str, str] = field(default_factory=dict)  # of the columns that declare one
    # The file and line at which a column first holds a value, if the reader can tell.
    find: Callable[[str, str], str | None] = lambda column, value: None
    # The program that wrote it, whose ways of counting days are then the only ones worth suggesting.
    program: str = ""
    notes: tuple[str, ...] = ()


def match_columns(request: Request, header: Sequence[str], origin: str) -> dict[str, int]:
    """The position in the header of each asked column that is there, whatever its case and spacing."""
    if not request.columns:
        return {name.strip(): position for position, name in enumerate(header) if name.strip()}
    positions, problems = {}, []
    normalised = [normalised_name(name) for name in header]
    for column in request.columns:
        exact = [at for at, name in enumerate(header) if name.strip() == column]
        found = exact or [at for at, name in enumerate(normalised) if name == normalised_name(column)]
        if len(found) == 1:
            positions[column] = found[0]
        elif found:
            names = " and ".join(repr(header[at]) for at in found)
            problems.append(f"{column!r} could be either of the columns {names}. Rename one of them.")
        elif column not in request.optional:
            problems.append(f"there is no column {column!r}. {_similar_column(column, header)}")
    if problems:
        raise InputError("\n".join(str(request.problem(origin, problem)) for problem in problems))
    return positions


def read_relation(request: Request, relation: str, origin: str, *, has_collations: bool = False) -> RawTable:
    """The asked columns of anything that DuckDB can select from."""
    described = request.run("tables.describe", relation=relation)
    positions = match_columns(request, [row[0] for row in described], origin)
    names = {column: described[at][0] for column, at in positions.items()}
    types = {column: described[at][1] for column, at in positions.items()}
    collated = [column for column in names if has_collations and types[column] == "VARCHAR"]
    return RawTable(
        origin, types, source_sql("tables.renamed", relation=relation, names=names, collated=collated)
    )
