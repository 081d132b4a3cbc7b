"""Staging one of the user's tables in DuckDB, with the asked columns in the asked types.

Parquet files, tables and frames are read where they lie. Anything else is read once, into a working copy.
Where a column's type does not settle its conversion, all its values are then looked at.
"""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa

from hdps_duck.errors import InputError
from hdps_duck.progress import log
from hdps_duck.registry import FORMATS, on_first_use
from hdps_duck.sources.conversions import Conversion, conversions_in_duckdb
from hdps_duck.sources.formats.duckdb_tables import list_tables, read_table
from hdps_duck.sources.lost_digits import find_rounded
from hdps_duck.sources.notations import MISSING, choose_notations
from hdps_duck.sources.paths import file_format, find_files, resolve
from hdps_duck.sources.reader import Kind, RawTable, Request, source_sql
from hdps_duck.study.source import DateRole, Source

# A working copy of up to this many rows is converted once, into memory, and a larger one as it is scanned.
MOST_ROWS_IN_MEMORY = 1_000_000

# Files that would otherwise be taken for text, with a puzzling error.
UNREAD_SUFFIXES = {
    *(".xls", ".xlsb", ".ods", ".rds", ".rda", ".rdata"),
    *(".json", ".feather", ".duckdb", ".db", ".sqlite"),
}
FORMATS_OF_SETTINGS = {
    "separator": {"csv"},
    "quoted": {"csv"},
    "row_names": {"csv"},
    "header_row": {"csv", "xlsx"},
    "sheet": {"xlsx"},
    "encoding": {"csv", "sas7bdat", "xpt", "dta", "sav"},
    "value_labels": {"dta", "sav"},
}

_stage_with_computed = on_first_use("hdps_duck.sources.computed:stage_with_computed")
_read_frame = on_first_use("hdps_duck.sources.formats.frames:read_frame")
_neither_file_nor_table = on_first_use("hdps_duck.sources.suggestions:neither_file_nor_table")


def stage_table(
    connection: duckdb.DuckDBPyConnection,
    source: Source,
    columns: Mapping[str, Kind],
    *,
    folder: Path,
    key: str,
    name: str,
    optional: Collection[str] = (),
    roles: Mapping[str, DateRole] | None = None,
) -> dict[str, str]:
    """Make the temporary view or table `name`, and return the type of each of its columns.

    | Kind | Type | |
    |---|---|---|
    | id | bigint or text | integers where every value is one, with no leading zero |
    | integer, number, date | bigint, double, date | anything else is an error |
    | text | text | trimmed, on one line, and `NA` in a text file must be explained |
    | code | text | as text, but typed text passes untouched, for the caller to trim its distinct values |
    | arm | text | as text, and two spellings that differ only in case or a full stop are an error |
    | group | text | as arm, but case is left to the models |
    | label | text | a name or free text: trimmed, and otherwise as it stands |
    | auto | double or text | numbers where every value is one; a few others among many is an error |
    | category | double or text | numbers where the source has them, or every value is an integer |

    Blank values are NULL, and so are the columns in `optional` where the source lacks them. A column of cover
    that holds months or longer periods has their first days, and the period's name in place of its type.
    """
    request = Request(connection, source, columns, optional, folder, key, name, roles or {})
    return _stage_with_computed(request, _stage) if source.computed else _stage(request)


def _stage(request: Request) -> dict[str, str]:
    raw = _read_source(request)
    _refuse_ids_written_once(request, raw)
    conversions = _choose_conversions(request, raw)
    is_small = raw.remove_copy is not None and _count_rows(request, raw) <= MOST_ROWS_IN_MEMORY
    if is_small:  # tidying the names of a large vocabulary would cost more than it is worth
        conversions = [_with_tidy_labels(request, conversion) for conversion in conversions]
    _create(request, raw, conversions, "table" if is_small else "view")
    _refuse_rounded(request, raw, conversions)
    if is_small and raw.remove_copy:
        raw.remove_copy()
    for note in (*raw.notes, *_notes_on_missing(request, raw, conversions)):
        log.warning("%s: %s", request.key, note)
    return {conversion.column: conversion.staged_as for conversion in conversions}


def column_names(
    connection: duckdb.DuckDBPyConnection, source: Source, *, folder: Path, key: str
) -> list[str]:
    """The source's columns, as it spells them. Compare them through `names.normalised_name`."""
    raw = _read_source(Request(connection, source, {}, (), folder, key, "hdps_header"))
    if raw.remove_copy:
        raw.remove_copy()
    return list(raw.types)


def place_of(
    connection: duckdb.DuckDBPyConnection, source: Source, column: str, value: str, *, folder: Path, key: str
) -> str:
    """The file and line at which a column first holds a value, as far as the source's format has lines."""
    raw = _read_source(Request(connection, source, {column: "label"}, (), folder, key, "hdps_searched"))
    if raw.remove_copy:
        raw.remove_copy()
    return raw.find(column, value) or raw.origin


def _read_source(request: Request) -> RawTable:
    """Choose the reader for a source, and call it."""
    if request.source.from_ is None:
        raise InputError(f"{request.key}: `from` is missing. Give a file, a folder or a table.")
    raw = read_table(request) if isinstance(request.source.from_, str) else _read_frame(request)
    if raw:
        _refuse_idle_settings(request, None, raw.origin)
        return raw
    files, others = _data_files(request)
    format_name = _format_of(request, files)
    _refuse_idle_settings(request, format_name, request.source.from_)
    raw = FORMATS[format_name](request, files)
    notes = [f"{request.shown(file)} is not a data file, and is not read." for file in others]
    return replace(raw, notes=(*raw.notes, *notes))


