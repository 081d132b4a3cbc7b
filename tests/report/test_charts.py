"""Every chart, drawn as the export draws it from a study whose names are all long."""

import re
from itertools import pairwise
from xml.etree import ElementTree

import pandas as pd
import pytest
import vl_convert
from hypothesis import given
from hypothesis import strategies as st

from hdps_duck.report import charts, wording
from hdps_duck.report.blocks import Figure
from hdps_duck.report.contents import contents, view_of
from tests.report.pages import squeezed
from tests.report.studies import FRAILTY, LONG_ANALYSES, LONG_ARMS, LONG_OUTCOMES, grid, long_names

PRINTED_POINTS = 16 / 2.54 * 72  # a figure is printed at most 16 cm wide


@given(st.text("aW 語-", max_size=200), st.integers(5, 60))
def test_wrapping_loses_nothing_and_keeps_to_the_width(text, width):
    lines = wording.wrapped(text, width).split("\n")
    assert "".join(lines).replace(" ", "") == text.replace(" ", "")
    assert max(map(len, lines)) <= width


def test_rows_that_no_sheet_would_hold_are_shared_out_among_several_figures():
    points = pd.DataFrame({"name": [f"{FRAILTY} {number // 2}" for number in range(80)], "x": range(80)})
    parts = list(
        charts.row_figures("a", "A", lambda height: {"height": height}, points, "", label="name", width=260)
    )
    assert [part.title for part in parts] == ["A (part 1 of 3)", "A (part 2 of 3)", "A (part 3 of 3)"]
    assert pd.concat(part.rows for part in parts)["x"].tolist() == list(range(80))
    assert all(part.rows["y"].max() < part.chart["height"] <= charts.TALLEST for part in parts)


@pytest.fixture(scope="module")
def drawn():
    """The SVG of each figure of the first view and of the overview, by its name."""
    panels = [
        panel for study in (long_names, grid) for each in contents(view_of(study())) for panel in each.panels
    ]
    first = [
        each
        for each in panels
        if each.outcome in ("", LONG_OUTCOMES["mi"]) and each.target in ("", LONG_ARMS["a"])
    ]
    figures = {block.name: block for panel in first for block in panel.blocks if isinstance(block, Figure)}
    return {
        name: ElementTree.fromstring(vl_convert.vegalite_to_svg(figure.spec(), allowed_base_urls=[]))
        for name, figure in figures.items()
    }


def text_of(svg):
    return squeezed("".join(svg.itertext()))


@pytest.mark.slow
def test_no_label_is_cut(drawn):
    assert len(drawn) > 18
    assert [name for name, svg in drawn.items() if "\N{HORIZONTAL ELLIPSIS}" in text_of(svg)] == []
    expected = {
        "main forest": LONG_ARMS.values(),
        "forest": LONG_ANALYSES.values(),
        "balance predefined": [FRAILTY],
        "confounder strength": [FRAILTY],
        "bias analysis": ["Smoking, which the claims do not record, simple"],
        "chapters": ["Diseases of the blood and of the immune mechanism, part 1"],
    } | dict.fromkeys(
        ["risk hdps", "propensity scores", "prevalence", "attrition"], (LONG_ARMS["a"], LONG_ARMS["old"])
    )
    for name, labels in expected.items():
        for label in labels:
            assert squeezed(label) in text_of(drawn[name]), name


@pytest.mark.slow
def test_text_has_at_least_six_and_a_half_points_in_a_column_of_16_cm(drawn):
    for name, svg in drawn.items():
        pixels = min(float(re.sub("px", "", each.get("font-size"))) for each in svg.iterfind(".//{*}text"))
        assert pixels * PRINTED_POINTS / float(svg.get("width")) >= 6.5, name


@pytest.mark.slow
def test_a_risk_curve_and_its_band_move_in_steps(drawn):
    marks = [
        each
        for each in drawn["risk hdps"].iterfind(".//{*}path")
        if each.get("aria-roledescription") in ("line mark", "area mark")
    ]
    assert len(marks) == 4
    for mark in marks:
        points = re.findall(r"[ML]([-\d.]+),([-\d.]+)", mark.get("d"))
        assert len(points) > 20
        assert all(x1 == x2 or y1 == y2 for (x1, y1), (x2, y2) in pairwise(points))
