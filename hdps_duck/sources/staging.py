"""Staging all of a study's tables, and naming the staged tables in the vars that the models read."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import duckdb
import pyarrow as pa

from hdps_duck.errors import InputError
from hdps_duck.registry import on_first_use
from hdps_duck.sources.conversions import PERIODS
from hdps_duck.sources.formats.duckdb_tables import attach, list_tables
from hdps_duck.sources.inputs import Input, Listing, duckdb_file, inputs
from hdps_duck.sources.reader import source_sql
from hdps_duck.sources.table import column_names, stage_table
from hdps_duck.sources.unnamed_columns import explain_unread, unread_dates, with_units, with_wide_columns
from hdps_duck.study.source import FileSettings, Source
from hdps_duck.study.study import Study

Variables = dict[str, Any]

_omop_inputs = on_first_use("hdps_duck.sources.omop:omop_inputs")
_absent_tables = on_first_use("hdps_duck.sources.omop:absent_tables")


class Stager(Protocol):
    """Puts the user's tables where the models can read them: in DuckDB, or on a server."""

    def listing(self) -> Listing:
        """The tables among which to look for those of a CDM."""

    def column_names(self, source: Source, key: str) -> list[str]:
        """Every column of a source, as it spells them."""

    def stage(self, item: Input, name: str) -> dict[str, str]:
        """Stage an input under this name, and return the type of each column."""

    def as_source(self, name: str) -> str:
        """The `from` by which the models read a staged table."""

    def ask(self, origin: str, name: str, query: str, /, **arguments: Any) -> pa.Table:
        """The rows of a query of sql/sources about a staged table. An error begins with `origin`."""


@dataclass(frozen=True)
class DuckDBStager:
    """The `Stager` of files, frames and the tables of a DuckDB file, for models that run in DuckDB."""

    connection: duckdb.DuckDBPyConnection
    folder: Path

    def listing(self) -> Listing:
        return list_tables(self.connection)

    def column_names(self, source: Source, key: str) -> list[str]:
        return column_names(self.connection, source, folder=self.folder, key=key)

    def stage(self, item: Input, name: str) -> dict[str, str]:
        return stage_table(
            self.connection,
            item.source,
            item.columns,
            folder=self.folder,
            key=item.key,
            name=name,
            optional=item.optional,
            roles=item.roles,
        )

    def as_source(self, name: str) -> str:
        return name

    def ask(self, origin: str, name: str, query: str, /, **arguments: Any) -> pa.Table:
        try:
            return self.connection.sql(source_sql(query, relation=name, **arguments)).to_arrow_table()
        except (duckdb.ConversionException, duckdb.InvalidInputException, duckdb.IOException) as error:
            raise InputError(f"{origin}: {str(error).splitlines()[0]}") from None


class _IdColumn(NamedTuple):
    """The column of patient ids of one staged input."""

    path: tuple[str, ...]
    table: str
    name: str
    is_text: bool


@dataclass
class Staged:
    """What one run has staged so far. A sensitivity analysis that reads the same inputs finds them here."""

    tables: list[tuple[Input, str, dict[str, str]]] = field(default_factory=list)  # with name and types
    id_types: dict[tuple, str] = field(default_factory=dict)
    attempts: int = 0

    def table_for(self, item: Input, stager: Stager) -> tuple[str, dict[str, str]]:
        """The name and the column types of a staged table that holds all that an input needs."""
        for earlier, name, types in self.tables:
            if _holds(earlier, item):
                return name, types
        name, self.attempts = f"hdps_input_{self.attempts}", self.attempts + 1
        self.tables.append((item, name, types := stager.stage(item, name)))
        return name, types


def stage_in_duckdb(
    study: Study,
    connection: duckdb.DuckDBPyConnection,
    to_variables: Callable[[Study], Variables],
    staged: Staged,
) -> Variables:
    """Stage every input, and return the study's vars with each `from` naming its staged table.

    `to_variables` makes the vars of a study. It is called once the columns that the study leaves to be found
    have been filled in.
    """
    if (database := duckdb_file(study)) and not staged.tables:
        attach(connection, database, study.folder)
    variables = stage_inputs(study, DuckDBStager(connection, study.folder), to_variables, staged)
    return variables | {"source_catalog": "source_db"}


def stage_inputs(
    study: Study, stager: Stager, to_variables: Callable[[Study], Variables], staged: Staged
) -> Variables:
    """The same for any engine. The problems of all inputs are raised together."""
    study = with_units(with_wide_columns(study, stager.column_names), stager.column_names)
    variables = to_variables(study)
    cdm = _cdm_inputs(study, variables, stager)
    unread = unread_dates(study, stager.column_names)
    own = [_with_unread_date(item, unread, variables) for item in inputs(study)]
    ids, problems = [], []
    for whole, items in _by_table([*own, *cdm]):
        try:
            name, types = staged.table_for(whole, stager)
        except InputError as error:
            problems.append(explain_unread(str(error), unread))
            continue
        for item in items:
            _point_at(stager.as_source(name), types, item, variables)
            ids += [_IdColumn(item.path, name, column, types[column] == "text") for column in item.ids]
    if problems:
        raise InputError("\n".join(problems))
    if (key := (*ids, *_entry_tables(study), study.cohort.id_zeros)) not in staged.id_types:
        staged.id_types[key] = _id_type(study, ids, stager, has_cdm=bool(cdm))
    return variables | {"id_type": staged.id_types[key]}


def _cdm_inputs(study: Study, variables: Variables, stager: Stager) -> list[Input]:
    """The tables of the study's CDM. The vars then name each table by itself, and no schema."""
    if not study.omop:
        return []
    found = _omop_inputs(study, variables, stager.listing())
    variables["omop"] |= {"from": None, "vocabulary": None, "tables": _absent_tables(study.omop)}
    return found


