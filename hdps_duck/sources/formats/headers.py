"""What text files and workbooks share: rows of cells, with a header somewhere near the top."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

import pyarrow as pa

from hdps_duck.names import normalised_name
from hdps_duck.sources.reader import RawTable, Request

Row = tuple[int, list[str]]  # its line number, and its cells
HEAD_ROWS = 200
_BATCH_CELLS = 500_000
_TOTAL = re.compile(r"(?i)((grand|sub)\W?)?(total\w{0,2}|totaal|sum|summe|gesamt|[合总總][计計])\W*")


@dataclass(frozen=True)
class Sheet:
    """One file's or worksheet's rows below the header, and where the asked columns are in them."""

    origin: str
    positions: dict[str, int]
    rows: Callable[[], Iterator[Row]]
    titles: int = 0
    unit: str = "line"


def is_blank(cells: Sequence[str]) -> bool:
    """Whether a row holds nothing."""
    return not "".join(cells).strip()


def is_total(request: Request, cells: Sequence[str], positions: Mapping[str, int]) -> bool:
    """Whether a row begins with a word like Total, and has that or nothing where a record has a value."""
    label = next((cell.strip() for cell in cells if cell.strip()), "")
    if not _TOTAL.fullmatch(label):
        return False
    asked = {column: "".join(cells[at : at + 1]).strip() for column, at in positions.items()}
    return any(
        not value or (value == label and request.columns[column] in {"id", "integer", "date", "number"})
        for column, value in asked.items()
    )


def header_score(request: Request, cells: Sequence[str]) -> tuple[int, int]:
    """How like the header a row is: the asked columns that it names, then its cells that are no numbers."""
    names = {normalised_name(cell) for cell in cells} - {""}
    return len(names & set(map(normalised_name, request.columns))), sum(name[0].isalpha() for name in names)


def find_header(request: Request, head: Sequence[Row]) -> Row:
    """The header among the first rows: the first with the most asked columns, or else the first full row."""
    if (line := request.source.header_row) is not None:
        return next((row for row in head if row[0] >= line), (line, []))
    named = [header_score(request, cells)[0] for _, cells in head]
    if any(named):
        return head[named.index(max(named))]
    widths = [sum(bool(cell.strip()) for cell in cells) for _, cells in head]
    usual = sorted(widths)[len(widths) // 2] if widths else 0
    return next((row for row, width in zip(head, widths, strict=True) if width >= max(usual, 1)), (1, []))


def count_titles(request: Request, head: Sequence[Row], header: Row, origin: str) -> int:
    """How many rows above the header hold text. One that looks like a record is not passed over."""
    if request.source.header_row is not None:
        return 0
    titles = [(line, cells) for line, cells in head if line < header[0] and not is_blank(cells)]
    width = sum(bool(cell.strip()) for cell in header[1])
    for line, cells in titles:
        if sum(bool(cell.strip()) for cell in cells) >= width > 1 and re.search(r"\d", "".join(cells[:1])):
            raise request.problem(
                origin,
                f"row {line} looks like a record but stands above the header, in row {header[0]}. Move the "
                f"header to the top, or set `header_row: {header[0]}` to leave out the rows above it.",
            )
    return len(titles)


def open_sheets(request: Request, sheets: Sequence[Sheet]) -> RawTable:
    """The sheets as one table of text, read row by row."""
    columns = list(dict.fromkeys(column for sheet in sheets for column in sheet.positions))
    return RawTable(
        origin=sheets[0].origin if len(sheets) == 1 else request.source.from_,
        types=dict.fromkeys(columns, "VARCHAR"),
        batches=lambda: _batches(request, sheets),
        printed=True,
        find=lambda column, value: _find(sheets, column, value),
        notes=tuple(
            f"{sheet.origin}: {sheet.titles} {sheet.unit}(s) of titles above the header are not read."
            for sheet in sheets
            if sheet.titles
        ),
    )


def _records(request: Request, sheet: Sheet) -> Iterator[list[str]]:
    """The cells of each row. Totals are refused, not passed over, since subtotals may stand above them."""
    last = None
    for last in sheet.rows():
        yield last[1]
    if last and is_total(request, last[1], sheet.positions):
        raise request.problem(
            f"{sheet.origin}, {sheet.unit} {last[0]}",
            "this is a row of totals, not a record. Remove it, and any subtotals above it.",
        )


def _batches(request: Request, sheets: Sequence[Sheet]) -> Iterator[pa.Table]:
    for sheet in sheets:
        rows = _records(request, sheet)
        size = _BATCH_CELLS // (max(sheet.positions.values(), default=0) + 1) + 1
        while sheet.positions and (batch := list(islice(rows, size))):
            yield pa.table(
                {
                    name: pa.array([row[at] for row in batch], pa.string())
                    for name, at in sheet.positions.items()
                }
            )


def _find(sheets: Sequence[Sheet], column: str, value: str) -> str | None:
    for sheet in sheets:
        for line, cells in sheet.rows() if column in sheet.positions else ():
            cell = cells[sheet.positions[column]].strip()
            if cell == value or (cell.startswith(value) and ":" in cell):  # with a time of day
                return f"{sheet.origin}, {sheet.unit} {line}"
    return None
