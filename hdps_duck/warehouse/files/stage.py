"""Staging one of the user's tables in DuckDB, with the asked columns in the asked types.

A typed source becomes a view. A large text file is read once: its first rows suggest how each column is
written, and the statement that copies it fails on any value that disagrees. Only then, and for small or
untidy files, is the text copied first and surveyed as a whole.
"""

from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path

import duckdb

from hdps_duck.errors import InputError
from hdps_duck.progress import log
from hdps_duck.study.source import Source
from hdps_duck.warehouse.files.casts import SQL_TYPES, Cast, start_cast
from hdps_duck.warehouse.files.fingerprints import fingerprint
from hdps_duck.warehouse.files.opening import open_source
from hdps_duck.warehouse.files.readings import choose_readings
from hdps_duck.warehouse.files.records import Kind, RawTable, Request, scratch_table
from hdps_duck.warehouse.files.survey import VALUES_TABLE
from hdps_duck.warehouse.files.templates import render

__all__ = ["Kind", "column_names", "fingerprint", "stage_empty", "stage_table"]

# The second sample is for files in date order, whose first days may not tell days from months.
SAMPLE_ROWS = (2_000, 1_000_000)
_UNTIDY = (duckdb.InvalidInputException, duckdb.ConversionException, duckdb.IOException)


def stage_table(
    connection: duckdb.DuckDBPyConnection,
    source: Source,
    columns: Mapping[str, Kind],
    *,
    folder: Path,
    key: str,
    name: str,
    optional: Collection[str] = (),
) -> dict[str, str]:
    """Make the temporary view or table `name`, and return the DuckDB type of each of its columns.

    | Kind | Type | |
    |---|---|---|
    | id | BIGINT or VARCHAR | integers where every value is one, with no leading zero |
    | integer, number, date | BIGINT, DOUBLE, DATE | anything else is an error |
    | text | VARCHAR | a code or an arm: trimmed, on one line, and `NA` in a text file must be explained |
    | label | VARCHAR | a name or free text: trimmed, and otherwise as it stands |
    | auto | DOUBLE or VARCHAR | numbers where every value is one |

    Blank values are NULL, and so are the columns in `optional` where the source lacks them.
    """
    request = Request(connection, source, columns, optional, folder, key, name)
    raw = open_source(request)
    if not raw.types:
        return stage_empty(connection, columns, name=name)
    casts = [start_cast(request, raw, column) for column in columns]
    _check_time_zones(request, raw, casts)
    try:
        casts = _stage_in_one_pass(request, raw, casts) or _stage_surveyed(request, raw, casts)
    finally:
        request.run("drop_tables", names=[scratch_table(request), VALUES_TABLE])
    for note in (*raw.notes, *_missing_notes(request, raw, casts)):
        log.warning("%s: %s", key, note)
    return {cast.column: cast.type for cast in casts}


def stage_empty(
    connection: duckdb.DuckDBPyConnection, columns: Mapping[str, Kind], *, name: str
) -> dict[str, str]:
    """Stage a table with no rows, for an optional source that is absent."""
    types = {column: SQL_TYPES[kind] for column, kind in columns.items()}
    connection.execute(render("create_empty", name=name, types=types))
    return types


def column_names(
    connection: duckdb.DuckDBPyConnection, source: Source, *, folder: Path, key: str
) -> list[str]:
    """The source's columns, as it spells them. Compare them through `columns.plain`."""
    return list(open_source(Request(connection, source, {}, (), folder, key, "hdps_peek")).types)


def _stage_in_one_pass(request: Request, raw: RawTable, casts: list[Cast]) -> list[Cast] | None:
    sample = render("select_all", name=scratch_table(request))
    guessing = RawTable(raw.origin, raw.types, raw.load, printed=True, semicolons=raw.semicolons)
    with suppress(*_UNTIDY):
        for rows in SAMPLE_ROWS if raw.stream else ():
            request.run("copy", name=scratch_table(request), query=raw.stream, rows=rows)
            with suppress(InputError):
                guessed = choose_readings(request, guessing, sample, casts)
                request.run("stage", name=request.name, query=raw.stream, casts=guessed, form="checked table")
                return guessed
    return None


def _stage_surveyed(request: Request, raw: RawTable, casts: list[Cast]) -> list[Cast]:
    query = _copy_stream(request, raw) or raw.load()
    casts = choose_readings(request, raw, query, casts)
    request.run("stage", name=request.name, query=query, casts=casts, form="table" if raw.copied else "view")
    return casts


def _copy_stream(request: Request, raw: RawTable) -> str | None:
    with suppress(*_UNTIDY):
        if raw.stream:
            request.run("copy", name=scratch_table(request), query=raw.stream, rows=None)
            return render("select_all", name=scratch_table(request))
    return None


def _check_time_zones(request: Request, raw: RawTable, casts: list[Cast]) -> None:
    for zone in {cast.time_zone for cast in casts} - {"UTC"}:
        try:
            request.run("time_zone", zone=zone)
        except duckdb.NotImplementedException:
            text = f"{zone!r} is not a time zone. Give one as in `time_zone: Europe/London`."
            raise request.problem(raw.origin, text) from None


def _missing_notes(request: Request, raw: RawTable, casts: list[Cast]) -> list[str]:
    spellings = sorted({spelling for cast in casts for spelling in cast.missing})
    if not spellings or request.source.missing is not None:
        return []
    columns = ", ".join(cast.column for cast in casts if cast.missing)
    return [f"{raw.origin}: {' and '.join(map(repr, spellings))} read as missing in {columns}."]