def _with_unread_date(item: Input, unread: Mapping[tuple[str, ...], str], variables: Variables) -> Input:
    """The input with any column of dates that the study does not name, but that a data check reads."""
    if item.path not in unread:
        return item
    reduce(getitem, item.path, variables)["unread_date"] = unread[item.path]
    return replace(item, columns={**item.columns, unread[item.path]: "date"})


def _point_at(table: str, types: Mapping[str, str], item: Input, variables: Variables) -> None:
    """Make the input's block of the vars name its staged table, and say what staging has found in it."""
    if item.path[0] == "omop":
        variables["omop"]["tables"][item.path[-1]] = table
        return
    block = reduce(getitem, item.path, variables)
    block["from"] = table
    if item.path == ("enrolment",) and types[block["end"]] in PERIODS:
        block["end_by"] = types[block["end"]]
    if item.ids:
        block["id_type"] = "text" if types[item.ids[0]] == "text" else "integer"


def _by_table(items: Iterable[Input]) -> list[tuple[Input, list[Input]]]:
    """Group the inputs that read one table in one way. Each group is staged once, as one input."""
    groups: list[tuple[Input, list[Input]]] = []
    for item in items:
        for at, (whole, members) in enumerate(groups):
            if _can_share(whole, item):
                groups[at] = _joined(whole, item), [*members, item]
                break
        else:
            groups.append((item, [item]))
    return groups


def _can_share(whole: Input, item: Input) -> bool:
    """Whether two inputs have the same source and file settings, and agree on their common columns."""
    first, second = whole.source, item.source
    is_named = isinstance(first.from_, str) and isinstance(second.from_, str)
    asked = {column.lower(): (column, kind) for column, kind in whole.columns.items()}
    return (
        (first.from_ == second.from_ if is_named else first.from_ is second.from_)
        and first.computed == second.computed
        and whole.optional == item.optional
        and all(getattr(first, setting) == getattr(second, setting) for setting in FileSettings.model_fields)
        and all(asked.get(name.lower(), (name, kind)) == (name, kind) for name, kind in item.columns.items())
        and all(
            whole.roles.get(name) == item.roles.get(name) for name in item.columns if name in whole.columns
        )
    )


def _holds(staged: Input, item: Input) -> bool:
    """Whether a staged input has every column of another, and was checked for each value that it keeps."""
    checked = staged.source.filter
    return (
        _can_share(staged, item)
        and item.columns.keys() <= staged.columns.keys()
        and all(set(kept) <= set(checked.get(column, ())) for column, kept in item.source.filter.items())
    )


def _joined(whole: Input, item: Input) -> Input:
    """An input with the columns of both. Staging filters no rows, but checks the values that either keeps."""
    first, second = whole.source.filter, item.source.filter
    kept = {column: [*first.get(column, ()), *second.get(column, ())] for column in first | second}
    return replace(
        whole,
        source=whole.source.model_copy(update={"filter": kept}),
        columns={**whole.columns, **item.columns},
        roles={**whole.roles, **item.roles},
    )


def _id_type(study: Study, ids: list[_IdColumn], stager: Stager, *, has_cdm: bool) -> str:
    """How the models compare ids: as integers, which lets `007` join 7, or else as text."""
    has_integers = has_cdm or not all(column.is_text for column in ids)
    if has_integers and _entry_ids_are_whole(study, ids, stager):
        return "integer"
    if study.cohort.id_zeros is None:
        _refuse_two_spellings(ids, stager)
    return "text"


def _entry_tables(study: Study) -> list[tuple[str, ...]]:
    """The blocks from whose tables patients enter the cohort."""
    arms = [name for arm in study.cohort.arms.values() for part in arm.parts() for name in part.in_]
    return [("cohort",), *(("dimensions", name) for name in arms)]


def _entry_ids_are_whole(study: Study, ids: list[_IdColumn], stager: Stager) -> bool:
    """Whether every id is a whole number, in the tables from which patients enter the cohort."""
    paths = _entry_tables(study)
    tables = {(column.table, column.name) for column in ids if column.is_text and column.path in paths}
    return not any(
        stager.ask("cohort", table, "ids_and_codes.text_id", column=column) for table, column in tables
    )


def _refuse_two_spellings(ids: list[_IdColumn], stager: Stager) -> None:
    """Where ids are compared as text, `007` or `7.0` in one table would miss 7 in another.

    Among tables of text, one that has `07` beside `7` may mean two patients, and is left alone.
    """
    columns = list({(column.table, column.name): column for column in ids}.values())
    if len(columns) < 2:
        return
    spellings = {
        column: stager.ask(
            "cohort", column.table, "ids_and_codes.id_spellings", column=column.name
        ).to_pylist()[0]
        for column in columns
        if column.is_text
    }
    for column, own in spellings.items():
        for other in columns:
            if example := _missed_id(own, spellings.get(other)):
                raise InputError(
                    f"{'.'.join(column.path)}: it has ids like {example!r}, which {'.'.join(other.path)} "
                    "spells as plain numbers. Not all ids are numbers, so they are compared as text and "
                    "would not join. Correct those that should be numbers, or set `cohort.id_zeros: ignore` "
                    "to join 007 to 7, or `keep` if those are different patients."
                )


def _missed_id(own: Mapping[str, Any], other: Mapping[str, Any] | None) -> str | None:
    """An id of one table that the `other` spells in another way. None stands for a table of integers."""
    if other is None:
        return own["padded"] or own["fractional"]
    if other["shortest"] is None:
        return None
    if own["padded"] and other["shortest"] < own["longest_padded"] <= own["shortest"]:
        return own["padded"]
    return None if other["fractional"] else own["fractional"]
