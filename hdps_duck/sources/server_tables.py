"""The user's tables in PostgreSQL or Spark, each read in place through a view that names and types it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from functools import partial
from typing import Any, Literal, NamedTuple

import duckdb

from hdps_duck.errors import InputError
from hdps_duck.progress import log
from hdps_duck.sources import omop
from hdps_duck.sources.conversions import SQL_TYPES
from hdps_duck.sources.inputs import Input
from hdps_duck.sources.lost_digits import (
    FIRST_ROWS,
    FRACTION,
    KINDS,
    SCIENTIFIC,
    SCIENTIFIC_PATTERN,
    first_rounded,
    may_be_rounded,
)
from hdps_duck.sources.paths import find_files
from hdps_duck.sources.reader import Kind, Request, match_columns
from hdps_duck.sources.staging import LocalStager, stage_with
from hdps_duck.study.source import VOUCHING, FileSettings, Source
from hdps_duck.study.study import Study
from hdps_duck.templates import files, render

Server = Any
StoredType = Literal["integer", "decimal", "float", "short_float", "boolean", "date", "text", "other"]

DUCKDB_TYPES = {"text": "VARCHAR", "bigint": "BIGINT", "double": "DOUBLE", "date": "DATE"}
WHOLE = "^(-?[0-9]{1,18})([.]0*)?$"
_NUMBER = "^([-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][-+]?[0-9]+)?)$"
_YES_OR_NO = "(?i)^(true|t|yes|y|1|false|f|no|n|0)$"
_PATTERNS = {"bigint": WHOLE, "double": _NUMBER, "date": "^([0-9]{4}-[0-9]{2}-[0-9]{2})([ T].*)?$"}
_MONTH = "^((19|20|99)[0-9]{2}-?(0[1-9]|1[0-2]))$"
_EXACT_BELOW = {"short_float": 2**24, "float": 2**53}
_EXPECTED = {"date": "dates", "bigint": "whole numbers", "double": "numbers", "text": "text"}
# The branch of sql/engines/server/typed.sql, by the wanted type and the stored one.
_READINGS = {
    "text": dict.fromkeys(("integer", "boolean", "date"), "as_text")
    | {"decimal": "numeral", "float": "numeral", "text": "trimmed"},
    "date": {"date": "cast", "text": "iso_date"},
    "bigint": dict.fromkeys(("integer", "decimal", "float"), "cast") | {"text": "parsed"},
    "double": {
        "integer": "cast",
        "decimal": "not_nan",
        "float": "not_nan",
        "boolean": "boolean",
        "text": "parsed",
    },
}

# Files and frames are copied through this process's memory, which suits cohorts, maps and labels.
MOST_ROWS_COPIED = 5_000_000


class Column(NamedTuple):
    name: str
    stored: str
    reading: str
    type: str


@dataclass(frozen=True)
class StoredTable:
    """A table of the user's. `origin` is how a message names it."""

    engine: Server
    relation: str
    origin: str

    def read(
        self, request: Request, name: str, column: str | None, types: Mapping[str, StoredType]
    ) -> Column:
        """The study's column `name`, from the table's `column` if it has one."""
        kind, is_cover = request.columns[name], request.roles.get(name) == "cover"
        wanted = next(own for own, found in DUCKDB_TYPES.items() if found == SQL_TYPES[kind])
        if column is None:
            return Column(name, "", "absent", wanted)
        stored = types[column]
        if stored in _EXACT_BELOW and kind in KINDS:
            self._refuse_inexact(column, _EXACT_BELOW[stored])
        stored = "float" if stored == "short_float" else stored
        if (
            stored == "float"
            and request.needs_zeros(name)
            and (odd := self._first("fractional", column=column))
        ):
            raise InputError(f"{self.origin}: the column {column!r} holds {odd}, {FRACTION}")
        if is_cover and stored in {"text", "integer", "decimal"} and self.example(column, _MONTH) is None:
            return Column(name, column, "month", wanted)
        if stored == "text" and self._stays_text(column, kind):
            wanted = "text"
        reading = _READINGS[wanted].get(stored)
        misfit = self._misfit(column, stored, wanted) if reading else None
        if reading and misfit is None:
            # The models trim each distinct code, which is cheaper than trimming each record.
            return Column(name, column, "as_text" if (kind, stored) == ("code", "text") else reading, wanted)
        if (kind, stored) == ("number", "text") and self.example(column, _YES_OR_NO) is None:
            return Column(name, column, "yes_or_no", wanted)
        holds = f"holds {misfit!r:.60}" if reading else f"is of another type ({stored})"
        remedy = "List it under `categorical`, or correct it." if kind == "auto" else "Convert it in a view."
        raise InputError(f"{self.origin}: the column {column!r} {holds}, not {_EXPECTED[wanted]}. {remedy}")

    def example(self, column: str, pattern: str, *, matching: bool = False) -> str | None:
        """A value that does not match the pattern or, if asked, one that does."""
        return self._first("unlike", column=column, pattern=pattern, matching=matching)

    def _refuse_inexact(self, column: str, limit: int) -> None:
        if value := self._first("inexact", column=column, limit=limit):
            raise InputError(f"{self.origin}: the column {column!r} holds {value}, {SCIENTIFIC}")

    def _stays_text(self, column: str, kind: Kind) -> bool:
        if kind == "auto":
            return self.example(column, _NUMBER, matching=True) is None
        return kind in {"id", "category"}

    def _misfit(self, column: str, stored: StoredType, wanted: str) -> str | None:
        if stored == "text" and wanted != "text":
            return self.example(column, _PATTERNS[wanted])
        may_be_fractional = wanted == "bigint" and stored != "integer"
        return self._first("fractional", column=column) if may_be_fractional else None

    def _first(self, statement: str, **given: Any) -> str | None:
        rows = self.engine.fetch(self.origin, self.engine.sql(statement, relation=self.relation, **given))
        return next(iter(rows["odd_value"].to_pylist()), None)


