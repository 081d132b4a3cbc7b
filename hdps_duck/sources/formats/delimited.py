"""CSV and other delimited text.

The layout of each file is found from its first lines, and DuckDB then reads its rows. Python's `csv` module
reads the ordinary files that DuckDB cannot:

- With mixed line ends, DuckDB's strict mode fails, and its other mode drops surplus cells without a word.
- It does not see a quote that follows several spaces, and takes a line of spaces for a row that is too short.
- It does not say which lines a row came from, so only `csv` can tell a long cell from swallowed records.
- It needs a plain copy on disk of most packed or Windows files, and some runs may write nothing.

The `csv` module also finds the line for each message, since DuckDB's table of rejected rows counts records
and not lines, and knows nothing of a row that it has accepted.
"""

import csv
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from glob import escape
from itertools import islice
from pathlib import Path

import duckdb
import numpy as np

from hdps_duck.sources.conversions import dates_with_times, first_values
from hdps_duck.sources.formats.rows_of_cells import (
    HEAD_ROWS,
    CellTable,
    Row,
    as_raw_table,
    batches,
    count_titles,
    find_header,
    header_score,
    is_blank,
    is_total,
)
from hdps_duck.sources.formats.unpacking import NOT_TEXT, as_plain_utf8, read_lines
from hdps_duck.sources.formats.working_copy import WorkingCopy
from hdps_duck.sources.reader import RawTable, Request, match_columns, source_sql

MAX_CELL_CHARACTERS = 10_000_000
_SEPARATORS = (",", "\t", ";", "|")
_BLOCK_BYTES = 1 << 18
_DUCKDB_REFUSALS = (duckdb.InvalidInputException, duckdb.ConversionException, duckdb.IOException)
_SWALLOWED = (
    "double quotes make one cell of what look like several records, so they may have swallowed rows. Remove "
    "them, or set `quoted: false` if quotes are ordinary characters, or `quoted: true` if this is one cell."
)


@dataclass(frozen=True)
class Layout:
    """How one file is written."""

    file: Path
    separator: str
    quoted: bool
    header_line: int
    header: list[str]


def read_delimited(request: Request, files: list[Path]) -> RawTable:
    """The files as one table of text. Each may have its own layout and order of columns."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_CHARACTERS))
    opened = [_open_file(request, file) for file in files]
    tables = [table for _, table in opened]
    raw = as_raw_table(request, tables)
    if not request.columns or not raw.types:
        return raw
    copy = WorkingCopy(request)
    types = _copy_with_duckdb(request, raw, opened, copy)
    if types is None:
        copy.add_batches(raw.types, batches(request, tables))
    has_semicolons = any(layout.separator == ";" for layout, _ in opened)
    return copy.in_place_of(replace(raw, types=types or raw.types, has_semicolons=has_semicolons))


# Finding the layout


def _open_file(request: Request, file: Path) -> tuple[Layout, CellTable]:
    origin, header_row = request.shown(file), request.source.header_row
    layout, head = _find_layout(request, file)
    if is_blank(layout.header):
        if header_row or set(request.columns) - set(request.optional):
            where = f"line {header_row} holds no column names" if header_row else "it is empty"
            raise request.problem(origin, f"{where}. A header and the rows below it are expected.")
        return replace(layout, header=[]), CellTable(origin, {}, lambda: iter(()))
    positions = match_columns(request, layout.header, origin)
    titles = count_titles(request, head, (layout.header_line, layout.header), origin)
    return layout, CellTable(origin, positions, partial(_rows, request, layout), titles)


def _find_layout(request: Request, file: Path) -> tuple[Layout, list[Row]]:
    """The layout whose header names the most asked columns, and the file's first rows in that layout."""
    source = request.source
    lines = list(islice(read_lines(request, file), HEAD_ROWS + (source.header_row or 0)))
    if "\0" in "".join(lines[:1]):
        raise request.problem(request.shown(file), NOT_TEXT.format(source.encoding or "utf-8"))
    options = [_try_separator(request, file, lines, mark) for mark in source.separator or _SEPARATORS]
    layout, head = max(options, key=lambda option: header_score(request, option[0].header))
    if len(layout.header) == 1 and not source.separator:  # R's write.table parts cells by spaces
        spaced, spaced_head = _try_separator(request, file, lines, " ")
        is_even = all(len(cells) >= len(spaced.header) or is_blank(cells) for _, cells in spaced_head)
        if is_even and header_score(request, spaced.header) > header_score(request, layout.header):
            layout, head = spaced, spaced_head
    if _has_row_names(request, layout, head, lines):
        layout = replace(layout, header=["", *layout.header])
    return layout, head


def _try_separator(
    request: Request, file: Path, lines: list[str], separator: str
) -> tuple[Layout, list[Row]]:
    quoted = request.source.quoted
    if quoted is None and separator == "\t":
        # Athena's vocabulary files have bare quotes, which would swallow the lines up to the next one.
        bare, head = _read_head(request, file, lines, separator, quoted=False)
        if all(len(cells) == len(bare.header) for _, cells in _below_header(bare, head)):
            return bare, head
    return _read_head(request, file, lines, separator, quoted=quoted is not False)


