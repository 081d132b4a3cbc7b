"""The one pass over a text file, workbook or statistical file."""

import re
from contextlib import suppress
from dataclasses import replace

import duckdb

from hdps_duck.study.source import NAMED_DATE_FORMATS
from hdps_duck.warehouse.files.records import RawTable, Request
from hdps_duck.warehouse.files.spool import Spool
from hdps_duck.warehouse.files.templates import render

_UNTIDY = (duckdb.InvalidInputException, duckdb.ConversionException, duckdb.IOException)


def copy_to_spool(request: Request, raw: RawTable, spool: Spool) -> RawTable:
    """The same table, now in the spool. Its columns are text, but for ids that are all integers."""
    integers = _copy_stream(request, raw, spool)
    if integers is None and raw.batches:
        spool.add_as_text(raw.types, raw.batches())
    return replace(raw, relation=spool.relation(), types=raw.types | dict.fromkeys(integers or (), "BIGINT"))


def timed_columns(request: Request, raw: RawTable, relation: str | None) -> list[str]:
    """The columns of dates in text whose first values have a time of day."""
    if request.source.date_format not in {None, *NAMED_DATE_FORMATS}:
        return []
    first = _first_values(request, raw, relation, {"date"})
    return [name for name, values in first.items() if any(":" in value for value in values)]


def _copy_stream(request: Request, raw: RawTable, spool: Spool) -> list[str] | None:
    """The columns that were copied as integers, or None if the stream would not do."""
    with suppress(*_UNTIDY):
        if raw.stream:
            first = _first_values(request, raw, raw.stream, {"id", "integer"})
            integers = [name for name, values in first.items() if all(map(_is_integer, values))]
            timed = timed_columns(request, raw, raw.stream)
            for attempt in (integers, []) if integers else ([],):
                try:
                    spool.add(
                        render("narrow", relation=raw.stream, names=raw.types, integers=attempt, timed=timed)
                    )
                    return attempt
                except duckdb.InvalidInputException as error:
                    if "not an integer" not in str(error):
                        raise
    return None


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
