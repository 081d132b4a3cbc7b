"""The report's pages as files, and how the browser tests read them on the screen and on paper."""

import io
import re

import pytest
from pypdf import PdfReader

from hdps_duck.report.blocks import Table
from hdps_duck.report.contents import contents, view_of

_FILES = {}


@pytest.fixture
def address_of(tmp_path_factory):
    """Gives the address of the report of a study of `studies`, which is drawn once."""

    def address(study):
        if study not in _FILES:
            _FILES[study] = tmp_path_factory.mktemp("report") / "report.html"
            study().report(_FILES[study])
        return _FILES[study].as_uri()

    return address


def settle(tab):
    tab.wait_for_selector("body[data-ready=true]", timeout=120_000)


def opened(tab, address):
    tab.goto(address)
    settle(tab)
    return tab


def shown_in_chromium(tab, result, folder):
    result.report(folder / "report.html")
    return opened(tab, (folder / "report.html").as_uri())


def tables_of(result, outcome, target):
    """The tables of one view."""
    panels = (panel for chapter in contents(view_of(result)) for panel in chapter.panels)
    chosen = (panel for panel in panels if panel.outcome in ("", outcome) and panel.target in ("", target))
    return [block for panel in chosen for block in panel.blocks if isinstance(block, Table)]


def squeezed(text):
    """Without its spaces, since a PDF breaks lines and words where it likes."""
    return re.sub(r"\s+", "", text).replace("\N{LATIN SMALL LIGATURE FI}", "fi").replace("\ufb02", "fl")


def sheets_of(pdf):
    return [squeezed(sheet.extract_text()) for sheet in PdfReader(io.BytesIO(pdf)).pages]


def assert_printed_whole(table, sheets):
    """Every row is on a sheet that has the table's headings. Returns how many sheets the table takes."""
    heading, used = squeezed("".join(table.cells.columns)), set()
    start = next(
        place for place, sheet in enumerate(sheets) if squeezed(f"{table.label}.{table.title}") in sheet
    )
    for cells in table.cells.to_numpy():
        row = squeezed("".join(cells))
        found = [place for place, sheet in enumerate(sheets) if place >= start and row in sheet]
        assert found, f"{table.label} lacks the row {list(cells)}"
        assert heading in sheets[found[0]], f"{table.label} has no headings on sheet {found[0] + 1}"
        used.add(found[0])
    return len(used)