def stage_in_server(
    study: Study,
    server: Server,
    connection: duckdb.DuckDBPyConnection,
    to_variables: Callable[[Study], dict[str, Any]],
) -> tuple[dict[str, Any], dict[str, str]]:
    """Stage every input. Return the vars, and the name of each input that is a table of the server."""
    stager = ServerStager(study, server, connection)
    return stage_with(study, stager, to_variables), stager.tables


class ServerStager:
    """A `Stager`. `tables` notes, by key, each input that is a table of the server."""

    def __init__(self, study: Study, engine: Server, local: duckdb.DuckDBPyConnection) -> None:
        self._study, self._engine, self._local = study, engine, getattr(local, "connection", local)
        self.tables: dict[str, str] = {}

    def listing(self) -> omop.Listing:
        places = {self._study.omop.from_, self._study.omop.vocabulary} if self._study.omop else set()
        schemas = [place for place in places if place and "/" not in place]
        return [table for schema in schemas for table in self._engine.tables_in(schema)]

    def stage(self, item: Input, name: str) -> tuple[str, dict[str, str]]:
        relation = self._relation(item)
        types = self._view(item, relation, name) if relation else self._copy(item, name)
        return self._engine.as_source(name), types

    def column_names(self, source: Source, key: str) -> list[str]:
        if relation := self._relation(Input((key,), source, {})):
            return list(self._engine.column_types(key, relation))
        return LocalStager(self._study, self._local).column_names(source, key)

    def has_text_ids(self, table: str, column: str) -> bool:
        return StoredTable(self._engine, self._quoted(table), "cohort").example(column, WHOLE) is not None

    def id_lengths(self, table: str, column: str) -> dict[str, Any]:
        given = {"table": self._quoted(table), "column": column}
        sql = render(files("queries")["id_lengths"], given, self._engine.dialect).sql
        return self._engine.fetch("cohort", sql).to_pylist()[0]

    def _quoted(self, table: str) -> str:
        return self._engine.quoted(*table.rpartition(".")[::2])

    def _relation(self, item: Input) -> str | None:
        """What SQL calls the input, unless it has to be copied."""
        given, folder = item.source.from_, self._study.folder
        if not isinstance(given, str):
            return None
        schema, _, table = given.rpartition(".")
        tables = [] if "/" in given or "`" in given else self._engine.tables_in(schema)
        found = [each for each in tables if each[1] == table] or [
            each for each in tables if each[1].lower() == table.lower()
        ]
        if len(found) > 1:
            raise InputError(
                f"{item.key}: {given} could be {' or '.join(map('.'.join, found))}. Spell it exactly."
            )
        if found:
            self.tables[item.key] = f"table {given}"
            return self._engine.quoted(*found[0])
        is_file = bool(find_files(given, folder))
        if not is_file and "://" not in given:
            nearest = get_close_matches(table.lower(), [name for _, name in tables], n=3, cutoff=0.5)
            remedy = f"Did you mean {' or '.join(nearest)}?" if nearest else "Write it as schema.table."
            raise InputError(f"{item.key}: {given} is neither a table of the database nor a file. {remedy}")
        return None if is_file and _file_settings(item) else self._engine.file_relation(given, folder)

    def _view(self, item: Input, relation: str, name: str) -> dict[str, str]:
        for setting in _file_settings(item):
            remedy = "Remove it, and convert the column in a view if need be."
            raise InputError(f"{item.origin}: `{setting}` describes a file, but this is a table. {remedy}")
        stored = self._engine.column_types(item.origin, relation)
        request = Request(
            self._local,
            item.source,
            item.columns,
            item.optional,
            self._study.folder,
            item.key,
            name,
            item.roles,
        )
        header, table = list(stored), StoredTable(self._engine, relation, item.origin)
        found = {
            column: header[at] for column, at in match_columns(request, header, item.source.from_).items()
        }
        columns = [table.read(request, column, found.get(column), stored) for column in item.columns]
        dates = {column: request.date_kind(column) for column in item.columns}
        sql = self._engine.sql(
            "typed", relation=relation, columns=columns, dates=dates, missing=item.source.missing_dates
        )
        self._engine.fetch(item.origin, self._engine.sql("describe", sql=sql))  # names a missing right
        self._engine.create(name, sql, view=True)
        self._refuse_rounded(item, self._quoted(self._engine.as_source(name)))
        return {
            column.name: "month" if column.reading == "month" else DUCKDB_TYPES[column.type]
            for column in columns
        }

    def _refuse_rounded(self, item: Input, view: str) -> None:
        def values(statement: str, **given: object) -> dict[str, list[Any]]:
            sql = self._engine.sql(statement, relation=view, **given)
            return self._engine.fetch(item.origin, sql).to_pydict()

        def long_values(column: str) -> list[str]:
            return values("long_numbers", column=column, pattern=SCIENTIFIC_PATTERN)["long_value"]

        columns = may_be_rounded(item.columns)
        first_rows = values("first_rows", columns=columns, rows=FIRST_ROWS) if columns else {}
        for column, first in zip(columns, first_rows.values(), strict=True):
            if found := first_rounded(
                {str(value).strip() for value in first},
                partial(long_values, column),
                is_code=item.columns[column] != "id",
                exact=item.source.exact_numbers,
            ):
                raise InputError(f"{item.origin}: the column {column!r} holds {found[0]!r}, {found[1]}")

    def _copy(self, item: Input, name: str) -> dict[str, str]:
        _, types = LocalStager(self._study, self._local).stage(item, name)
        rows = self._local.table(name).limit(MOST_ROWS_COPIED + 1).to_arrow_table()
        if len(rows) > MOST_ROWS_COPIED:
            raise InputError(
                f"{item.origin}: it has over {MOST_ROWS_COPIED:,} rows, too many to copy to the database. "
                "Load it there and name its table, or remove `database` to run on the files."
            )
        log.info("Copying %s to the work schema", item.origin)
        self._engine.load(name, rows)
        return types


def _file_settings(item: Input) -> list[str]:
    """The settings that only a file can follow. Dates under `missing` can be blanked in a table too."""
    general = [*VOUCHING, *["missing"] * (item.source.missing_spellings is None)]
    return [
        name for name in FileSettings.model_fields if name not in general and item.source.is_changed(name)
    ]
