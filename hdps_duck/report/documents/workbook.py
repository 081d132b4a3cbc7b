"""The workbook: every table of the report, with a sheet for each number. Every cell is text."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, zip_longest
from pathlib import Path
from typing import Any

from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.styles import Alignment, Border, Font, NamedStyle, Side
from openpyxl.utils import get_column_letter
from openpyxl.worksheet.hyperlink import Hyperlink

from hdps_duck.report.blocks import Chapter, Table
from hdps_duck.report.documents.captions import xml_text
from hdps_duck.report.outline import displays, label_order, series_label

LONGEST_CELL = 32_000  # characters; Excel holds 32,767
NARROWEST, WIDEST = 10, 60  # characters


def write_workbook(title: str, notes: Sequence[str], chapters: Sequence[Chapter], path: Path) -> None:
    tables = sorted((block for _, block in displays(chapters) if isinstance(block, Table)), key=label_order)
    series = {label: list(group) for label, group in groupby(tables, series_label)}
    book = Workbook(write_only=True)
    book.properties.creator, book.properties.title = "", xml_text(title)
    for style in _styles():
        book.add_named_style(style)
    _write_contents(book.create_sheet("Contents"), title, notes, series)
    for label, members in series.items():
        _write_tables(book.create_sheet(label), members)
    book.save(path)


def _styles() -> Iterator[NamedStyle]:
    """Their format is that of text, so that a cell which is edited does not turn into a formula or a date."""
    plain, bold, rule = Font(name="Arial", size=10), Font(name="Arial", size=10, bold=True), Side("thin")
    yield NamedStyle("Caption", bold, number_format="@")
    yield NamedStyle("Remark", Font(name="Arial", size=9, italic=True), number_format="@")
    for side in ("left", "right"):
        at_top, at_foot = (Alignment(side, vertical, wrap_text=True) for vertical in ("top", "bottom"))
        yield NamedStyle(f"Cell {side}", plain, alignment=at_top, number_format="@")
        border = Border(top=rule, bottom=rule)
        yield NamedStyle(f"Heading {side}", bold, border=border, alignment=at_foot, number_format="@")


def _write_contents(sheet: Any, title: str, notes: Sequence[str], series: dict[str, list[Table]]) -> None:
    sheet.column_dimensions["A"].width, sheet.column_dimensions["B"].width = 14, 2 * WIDEST
    _append(sheet, [title], ["Caption"])
    for note in notes:
        _append(sheet, [note], ["Remark"])
    sheet.append([])
    for label, (first, *others) in series.items():
        link = _cell(sheet, label, "Caption")
        link.hyperlink = Hyperlink(ref="", location=f"'{label}'!A1")
        more = f", and {len(others):,} more like it" if others else ""
        sheet.append([link, _cell(sheet, first.title + more, "Cell left")])


def _write_tables(sheet: Any, tables: list[Table]) -> None:
    """The tables of one number, each below the last, with its caption and its note."""
    lengths = (table.cells.map(len).max().fillna(0) for table in tables)
    for place, column in enumerate(zip_longest(*lengths, fillvalue=0), start=1):
        sheet.column_dimensions[get_column_letter(place)].width = min(max(*column, NARROWEST), WIDEST) + 4
    if len(tables) == 1:
        sheet.freeze_panes = "A3"
    for table in tables:
        sides = ["left" if words else "right" for words in table.text_columns]
        _append(sheet, [f"{table.label}. {table.title}"], ["Caption"])
        _append(sheet, table.cells.columns, [f"Heading {side}" for side in sides])
        styles = [f"Cell {side}" for side in sides]
        for texts in table.cells.to_numpy():
            _append(sheet, texts, styles)
        _append(sheet, [table.note], ["Remark"])
        sheet.append([])


def _append(sheet: Any, texts: Iterable[str], styles: list[str]) -> None:
    """Add a row. Text that is too long for a cell goes on in the cell below."""
    for start in range(0, max(map(len, texts)), LONGEST_CELL):
        pieces = (text[start : start + LONGEST_CELL] for text in texts)
        sheet.append([_cell(sheet, piece, style) for piece, style in zip(pieces, styles, strict=True)])


def _cell(sheet: Any, text: str, style: str) -> Any:
    cell = WriteOnlyCell(sheet, xml_text(text))
    cell.data_type = "s"  # openpyxl would take `=1+1` for a formula, and `#N/A` for an error
    cell.style = style
    return cell
