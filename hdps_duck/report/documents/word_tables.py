"""A table in Word, as journals set them: three rules, headings on every sheet, and columns that fit."""

import unicodedata
from collections.abc import Iterable
from heapq import nlargest
from itertools import groupby
from typing import Any

import numpy as np
from docx.enum.table import WD_CELL_VERTICAL_ALIGNMENT
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import Emu, Length, Pt
from docx.text.paragraph import Paragraph

from hdps_duck.report.blocks import Table
from hdps_duck.report.documents.captions import xml_text

EM, CELL_MARGINS = Pt(9), Pt(9)  # the size of a cell's type, and a little more than its margins
LONGEST_WORD, LONGEST_LINE = 15 * EM, 28 * EM  # a column is not widened for more
BOLD = 1.1  # how much wider a heading's type is
KEPT_TOGETHER = 40  # a table with no more rows is not split between sheets
LONG_CELL = 600  # characters


def element(tag: str, **attributes: str) -> Any:
    return OxmlElement(f"w:{tag}", {qn(f"w:{name}"): value for name, value in attributes.items()})


def styled(paragraph: Paragraph, style: str) -> Paragraph:
    """The style is given by its id, since finding it by name takes longer than writing a cell."""
    paragraph._p.style = style
    return paragraph


def draw_table(document: Any, block: Table, room: int) -> None:
    table = document.add_table(rows=0, cols=block.cells.shape[1], style="Journal Table")
    table.autofit = False
    for column, width in zip(table.columns, _column_widths(block, room), strict=True):
        column.width = width
    styles = ["CellWords" if words else "CellNumber" for words in block.text_columns]
    groups, headings = _heading_rows(block)
    if any(groups):
        _add_spanning_row(table, groups)
    for cell in _add_row(table, headings, styles, is_heading=True, keep=True):
        _underline(cell)
    rows = len(block.cells)
    is_short = rows <= KEPT_TOGETHER and sum(map(len, block.cells.to_numpy().flat)) < 5 * LONG_CELL
    for place, texts in enumerate(block.cells.to_numpy()):
        # The last row stays with the note.
        _add_row(table, texts, styles, keep=is_short or place == rows - 1)


def _add_row(
    table: Any, texts: Iterable[str], styles: list[str], *, keep: bool, is_heading: bool = False
) -> list[Any]:
    """Add a row and return its cells. It stays on the sheet of the next row if it is to `keep`."""
    row = table.add_row()
    properties = row._tr.get_or_add_trPr()
    # A row that is kept whole is cut off if it is taller than a sheet.
    if max(map(len, texts)) < LONG_CELL:
        properties.append(element("cantSplit"))
    if is_heading:
        properties.append(element("tblHeader"))  # repeats it on every sheet
    cells = list(row.cells)
    for cell, text, style in zip(cells, texts, styles, strict=True):
        paragraph = styled(cell.paragraphs[0], style)
        run = paragraph.add_run(xml_text(text))
        if keep:
            paragraph.paragraph_format.keep_with_next = True
        if is_heading:
            run.bold, cell.vertical_alignment = True, WD_CELL_VERTICAL_ALIGNMENT.BOTTOM
    return cells


def _heading_rows(block: Table) -> tuple[list[str], list[str]]:
    """Neighbours such as `Before: A` and `Before: B` become `Before`, above `A` and `B`."""
    groups, headings = [], []
    for start, run in groupby(block.cells.columns, lambda heading: heading.partition(": ")[0]):
        columns = list(run)
        is_group = len(columns) > 1 and all(": " in heading for heading in columns)
        groups += [start if is_group else ""] * len(columns)
        headings += [heading.removeprefix(f"{start}: ") if is_group else heading for heading in columns]
    return groups, headings


def _add_spanning_row(table: Any, groups: list[str]) -> None:
    firsts = [group if group not in groups[place - 1 : place] else "" for place, group in enumerate(groups)]
    cells = _add_row(table, firsts, ["CellSpanning"] * len(groups), is_heading=True, keep=True)
    for group, run in groupby(zip(groups, cells, strict=True), lambda pair: pair[0]):
        if group:
            (_, first), *_, (_, last) = run
            for paragraph in (merged := first.merge(last)).paragraphs[1:]:
                merged._tc.remove(paragraph._p)
            _underline(merged)


def _underline(cell: Any) -> None:
    borders = element("tcBorders")
    borders.append(element("bottom", val="single", sz="4", color="000000"))
    cell._tc.tcPr.find(qn("w:vAlign")).addprevious(borders)


# Widths


def least_width(block: Table) -> float:
    return _width_ranges(block)[0].sum()


def _column_widths(block: Table, room: int) -> list[Length]:
    """Each column gets the least that it needs, and the rest of the room goes to those that would wrap."""
    least, most = _width_ranges(block)
    share = np.clip((room - least.sum()) / max((most - least).sum(), 1), 0, 1)
    widths = least + share * (most - least)
    return [Emu(round(width)) for width in widths * room / widths.sum()]


def _width_ranges(block: Table) -> tuple[np.ndarray, np.ndarray]:
    """The least and the most that each column needs. Words may wrap, and a number with its interval not."""
    least, most = [], []
    columns = zip(_heading_rows(block)[1], block.cells.to_numpy().T, block.text_columns, strict=True)
    for heading, texts, has_words in columns:
        whole = _widest(texts)
        line = min(whole, LONGEST_LINE)
        word = min(max(BOLD * _widest(heading.split()), _widest(" ".join(texts).split())), LONGEST_WORD)
        # No heading and no cell should need more than about four lines.
        narrow = min(BOLD * _widest([heading]), LONGEST_LINE) / 4
        least.append(max(word, narrow, line / 3 if has_words else line))
        # A column of whole paragraphs asks for more than a line, but less than in proportion.
        most.append(max(least[-1], (line * whole) ** 0.5, min(BOLD * _widest([heading]), LONGEST_WORD)))
    return np.array(least) + CELL_MARGINS, np.array(most) + CELL_MARGINS


def _widest(texts: Iterable[str]) -> float:
    return max((EM * sum(map(_ems, text)) for text in nlargest(20, texts, key=len)), default=0)


def _ems(character: str) -> float:
    """About how wide a character of Times is, and if anything too wide."""
    if character in " .,:;()fijlrt":
        return 0.32
    if character in "%MWmw" or unicodedata.east_asian_width(character) in "WF":
        return 0.95
    return 0.72 if character.isupper() else 0.5 if character.isascii() else 0.58
