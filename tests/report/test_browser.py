"""The `page` fixture fails a test on any console error, dialog or outside request."""

from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest

from hdps_duck.report.contents import contents, view_of
from hdps_duck.report.page import render_page
from tests.browser import browser, page  # noqa: F401
from tests.report.pages import address_of, opened, settle, squeezed  # noqa: F401
from tests.report.studies import (
    FRAILTY,
    HOSTILE,
    LONG_ANALYSES,
    LONG_ARMS,
    LONG_OUTCOMES,
    grid,
    hostile,
    long_names,
    planted,
)

pytestmark = pytest.mark.browser
expect = pytest.importorskip("playwright.sync_api").expect
CODES = "tbody tr:visible td:nth-child(3)"


@pytest.fixture
def tab(page, address_of):  # noqa: F811
    return opened(page, address_of(hostile))


@pytest.fixture
def long_tab(page, address_of):  # noqa: F811
    return opened(page, address_of(long_names))


def test_hostile_labels_stay_text_in_every_view(tab):
    assert tab.title() == tab.inner_text("h1") == HOSTILE
    for outcome in (1, 0):
        for target in (1, 0):
            tab.select_option("#outcome", index=outcome)
            tab.select_option("#target", index=target)
            settle(tab)
            assert tab.locator(".chart").count() == tab.locator(".chart svg.marks").count() > 10
    point = tab.locator("[data-name='bross scores'] .mark-symbol.role-mark path[aria-label*=onerror]")
    point.hover(force=True)
    assert HOSTILE in tab.inner_text("#vg-tooltip-element")
    assert tab.locator("img").count() == 0


def test_the_switch_changes_the_answer(tab):
    tab.select_option("#target", label="new vs old")
    tab.select_option("#outcome", label="weight")
    row = hostile().estimates.query("target == 'new' and outcome == 'weight' and analysis == 'hdps'").iloc[0]
    assert tab.inner_text(".headline h3") == "new compared with old: weight"
    assert float(tab.inner_text(".answers strong").replace("−", "-")) == pytest.approx(
        row.estimate, abs=0.005
    )


def test_a_view_has_an_address_that_survives_going_back_and_reloading(tab):
    def shown():
        tab.wait_for_function("new Promise((resume) => setTimeout(resume, 50, true))")
        settle(tab)
        return tab.inner_text("#target option:checked"), tab.inner_text(".headline h3")

    chosen = ("new vs old", "new compared with old: weight")
    tab.select_option("#target", label="new vs old")
    tab.select_option("#outcome", label="weight")
    tab.click("nav li:not([hidden]) a")
    address = tab.url
    tab.goto("about:blank")
    tab.go_back()
    assert shown() == chosen
    tab.goto("about:blank")
    tab.goto(address)
    assert shown() == chosen
    tab.select_option("#outcome", index=0)
    tab.go_back()
    tab.go_forward()
    assert shown() == ("new vs old", f"new compared with old: {HOSTILE}")


def test_a_table_sorts_pages_and_searches(tab):
    table = tab.locator("figure.table", has_text="Every candidate covariate")
    ranks = table.locator("tr:visible td:first-child")
    table.get_by_role("button", name="Next").click()
    assert ranks.all_inner_texts()[0] == "16"
    for _ in ("ascending", "descending"):
        table.get_by_role("button", name="Rank").click()
    assert ranks.all_inner_texts() == [str(rank) for rank in range(25, 10, -1)]
    table.get_by_role("searchbox").fill("illness c17")
    assert table.locator(CODES).all_inner_texts() == ["C17"]


def test_a_search_reads_codes_and_labels_and_puts_the_exact_match_first(long_tab):
    table = long_tab.locator("[data-name=candidates]")
    assert "1.001" in table.locator("tbody").text_content()
    table.get_by_role("searchbox").fill("dx 001")
    exact, *others = table.locator(CODES).all_inner_texts()
    assert (exact, sorted(others)) == ("001", ["0012", "1001"])


def test_a_search_for_a_candidate_that_had_no_room_says_where_it_is(page, tmp_path):  # noqa: F811
    view = replace(view_of(hostile()), room=20)
    (tmp_path / "report.html").write_text(render_page(view, contents(view)), encoding="utf-8")
    table = opened(page, (tmp_path / "report.html").as_uri()).locator("[data-name=candidates]")
    left_out = view.samples[0]["covariates"]["code"].iloc[-1]
    table.get_by_role("searchbox").fill(f"illness {left_out} dx")
    assert table.locator("figcaption").text_content().count("20 of the 25 candidate covariates") == 1
    assert table.get_by_role("status").inner_text().endswith("Another 5 rows are only in covariates.csv.")
    assert left_out not in table.locator(CODES).all_inner_texts()


def test_sorting_by_bias_gives_the_ranking_and_a_sort_can_be_undone(long_tab):
    table = long_tab.locator("[data-name=candidates]")

    def column(name):
        place = table.locator("th button").all_inner_texts().index(name) + 1
        return [float(text) for text in table.locator(f"td:nth-child({place})").all_text_contents()]

    ranking = list(range(1, 76))
    assert column("Score") == pytest.approx(abs(np.log(column("Bias"))), abs=0.001)
    assert column("Score") == sorted(column("Score"), reverse=True)
    assert column("Bias") != sorted(column("Bias"), reverse=True)
    for heading, is_ranking in (
        ("Code", False),
        ("Bias", True),
        ("Code", False),
        ("Code", False),
        ("Code", True),
    ):
        table.get_by_role("button", name=heading).click()
        assert (column("Rank") == ranking) == is_ranking
    assert table.locator("[aria-sort]").count() == 0


