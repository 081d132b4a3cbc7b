"""The one pass over a text file, workbook or statistical file."""

import re
from contextlib import suppress
from dataclasses import replace
from functools import partial

import duckdb

from hdps_duck.study.source import NAMED_DATE_FORMATS
from hdps_duck.warehouse.files.records import RawTable, Request, Stream
from hdps_duck.warehouse.files.spool import Spool
from hdps_duck.warehouse.files.templates import render

_UNTIDY = (duckdb.InvalidInputException, duckdb.ConversionException, duckdb.IOException)


def copy_to_spool(request: Request, raw: RawTable, spool: Spool) -> RawTable:
    """The same table, now in the spool. Its columns are text, but for ids that are all integers."""
    integers = None
    if raw.stream:
        with spool.working_folder() as folder, suppress(*_UNTIDY):
            if stream := raw.stream(folder):
                integers = _copy_stream(request, raw, stream, spool)
    if integers is None and raw.batches:
        spool.add_as_text(raw.types, raw.batches())
    return replace(raw, relation=spool.relation(), types=raw.types | dict.fromkeys(integers or (), "BIGINT"))


def timed_columns(request: Request, raw: RawTable) -> list[str]:
    """The columns of dates in text whose first values have a time of day."""
    return _timed(request, _first_values(request, raw, raw.relation, {"date"}))


def _timed(request: Request, first: dict[str, set[str]]) -> list[str]:
    if request.source.time_zone or request.source.date_format not in {None, *NAMED_DATE_FORMATS}:
        return []
    return [
        name for name, values in first.items() if request.columns[name] == "date" and ":" in "".join(values)
    ]


def _copy_stream(request: Request, raw: RawTable, stream: Stream, spool: Spool) -> list[str] | None:
    """Copy, and give the columns that became integers, or None if the stream does not hold."""
    first = _first_values(request, raw, stream.query, {"id", "integer", "date"})
    ids = [name for name in first if request.columns[name] != "date"]
    integers = [name for name in ids if all(map(_is_integer, first[name]))]
    narrowed = partial(render, "narrow", relation=stream.query, names=raw.types, timed=_timed(request, first))
    try:
        return integers if spool.add(narrowed(integers=integers), stream.rows) else None
    except duckdb.InvalidInputException as error:
        if "not an integer" not in str(error):
            raise
    return [] if spool.add(narrowed(integers=[]), stream.rows) else None


def _first_values(
    request: Request, raw: RawTable, relation: str | None, kinds: set[str]
) -> dict[str, set[str]]:
    names = [
        name for name, found in raw.types.items() if found == "VARCHAR" and request.columns[name] in kinds
    ]
    rows = request.run("first_rows", names=names, relation=relation) if names else []
    return {name: {row[at] for row in rows} - {None} for at, name in enumerate(names)}


def _is_integer(text: str) -> bool:
    return re.fullmatch(r"0|-?[1-9][0-9]{0,17}", text) is not None
