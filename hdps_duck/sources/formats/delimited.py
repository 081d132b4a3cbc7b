"""CSV and other delimited text.

DuckDB streams a tidy file. Python's reader takes any that DuckDB refuses:
it passes over empty rows and can name the line of a fault.
"""

import csv
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from glob import escape
from itertools import islice
from pathlib import Path

import numpy as np

from hdps_duck.sources.formats.headers import (
    HEAD_ROWS,
    Row,
    Sheet,
    count_titles,
    find_header,
    header_score,
    is_blank,
    is_total,
    open_sheets,
)
from hdps_duck.sources.formats.unpacking import NOT_TEXT, is_utf8, read_lines, write_as_utf8
from hdps_duck.sources.paths import COMPRESSIONS
from hdps_duck.sources.reader import RawTable, Request, Stream, match_columns
from hdps_duck.sources.statements import render

_BLOCK_BYTES = 1 << 18

MAX_CELL_CHARACTERS = 10_000_000
_SEPARATORS = (",", "\t", ";", "|")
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


@dataclass(frozen=True)
class _Scan:
    query: str
    lines: int  # below the header
    has_quotes: bool


def stream_of(
    request: Request, tables: list[tuple[Layout, dict[str, int]]], columns: list[str]
) -> Callable[[Path | None], Stream | None]:
    """`RawTable.stream` for files with their positions of the columns.

    Stray quotes can make one cell of several lines, so a file with quotes must give a row for each line.
    """

    def stream(folder: Path | None) -> Stream | None:
        scans = [
            scan
            for at, (layout, positions) in enumerate(tables)
            if (scan := _scan(request, layout, positions, columns, folder and folder / f"{at}.csv"))
        ]
        if len(scans) < len(tables):
            return None
        doubts = request.source.quoted is None and any(scan.has_quotes for scan in scans)
        query = render("union", queries=[scan.query for scan in scans])
        return Stream(query, sum(scan.lines for scan in scans) if doubts else None)

    return stream


def _scan(
    request: Request, layout: Layout, positions: dict[str, int], columns: list[str], spare: Path | None
) -> _Scan | None:
    """The query of one file, or None if it needs the reader of whole rows."""
    file = layout.file
    if '"' in "".join(islice(read_lines(request, file), layout.header_line - 1)):
        return None  # DuckDB skips records, which may span lines
    # DuckDB can unpack .gz and .zst itself, but may read a truncated file without complaint.
    if not is_utf8(request) or file.suffix.lower() in COMPRESSIONS:
        if spare is None:
            return None
        write_as_utf8(request, file, spare)
        file = spare
    lines, has_quotes, last_line = _look_through(file)
    if is_total(request, last_line.replace('"', "").split(layout.separator), positions):
        return None
    has_quotes &= layout.quoted
    asked = {column: positions.get(column) for column in columns}
    query = render("read_csv", path=escape(str(file)), layout=layout, positions=asked, has_quotes=has_quotes)
    return _Scan(query, lines - layout.header_line, has_quotes)


def _look_through(file: Path) -> tuple[int, bool, str]:
    """The number of the last line that holds anything, whether any has a quote, and that last line."""
    with file.open("rb") as stream:
        stream.seek(max(file.stat().st_size - _BLOCK_BYTES, 0))
        tail = stream.read()
        end, filled = b"\n" if b"\n" in tail else b"\r", tail.rstrip()
        lines, has_quotes = 1 - tail[len(filled) :].count(end), False
        stream.seek(0)
        for block in iter(partial(stream.read, _BLOCK_BYTES), b""):
            lines += int(np.count_nonzero(np.frombuffer(block, np.uint8) == end[0]))  # bytes.count is slow
            has_quotes = has_quotes or b'"' in block
    return lines, has_quotes, filled.rpartition(end)[2].decode(errors="replace")


