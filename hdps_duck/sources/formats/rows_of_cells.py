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
class CellTable:
    """One file's or worksheet's rows below the header, and where the asked columns are in them."""

    origin: str
    positions: dict[str, int]
    rows: Callable[[], Iterator[Row]]
    titles: int = 0  # how many rows of text stand above the header
    unit: str = "line"  # what a message calls a row


def is_blank(cells: Sequence[str]) -> bool:
    """Whether a row holds nothing."""
    return not "".join(cells).strip()


def is_total(request: Request, cells: Sequence[str], positions: Mapping[str, int]) -> bool:
    """Whether a row begins with a word like Total, and lacks an id, date or other value that a record has."""
    label = next((cell.strip() for cell in cells if cell.strip()), "")
    if not _TOTAL.fullmatch(label):
        return False
    asked = {column: "".join(cells[at : at + 1]).strip() for column, at in positions.items()}
    return any(
        not value or (value == label and request.columns[column] in {"id", "integer", "date", "number"})
        for column, value in asked.items()
    )


def header_score(request: Request, cells: Sequence[str]) -> tuple[int, int]:
    """How like a header a row is: how many asked columns it names, then how many words it has."""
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
    """How many rows above the header hold text. One that looks like a record is an error."""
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


def as_raw_table(request: Request, tables: Sequence[CellTable]) -> RawTable:
    """The description of these tables as one table of text. Their rows have yet to be copied."""
    columns = list(dict.fromkeys(column for table in tables for column in table.positions))
    return RawTable(
        origin=tables[0].origin if len(tables) == 1 else request.source.from_,
        types=dict.fromkeys(columns, "VARCHAR"),
        is_printed=True,
        find=lambda column, value: _find(tables, column, value),
        notes=tuple(
            f"{table.origin}: {table.titles} {table.unit}(s) of titles above the header are not read."
            for table in tables
            if table.titles
        ),
    )


def _records(request: Request, table: CellTable) -> Iterator[list[str]]:
    """The cells of each row. Totals are refused, not passed over, since subtotals may stand above them."""
    last = None
    for last in table.rows():
        yield last[1]
    if last and is_total(request, last[1], table.positions):
        raise request.problem(
            f"{table.origin}, {table.unit} {last[0]}",
            "this is a row of totals, not a record. Remove it, and any subtotals above it.",
        )


def batches(request: Request, tables: Sequence[CellTable]) -> Iterator[pa.Table]:
    """The asked columns of every row, some thousands of rows at a time."""
    for table in tables:
        rows = _records(request, table)
        size = _BATCH_CELLS // (max(table.positions.values(), default=0) + 1) + 1
        while table.positions and (batch := list(islice(rows, size))):
            yield pa.table(
                {
                    name: pa.array([row[at] for row in batch], pa.string())
                    for name, at in table.positions.items()
                }
            )


def _find(tables: Sequence[CellTable], column: str, value: str) -> str | None:
    """The file and line at which a column first holds a value."""
    for table in tables:
        for line, cells in table.rows() if column in table.positions else ():
            cell = cells[table.positions[column]].strip()
            if cell == value or (value and cell.startswith(value) and ":" in cell):  # with a time of day
                return f"{table.origin}, {table.unit} {line}"
    return None
