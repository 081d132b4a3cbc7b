"""SAS, Stata and SPSS files, read in chunks through pyreadstat."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import cached_property, partial
from io import SEEK_END, BytesIO
from itertools import count
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyreadstat
from pydantic import ByteSize, TypeAdapter

from hdps_duck.sources.formats.display_formats import Meaning, meaning_of, spelt_periods, to_days, to_periods
from hdps_duck.sources.formats.frames import to_arrow
from hdps_duck.sources.formats.unpacking import unpacked
from hdps_duck.sources.formats.working_copy import WorkingCopy
from hdps_duck.sources.lost_digits import FRACTION
from hdps_duck.sources.reader import RawTable, Request, match_columns

CHUNK_CELLS = 6_000_000
# To reach a row of a SAS file or a compressed SPSS file, pyreadstat reads all the rows before it. So the time
# is linear only if such a file is read in a fixed number of parts. pandas can stream SAS files, but it brings
# back the rows that were deleted from them.
MOST_PARTS = 4
BYTES_PER_CELL = 64  # about what pyreadstat takes for a cell of text
_LABELLED = {"text", "code", "arm", "group", "label", "auto", "category"}  # the kinds read by value labels
_MEASURED = {"number", "auto"}  # the kinds that bear a little rounding
_COUNTS_OF_TIME = {"sas", "sas_datetime", "spss", "stata", "stata_datetime", "stata_utc"}
_PROGRAMS = {"sas7bdat": "sas", "xpt": "sas", "dta": "stata", "sav": "spss"}
_READERS = {
    "sas7bdat": pyreadstat.read_sas7bdat,
    "xpt": pyreadstat.read_xport,
    "dta": pyreadstat.read_dta,
    "sav": pyreadstat.read_sav,
}


def _read_files(file_format: str, request: Request, files: list[Path]) -> RawTable:
    """The files as one table of text that keeps every digit."""
    copy = WorkingCopy(request)
    opened = [
        _File(request, request.shown(file), unpacked(request, file, copy), file_format) for file in files
    ]
    types = {column: "VARCHAR" for file in opened for column in file.names}
    if request.columns and types:
        copy.add_batches(types, (batch for file in opened for batch in file.batches()))
    return copy.in_place_of(RawTable(request.source.from_, types, program=_PROGRAMS[file_format]))


read_sas = partial(_read_files, "sas7bdat")
read_sas_transport = partial(_read_files, "xpt")
read_stata = partial(_read_files, "dta")
read_spss = partial(_read_files, "sav")


@dataclass
class _File:
    """One file, whose `content` has been unpacked if need be."""

    request: Request
    origin: str
    content: Path | BytesIO
    format: str

    @cached_property
    def metadata(self) -> Any:
        return self._read(metadataonly=True)[1]

    @cached_property
    def names(self) -> dict[str, str]:
        """The file's own name for each asked column."""
        header = self.metadata.column_names
        return {column: header[at] for column, at in match_columns(self.request, header, self.origin).items()}

    def batches(self) -> Iterator[pa.Table]:
        if self.format == "xpt" and self._ends_inside_a_row():
            raise self.request.problem(self.origin, "it was cut short. Copy or export it again.")
        periodic = self._periodic()
        for frame, labels in self._chunks(list(self.names.values())):
            yield pa.table(
                {
                    column: self._values(column, frame[own], labels.get(own), column in periodic)
                    for column, own in self.names.items()
                }
            )

    def _ends_inside_a_row(self) -> bool:
        """A transport file has no count of rows, but pads the last with spaces to a multiple of 80 bytes."""
        with self._stream() as stream:
            while (line := stream.read(80)) and not line.startswith(b"HEADER RECORD*******OBS"):
                pass
            start, size = stream.tell(), stream.seek(0, SEEK_END)
            stream.seek(size - (size - start) % self._row_bytes)
            return bool(size % 80 or stream.read().strip(b" "))

    def _chunks(self, names: list[str]) -> Iterator[tuple[Any, dict[str, dict[Any, str]]]]:
        if not names:
            return
        chunk = CHUNK_CELLS // len(names)
        part = max(chunk, self._rows_in_a_part(len(names)))
        for offset in count(0, part):
            frame, metadata = self._read(usecols=list(set(names)), row_offset=offset, row_limit=part)
            rows = len(frame)
            for start in range(0, rows, chunk):
                yield frame.iloc[start : start + chunk].copy(), metadata.variable_value_labels
            del frame  # or else two parts would be in memory at once
            if rows < part or offset + rows == self.metadata.number_rows:
                return

    def _rows_in_a_part(self, columns: int) -> int:
        """The rows to read at once, within the memory limit, or 0 if the file can be read from any row."""
        with self._stream() as stream:
            is_compressed_spss = self.format == "sav" and any(stream.read(76)[72:])  # the header says so
            size = stream.seek(0, SEEK_END)
        if _PROGRAMS[self.format] != "sas" and not is_compressed_spss:
            return 0
        rows = self.metadata.number_rows or size // self._row_bytes
        ((limit,),) = self.request.run("working_copy.memory_limit")
        room = TypeAdapter(ByteSize).validate_python(limit) // (BYTES_PER_CELL * columns)
        return min(rows // MOST_PARTS + 1, room)

    @property
    def _row_bytes(self) -> int:
        return max(sum(self.metadata.variable_storage_width.values()), 1)

    def _stream(self) -> AbstractContextManager[BinaryIO]:
        """The content, from its start."""
        if isinstance(self.content, Path):
            return self.content.open("rb")
        self.content.seek(0)
        return nullcontext(self.content)

    def _periodic(self) -> set[str]:
        """The columns that are shown as months or the like, and that hold nothing finer in any row."""
        shown = {name: found for name in self.names if (found := self._meaning(name)) and found.period}
        periodic = set(shown)
        for frame, _ in self._chunks([self.names[column] for column in shown]):
            for column, meaning in shown.items():
                if not to_periods(frame[self.names[column]].to_numpy(float), meaning)[1]:
                    periodic.discard(column)
        return periodic

    def _meaning(self, column: str) -> Meaning | None:
        own = self.names[column]
        if self.metadata.readstat_variable_types[own] == "string":
            return None
        return meaning_of(_PROGRAMS[self.format], self.metadata.original_variable_types[own])

    def _bits(self, column: str) -> int:
        """How many binary digits a column keeps. SAS drops the last bytes of a double to save space."""
        own = self.names[column]
        if self.metadata.readstat_variable_types[own] == "float":
            return 24
        is_sas_number = (
            _PROGRAMS[self.format] == "sas" and self.metadata.readstat_variable_types[own] != "string"
        )
        return 8 * self.metadata.variable_storage_width[own] - 11 if is_sas_number else 53

    def _values(self, column: str, values: Any, labels: dict[Any, str] | None, is_periodic: bool) -> pa.Array:
        """A chunk of one column, as its display format, value labels and precision say it is meant."""
        kind, meaning = self.request.columns.get(column), self._meaning(column)
        if meaning and kind == "date":
            return self._dates(column, values.to_numpy(float), meaning, is_periodic)
        if meaning and meaning.period == "year":
            return to_arrow(to_periods(values.to_numpy(float), meaning)[0])
        if meaning and meaning.count in _COUNTS_OF_TIME:
            return self._dates(column, values.to_numpy(float), meaning, is_periodic)
        if meaning and meaning.count == "time":
            return to_arrow(values.map("{:g} seconds".format, na_action="ignore"))
        if labels and self.request.source.value_labels and kind in _LABELLED:
            shown = {
                value: labels.get(value, str(value).removesuffix(".0")) for value in values.dropna().unique()
            }
            return to_arrow(values.map(shown))
        if self.request.needs_zeros(column) and values.dtype.kind == "f" and (odd := values % 1 > 0).any():
            raise self.request.problem(
                self.origin, f"column {column!r} holds {values[odd].iloc[0]:g}, {FRACTION}"
            )
        if kind not in _MEASURED and (bits := self._bits(column)) < 53:
            return self._short_numbers(column, values.to_numpy(float), bits)
        return to_arrow(values)

    def _dates(self, column: str, numbers: Any, meaning: Meaning, is_periodic: bool) -> pa.Array:
        if meaning.count == "time" and self.request.source.date_format == "sas_datetime":
            meaning = Meaning("sas_datetime")  # TOD and TIMEAMPM also show the time of a datetime
        if meaning.count in {"time", "business_day"}:
            what = "times of day" if meaning.count == "time" else "the days of a business calendar"
            shown = self.metadata.original_variable_types[self.names[column]]
            raise self.request.problem(
                self.origin,
                f"column {column!r} has the format {shown}, so it holds {what}, not dates. "
                "Name another column, or convert this one to dates in the program that wrote it.",
            )
        if is_periodic:
            return spelt_periods(to_periods(numbers, meaning)[0], meaning.period or "")
        bits = self._bits(column)
        if meaning.count in {"sas", "stata"}:
            self._refuse_rounded(column, numbers[np.abs(numbers) < 100_000], bits)
        elif bits < 53:  # a midnight that was rounded down belongs to the day that it begins
            step = np.ldexp(1.0, np.frexp(numbers)[1] - bits)
            numbers = numbers + (step / 2 if self.format == "dta" else np.maximum(step - 1, 0))
        return pa.array(to_days(numbers, meaning.count), from_pandas=True)

    def _short_numbers(self, column: str, numbers: Any, bits: int) -> pa.Array:
        """Ids and codes stored in under eight bytes. A code such as 250.01 gets its own digits back."""
        self._refuse_rounded(column, numbers, bits)
        if self.format == "dta":
            return to_arrow(numbers.astype(np.float32))
        distinct, places = np.unique(numbers, return_inverse=True)
        digits = int((bits - 1) * np.log10(2))
        restored = [number if number % 1 == 0 else float(f"{number:.{digits}g}") for number in distinct]
        return to_arrow(np.array(restored, float)[places])

    def _refuse_rounded(self, column: str, numbers: Any, bits: int) -> None:
        if len(beyond := numbers[np.abs(numbers) >= 2**bits]):
            own = self.names[column]
            stored = (
                "a float" if self.format == "dta" else f"{self.metadata.variable_storage_width[own]} bytes"
            )
            remedy = "a long, a double or text" if self.format == "dta" else "8 bytes or text"
            raise self.request.problem(
                self.origin,
                f"column {column!r} holds {beyond[0]:.0f}, which has lost its last digits, or may have: "
                f"it is stored as {stored}, exact only up to {2**bits:,}. Make the file again from its "
                f"source, with this column as {remedy}.",
            )

    def _read(self, **options: Any) -> tuple[Any, Any]:
        reader: Any = _READERS[self.format]
        if isinstance(self.content, BytesIO):
            self.content.seek(0)
        try:
            return reader(
                self.content,
                encoding=self.request.source.encoding,
                disable_datetime_conversion=True,
                **options,
            )
        except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError, OverflowError) as error:
            raise self.request.problem(
                self.origin,
                f"it cannot be read as a .{self.format} file ({error}). If it was cut short, copy it again. "
                "If its text is at fault, give its encoding, as in `encoding: cp1252`.",
            ) from None
