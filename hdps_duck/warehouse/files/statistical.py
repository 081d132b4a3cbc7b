"""SAS, Stata and SPSS files, read in chunks through pyreadstat."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyreadstat

from hdps_duck.warehouse.files.columns import match_columns
from hdps_duck.warehouse.files.frames import to_arrow
from hdps_duck.warehouse.files.records import RawTable, Request

CHUNK_CELLS = 6_000_000
_NAMED = {"text", "code", "arm", "label", "auto", "category"}  # the kinds of column that take value labels
_READERS = {
    "sas7bdat": pyreadstat.read_sas7bdat,
    "xpt": pyreadstat.read_xport,
    "dta": pyreadstat.read_dta,
    "sav": pyreadstat.read_sav,
}


def open_statistical(request: Request, files: list[Path], file_format: str) -> RawTable:
    """The files as one table of text, in which numbers keep every digit."""
    names = {}
    for file in files:
        header = _read(request, file, file_format, metadataonly=True)[1].column_names
        positions = match_columns(request, header, request.shown(file))
        names[file] = {column: header[at] for column, at in positions.items()}
    return RawTable(
        request.source.from_,
        {column: "VARCHAR" for own in names.values() for column in own},
        batches=lambda: (
            batch for file in files for batch in _chunks(request, file, file_format, names[file])
        ),
    )


def _chunks(request: Request, file: Path, file_format: str, names: dict[str, str]) -> Iterator[pa.Table]:
    if file_format == "xpt" and file.stat().st_size % 80:  # the format has 80-byte records and no row count
        raise request.problem(request.shown(file), "it was cut short. Copy or export it again.")
    size, offset = CHUNK_CELLS // max(len(names), 1), 0
    while names:
        used = list(set(names.values()))
        frame, facts = _read(request, file, file_format, usecols=used, row_offset=offset, row_limit=size)
        yield pa.table(
            {
                column: _values(request, column, frame[own], facts.variable_value_labels.get(own))
                for column, own in names.items()
            }
        )
        if len(frame) < size:
            return
        offset += size


def _values(request: Request, column: str, values: Any, labels: dict[Any, str] | None) -> pa.Array:
    if labels and request.source.value_labels and request.columns.get(column) in _NAMED:
        shown = {
            value: labels.get(value, str(value).removesuffix(".0")) for value in values.dropna().unique()
        }
        return to_arrow(values.map(shown))
    return to_arrow(values)


def _read(request: Request, file: Path, file_format: str, **options: Any) -> tuple[Any, Any]:
    reader: Any = _READERS[file_format]
    try:
        return reader(str(file), encoding=request.source.encoding, **options)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError, OverflowError) as error:
        raise request.problem(
            request.shown(file),
            f"it cannot be read as a .{file_format} file ({error}). If it was cut short, copy it again. "
            "If its text is at fault, give its encoding, as in `encoding: cp1252`.",
        ) from None
