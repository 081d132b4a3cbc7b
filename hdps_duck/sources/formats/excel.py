"""Excel workbooks, read row by row and as the cells are shown."""

import fnmatch
import re
import warnings
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager, nullcontext
from datetime import date
from io import BytesIO
from itertools import islice
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, iterparse

from openpyxl import load_workbook
from openpyxl.utils.cell import range_boundaries

from hdps_duck.errors import InputError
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
)
from hdps_duck.sources.formats.unpacking import unpacked
from hdps_duck.sources.formats.working_copy import WorkingCopy
from hdps_duck.sources.lost_digits import FRACTION
from hdps_duck.sources.reader import RawTable, Request, match_columns

_UNCALCULATED = (
    "holds a formula that has never been calculated. Open the workbook in Excel or LibreOffice and save it."
)
_MERGED = "are merged, so only the first holds the value. Unmerge them, and fill in each."


class _BareFraction(str):
    """The text of a number with decimals, whose format says nothing of the zeros at its ends."""


def read_workbooks(request: Request, files: list[Path]) -> RawTable:
    """One sheet of each workbook, as one table of text."""
    copy = WorkingCopy(request)
    tables = [_open_sheet(request, file, unpacked(request, file, copy)) for file in files]
    raw = as_raw_table(request, tables)
    if request.columns and raw.types:
        copy.add_batches(raw.types, batches(request, tables))
    return copy.in_place_of(raw)


def _open_sheet(request: Request, file: Path, content: Path | BytesIO) -> CellTable:
    with _workbook(request, file, content) as book:
        rows = HEAD_ROWS + (request.source.header_row or 0)
        heads = {sheet.title: list(islice(_cells(request, sheet), rows)) for sheet in book.worksheets}
    title = _choose_sheet(request, heads, request.shown(file))
    origin = f"{request.shown(file)}, sheet {title!r}"
    header_row, header = find_header(request, heads[title])
    if is_blank(header):
        raise request.problem(origin, "it has no header. A header and the rows below it are expected.")
    positions = match_columns(request, header, origin)
    codes = {column: at for column, at in positions.items() if request.needs_zeros(column)}

    def body() -> Iterator[Row]:
        with _workbook(request, file, content) as book:
            if fault := _first_hidden_value(book[title], header_row, positions.values()):
                raise request.problem(origin, fault)
            for row, cells in _cells(request, book[title]):
                if row > header_row and not is_blank(cells):
                    filled = cells + [""] * (len(header) - len(cells))
                    _refuse_bare_fractions(request, filled, codes, f"{origin}, row {row}")
                    yield row, filled

    titles = count_titles(request, heads[title], (header_row, header), origin)
    return CellTable(origin, positions, body, titles, unit="row")


def _refuse_bare_fractions(request: Request, cells: list[str], codes: dict[str, int], place: str) -> None:
    for column, at in codes.items():
        if isinstance(cells[at], _BareFraction):
            raise request.problem(place, f"column {column!r} holds {cells[at]}, {FRACTION}")


def _choose_sheet(request: Request, heads: dict[str, list[Row]], origin: str) -> str:
    """The title of the sheet that the study names, or else of the only one with the most asked columns."""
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
def _workbook(request: Request, file: Path, content: Path | BytesIO) -> Iterator[Any]:
    try:
        with (
            warnings.catch_warnings(action="ignore", category=UserWarning),
            content.open("rb") if isinstance(content, Path) else nullcontext(content) as stream,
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
        # A spreadsheet turns 2015-01 into its first day, and shows it as Jan-15.
        is_month = value.day == 1 and "d" not in re.sub(r"\[.*?\]", "", cell.number_format.lower())
        return value.isoformat()[: 7 if is_month else 10]
    if isinstance(value, bool) or not isinstance(value, int | float):
        return str(value)
    if abs(value) >= 1e15:  # a spreadsheet keeps 15 digits, and no id or code may be written like this
        return f"{value:.14E}".replace(".", decimal)
    if zeros := re.fullmatch(r"0+(?:\.(0+))?", cell.number_format):
        padded = f"{value:0{len(zeros[0])}.{len(zeros[1] or '')}f}"
        if float(padded) == value:
            return padded.replace(".", decimal)
    text = repr(value).removesuffix(".0").replace(".", decimal)
    return _BareFraction(text) if value % 1 else text


def _first_hidden_value(sheet: Any, header_row: int, positions: Collection[int]) -> str | None:
    """What is wrong with the first asked cell whose value a spreadsheet shows but the file does not hold."""
    for cells, fault in _hidden_values(sheet):
        left, top, right, _ = range_boundaries(cells)
        if top > header_row and any(left <= at + 1 <= right for at in positions):
            return fault
    return None


def _hidden_values(sheet: Any) -> Iterator[tuple[str, str]]:
    """The range and the fault of merged cells, and of formulas that were never calculated.

    openpyxl's streaming reader gives them as blank or 0 and hides merges, so the sheet's XML is read here.
    """
    # A library that cannot calculate formulas asks Excel to do it on opening, and may store 0 until then.
    archive = sheet.parent._archive
    settings = b"".join(map(archive.read, fnmatch.filter(archive.namelist(), "*workbook*.xml")))
    stores_zeros = re.search(rb"""fullCalcOnLoad=["'](1|true)""", settings) is not None
    with sheet._get_source() as source:
        for _, element in iterparse(source):
            tag = element.tag.rpartition("}")[2]
            if tag == "c" and _is_uncalculated(element, stores_zeros):
                yield element.attrib["r"], f"cell {element.attrib['r']} {_UNCALCULATED}"
            elif tag == "mergeCell":
                yield element.attrib["ref"], f"the cells {element.attrib['ref']} {_MERGED}"
            elif tag == "row":
                element.clear()


def _is_uncalculated(cell: Element, stores_zeros: bool) -> bool:
    if not any(child.tag.endswith("}f") for child in cell):
        return False
    saved = cell.findtext("{*}v")
    return saved is None or (saved == "" and cell.get("t") != "str") or (saved == "0" and stores_zeros)
