"""The flow and design diagrams: what they state, and that no label is cut or overlaps another."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
import vl_convert

import hdps_duck
from hdps_duck.report.blocks import Figure
from hdps_duck.report.contents import contents, view_of
from hdps_duck.report.labels import display_labels
from hdps_duck.study.loading import load_study
from hdps_duck.topics.methods.design_diagram import design_diagram, design_windows
from hdps_duck.topics.methods.section import SECTION as METHODS
from hdps_duck.topics.patients.section import SECTION as PATIENTS
from tests.browser import browser, page  # noqa: F401
from tests.report.every_setting import CLAIMS, followed
from tests.report.test_supplement import study

LONG = {
    "old": "Angiotensin-converting enzyme inhibitors, alone or in a fixed combination with a diuretic",
    "new": "ANGIOTENSIN II RECEPTOR BLOCKERS OTHER THAN OLMESARTAN MEDOXOMIL, WHATEVER THE DOSE OR FORM",
    "liver_disease": "Hydrochlorothiazid/Chlortalidon/Bendroflumethiazid/Indapamid/Metolazon/Xipamid/Mefru",
    "sugar": "\u7cd6\u5c3f\u75c5" * 28,
    "stroke": "admission to hospital for ischaemic or haemorrhagic stroke, confirmed by imaging",
}


def test_the_design_has_every_window_where_it_lies():
    given = followed(CLAIMS, design="fixed", days=365)
    given["cohort"]["exclude"]["liver_disease"]["window"] = [-30, -10]
    given["outcomes"]["hip_fracture"]["exclude_prior_days"] = 90
    given["dimensions"]["dx"]["windows"] = {"early": [31, 730]}
    windows = design_windows(load_study(given))
    assert {window.title: tuple(window.days) for window in windows}.items() >= {
        "Washout, observed and free of study drugs": (-365, -1),
        "No earlier study drug": (None, -1),
        "Required: high_risk": (-365, 0),
        "Excluded: liver_disease": (-30, -10),
        "No prior outcome: stroke": (None, 0),
        "No prior outcome: hip_fracture": (-90, 4),
        "Empirical: dx, early": (-730, -31),
        "Follow-up, for a fixed window: stroke": (1, 365),
        "Follow-up, for a fixed window: hip_fracture": (5, 365),
    }.items()
    bars = design_diagram(windows).rows
    for window, bar in zip(windows, bars.itertuples(), strict=True):
        assert bar.end == window.days.last and pd.isna(bar.arrow) == (bar.start == window.days.first)
    assert (bars.arrow.dropna() < -730).all() and bars.arrow.count() == 2


def test_names_that_would_read_alike_keep_their_underscores():
    covariates = ["a_b", "a b", "heart_disease", "kidney_disease"]
    given = {
        "cohort": {"from": "cohort.csv", "comparator": "old_drug", "covariates": covariates},
        "outcomes": {"y": {"event": "y"}},
        "labels": {"covariates": {"kidney_disease": "CKD"}},
    }
    estimates = pd.DataFrame({"target": ["new"], "comparator": "old_drug"})
    labels = display_labels(load_study(given), {"estimates": estimates})
    assert labels.covariates == {"heart_disease": "heart disease", "kidney_disease": "CKD"}
    assert labels.arms == {"old_drug": "old drug"}


def figures_of(given):
    panels = [
        each
        for chapter in contents(view_of(hdps_duck.run(given)), [PATIENTS, METHODS])
        for each in chapter.panels
    ]
    return {block.name: block for panel in panels for block in panel.blocks if isinstance(block, Figure)}


@pytest.mark.slow
def test_the_flow_counts_those_whom_a_filter_removed():
    ids = np.arange(600)
    cohort = pd.DataFrame(
        {"patient_id": ids, "treatment": np.where(ids % 2, "new", "old"), "y": ids % 3 // 2}
    )
    cohort["home_region"] = np.where(ids < 400, "north", "south")
    given = {"from": cohort, "comparator": "old", "filter": {"home_region": "north"}}
    flow = figures_of({"cohort": given, "outcomes": {"y": {"event": "y"}}})["attrition"]
    assert flow.rows.text.dropna().tolist()[:3] == [
        "In the supplied cohort\nnew: 300; old: 300",
        "Removed\nnew: 100; old: 100",
        "Kept by the filter on home region\nnew: 200; old: 200",
    ]


@pytest.fixture(scope="module")
def long_figures():
    labels = {"arms": ("old", "new"), "covariates": ("liver_disease", "sugar"), "outcomes": ("stroke",)}
    return figures_of(
        study() | {"labels": {kind: {name: LONG[name] for name in own} for kind, own in labels.items()}}
    )


def within(inner, outer):
    return all(
        outer[a] - 1 <= inner[a] and inner[b] <= outer[b] + 1
        for a, b in (("left", "right"), ("top", "bottom"))
    )


def overlap(one, other):
    return all(
        one[a] < other[b] - 1 and other[a] < one[b] - 1 for a, b in (("left", "right"), ("top", "bottom"))
    )


@pytest.mark.browser
@pytest.mark.parametrize(
    ("name", "shown"),
    [("attrition", ["old", "new", "liver_disease"]), ("design", ["liver_disease", "sugar"])],
)
def test_long_labels_are_whole_and_apart_and_legible_at_16_cm(long_figures, name, shown, page):  # noqa: F811
    page.set_content(vl_convert.vegalite_to_svg(long_figures[name].spec()))

    def places(selector):
        return page.eval_on_selector_all(
            selector, "all => all.map(each => each.getBoundingClientRect().toJSON())"
        )

    letters = "".join("".join(page.locator("text").all_text_contents()).split())
    assert all("".join(LONG[key].split()) in letters for key in shown)
    [whole], texts, boxes = places("svg"), places("text"), places(".mark-rect path")
    assert all(within(text, whole) for text in texts)
    assert not any(overlap(*pair) for each in (texts, boxes) for pair in combinations(each, 2))
    assert name == "design" or all(any(within(text, box) for box in boxes) for text in texts)
    least = min(
        page.eval_on_selector_all(
            "text", "all => all.map(each => parseFloat(getComputedStyle(each).fontSize))"
        )
    )
    assert least * (16 / 2.54 * 72) / whole["width"] >= 7.5 and whole["height"] < 1000
