"""DataFrames and Arrow tables."""

import os
from dataclasses import replace
from functools import cache
from typing import Any

import duckdb
import pyarrow as pa

from hdps_duck.sources.formats.parquet import declared_time_zones, refuse_pandas_periods
from hdps_duck.sources.lost_digits import FRACTION
from hdps_duck.sources.reader import RawTable, Request, match_columns, read_relation, source_sql


def read_frame(request: Request) -> RawTable:
    """The asked columns, shared with DuckDB through Arrow."""
    origin = f"the {type(request.source.from_).__name__}"
    table = _asked_columns(request, origin)
    for field in table.schema:
        refuse_pandas_periods(request, origin, field)
    request.connection.register(name := f"{request.name}__frame", table)
    raw = read_relation(request, source_sql("tables.named", parts=[name]), origin)
    # DuckDB shows a pandas category as the type of its values, but a covariate's 1, 2 and 3 stay categories.
    categorical = [field.name for field in table.schema if pa.types.is_dictionary(field.type)]
    categories = {name: "ENUM" for name in categorical if request.columns.get(name) in {"auto", "category"}}
    return replace(raw, types=raw.types | categories, time_zones=declared_time_zones(table.schema))


def frame_digest(frame: Any) -> list[Any]:
    """The names and types of a frame's columns, and a hash of their values."""
    columns = [(name, to_arrow(values)) for name, values in _columns_of(frame)]
    table = _as_table({f"column_{at}": values for at, (_, values) in enumerate(columns)})
    with _empty_database(os.getpid()).cursor() as connection:
        connection.register("frame", table)
        sql = source_sql("tables.digest", relation="frame", columns=table.column_names)
        content = connection.execute(sql).fetchall()
    return [*((name, str(values.type)) for name, values in columns), *content]


@cache
def _empty_database(process: int) -> duckdb.DuckDBPyConnection:
    """Opening one takes longer than a small frame's digest, so each process keeps its own."""
    return duckdb.connect(config={"autoinstall_known_extensions": False, "temp_directory": ""})


def _asked_columns(request: Request, origin: str) -> pa.Table:
    columns = _columns_of(request.source.from_)
    positions = match_columns(request, [name for name, _ in columns], origin)
    asked = {column: columns[at][1] for column, at in positions.items()}
    for column, values in asked.items():
        if request.needs_zeros(column) and (fraction := _fraction_among_text(values)):
            raise request.problem(origin, f"column {column!r} holds {fraction}, {FRACTION}")
    return _as_table({column: to_arrow(values) for column, values in asked.items()})


def _as_table(columns: dict[str, Any]) -> pa.Table:
    """DuckDB cannot read a table without columns."""
    return pa.table(columns or {"_": []})


def _columns_of(frame: Any) -> list[tuple[str, Any]]:
    """Each column with its name. The named levels of a pandas index count as columns."""
    if not hasattr(frame, "iloc"):
        table = pa.table(frame)
        return list(zip(table.column_names, table.columns, strict=True))
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    named = [*((name, frame.index.get_level_values(name)) for name in levels), *frame.items()]
    return [(str(name), values) for name, values in named]


def to_arrow(values: Any) -> pa.Array | pa.ChunkedArray:
    """A column as Arrow. One that mixes numbers and text, as from a spreadsheet, becomes text."""
    if isinstance(values, pa.ChunkedArray):
        return values
    if str(values.dtype).startswith("period"):
        return pa.array(_spelt_periods(values), pa.string(), from_pandas=True)
    try:
        return pa.array(values, from_pandas=True)
    except (pa.ArrowException, OverflowError):
        return pa.array(values.astype("string"), from_pandas=True)


def _spelt_periods(values: Any) -> Any:
    """Periods as text like 2015-01. Those of a financial year say so, and are then refused as dates."""
    frequency = values.array.freqstr
    is_plain = frequency in {"D", "M", "Q-DEC", "Y-DEC", "A-DEC"}
    return values.astype("string") + ("" if is_plain else f" ({frequency})")


def _fraction_among_text(values: Any) -> float | None:
    """A number with decimals in a column that mixes types, as pandas reads codes from a workbook."""
    if str(getattr(values, "dtype", "")) != "object":
        return None
    return next((value for value in values.unique() if isinstance(value, float) and value % 1 > 0), None)