def _read_head(
    request: Request, file: Path, lines: list[str], separator: str, quoted: bool
) -> tuple[Layout, list[Row]]:
    try:
        head = list(_split(lines, separator, quoted, strict=False))
    except csv.Error as error:
        raise request.problem(request.shown(file), f"this is not a table of text ({error}).") from None
    return Layout(file, separator, quoted, *find_header(request, head)), head


def _below_header(layout: Layout, head: list[Row]) -> list[Row]:
    return [(line, cells) for line, cells in head if line > layout.header_line and not is_blank(cells)]


def _has_row_names(request: Request, layout: Layout, head: list[Row], lines: list[str]) -> bool:
    """Whether each row begins with a name that has no place in the header, as R's write.table has it.

    A separator inside a value also adds a cell, so unless that is a tab the first cells must be quoted as R
    quotes them, or else be the rising numbers of a file whose separator no number holds.
    """
    if request.source.row_names is not None:
        return request.source.row_names
    rows = _below_header(layout, head)
    names = [cells[0] for _, cells in rows]
    if {len(cells) for _, cells in rows} != {len(layout.header) + 1} or len(set(names)) < len(names):
        return False
    is_quoted = all(lines[line - 1].startswith('"') for line in (layout.header_line, rows[0][0]))
    is_numbered = names == [str(number + 1) for number in range(len(names))]
    if any(cells[-1].strip() for _, cells in rows):
        return is_quoted or layout.separator == "\t" or (is_numbered and layout.separator != ",")
    if is_quoted and is_numbered:
        raise request.problem(
            request.shown(layout.file),
            "each row has one cell more than the header. Set `row_names: true` if the first is a row's "
            "name, as R writes it, or `row_names: false` if each row just ends with a separator.",
        )
    return False


# Reading with DuckDB


@dataclass(frozen=True)
class Scan:
    """What sql/sources/delimited.sql needs to read one file."""

    path: str
    layout: Layout
    positions: Mapping[str, int]
    examined: Sequence[int]  # the positions of the cells that are looked at to tell whether a row is empty
    has_quotes: bool
    has_quoted_titles: bool
    lines: int  # below the header, as far as the last that holds anything


def _copy_with_duckdb(
    request: Request, raw: RawTable, opened: list[tuple[Layout, CellTable]], copy: WorkingCopy
) -> dict[str, str] | None:
    """Copy the rows and return the type of each column, or return None if DuckDB cannot read them."""
    with copy.temporary_folder() as folder, suppress(*_DUCKDB_REFUSALS):
        scans = []
        for number, (layout, table) in enumerate(each for each in opened if each[0].header):
            file = as_plain_utf8(request, layout.file, folder and folder / f"{number}.csv")
            if not (scan := file and _plan_scan(request, file, layout, table.positions)):
                return None
            scans.append(scan)
        relation = source_sql("delimited.all_files", scans=scans, columns=raw.types)
        return _copy_rows(request, replace(raw, relation=relation), copy, _expected_rows(request, scans))
    return None


def _plan_scan(request: Request, file: Path, layout: Layout, positions: Mapping[str, int]) -> Scan | None:
    """The scan of a file of plain UTF-8, or None if either end shows that it must be read line by line."""
    top, tail = _top(file, layout.header_line), _tail(file)
    if not (line_end := _common_line_end(top)):
        return None  # DuckDB would skip the wrong lines, or all of them, without an error
    filled = tail.rstrip(f'"{layout.separator} \t\r\n')
    empty_end = tail[len(filled) :]
    last_cells = filled.rpartition(line_end)[2].replace('"', "").split(layout.separator)
    if not filled or is_total(request, last_cells, positions):
        return None
    line_ends, has_quotes = _count_line_ends(file, line_end)
    # Spreadsheets leave rows of bare separators. Only then are the cells that nobody asked for read too.
    has_empty_rows = layout.separator in empty_end.partition(line_end)[2]
    return Scan(
        escape(str(file)),
        layout,
        positions,
        examined=range(len(layout.header)) if has_empty_rows else sorted(set(positions.values())),
        has_quotes=has_quotes and layout.quoted,
        has_quoted_titles='"' in "".join(top[:-1]),
        lines=line_ends - empty_end.count(line_end) + 1 - layout.header_line,
    )


def _top(file: Path, lines: int) -> list[str]:
    """The first lines of a file, each with the end that it has there."""
    with file.open(encoding="utf-8", errors="replace", newline="") as text:
        return list(islice(text, lines))


def _common_line_end(lines: list[str]) -> str | None:
    """The last character of these lines, if they all end in one way."""
    ends = {line[len(line.rstrip("\r\n")) :] for line in lines}
    return ends.pop()[-1:] if len(ends) == 1 else None


