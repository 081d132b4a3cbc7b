"""Parquet files, which DuckDB reads where they lie."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from glob import escape
from pathlib import Path

import duckdb
import pyarrow as pa

from hdps_duck.sources.conversions import stored_type
from hdps_duck.sources.paths import COMPRESSIONS, resolve
from hdps_duck.sources.reader import RawTable, Request, match_columns, read_relation, source_sql


def read_parquet(request: Request, files: list[Path]) -> RawTable:
    """The files as one table. Each must be whole and hold every asked column."""
    partitioned = files != [resolve(request.source.from_, request.folder)]
    own_names = _own_names(request, files, partitioned)
    relation = parquet_relation(files, partitioned=partitioned)
    if request.source.time_zone and (columns := _spark_timestamps(files[0])):
        relation = source_sql("tables.with_utc_timestamps", relation=relation, columns=columns)
    raw = read_relation(request, relation, request.source.from_)
    return _with_arrow_types(request, raw, files[0], own_names)


def parquet_relation(files: Sequence[Path], *, partitioned: bool = False) -> str:
    """The SQL that reads these files. DuckDB would take brackets in a path for a pattern."""
    paths = [escape(str(file)) for file in files]
    return source_sql("tables.parquet_files", files=paths, partitioned=partitioned)


def _own_names(request: Request, files: list[Path], partitioned: bool) -> dict[str, str]:
    """The files' name for each asked column. DuckDB joins columns whose names differ in nothing but case."""
    headers = {_header(request, file, partitioned): file for file in files}
    names: dict[str, str] = {}
    for header, file in headers.items():
        for column, at in match_columns(request, header, request.shown(file)).items():
            if names.setdefault(column, header[at]).lower() != header[at].lower():
                text = f"its column {header[at]!r} is {names[column]!r} in other files. Name them alike."
                raise request.problem(request.shown(file), text)
    return names


def _header(request: Request, file: Path, partitioned: bool) -> tuple[str, ...]:
    try:
        described = request.run("tables.describe", relation=parquet_relation([file], partitioned=partitioned))
    except duckdb.Error as error:
        if file.suffix.lower() in COMPRESSIONS:
            raise request.problem(request.shown(file), "Parquet is read where it lies. Unpack it.") from None
        raise request.problem(
            request.shown(file),
            "this is not a whole Parquet file. If it was cut short, copy or export it again "
            f"({str(error).splitlines()[0]}).",
        ) from None
    return tuple(row[0] for row in described)


def _spark_timestamps(file: Path) -> list[str]:
    """Spark stores its timestamps as INT96, in UTC, and DuckDB reads those as having no zone."""
    from pyarrow.parquet import read_metadata

    columns = read_metadata(file).schema
    return [each.name for each in columns if each.physical_type == "INT96" and each.name == each.path]


def _with_arrow_types(request: Request, raw: RawTable, file: Path, own_names: Mapping[str, str]) -> RawTable:
    """Look in the file's Arrow schema for what DuckDB does not show: time zones, and pandas periods."""
    counts = [
        name for name, found in raw.types.items() if (found, request.columns.get(name)) == ("BIGINT", "date")
    ]
    if not counts and "zoned" not in map(stored_type, raw.types.values()):
        return raw
    from pyarrow.parquet import read_schema

    schema = read_schema(file)
    for field in schema:
        if field.name in map(own_names.get, counts):
            refuse_pandas_periods(request, raw.origin, field)
    zones = declared_time_zones(schema)
    return replace(raw, time_zones={name: zones[own] for name, own in own_names.items() if own in zones})


def refuse_pandas_periods(request: Request, origin: str, field: pa.Field) -> None:
    """Arrow and Parquet hold a pandas period as a count, which would pass for another program's."""
    stored_name = (field.metadata or {}).get(b"ARROW:extension:name", b"").decode()
    if getattr(field.type, "extension_name", stored_name) == "pandas.period":
        text = f"column {field.name!r} holds pandas periods. Save them as text, with `astype(str)`."
        raise request.problem(origin, text)


def declared_time_zones(schema: pa.Schema) -> dict[str, str]:
    return {field.name: field.type.tz for field in schema if getattr(field.type, "tz", None)}
