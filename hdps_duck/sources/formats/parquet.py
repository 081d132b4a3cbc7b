"""Parquet files, which DuckDB reads where they lie."""

from dataclasses import replace
from glob import escape
from pathlib import Path

import duckdb

from hdps_duck.sources.conversions import is_zoned
from hdps_duck.sources.formats.duckdb_tables import open_relation
from hdps_duck.sources.formats.frames import refuse_periods, time_zones
from hdps_duck.sources.paths import COMPRESSIONS, resolve
from hdps_duck.sources.reader import RawTable, Request, match_columns
from hdps_duck.sources.statements import render


def open_parquet(request: Request, files: list[Path]) -> RawTable:
    """The files as one table. Each must be whole and hold every asked column."""
    partitioned = files != [resolve(request.source.from_, request.folder)]
    headers = {_header(request, file, partitioned): file for file in files}
    spelt: dict[str, str] = {}
    for header, file in headers.items():
        for column, at in match_columns(request, header, request.shown(file)).items():
            if spelt.setdefault(column, header[at]).lower() != header[at].lower():
                text = f"its column {header[at]!r} is {spelt[column]!r} in other files. Name them alike."
                raise request.problem(request.shown(file), text)
    relation = _relation(files, partitioned)
    if request.source.time_zone and (instants := _legacy_instants(files[0])):
        relation = render("as_instants", relation=relation, names=instants)
    raw = open_relation(request, relation, request.source.from_)
    counted = [
        name for name, found in raw.types.items() if found == "BIGINT" and request.columns.get(name) == "date"
    ]
    if not counted and not any(map(is_zoned, raw.types.values())):
        return raw
    from pyarrow.parquet import read_schema

    schema = read_schema(files[0])
    refuse_periods(request, raw.origin, (field for field in schema if field.name in map(spelt.get, counted)))
    declared = time_zones(schema)
    return replace(
        raw, time_zones={column: declared[own] for column, own in spelt.items() if own in declared}
    )


def _legacy_instants(file: Path) -> list[str]:
    """Spark stores its timestamps as INT96, in UTC, and DuckDB reads those as having no zone."""
    from pyarrow.parquet import read_metadata

    columns = read_metadata(file).schema
    return [each.name for each in columns if each.physical_type == "INT96" and each.name == each.path]


def _relation(files: list[Path], partitioned: bool) -> str:
    return render("read_parquet", files=[escape(str(file)) for file in files], partitioned=partitioned)


def _header(request: Request, file: Path, partitioned: bool) -> tuple[str, ...]:
    try:
        return tuple(row[0] for row in request.run("describe", relation=_relation([file], partitioned)))
    except duckdb.Error as error:
        if file.suffix.lower() in COMPRESSIONS:
            raise request.problem(request.shown(file), "Parquet is read where it lies. Unpack it.") from None
        raise request.problem(
            request.shown(file),
            f"this is not a whole Parquet file. If it was cut short, copy or export it again ({error}).",
        ) from None
