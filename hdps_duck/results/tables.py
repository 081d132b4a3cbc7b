"""Result tables as CSV files that spreadsheets cannot run and that read back as they were."""

from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

# A leading apostrophe makes a spreadsheet show a cell as text. Plain negative numbers need none.
FORMULA = r"^(?:[=+@\t\r']|-(?:[0-9.]*[^0-9.]))"


def write_csv(table: pd.DataFrame | pa.Table, path: Path) -> dict[str, str]:
    """Write a table at full precision, and return the type of each column for `read_csv`."""
    if isinstance(table, pd.DataFrame):
        table = pa.Table.from_pandas(table, preserve_index=False)
    columns = [_plain(column) for column in table.columns]
    header = _defused(pa.array(table.column_names, pa.string())).to_pylist()
    csv.write_csv(pa.table([_defused(column) for column in columns], names=header), path)
    return {name: str(column.type) for name, column in zip(table.column_names, columns, strict=True)}


def read_csv(path: Path, types: dict[str, str]) -> pd.DataFrame:
    """A table that `write_csv` wrote."""
    table = csv.read_csv(
        path,
        csv.ReadOptions(column_names=list(types), skip_rows_after_names=1),
        csv.ParseOptions(newlines_in_values=True),
        csv.ConvertOptions(
            column_types={name: pa.type_for_alias(alias) for name, alias in types.items()},
            null_values=[""],
            strings_can_be_null=True,
            quoted_strings_can_be_null=False,
        ),
    )
    columns = [pc.replace_substring_regex(c, "^'", "") if c.type == pa.string() else c for c in table.columns]
    gaps = {
        name: "Int64" for name in types if pa.types.is_integer(table[name].type) and table[name].null_count
    }
    return pa.table(columns, names=list(types)).to_pandas().astype(gaps)


def _plain(column: pa.ChunkedArray) -> pa.ChunkedArray:
    is_text = pa.types.is_dictionary(column.type) or column.type in (pa.large_string(), pa.null())
    return column.cast(pa.string()) if is_text else column


def _defused(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if column.type != pa.string():
        return column
    risky = pc.match_substring_regex(column, FORMULA)
    return pc.if_else(risky, pc.binary_join_element_wise("'", column, ""), column)
