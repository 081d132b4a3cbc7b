"""Cells of a worksheet whose value a spreadsheet shows but the file does not hold.

openpyxl's streaming reader gives them as blank or 0 and tells of no merge, so the sheet's XML is read here.
"""

import fnmatch
import re
from collections.abc import Collection, Iterator
from typing import Any
from xml.etree.ElementTree import Element, iterparse

from openpyxl.utils.cell import range_boundaries

_UNCALCULATED = (
    "holds a formula that has never been calculated. Open the workbook in Excel or LibreOffice and save it."
)
_MERGED = "are merged, so only the first holds the value. Unmerge them, and fill in each."


def first_hidden_value(sheet: Any, header_row: int, positions: Collection[int]) -> str | None:
    """What is wrong with the first such cell below the header, among the columns at these positions."""
    for cells, fault in _hidden_values(sheet):
        left, top, right, _ = range_boundaries(cells)
        if top > header_row and any(left <= at + 1 <= right for at in positions):
            return fault
    return None


def _hidden_values(sheet: Any) -> Iterator[tuple[str, str]]:
    # A library that cannot calculate asks for that on opening, and may store 0 until then.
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
