"""Excel workbooks, read row by row and as the cells are shown."""

import re
import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import date
from itertools import islice
from pathlib import Path
from typing import Any

from openpyxl import load_workbook

from hdps_duck.errors import InputError
from hdps_duck.warehouse.files.columns import match_columns
from hdps_duck.warehouse.files.hidden_cells import first_hidden_value
from hdps_duck.warehouse.files.records import RawTable, Request
from hdps_duck.warehouse.files.sheets import (
    HEAD_ROWS,
    Row,
    Sheet,
    count_titles,
    find_header,
    header_score,
    is_blank,
    open_sheets,
)


def open_workbooks(request: Request, files: list[Path]) -> RawTable:
    """One sheet of each workbook, as one table of text."""
    return open_sheets(request, [_open_sheet(request, file) for file in files])


def _open_sheet(request: Request, file: Path) -> Sheet:
    with _workbook(request, file) as book:
        rows = HEAD_ROWS + (request.source.header_row or 0)
        heads = {sheet.title: list(islice(_cells(request, sheet), rows)) for sheet in book.worksheets}
    title = _choose_sheet(request, heads, request.shown(file))
    origin = f"{request.shown(file)}, sheet {title!r}"
    header_row, header = find_header(request, heads[title])
    if is_blank(header):
        raise request.problem(origin, "it has no header. A header and the rows below it are expected.")
    positions = match_columns(request, header, origin)

    def body() -> Iterator[Row]:
        with _workbook(request, file) as book:
            if fault := first_hidden_value(book[title], header_row, positions.values()):
                raise request.problem(origin, fault)
            for row, cells in _cells(request, book[title]):
                if row > header_row and not is_blank(cells):
                    yield row, cells + [""] * (len(header) - len(cells))

    titles = count_titles(request, heads[title], (header_row, header), origin)
    return Sheet(origin, positions, body, titles, unit="row")


def _choose_sheet(request: Request, heads: dict[str, list[Row]], origin: str) -> str:
    if (asked := request.source.sheet) is not None:
        fitting = [title for title in heads if title.strip().lower() == asked.strip().lower()]
        if not fitting:
            raise request.problem(origin, f"there is no sheet {asked!r}. The sheets are {', '.join(heads)}.")
        return fitting[0]
    scores = {title: header_score(request, find_header(request, head)[1]) for title, head in heads.items()}
    best = max(scores, key=lambda title: scores[title])
    fitting = [title for title, score in scores.items() if score[0] == scores[best][0] > 0]
    if len(fitting) > 1:
        sheets = " and ".join(map(repr, fitting))
        raise request.problem(origin, f"the sheets {sheets} fit alike. Name one, as in `sheet: {best}`.")
    return best


@contextmanager
def _workbook(request: Request, file: Path) -> Iterator[Any]:
    try:
        with (
            warnings.catch_warnings(action="ignore", category=UserWarning),
            file.open("rb") as stream,
            closing(load_workbook(stream, read_only=True, data_only=True)) as book,
        ):
            yield book
    except InputError:
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML parsers raise
        raise request.problem(
            request.shown(file),
            f"this is not a whole .xlsx workbook ({error}). Save it again as .xlsx, with no password.",
        ) from None


def _cells(request: Request, sheet: Any) -> Iterator[Row]:
    sheet.reset_dimensions()  # some programs record a wrong size, which would hide rows
    decimal = request.source.decimal or "."
    for number, row in enumerate(sheet.iter_rows(), 1):
        yield number, [_shown(cell, decimal) for cell in row]


def _shown(cell: Any, decimal: str) -> str:
    """A cell's text. A number keeps the zeros that its format adds, so that 001 and 250.00 stay codes."""
    value = cell.value
    if value is None or isinstance(value, str):
        return value or ""
    if isinstance(value, date):
        return value.isoformat()[:10]
    if isinstance(value, bool) or not isinstance(value, int | float):
        return str(value)
    if zeros := re.fullmatch(r"0+(?:\.(0+))?", cell.number_format):
        padded = f"{value:0{len(zeros[0])}.{len(zeros[1] or '')}f}"
        if float(padded) == value:
            return padded.replace(".", decimal)
    return repr(value).removesuffix(".0").replace(".", decimal)
