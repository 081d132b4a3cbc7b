"""Staging one of the user's tables in DuckDB, with the asked columns in the asked types.

Parquet files, tables and frames are read where they lie. Anything else is read once, into a spool. A column
whose type does not settle its conversion is then surveyed, whole, to find how it is written.
"""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

import duckdb

from hdps_duck.errors import InputError
from hdps_duck.progress import log
from hdps_duck.sources.column_values import MISSING, VALUES_TABLE
from hdps_duck.sources.conversions import SQL_TYPES, Cast, start_cast
from hdps_duck.sources.formats.delimited import open_delimited
from hdps_duck.sources.formats.duckdb_tables import open_table, other_tables
from hdps_duck.sources.formats.frames import open_frame
from hdps_duck.sources.formats.parquet import open_parquet
from hdps_duck.sources.formats.unpacking import unpacked
from hdps_duck.sources.formats.working_copy import Spool, copy_to_spool, timed_columns
from hdps_duck.sources.lost_digits import FIRST_ROWS, SCIENTIFIC_PATTERN, first_rounded, may_be_rounded
from hdps_duck.sources.notations import choose_readings
from hdps_duck.sources.paths import file_format, find_files, not_found, resolve
from hdps_duck.sources.reader import Kind, RawTable, Request
from hdps_duck.sources.statements import render
from hdps_duck.study.source import DateRole, Source
from hdps_duck.templates import call

__all__ = ["Kind", "column_names", "stage_table"]

# A spooled source of up to this many rows is converted once, into memory, and a larger one as it is scanned.
MOST_ROWS_IN_MEMORY = 1_000_000

_UNREAD = {
    ".xls",
    ".xlsb",
    ".ods",
    ".rds",
    ".rda",
    ".rdata",
    ".json",
    ".feather",
    ".duckdb",
    ".db",
    ".sqlite",
}
# The formats that each setting is for.
_APPLIES_TO = {
    "separator": {"csv"},
    "quoted": {"csv"},
    "row_names": {"csv"},
    "header_row": {"csv", "xlsx"},
    "sheet": {"xlsx"},
    "encoding": {"csv", "sas7bdat", "xpt", "dta", "sav"},
    "value_labels": {"dta", "sav"},
}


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
    """Make the temporary view or table `name`, and return the DuckDB type of each of its columns.

    | Kind | Type | |
    |---|---|---|
    | id | BIGINT or VARCHAR | integers where every value is one, with no leading zero |
    | integer, number, date | BIGINT, DOUBLE, DATE | anything else is an error |
    | text | VARCHAR | trimmed, on one line, and `NA` in a text file must be explained |
    | code | VARCHAR | as text, but typed text passes untouched, for the caller to trim its distinct values |
    | arm | VARCHAR | as text, and two spellings that differ only in case or a full stop are an error |
    | group | VARCHAR | as arm, but case is left to the models |
    | label | VARCHAR | a name or free text: trimmed, and otherwise as it stands |
    | auto | DOUBLE or VARCHAR | numbers where every value is one; a few others among many is an error |
    | category | DOUBLE or VARCHAR | numbers where the source has them, or every value is an integer |

    Blank values are NULL, and so are the columns in `optional` where the source lacks them. A column of cover
    that holds months or longer periods has their first days, and the period's name in place of its type.
    """
    request = Request(connection, source, columns, optional, folder, key, name, roles or {})
    spool = Spool(connection)
    raw = open_source(request, spool)
    if not raw.types:
        return _stage_empty(connection, columns, name=name)
    raw = copy_to_spool(request, raw, spool) if raw.batches else raw
    _refuse_ids_written_once(request, raw)
    casts = _choose_casts(request, raw)
    is_small = raw.batches and request.run("count_rows", relation=raw.relation)[0][0] <= MOST_ROWS_IN_MEMORY
    if is_small:  # tidying the names of a large vocabulary would cost more than it is worth
        casts = [_tidied(cast) if request.columns[cast.column] == "label" else cast for cast in casts]
    request.run(
        "stage",
        name=name,
        relation=raw.relation,
        casts=casts,
        blanked=_without_missing_dates(request),
        form="table" if is_small else "view",
    )
    _refuse_rounded(request, raw)
    if is_small:
        spool.remove()
    for note in (*raw.notes, *_missing_notes(request, raw, casts)):
        log.warning("%s: %s", key, note)
    return {cast.column: cast.period if cast.period and not cast.period_day else cast.type for cast in casts}


def _tidied(cast: Cast) -> Cast:
    return replace(cast, reading="any_text") if cast.reading == "as_text" else cast


def _stage_empty(
    connection: duckdb.DuckDBPyConnection, columns: Mapping[str, Kind], *, name: str
) -> dict[str, str]:
    """Stage a table with no rows, for an optional source that is absent."""
    casts = [Cast(column, "NULL", SQL_TYPES[kind], "absent") for column, kind in columns.items()]
    connection.execute(render("stage", name=name, relation=None, casts=casts, blanked={}, form="table"))
    return {cast.column: cast.type for cast in casts}


def column_names(
    connection: duckdb.DuckDBPyConnection, source: Source, *, folder: Path, key: str
) -> list[str]:
    """The source's columns, as it spells them. Compare them through `names.plain`."""
    spool = Spool(connection)
    try:
        return list(open_source(Request(connection, source, {}, (), folder, key, "hdps_peek"), spool).types)
    finally:
        spool.remove()


def _without_missing_dates(request: Request) -> dict[str, str]:
    """For each column of dates, the SQL that blanks those which `missing` names."""
    listed = request.source.missing_dates
    kinds = {name: request.date_kind(name) for name in request.columns if listed}
    return {
        name: call("hdps_without_dates", "duckdb", call("hdps_quote", "duckdb", name), kind, listed)
        for name, kind in kinds.items()
        if kind
    }