def open_delimited(request: Request, files: list[Path]) -> RawTable:
    """The files as one table of text. Each may have its own layout and order of columns."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_CHARACTERS))
    layouts, sheets = zip(*(_open_file(request, file) for file in files), strict=True)
    raw = open_sheets(request, sheets)
    tables = [
        (layout, sheet.positions) for layout, sheet in zip(layouts, sheets, strict=True) if layout.header
    ]
    return replace(
        raw,
        stream=stream_of(request, tables, list(raw.types)),
        semicolons=any(layout.separator == ";" for layout in layouts),
    )


def _open_file(request: Request, file: Path) -> tuple[Layout, Sheet]:
    origin, source = request.shown(file), request.source
    lines = list(islice(read_lines(request, file), HEAD_ROWS + (source.header_row or 0)))
    if "\0" in "".join(lines[:1]):
        raise request.problem(origin, NOT_TEXT.format(source.encoding or "utf-8"))
    options = [_try_layout(request, file, lines, mark) for mark in source.separator or _SEPARATORS]
    layout, head = max(options, key=lambda option: header_score(request, option[0].header))
    if len(layout.header) == 1 and not source.separator:  # R's write.table parts cells by spaces
        spaced = _try_layout(request, file, lines, " ")
        is_even = all(len(cells) >= len(spaced[0].header) or is_blank(cells) for _, cells in spaced[1])
        if is_even and header_score(request, spaced[0].header) > header_score(request, layout.header):
            layout, head = spaced
    if _has_row_names(request, layout, head, lines):
        layout = replace(layout, header=["", *layout.header])
    if is_blank(layout.header):
        if source.header_row or set(request.columns) - set(request.optional):
            where = f"line {source.header_row} holds no column names" if source.header_row else "it is empty"
            raise request.problem(origin, f"{where}. A header and the rows below it are expected.")
        return replace(layout, header=[]), Sheet(origin, {}, lambda: iter(()))
    positions = match_columns(request, layout.header, origin)
    titles = count_titles(request, head, (layout.header_line, layout.header), origin)
    return layout, Sheet(origin, positions, lambda: _rows(request, layout), titles)


def _has_row_names(request: Request, layout: Layout, head: list[Row], lines: list[str]) -> bool:
    """Whether each row begins with a name that has no place in the header, as R's write.table has it.

    A separator inside a value also adds a cell, so unless that is a tab the first cells must be quoted as R
    quotes them, or else be the rising numbers of a file whose separator no number holds.
    """
    if request.source.row_names is not None:
        return request.source.row_names
    rows = [(line, cells) for line, cells in head if line > layout.header_line and not is_blank(cells)]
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


def _try_layout(request: Request, file: Path, lines: list[str], separator: str) -> tuple[Layout, list[Row]]:
    quoted = request.source.quoted
    if quoted is None and separator == "\t":
        # Athena's vocabulary files have bare quotes, which would swallow the lines up to the next one.
        bare, head = _read_head(request, file, lines, separator, quoted=False)
        below = [cells for line, cells in head if line > bare.header_line and not is_blank(cells)]
        if all(len(cells) == len(bare.header) for cells in below):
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


def _rows(request: Request, layout: Layout) -> Iterator[Row]:
    origin, width, line = request.shown(layout.file), len(layout.header), 0
    named = max(at for at, name in enumerate(layout.header, 1) if name.strip())
    try:
        for end, cells in _split(read_lines(request, layout.file), layout.separator, layout.quoted, True):
            before, line = line, end
            if line <= layout.header_line or is_blank(cells):
                continue
            if len(cells) < named or not is_blank(cells[width:]):
                raise request.problem(f"{origin}, line {line}", _ragged(layout, len(cells)))
            if line > before + 1 and request.source.quoted is None and _holds_rows(cells, layout, named):
                raise request.problem(f"{origin}, lines {before + 1} to {line}", _SWALLOWED)
            yield line, cells
    except csv.Error as error:
        raise request.problem(
            f"{origin}, line {line + 1}",
            f"a double quote opens a cell and does not close it ({error}). Correct the line, "
            "or set `quoted: false` if quotes are ordinary characters in this file.",
        ) from None


def _holds_rows(cells: list[str], layout: Layout, named: int) -> bool:
    """Whether a cell of several lines has the separators that stray quotes in two records would give it."""
    counts = ([text.count(layout.separator) for text in cell.split("\n")] for cell in cells)
    return any(
        len(each) > 1 and each[0] >= named - 1 - at and each[-1] == at for at, each in enumerate(counts)
    )


def _ragged(layout: Layout, cells: int) -> str:
    remedy = (
        "Quote any cell that holds the separator, or set `row_names: true` if R has named each row"
        if cells > len(layout.header)
        else "Remove the line if it is a note or a total, and export the file again if it was cut short"
    )
    quoting = "" if layout.quoted else " Set `quoted: true` if quotes protect cells in this file."
    return f"it has {cells} cell(s) where the header has {len(layout.header)}. {remedy}.{quoting}"
