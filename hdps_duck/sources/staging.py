"""The user's tables: staged in DuckDB, and named in the vars that the models read."""

from collections import UserDict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import cached_property, reduce
from operator import getitem
from typing import Any, NamedTuple, Protocol

import duckdb

from hdps_duck.errors import InputError
from hdps_duck.sources import omop
from hdps_duck.sources.date_notations import PERIODS
from hdps_duck.sources.formats.duckdb_tables import attach, list_tables
from hdps_duck.sources.inputs import Input, duckdb_file, inputs, omop_inputs
from hdps_duck.sources.table import column_names, stage_table
from hdps_duck.sources.unnamed_columns import explain_unread, unread_dates, with_units, with_wide_columns
from hdps_duck.study.source import FileSettings, Source
from hdps_duck.study.study import Study
from hdps_duck.templates import files, render
from hdps_duck.warehouse.engines.duckdb import DuckDB
from hdps_duck.warehouse.variables import study_variables


class _Ids(NamedTuple):
    """The column of ids of one staged input."""

    path: tuple[str, ...]
    table: str
    name: str
    is_text: bool


class Stager(Protocol):
    """Puts the user's tables where the models can read them."""

    def listing(self) -> omop.Listing:
        """The tables among which to look for those of a CDM."""

    def stage(self, item: Input, name: str) -> tuple[str, dict[str, str]]:
        """The `from` that reads an input's columns, and the DuckDB type of each."""

    def column_names(self, source: Source, key: str) -> list[str]:
        """Every column of a source, as it spells them."""

    def has_text_ids(self, table: str, column: str) -> bool:
        """Whether a staged column holds an id that is not a whole number."""

    def id_lengths(self, table: str, column: str) -> dict[str, Any]:
        """The row of sql/queries/id_lengths.sql for a staged column."""


class LocalStager:
    """Files, frames and the tables of a DuckDB file, for the models in DuckDB."""

    def __init__(self, study: Study, connection: duckdb.DuckDBPyConnection) -> None:
        self._folder, self._connection = study.folder, getattr(connection, "connection", connection)

    def listing(self) -> omop.Listing:
        return list_tables(self._connection)

    def stage(self, item: Input, name: str) -> tuple[str, dict[str, str]]:
        where: dict[str, Any] = {"folder": self._folder, "key": item.key, "name": name, "roles": item.roles}
        return name, stage_table(self._connection, item.source, item.columns, optional=item.optional, **where)

    def column_names(self, source: Source, key: str) -> list[str]:
        return column_names(self._connection, source, folder=self._folder, key=key)

    def has_text_ids(self, table: str, column: str) -> bool:
        sql = render(files("engines/duckdb")["text_ids"], {"table": table, "column": column}).sql
        return bool(self._connection.execute(sql).fetchall())

    def id_lengths(self, table: str, column: str) -> dict[str, Any]:
        sql = render(files("queries")["id_lengths"], {"table": table, "column": column}).sql
        return self._connection.sql(sql).to_arrow_table().to_pylist()[0]


class StagedVariables(UserDict[str, Any]):
    """The vars of `stage`, which runs when one is first read: a rerun may never need the inputs."""

    def __init__(self, study: Study, engine: DuckDB) -> None:
        self._study = study
        self._engine = engine

    @cached_property
    def data(self) -> dict[str, Any]:  # type: ignore[override]
        return stage_in_duckdb(self._study, self._engine.connection, study_variables)


def stage_in_duckdb(
    study: Study, connection: duckdb.DuckDBPyConnection, to_variables: Callable[[Study], dict[str, Any]]
) -> dict[str, Any]:
    """Stage every input, and return the vars with each `from` naming its staged table."""
    if database := duckdb_file(study):
        attach(connection, database, study.folder)
    return stage_with(study, LocalStager(study, connection), to_variables) | {"source_catalog": "source_db"}


def stage_with(
    study: Study, stager: Stager, to_variables: Callable[[Study], dict[str, Any]] = study_variables
) -> dict[str, Any]:
    """`stage`, for any engine."""
    study = with_units(with_wide_columns(study, stager.column_names), stager.column_names)
    staged = to_variables(study)
    cdm = list(omop_inputs(study, staged, stager.listing() if study.omop else []))
    if study.omop:
        staged["omop"] |= {"from": None, "vocabulary": None, "tables": omop.absent_tables(study.omop)}
    unread = unread_dates(study, stager.column_names)
    own = [
        _with_date(item, unread[item.path], staged) if item.path in unread else item for item in inputs(study)
    ]
    ids, problems = [], []
    for number, (whole, items) in enumerate(_by_table([*own, *cdm])):
        try:
            name, types = stager.stage(whole, f"hdps_input_{number}")
            ids += [column for item in items for column in _point_at(name, types, item, staged)]
        except InputError as error:
            problems.append(explain_unread(str(error), unread))
    if problems:
        raise InputError("\n".join(problems))
    has_integers = bool(cdm) or not all(column.is_text for column in ids)
    if has_integers and _are_whole(study, ids, stager):
        return staged | {"id_type": "integer"}
    if study.cohort.id_zeros is None:
        _refuse_two_spellings(ids, stager)
    return staged | {"id_type": "text"}


