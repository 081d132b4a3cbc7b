"""What Chromium prints, read back from the PDF."""

import pytest

from tests.browser import browser, page  # noqa: F401
from tests.report.pages import address_of, assert_printed_whole, opened, sheets_of, squeezed, tables_of  # noqa: F401
from tests.report.studies import LONG_ARMS, LONG_OUTCOMES, grid, long_names

pytestmark = pytest.mark.browser
CANDIDATES = "figure[data-name=candidates]"


@pytest.fixture
def tab(page, address_of):  # noqa: F811
    return opened(page, address_of(long_names))


@pytest.fixture(scope="module")
def first_tables():
    return tables_of(long_names(), LONG_OUTCOMES["mi"], LONG_ARMS["a"])


def printed(tab):
    return sheets_of(tab.pdf(format="A4"))


def test_every_row_of_every_table_is_printed_under_its_headings(tab, first_tables):
    assert tab.locator(f"{CANDIDATES} tbody tr:visible").count() == 15
    sheets = printed(tab)
    taken = {table.name: assert_printed_whole(table, sheets) for table in first_tables}
    assert len(taken) > 20
    assert taken["candidates"] > 1
    assert squeezed("Balance failed.") in sheets[0]


def test_a_search_a_sort_and_a_later_page_lose_no_row_on_paper(tab, first_tables):
    for box in tab.get_by_role("searchbox").all():
        box.fill("dx 001")
    tab.locator(CANDIDATES).get_by_role("searchbox").fill("dx 0")
    tab.locator(CANDIDATES).get_by_role("button", name="Code").click()
    tab.locator(CANDIDATES).get_by_role("button", name="Next").click()
    on_screen = tab.locator(f"{CANDIDATES} tbody tr:visible").all_inner_texts()
    sheets = printed(tab)
    for table in first_tables:
        assert_printed_whole(table, sheets)
    assert tab.locator(f"{CANDIDATES} tbody tr:visible").all_inner_texts() == on_screen


def test_printing_from_the_browser_just_after_a_switch_gives_that_view_with_its_charts(tab):
    tab.evaluate("window.setTimeout = () => {}; null")  # holds the drawing back, as a slow machine would
    tab.select_option("#outcome", LONG_OUTCOMES["stroke"])
    tab.select_option("#target", LONG_ARMS["c"])
    assert tab.locator(".chart svg.marks").count() < tab.locator(".chart").count() / 2
    sheets = printed(tab)
    for table in tables_of(long_names(), LONG_OUTCOMES["stroke"], LONG_ARMS["c"]):
        assert_printed_whole(table, sheets)
    text = "".join(sheets)
    for axis in (
        "Cumulative risk",
        "Share of the arm",
        "Absolute SMD after adjustment",
        "Risk ratio with treatment",
    ):
        assert squeezed(axis) in text


def test_the_overview_prints_every_outcome(page, address_of):  # noqa: F811
    (overview,) = (table for table in tables_of(grid(), "", "") if table.name == "overview")
    assert len(overview.cells) > overview.page_size
    assert_printed_whole(overview, printed(opened(page, address_of(grid))))


def test_no_table_is_wider_than_the_paper(tab):
    tab.emulate_media(media="print")
    tab.set_viewport_size({"width": 688, "height": 1000})  # A4 less the margins
    assert tab.evaluate("document.documentElement.scrollWidth") <= 688