def saved(tab, name, label):
    with tab.expect_download() as saving:
        tab.locator(f".chart[data-name='{name}']").get_by_role("button", name=label).click()
    return saving.value.suggested_filename, saving.value.path().read_bytes()


def test_a_saved_figure_has_its_own_name_and_says_what_it_shows_in_full(long_tab):
    names = set()
    for arm in (LONG_ARMS["a"], LONG_ARMS["b"]):  # their first 45 letters are the same
        long_tab.select_option("#target", arm)
        name, svg = saved(long_tab, "forest", "SVG")
        text = squeezed("".join(ElementTree.fromstring(svg).itertext()))
        for words in (
            f"Comparison: {arm} vs {LONG_ARMS['old']}",
            f"Outcome: {LONG_OUTCOMES['mi']}",
            *LONG_ANALYSES.values(),
        ):
            assert squeezed(words) in text
        names.add(name)
    assert len(names) == 2


def test_every_kind_of_figure_saves_as_an_image_and_none_is_cut_on_the_page(long_tab):
    charts = long_tab.locator(".chart").all()
    assert len(charts) > 18
    for chart in charts:
        assert "\N{HORIZONTAL ELLIPSIS}" not in chart.locator("svg.marks").text_content()
        name, image = saved(long_tab, chart.get_attribute("data-name"), "PNG")
        assert name.endswith(".png") and image.startswith(b"\x89PNG")
        long_tab.wait_for_timeout(110)  # Chromium drops downloads beyond ten a second


def test_a_failed_check_gives_its_cause_and_remedy_on_the_first_screen(long_tab):
    failures = long_tab.locator(".failure").all()
    assert len(failures) == 3
    for failure in failures:
        expect(failure).to_be_in_viewport(ratio=1)
        assert FRAILTY in failure.inner_text() and "Remedy: " in failure.inner_text()
    failures[0].get_by_role("link", name=FRAILTY).click()
    row = long_tab.locator("[data-name='failed checks'] .marked")
    expect(row).to_be_in_viewport()
    assert FRAILTY in row.inner_text()
    long_tab.go_back()
    expect(failures[0]).to_be_in_viewport()


def test_many_outcomes_open_on_the_overview_whose_rows_and_points_lead_to_their_views(page, address_of):  # noqa: F811
    opened(page, address_of(grid))
    overview = page.locator(".table[data-name=overview]")
    expect(overview).to_be_in_viewport()
    assert page.locator(".headline").count() == 0
    row = overview.locator("tr", has_text="y3").last
    estimate = row.locator("td").nth(3).inner_text().split()[0]
    address = row.get_by_role("link").evaluate("link => link.href")
    row.get_by_role("link").click()
    assert page.inner_text(".headline h3") == "arm 2 compared with arm 0: y3"
    assert (page.inner_text(".answers strong"), overview.count()) == (estimate, 0)
    page.go_back()
    page.locator(
        ".chart[data-name=overview] .mark-symbol path[aria-label*='y5'][aria-label*='arm 1']"
    ).click()
    assert page.inner_text(".headline h3") == "arm 1 compared with arm 0: y5"
    assert opened(page, address).inner_text(".headline h3") == "arm 2 compared with arm 0: y3"


def test_a_narrow_window_has_the_links_the_print_buttons_and_legible_charts(long_tab):
    long_tab.set_viewport_size({"width": 400, "height": 800})
    assert long_tab.evaluate("document.documentElement.scrollWidth") <= 400
    size = "(text) => parseFloat(text.getAttribute('font-size')) * text.ownerSVGElement.getScreenCTM().a"
    sizes = long_tab.eval_on_selector_all(".chart text", f"(all) => all.map({size})")
    assert min(sizes) > 9.5
    long_tab.get_by_role("button", name="Sections").click()
    for name in ("Print this view", "Print all 12 views"):
        expect(long_tab.get_by_role("button", name=name)).to_be_in_viewport()
    long_tab.get_by_role("link", name="Weights", exact=True).click()
    heading = long_tab.get_by_role("heading", name="Weights", exact=True)
    expect(heading).to_be_in_viewport()
    assert heading.bounding_box()["y"] >= long_tab.locator("nav").bounding_box()["height"]
    expect(long_tab.locator("#menu")).to_be_hidden()


def test_the_keyboard_switches_views_and_keeps_its_place_on_a_last_page(tab):
    tab.keyboard.press("Tab")
    expect(tab.get_by_role("link", name="Skip to the report")).to_be_focused()
    for key in ("Tab", "ArrowDown"):
        tab.keyboard.press(key)
    assert tab.inner_text(".headline h3").endswith("weight")
    expect(tab.locator("#outcome")).to_be_focused()
    table = tab.locator("[data-name=candidates]")
    for name, status in (("Next", "Rows 16 to 25 of 25."), ("Previous", "Rows 1 to 15 of 25.")):
        button = table.get_by_role("button", name=name)
        button.focus()
        for _ in range(3):
            tab.keyboard.press("Enter")
        expect(button).to_be_focused()
        assert table.get_by_role("status").inner_text() == status


def test_printing_everything_draws_every_view_within_the_paper(page, address_of):  # noqa: F811
    opened(page, address_of(planted))
    page.evaluate("window.print = () => { document.body.dataset.printed = true }; null")
    page.click("#print-all")
    page.wait_for_selector("body[data-printed]", timeout=120_000)
    assert page.locator(".headline").count() == 2
    assert page.locator(".chart").count() == page.locator(".chart svg.marks:visible").count()
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 688, "height": 1000})  # A4 less the margins
    assert page.evaluate("document.documentElement.scrollWidth") <= 688
