"""DataFrames and Arrow tables."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import pyarrow as pa

from hdps_duck.sources.formats.duckdb_tables import open_relation
from hdps_duck.sources.lost_digits import FRACTION
from hdps_duck.sources.reader import RawTable, Request, match_columns
from hdps_duck.sources.statements import render


def open_frame(request: Request) -> RawTable:
    """The asked columns, shared with DuckDB through Arrow."""
    origin = f"the {type(request.source.from_).__name__}"
    columns = list(frame_columns(request.source.from_))
    positions = match_columns(request, [name for name, _ in columns], origin)
    for column, at in positions.items():
        if request.needs_zeros(column) and (fraction := _fraction_among_text(columns[at][1])):
            raise request.problem(origin, f"column {column!r} holds {fraction}, {FRACTION}")
    table = pa.table({column: to_arrow(columns[at][1]) for column, at in positions.items()} or {"_": []})
    refuse_periods(request, origin, table.schema)
    request.connection.register(f"{request.name}__frame", table)
    raw = open_relation(request, render("read_table", parts=[f"{request.name}__frame"]), origin)
    categorical = [field.name for field in table.schema if pa.types.is_dictionary(field.type)]
    categories = {name: "ENUM" for name in categorical if request.columns.get(name) in {"auto", "category"}}
    return replace(raw, types=raw.types | categories, time_zones=time_zones(table.schema))


def frame_columns(frame: Any) -> Iterable[tuple[str, Any]]:
    """Each column with its name. The named levels of a pandas index count as columns."""
    if not hasattr(frame, "iloc"):
        table = pa.table(frame)
        return zip(table.column_names, table.columns, strict=True)
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    named = [*((name, frame.index.get_level_values(name)) for name in levels), *frame.items()]
    return [(str(name), values) for name, values in named]


def to_arrow(values: Any) -> pa.Array | pa.ChunkedArray:
    """A column as Arrow. One that mixes numbers and text, as spreadsheets give pandas, becomes text."""
    if isinstance(values, pa.ChunkedArray):
        return values
    if str(values.dtype).startswith("period"):
        return pa.array(_spelt_periods(values), pa.string(), from_pandas=True)
    try:
        return pa.array(values, from_pandas=True)
    except (pa.ArrowException, OverflowError):
        return pa.array(values.astype("string"), from_pandas=True)


def _spelt_periods(values: Any) -> Any:
    """Periods as text like 2015-01. Those of a financial year keep its name, and are then no dates."""
    frequency = values.array.freqstr
    is_plain = frequency in {"D", "M", "Q-DEC", "Y-DEC", "A-DEC"}
    return values.astype("string") + ("" if is_plain else f" ({frequency})")


def _fraction_among_text(values: Any) -> float | None:
    """A number with decimals in a column that mixes types, as pandas reads codes from a workbook."""
    if str(getattr(values, "dtype", "")) != "object":
        return None
    return next((value for value in values.unique() if isinstance(value, float) and value % 1 > 0), None)


def refuse_periods(request: Request, origin: str, fields: Iterable[pa.Field]) -> None:
    """Arrow and Parquet hold a pandas period as a count, which would pass for another program's."""
    for field in fields:
        stored_name = (field.metadata or {}).get(b"ARROW:extension:name", b"").decode()
        if getattr(field.type, "extension_name", stored_name) == "pandas.period":
            text = f"column {field.name!r} holds pandas periods. Save them as text, with `astype(str)`."
            raise request.problem(origin, text)


def time_zones(schema: pa.Schema) -> dict[str, str]:
    """The zone that each timestamp column declares."""
    return {field.name: field.type.tz for field in schema if getattr(field.type, "tz", None)}