def _tail(file: Path) -> str:
    with file.open("rb") as stream:
        stream.seek(max(file.stat().st_size - _BLOCK_BYTES, 0))
        return stream.read().decode(errors="replace")


def _count_line_ends(file: Path, line_end: str) -> tuple[int, bool]:
    """The number of line ends in a file, and whether it has any double quote."""
    count, has_quotes = 0, False
    with file.open("rb") as stream:
        for block in iter(partial(stream.read, _BLOCK_BYTES), b""):
            # This is several times faster than bytes.count.
            count += int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord(line_end)))
            has_quotes = has_quotes or b'"' in block
    return count, has_quotes


def _expected_rows(request: Request, scans: list[Scan]) -> int | None:
    """The number of lines, wherever quotes could make DuckDB give fewer rows without anyone's knowing.

    Stray quotes can join several lines into one cell. And DuckDB skips records, not lines, above the header.
    """
    may_lose_rows = any(
        scan.has_quotes and (request.source.quoted is None or scan.has_quoted_titles) for scan in scans
    )
    return sum(scan.lines for scan in scans) if may_lose_rows else None


def _copy_rows(request: Request, raw: RawTable, copy: WorkingCopy, rows: int | None) -> dict[str, str] | None:
    """Ids are copied as integers if the first rows suggest it, and again as text if a later row says no."""
    first = first_values(request, raw, {"id", "integer", "date"})
    ids = [column for column in first if request.columns[column] != "date"]
    integers = [column for column in ids if all(map(_is_integer, first[column]))]
    narrowed = partial(source_sql, "delimited.narrowed", relation=raw.relation, columns=raw.types)
    with_times = dates_with_times(request, first)
    try:
        is_whole = copy.add_query(narrowed(integers=integers, with_times=with_times), rows)
    except duckdb.InvalidInputException as error:
        if "not an integer" not in str(error):
            raise
        integers = []
        is_whole = copy.add_query(narrowed(integers=integers, with_times=with_times), rows)
    return raw.types | dict.fromkeys(integers, "BIGINT") if is_whole else None


def _is_integer(text: str) -> bool:
    return re.fullmatch(r"0|-?[1-9][0-9]{0,17}", text) is not None


# Reading line by line


def _rows(request: Request, layout: Layout) -> Iterator[Row]:
    """The rows below the header that hold anything. A faulty one is an error that names its line."""
    origin, width, line = request.shown(layout.file), len(layout.header), 0
    named = max(at for at, name in enumerate(layout.header, 1) if name.strip())
    try:
        for end, cells in _split(read_lines(request, layout.file), layout.separator, layout.quoted, True):
            before, line = line, end
            if line <= layout.header_line or is_blank(cells):
                continue
            if len(cells) < named or not is_blank(cells[width:]):
                raise request.problem(f"{origin}, line {line}", _wrong_width(layout, len(cells)))
            if line > before + 1 and request.source.quoted is None and _holds_rows(cells, layout, named):
                raise request.problem(f"{origin}, lines {before + 1} to {line}", _SWALLOWED)
            yield line, cells
    except csv.Error as error:
        raise request.problem(
            f"{origin}, line {line + 1}",
            f"a double quote opens a cell and does not close it ({error}). Correct the line, "
            "or set `quoted: false` if quotes are ordinary characters in this file.",
        ) from None


def _split(lines: Iterable[str], separator: str, quoted: bool, strict: bool) -> Iterator[Row]:
    if not quoted:
        for number, line in enumerate(lines, 1):
            cells = line.rstrip("\r\n").split(separator)
            yield number, list(map(_unquote, cells)) if '"' in line else cells
        return
    trimmed = (line.rstrip(" \r\n") + "\n" for line in lines)
    reader = csv.reader(trimmed, delimiter=separator, skipinitialspace=True, strict=strict)
    yield from ((reader.line_num, cells) for cells in reader)


def _unquote(cell: str) -> str:
    return cell[1:-1].replace('""', '"') if len(cell) > 1 and cell[0] == cell[-1] == '"' else cell


def _holds_rows(cells: list[str], layout: Layout, named: int) -> bool:
    """Whether a cell of several lines has the separators that stray quotes in two records would give it."""
    counts = ([text.count(layout.separator) for text in cell.split("\n")] for cell in cells)
    return any(
        len(each) > 1 and each[0] >= named - 1 - at and each[-1] == at for at, each in enumerate(counts)
    )


def _wrong_width(layout: Layout, cells: int) -> str:
    remedy = (
        "Quote any cell that holds the separator, or set `row_names: true` if R has named each row"
        if cells > len(layout.header)
        else "Remove the line if it is a note or a total, and export the file again if it was cut short"
    )
    quoting = "" if layout.quoted else " Set `quoted: true` if quotes protect cells in this file."
    return f"it has {cells} cell(s) where the header has {len(layout.header)}. {remedy}.{quoting}"