def _with_date(item: Input, column: str, staged: dict[str, Any]) -> Input:
    reduce(getitem, item.path, staged)["unread_date"] = column
    return replace(item, columns={**item.columns, column: "date"})


def _point_at(table: str, types: Mapping[str, str], item: Input, staged: dict[str, Any]) -> list[_Ids]:
    """Make the input's block name its staged table, and return its column of ids if it has one."""
    if item.path[0] == "omop":
        staged["omop"]["tables"][item.path[-1]] = table
        return []
    block = reduce(getitem, item.path, staged)
    ids = [
        _Ids(item.path, table, name, types[name] == "VARCHAR")
        for name, kind in item.columns.items()
        if kind == "id"
    ]
    block["from"] = table
    if item.path == ("enrolment",) and types[block["end"]] in PERIODS:
        block["end_by"] = types[block["end"]]
    if ids:
        block["id_type"] = "text" if ids[0].is_text else "integer"
    return ids


def _by_table(items: Iterable[Input]) -> list[tuple[Input, list[Input]]]:
    """Inputs that read one table in one way are staged once, as a whole that has the columns of all."""
    groups: list[tuple[Input, list[Input]]] = []
    for item in items:
        at = next((at for at, (whole, _) in enumerate(groups) if _can_share(whole, item)), len(groups))
        whole, members = groups[at] if at < len(groups) else (item, [])
        groups[at : at + 1] = [(_joined(whole, item), [*members, item])]
    return groups


def _joined(whole: Input, item: Input) -> Input:
    """The columns of both, and the values that either's filter keeps, which staging only looks over."""
    first, second = whole.source.filter, item.source.filter
    kept = {column: [*first.get(column, ()), *second.get(column, ())] for column in first | second}
    return replace(
        whole,
        source=whole.source.model_copy(update={"filter": kept}),
        columns={**whole.columns, **item.columns},
        roles={**whole.roles, **item.roles},
    )


def _can_share(whole: Input, item: Input) -> bool:
    first, second = whole.source.from_, item.source.from_
    spelt = {column.lower(): (column, kind) for column, kind in whole.columns.items()}
    return (
        (first is second or (isinstance(first, str) and isinstance(second, str) and first == second))
        and whole.optional == item.optional
        and all(
            getattr(whole.source, name) == getattr(item.source, name) for name in FileSettings.model_fields
        )
        and all(spelt.get(column[0].lower(), column) == column for column in item.columns.items())
        and all(
            whole.roles.get(name) == item.roles.get(name) for name in item.columns if name in whole.columns
        )
    )


def _are_whole(study: Study, ids: Iterable[_Ids], stager: Stager) -> bool:
    """Whether the ids of all who may enter can be read as integers, which lets `007` join 7."""
    arms = [name for arm in study.cohort.arms.values() for part in arm.parts() for name in part.in_]
    paths = [("cohort",), *(("dimensions", name) for name in arms)]
    tables = {(column.table, column.name) for column in ids if column.is_text and column.path in paths}
    return not any(stager.has_text_ids(table, column) for table, column in tables)


def _refuse_two_spellings(ids: Iterable[_Ids], stager: Stager) -> None:
    """Where ids are compared as text, `007` or `7.0` in one table would miss 7 in another.

    Among tables of text, one that has `07` beside `7` may mean two patients, and is left alone.
    """
    tables = list({(column.table, column.name): column for column in ids}.values())
    if len(tables) < 2:
        return
    spelt = {column: stager.id_lengths(column.table, column.name) for column in tables if column.is_text}
    for column, own in spelt.items():
        for other in tables:
            if example := _missed_id(own, spelt.get(other)):
                raise InputError(
                    f"{'.'.join(column.path)}: it has ids like {example!r}, which {'.'.join(other.path)} "
                    "spells as plain numbers. Not all ids are numbers, so they are compared as text and "
                    "would not join. Correct those that should be numbers, or set `cohort.id_zeros: ignore` "
                    "to join 007 to 7, or `keep` if those are different patients."
                )


def _missed_id(own: Mapping[str, Any], other: Mapping[str, Any] | None) -> str | None:
    """An id of one table that another spells otherwise. None stands for a table of integers."""
    if other is None:
        return own["padded"] or own["fractional"]
    if other["shortest"] is None:
        return None
    if own["padded"] and other["shortest"] < own["longest_padded"] <= own["shortest"]:
        return own["padded"]
    return None if other["fractional"] else own["fractional"]
