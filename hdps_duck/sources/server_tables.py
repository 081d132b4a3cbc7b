"""The user's tables in PostgreSQL or Spark, each read in place through a view that names and types it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import partial
from pathlib import Path
from typing import Any, Protocol

import duckdb
import pyarrow as pa

from hdps_duck.errors import InputError
from hdps_duck.progress import log
from hdps_duck.sources.conversions import (
    FLOATS,
    NUMBERS,
    TYPES,
    UNDECIDED,
    Conversion,
    StoredType,
    conversion_by_type,
)
from hdps_duck.sources.inputs import Input, Listing
from hdps_duck.sources.lost_digits import FRACTION, IDS_AND_CODES, SCIENTIFIC, find_rounded
from hdps_duck.sources.paths import find_files
from hdps_duck.sources.reader import Request, match_columns, source_sql
from hdps_duck.sources.staging import DuckDBStager, Staged, Variables, stage_inputs
from hdps_duck.study.source import VOUCHING, FileSettings, Source
from hdps_duck.study.study import Study

# Files and frames are copied through this process's memory, which suits cohorts, maps and labels.
MOST_ROWS_COPIED = 5_000_000

# For each staged type: the stored types that can become it, its notation in text, and its name in a message.
_CONVERTIBLE = {
    "text": {"text", "date", *NUMBERS},
    "date": {"text", "date"},
    "bigint": {"text", "integer", "decimal", *FLOATS},
    "double": {"text", *NUMBERS},
}
_NOTATIONS = {"date": "iso_date", "bigint": "plain_integer", "double": "plain_number"}
_IN_WORDS = {"date": "dates", "bigint": "whole numbers", "double": "numbers", "text": "text"}


class Server(Protocol):
    """What staging needs of an engine. The class of this name in warehouse/engines describes each method."""

    dialect: str

    def fetch(self, name: str, sql: str) -> pa.Table: ...
    def create(self, model: str, sql: str, *, view: bool) -> None: ...
    def load(self, name: str, table: pa.Table) -> None: ...
    def relation(self, model: str) -> str: ...
    def as_source(self, model: str) -> str: ...
    def tables_in(self, schema: str) -> list[tuple[str, str]]: ...
    def column_types(self, key: str, relation: str) -> dict[str, StoredType]: ...
    def file_relation(self, given: str, folder: Path) -> str | None: ...
    def quoted(self, schema: str, table: str) -> str: ...


def stage_in_server(
    study: Study,
    server: Server,
    connection: duckdb.DuckDBPyConnection,
    to_variables: Callable[[Study], Variables],
    staged: Staged,
) -> tuple[Variables, dict[str, str]]:
    """Stage every input. Return the vars, and by its key the name of each input that is a server's table.

    Any other input is read through the DuckDB `connection`, and copied to the server.
    """
    stager = _ServerStager(study, server, connection)
    return stage_inputs(study, stager, to_variables, staged), stager.tables


class _ServerStager:
    """The `Stager` for models that run on a server."""

    def __init__(self, study: Study, server: Server, connection: duckdb.DuckDBPyConnection) -> None:
        self._study, self._server, self._connection = study, server, connection
        self._local = DuckDBStager(connection, study.folder)
        self.tables: dict[str, str] = {}

    def listing(self) -> Listing:
        places = {self._study.omop.from_, self._study.omop.vocabulary} if self._study.omop else set()
        schemas = [place for place in places if place and "/" not in place]
        return [table for schema in schemas for table in self._server.tables_in(schema)]

    def column_names(self, source: Source, key: str) -> list[str]:
        if relation := self._relation(Input((key,), source, {})):
            return list(self._server.column_types(key, relation))
        return self._local.column_names(source, key)

    def stage(self, item: Input, name: str) -> dict[str, str]:
        relation = self._relation(item)
        return self._create_view(item, relation, name) if relation else self._copy(item, name)

    def as_source(self, name: str) -> str:
        return self._server.as_source(name)

    def ask(self, origin: str, name: str, query: str, /, **arguments: Any) -> pa.Table:
        sql = source_sql(query, self._server.dialect, relation=self._server.relation(name), **arguments)
        return self._server.fetch(origin, sql)

    def _relation(self, item: Input) -> str | None:
        """What SQL calls the input, or None if it has to be copied."""
        given, folder = item.source.from_, self._study.folder
        if not isinstance(given, str):
            return None
        schema, _, table = given.rpartition(".")
        tables = [] if "/" in given or "`" in given else self._server.tables_in(schema)
        if found := _find_table(item, table, tables):
            self.tables[item.key] = f"table {given}"
            return self._server.quoted(*found)
        is_file = bool(find_files(given, folder))
        if not is_file and "://" not in given:
            nearest = get_close_matches(table.lower(), [name for _, name in tables], n=3, cutoff=0.5)
            remedy = f"Did you mean {' or '.join(nearest)}?" if nearest else "Write it as schema.table."
            raise InputError(f"{item.key}: {given} is neither a table of the database nor a file. {remedy}")
        return None if is_file and _file_settings(item) else self._server.file_relation(given, folder)

    def _create_view(self, item: Input, relation: str, name: str) -> dict[str, str]:
        for setting in _file_settings(item):
            remedy = "Remove it, and convert the column in a view if need be."
            raise InputError(f"{item.origin}: `{setting}` describes a file, but this is a table. {remedy}")
        folder = self._study.folder
        request = Request(
            self._connection, item.source, item.columns, item.optional, folder, item.key, name, item.roles
        )
        table = _open_table(self._server, request, relation, item.origin)
        conversions = [table.conversion(column) for column in item.columns]
        self._server.create(name, table.converted(conversions), view=True)
        if found := find_rounded(request, partial(self.ask, item.origin, name), on_server=True):
            text = f"the column {found.column!r} holds {found.value!r}, {found.explanation}"
            raise InputError(f"{item.origin}: {text}")
        return {conversion.column: conversion.staged_as for conversion in conversions}

    def _copy(self, item: Input, name: str) -> dict[str, str]:
        types = self._local.stage(item, name)
        rows = self._connection.table(name).limit(MOST_ROWS_COPIED + 1).to_arrow_table()
        if len(rows) > MOST_ROWS_COPIED:
            raise InputError(
                f"{item.origin}: it has over {MOST_ROWS_COPIED:,} rows, too many to copy to the database. "
                "Load it there and name its table, or remove `database` to run on the files."
            )
        log.info("Copying %s to the work schema", item.origin)
        self._server.load(name, rows)
        return types


def _find_table(item: Input, name: str, tables: Listing) -> tuple[str, str] | None:
    """The table of exactly this name, or else the only one whose name differs in case alone."""
    exact = [table for table in tables if table[1] == name]
    found = exact or [table for table in tables if table[1].lower() == name.lower()]
    if len(found) > 1:
        options = " or ".join(map(".".join, found))
        raise InputError(f"{item.key}: {item.source.from_} could be {options}. Spell it exactly.")
    return found[0] if found else None


def _file_settings(item: Input) -> list[str]:
    """The input's settings that only a file can follow. A table too can blank dates under `missing`."""
    general = [*VOUCHING, "missing"] if item.source.missing_spellings is None else VOUCHING
    names = (*FileSettings.model_fields, "computed")
    return [name for name in names if name not in general and item.source.is_changed(name)]


