"""Arrow tables into and out of PostgreSQL, as CSV. An empty cell is null, and an empty text has quotes."""

import io
from collections.abc import Sequence

import psycopg
import pyarrow as pa
from pyarrow import csv

_FETCHED = {
    **{"int2": pa.int16(), "int4": pa.int32(), "int8": pa.int64(), "bool": pa.bool_(), "date": pa.date32()},
    **dict.fromkeys(("numeric", "float4", "float8"), pa.float64()),
}
_BY_OID = {psycopg.postgres.types[name].oid: arrow for name, arrow in _FETCHED.items()}
_LOADED = {
    pa.int32(): "integer",
    pa.int64(): "bigint",
    pa.float64(): "double",
    pa.date32(): "date",
    pa.bool_(): "boolean",
}


def column_types(table: pa.Table) -> dict[str, str]:
    """Each column's type, as the macro hdps_type names it."""
    return {field.name: _LOADED.get(field.type, "text") for field in table.schema}


def write(copy: psycopg.Copy, table: pa.Table) -> None:
    for batch in table.to_batches(100_000):
        csv.write_csv(batch, text := io.BytesIO(), csv.WriteOptions(include_header=False))
        copy.write(text.getbuffer())


def read(copy: psycopg.Copy, columns: Sequence[psycopg.Column]) -> pa.Table:
    schema = pa.schema([(column.name, _BY_OID.get(column.type_code, pa.string())) for column in columns])
    text = bytearray()
    for row in copy:
        text += row
    if not text:
        return schema.empty_table()
    return csv.read_csv(
        pa.BufferReader(text),
        csv.ReadOptions(column_names=schema.names, block_size=1 << 24),
        csv.ParseOptions(newlines_in_values=pa.string() in schema.types, ignore_empty_lines=False),
        csv.ConvertOptions(
            column_types=schema,
            null_values=[""],
            true_values=["t"],
            false_values=["f"],
            strings_can_be_null=True,
            quoted_strings_can_be_null=False,
        ),
    )