def _data_files(request: Request) -> tuple[list[Path], list[Path]]:
    """The files to read, and the other files of their folder."""
    given, folder = request.source.from_, request.folder
    if not (files := find_files(given, folder)):
        raise request.problem(given, _neither_file_nor_table(given, folder, list_tables(request.connection)))
    if request.source.format:
        return files, []
    if resolve(given, folder).is_dir() and (data := [file for file in files if file_format(file)]):
        return data, sorted(set(files) - set(data))
    if files[0].suffix.lower() in UNREAD_SUFFIXES:
        raise request.problem(
            given,
            f"{files[0].suffix} files are not read. Save the table as CSV, Parquet or .xlsx. "
            "A DuckDB file goes under `database`, and `from` then names its table.",
        )
    return files, []


def _format_of(request: Request, files: list[Path]) -> str:
    formats = {request.source.format or file_format(file) or "csv" for file in files}
    if len(formats) > 1:
        text = f"it mixes {' and '.join(sorted(formats))} files. Pick one kind by a pattern like *.csv."
        raise request.problem(request.source.from_, text)
    return formats.pop()


def _refuse_idle_settings(request: Request, format_name: str | None, origin: str) -> None:
    for setting, formats in FORMATS_OF_SETTINGS.items():
        if request.source.is_changed(setting) and format_name not in formats:
            text = f"`{setting}` is for {', '.join(sorted(formats))} files and has no effect here. Remove it."
            raise request.problem(origin, text)


def _refuse_ids_written_once(request: Request, raw: RawTable) -> None:
    """A report or pivot table gives an id in a patient's first row alone, and the others would be lost."""
    ids = [name for name in raw.types if request.columns[name] == "id" and name not in request.keys]
    for column in ids if raw.is_printed else ():
        ((blank, rows),) = request.run("ids_and_codes.count_blanks", relation=raw.relation, column=column)
        if blank >= max(10, rows / 10):
            raise request.problem(
                raw.origin,
                f"column {column!r} is blank in {blank:,} of {rows:,} rows. Write the id in every row of a "
                "patient, and remove the rows that are nobody's.",
            )


def _choose_conversions(request: Request, raw: RawTable) -> list[Conversion]:
    conversions = conversions_in_duckdb(request, raw)
    for zone in {conversion.time_zone for conversion in conversions} - {"UTC"}:
        _refuse_unknown_zone(request, raw, zone)
    try:
        with _naming_damage(request, raw):
            return choose_notations(request, raw, conversions)
    finally:
        request.run("column_values.discard")


def _refuse_unknown_zone(request: Request, raw: RawTable, zone: str) -> None:
    try:
        request.run("conversions.try_time_zone", zone=zone)
    except duckdb.NotImplementedException:
        text = f"{zone!r} is not a time zone. Give one as in `time_zone: Europe/London`."
        raise request.problem(raw.origin, text) from None


def _count_rows(request: Request, raw: RawTable) -> int:
    return request.run("tables.count_rows", relation=raw.relation)[0][0] if raw.types else 0


def _with_tidy_labels(request: Request, conversion: Conversion) -> Conversion:
    is_label = request.columns[conversion.column] == "label" and conversion.stored != "absent"
    return replace(conversion, notation="any_text") if is_label else conversion


def _create(request: Request, raw: RawTable, conversions: list[Conversion], form: str) -> None:
    missing = request.source.missing_dates
    query = source_sql(
        "conversions.staged", relation=raw.relation, conversions=conversions, missing_dates=missing
    )
    request.run("conversions.create_staged", name=request.name, form=form, query=query)


def _refuse_rounded(request: Request, raw: RawTable, conversions: list[Conversion]) -> None:
    def ask(name: str, **arguments: Any) -> pa.Table:
        staged = source_sql("tables.named", parts=[request.name])
        return request.connection.sql(source_sql(name, relation=staged, **arguments)).to_arrow_table()

    ids = [
        each.column for each in conversions if (request.columns[each.column], each.type) == ("id", "bigint")
    ]
    with _naming_damage(request, raw):
        is_large = ids and ask("tables.has_row", place=MOST_ROWS_IN_MEMORY)
        found = find_rounded(request, ask, on_server=False, plentiful=ids if is_large else ())
    if found:
        place = raw.find(found.column, found.value) or raw.origin
        raise request.problem(place, f"column {found.column!r} holds {found.value!r}, {found.explanation}")


@contextmanager
def _naming_damage(request: Request, raw: RawTable) -> Iterator[None]:
    """A file whose header is sound may still fail when its rows are first read."""
    try:
        yield
    except duckdb.Error as error:
        if type(error) not in {duckdb.Error, duckdb.IOException, duckdb.InvalidInputException}:
            raise
        raise request.problem(raw.origin, f"it is damaged. Copy or export it again ({error}).") from None


def _notes_on_missing(request: Request, raw: RawTable, conversions: list[Conversion]) -> list[str]:
    """Tell the user which spellings were taken for missing values, unless the study lists them."""
    spellings = sorted({spelling for each in conversions for spelling in each.missing} & set(MISSING))
    if not spellings or request.source.missing_spellings is not None:
        return []
    columns = ", ".join(conversion.column for conversion in conversions if conversion.missing)
    return [f"{raw.origin}: {' and '.join(map(repr, spellings))} read as missing in {columns}."]
