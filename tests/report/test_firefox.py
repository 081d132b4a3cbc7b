"""The report's main paths in Firefox."""

import base64
import time

import pytest

from tests.firefox import firefox  # noqa: F401
from tests.report.pages import address_of, assert_printed_whole, sheets_of, squeezed, tables_of  # noqa: F401
from tests.report.studies import FRAILTY, LONG_ARMS, LONG_OUTCOMES, grid, long_names

pytestmark = pytest.mark.browser
CSS, LINK = "css selector", "link text"


def eventually(check):
    deadline = time.monotonic() + 60
    while not (found := check()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


def texts(session, selector):
    script = "return [...document.querySelectorAll(arguments[0])].map((each) => each.textContent.trim())"
    return session.execute_script(script, [selector])


def settle(session):
    eventually(lambda: texts(session, "body[data-ready=true] h1"))


@pytest.fixture
def session(firefox, address_of):  # noqa: F811
    firefox.navigate("about:blank")
    firefox.navigate(address_of(long_names))
    settle(firefox)
    return firefox


def test_a_view_is_drawn_and_survives_going_back(session):
    session.find_elements(CSS, "#target option")[2].click()
    settle(session)
    assert len(texts(session, ".chart")) == len(texts(session, ".chart svg.marks")) > 10
    session.navigate("about:blank")
    session.go_back()
    eventually(lambda: texts(session, ".headline h3")[0].startswith(LONG_ARMS["c"]))
    assert texts(session, "#target option:checked")[0].startswith(LONG_ARMS["c"])


def test_a_search_finds_the_code_and_printing_still_gives_every_row(session):
    session.find_element(CSS, "[data-name=candidates] input").send_keys("dx 001")
    assert texts(session, "[data-name=candidates] tr:not(.off) td:nth-child(3)")[0] == "001"
    sheets = sheets_of(base64.b64decode(session._send_message("WebDriver:Print", {}, key="value")))
    tables = tables_of(long_names(), LONG_OUTCOMES["mi"], LONG_ARMS["a"])
    taken = {table.name: assert_printed_whole(table, sheets) for table in tables}
    assert taken["candidates"] > 1
    assert squeezed("Cumulative risk") in "".join(sheets)


def test_a_failed_check_leads_to_its_covariate(session):
    session.find_element(LINK, FRAILTY).click()
    assert FRAILTY in texts(session, "[data-name='failed checks'] .marked td")


def test_a_saved_figure_names_its_comparison(session):
    session.find_element(CSS, "[data-name='balance by rank'] button").click()
    (saved,) = eventually(lambda: [each for each in session.downloads.glob("*.svg") if each.stat().st_size])
    assert f"Comparison: {LONG_ARMS['a']}" in saved.read_text(encoding="utf-8")


def test_the_overview_leads_to_a_view_and_back(firefox, address_of):  # noqa: F811
    firefox.navigate(address_of(grid))
    settle(firefox)
    firefox.find_elements(LINK, "y3")[1].click()
    assert texts(firefox, ".headline h3") == ["arm 2 compared with arm 0: y3"]
    firefox.go_back()
    eventually(lambda: texts(firefox, "table a") and not texts(firefox, ".headline"))