def _refuse_rounded(request: Request, raw: RawTable) -> None:
    for column in may_be_rounded(request.columns):
        asked = {"name": request.name, "column": column, "pattern": SCIENTIFIC_PATTERN}
        with _naming_damage(request, raw):
            found = first_rounded(
                request.values("long_numbers", **asked, rows=FIRST_ROWS),
                partial(request.values, "long_numbers", **asked, rows=None),
                is_code=request.columns[column] != "id",
                exact=request.source.exact_numbers,
            )
        if found:
            place = raw.find(column, found[0]) or raw.origin
            raise request.problem(place, f"column {column!r} holds {found[0]!r}, {found[1]}")


@contextmanager
def _naming_damage(request: Request, raw: RawTable) -> Iterator[None]:
    try:
        yield
    except duckdb.Error as error:
        if type(error) not in {duckdb.Error, duckdb.IOException, duckdb.InvalidInputException}:
            raise
        raise request.problem(raw.origin, f"it is damaged. Copy or export it again ({error}).") from None


def _refuse_ids_written_once(request: Request, raw: RawTable) -> None:
    """A report or pivot table gives an id in a patient's first row alone, and the others would be lost."""
    for column in (name for name in raw.types if raw.printed and request.columns[name] == "id"):
        ((blank, rows),) = request.run("count_blanks", column=column, relation=raw.relation)
        if blank >= max(10, rows / 10):
            raise request.problem(
                raw.origin,
                f"column {column!r} is blank in {blank:,} of {rows:,} rows. Write the id in every row of a "
                "patient, and remove the rows that are nobody's.",
            )


def _choose_casts(request: Request, raw: RawTable) -> list[Cast]:
    timed = timed_columns(request, raw)
    casts = [replace(start_cast(request, raw, name), timed=name in timed) for name in request.columns]
    _check_time_zones(request, raw, casts)
    try:
        with _naming_damage(request, raw):
            return choose_readings(request, raw, casts)
    finally:
        request.run("drop_table", name=VALUES_TABLE)


def _check_time_zones(request: Request, raw: RawTable, casts: list[Cast]) -> None:
    for zone in {cast.time_zone for cast in casts} - {"UTC"}:
        try:
            request.run("time_zone", zone=zone)
        except duckdb.NotImplementedException:
            text = f"{zone!r} is not a time zone. Give one as in `time_zone: Europe/London`."
            raise request.problem(raw.origin, text) from None


def _missing_notes(request: Request, raw: RawTable, casts: list[Cast]) -> list[str]:
    spellings = sorted({spelling for cast in casts for spelling in cast.missing} & set(MISSING))
    if not spellings or request.source.missing_spellings is not None:
        return []
    columns = ", ".join(cast.column for cast in casts if cast.missing)
    return [f"{raw.origin}: {' and '.join(map(repr, spellings))} read as missing in {columns}."]


def open_source(request: Request, spool: Spool) -> RawTable:
    """The source's asked columns. Only its header is read so far."""
    if request.source.from_ is None:
        raise InputError(f"{request.key}: `from` is missing. Give a file, a folder or a table.")
    if not isinstance(request.source.from_, str):
        return _refuse_idle_settings(request, "frame", open_frame(request))
    if table := open_table(request):
        return _refuse_idle_settings(request, "table", table)
    files, others = _data_files(request)
    formats = {request.source.format or file_format(file) or "csv" for file in files}
    if len(formats) > 1:
        raise request.problem(
            request.source.from_,
            f"it mixes {' and '.join(sorted(formats))} files. Pick one kind by a pattern like *.csv.",
        )
    (kind,) = formats
    raw = _refuse_idle_settings(request, kind, _open_files(request, files, kind, spool))
    notes = [f"{request.shown(file)} is not a data file, and is not read." for file in others]
    return replace(raw, notes=(*raw.notes, *notes))


def _data_files(request: Request) -> tuple[list[Path], list[Path]]:
    given = request.source.from_
    files = find_files(given, request.folder)
    if not files:
        raise request.problem(given, not_found(given, request.folder) + other_tables(request))
    if resolve(given, request.folder).is_dir() and not request.source.format and any(map(file_format, files)):
        return [file for file in files if file_format(file)], [
            file for file in files if not file_format(file)
        ]
    if files[0].suffix.lower() in _UNREAD and not request.source.format:
        raise request.problem(
            given,
            f"{files[0].suffix} files are not read. Save the table as CSV, Parquet or .xlsx. "
            "A DuckDB file goes under `database`, and `from` then names its table.",
        )
    return files, []


def _open_files(request: Request, files: list[Path], kind: str, spool: Spool) -> RawTable:
    if kind == "parquet":
        return open_parquet(request, files)
    if kind == "csv":
        return open_delimited(request, files)
    contents = {file: unpacked(request, file, spool) for file in files}
    if kind == "xlsx":
        from hdps_duck.sources.formats.excel import open_workbooks

        return open_workbooks(request, contents)
    from hdps_duck.sources.formats.sas_stata_spss import open_statistical

    return open_statistical(request, contents, kind)


def _refuse_idle_settings(request: Request, kind: str, raw: RawTable) -> RawTable:
    for setting, formats in _APPLIES_TO.items():
        if request.source.is_changed(setting) and kind not in formats:
            text = f"`{setting}` is for {', '.join(sorted(formats))} files and has no effect here. Remove it."
            raise request.problem(raw.origin, text)
    return raw
