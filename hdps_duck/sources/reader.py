"""What the reader of each format is asked for, and what it hands back."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path
from typing import Any, Literal

import duckdb
import pyarrow as pa

from hdps_duck.errors import InputError
from hdps_duck.names import normalised_name
from hdps_duck.sources.statements import render
from hdps_duck.study.source import DateRole, Source

Kind = Literal["id", "integer", "text", "code", "arm", "group", "label", "date", "number", "auto", "category"]

_SHOWN_COLUMNS = 40


@dataclass(frozen=True)
class Request:
    """One source, and the columns wanted from it. No columns asks for all, under the source's own names."""

    connection: duckdb.DuckDBPyConnection
    source: Source
    columns: Mapping[str, Kind]
    optional: Collection[str]
    folder: Path
    key: str
    name: str
    roles: Mapping[str, DateRole] = field(default_factory=dict)

    def run(self, template: str, /, **values: Any) -> list[tuple[Any, ...]]:
        """The rows that a statement of sql/files returns."""
        return self.connection.execute(render(template, **values)).fetchall()

    def values(self, template: str, /, **values: Any) -> list[Any]:
        """The one column that such a statement returns."""
        return [value for (value,) in self.run(template, **values)]

    def needs_zeros(self, column: str) -> bool:
        """Whether a column holds codes whose zeros matter, which a number with decimals cannot keep."""
        return self.columns.get(column) == "code" and not self.source.exact_numbers

    def date_kind(self, column: str) -> str | None:
        """What the macros on placeholders call a column: date, birth or year, or None if it has no dates."""
        if self.roles.get(column) == "birth":
            return "birth" if self.columns[column] == "date" else "year"
        return "date" if self.columns[column] == "date" else None

    def problem(self, place: str, text: str) -> InputError:
        """An error that leads with the study's key and the place in the data."""
        return InputError(f"{self.key}: {place}: {text}")

    def shown(self, file: Path) -> str:
        """A file's path as the study would give it."""
        return str(file.relative_to(self.folder) if file.is_relative_to(self.folder) else file)


@dataclass(frozen=True)
class Stream:
    """A query of text files. It holds only if it gives so many `rows`, where that is set."""

    query: str
    rows: int | None


@dataclass(frozen=True)
class RawTable:
    """A source's columns, under the study's names and still in the source's types."""

    origin: str
    types: dict[str, str]
    # Something to select those columns from, or else their values in batches.
    relation: str | None = None
    batches: Callable[[], Iterable[pa.Table]] | None = None
    # Every value is text as somebody typed or printed it, so `NA` may stand for a missing one.
    printed: bool = False
    # A faster way to the batches' rows, which an untidy file lacks or fails. It takes a folder to work in.
    stream: Callable[[Path | None], Stream | None] | None = None
    # Semicolons part the cells, as they do where the comma is the decimal mark.
    semicolons: bool = False
    time_zones: Mapping[str, str] | None = None
    # The file and line at which a column first holds a value.
    find: Callable[[str, str], str | None] = lambda column, value: None
    # The program that wrote it, whose ways of counting days are then the only ones worth suggesting.
    program: str = ""
    notes: tuple[str, ...] = ()


def match_columns(request: Request, header: Sequence[str], origin: str) -> dict[str, int]:
    """The position in the header of each asked column that is there."""
    if not request.columns:
        return {name.strip(): position for position, name in enumerate(header) if name.strip()}
    positions, problems = {}, []
    plain_header = [normalised_name(name) for name in header]
    for column in request.columns:
        found = [at for at, name in enumerate(header) if name.strip() == column] or [
            at for at, name in enumerate(plain_header) if name == normalised_name(column)
        ]
        if len(found) == 1:
            positions[column] = found[0]
        elif found:
            names = " and ".join(repr(header[at]) for at in found)
            problems.append(f"{column!r} could be either of the columns {names}. Rename one of them.")
        elif column not in request.optional:
            problems.append(f"there is no column {column!r}. {_remedy(column, header)}")
    if problems:
        raise InputError("\n".join(str(request.problem(origin, problem)) for problem in problems))
    return positions


def _remedy(column: str, header: Sequence[str]) -> str:
    names = {normalised_name(name): name.strip() for name in header if name.strip()}
    if nearest := get_close_matches(normalised_name(column), names, n=1, cutoff=0.7):
        return f"Did you mean {names[nearest[0]]!r}?"
    shown = ", ".join(f"{name!r:.60}" for name in list(names.values())[:_SHOWN_COLUMNS])
    return f"The columns are {shown}{', ...' if len(names) > _SHOWN_COLUMNS else ''}."