@dataclass(frozen=True)
class _ServerTable:
    """The asked columns of a server's table, under the study's names for them."""

    server: Server
    request: Request
    relation: str
    origin: str
    own_names: Mapping[str, str]
    types: Mapping[str, StoredType]

    def conversion(self, column: str) -> Conversion:
        """How a column is converted. Where that depends on its values, every one of them is looked at."""
        stored = self.types.get(column, "absent")
        conversion = replace(conversion_by_type(self.request, column, stored), on_server=True)
        if stored == "absent":
            return conversion
        months = replace(conversion, notation="year_and_month", period="month")
        is_cover = self.request.roles.get(column) == "cover"
        if is_cover and stored in {"text", "integer", "decimal"} and self._misfit(months) is None:
            return months
        if stored not in _CONVERTIBLE[TYPES[self.request.columns[column]]]:
            raise self._unconvertible(column, f"is of another type ({stored.removeprefix('short_')})")
        if conversion.notation != UNDECIDED:
            return conversion
        return self._from_text(conversion) if stored == "text" else self._from_numbers(conversion)

    def converted(self, conversions: list[Conversion]) -> str:
        """The query of the staged view. It is tried once, since only a query names a missing right."""
        dialect, missing = self.server.dialect, self.request.source.missing_dates
        query = source_sql(
            "conversions.staged",
            dialect,
            relation=self.relation,
            conversions=conversions,
            missing_dates=missing,
        )
        self.server.fetch(self.origin, source_sql("server_tables.try_query", dialect, query=query))
        return query

    def _from_text(self, conversion: Conversion) -> Conversion:
        kind = self.request.columns[conversion.column]
        as_text = replace(conversion, type="text", notation=None)
        if conversion.type == "text" or kind == "category":
            return as_text
        parsed = replace(conversion, notation=_NOTATIONS[conversion.type])
        if kind == "auto" and self._example("text_value", parsed, fitting=True) is None:
            return as_text
        if (misfit := self._misfit(parsed)) is None:
            return parsed
        if kind == "number" and self._misfit(words := replace(conversion, notation="yes_or_no")) is None:
            return words
        raise self._unconvertible(conversion.column, f"holds {misfit!r:.60}")

    def _from_numbers(self, conversion: Conversion) -> Conversion:
        """Floats and decimals that are to become integers or text must have lost no digits, nor lose any."""
        column, is_float = conversion.column, conversion.stored in FLOATS
        is_id_or_code = self.request.columns[column] in IDS_AND_CODES
        if is_float and is_id_or_code and (value := self._example("inexact_float", conversion)):
            raise self._problem(column, f"holds {value}, {SCIENTIFIC}")
        if self.request.needs_zeros(column) and (value := self._example("fraction", conversion)):
            raise self._problem(column, f"holds {value}, {FRACTION}")
        if conversion.type == "bigint" and (value := self._example("fraction", conversion)):
            raise self._unconvertible(column, f"holds {value!r:.60}")
        return replace(conversion, notation=None)

    def _misfit(self, conversion: Conversion) -> str | None:
        return self._example("text_value", conversion, fitting=False)

    def _example(self, query: str, conversion: Conversion, **arguments: Any) -> str | None:
        """The value that a query of sql/sources/server_tables.sql finds, if any."""
        arguments |= {"relation": self.relation, "conversion": conversion}
        rows = self.server.fetch(
            self.origin, source_sql(f"server_tables.{query}", self.server.dialect, **arguments)
        )
        return next(iter(rows["odd_value"].to_pylist()), None)

    def _unconvertible(self, column: str, fault: str) -> InputError:
        kind = self.request.columns[column]
        remedy = "List it under `categorical`, or correct it." if kind == "auto" else "Convert it in a view."
        return self._problem(column, f"{fault}, not {_IN_WORDS[TYPES[kind]]}. {remedy}")

    def _problem(self, column: str, text: str) -> InputError:
        return InputError(f"{self.origin}: the column {self.own_names[column]!r} {text}")


def _open_table(server: Server, request: Request, relation: str, origin: str) -> _ServerTable:
    stored = server.column_types(origin, relation)
    header = list(stored)
    names = {
        column: header[at] for column, at in match_columns(request, header, request.source.from_).items()
    }
    types = {column: stored[own_name] for column, own_name in names.items()}
    collated = [column for column in names if types[column] == "text"]
    renamed = source_sql("tables.renamed", server.dialect, relation=relation, names=names, collated=collated)
    return _ServerTable(server, request, renamed, origin, names, types)
