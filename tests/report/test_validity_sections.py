import altair as alt
import numpy as np
import pytest

import hdps_duck
from hdps_duck.disclosure.masking import shareable
from hdps_duck.report.blocks import Figure, Table
from hdps_duck.report.contents import contents, view_of
from hdps_duck.topics.hidden_bias.section import _curve
from tests.browser import browser, page  # noqa: F401
from tests.pipeline.small_studies import cohort, study

SECTIONS = ["Subgroups", "Negative controls", "Hidden bias", "Missing data"]
HOSTILE = "<script>alert(1)</script>"


def given():
    """The outcome `few` and the control `c_few` have 3 events in one arm, and 2 patients live on the isle."""
    data, random = cohort(), np.random.default_rng(1)
    three = (data.groupby("treatment").cumcount() < np.where(data.treatment == "A", 3, 40)) * 1
    controls = {f"c_{number}": (random.random(1500) < 0.1 + 0.1 * (data.age > 0)) * 1 for number in range(4)}
    site = np.where(data.index < 2, "isle", np.where(data.index % 2, "north", HOSTILE))
    data = data.assign(**controls, few=three, c_few=three, site=site, age=data.age.mask(data.index % 5 == 4))
    scenario = {
        "confounder": {"target": [0.2, 0.3, 0.5], "comparator": 0.2, "risk_ratio": 2},
        "misclassification": {"sensitivity": [0.8, 0.9], "comparator_sensitivity": 0.9},
    }
    return study(
        data,
        [],
        ["sex", "site"],
        negative_controls={"outcomes": "c_*", "min_controls": 3, "positive_controls": 2},
        bias_analysis={HOSTILE: scenario},
        imputation={"imputations": 2},
    ) | {"outcomes": {name: {"event": name} for name in ("event", "few", "c_few", *controls)}}


@pytest.fixture(scope="module")
def result():
    return hdps_duck.run(given())


@pytest.fixture(scope="module")
def shared(result):
    return shareable(result)


def blocks(result):
    return {
        chapter.title: [block for panel in chapter.panels for block in panel.blocks]
        for chapter in contents(view_of(result))
        if chapter.title in SECTIONS
    }


@pytest.mark.slow
def test_each_check_has_a_table_and_a_valid_chart(result):
    found = blocks(result)
    assert list(found) == SECTIONS
    for section in found.values():
        assert {Table, Figure} <= set(map(type, section))
    figures = {
        block.name: block for section in found.values() for block in section if isinstance(block, Figure)
    }
    assert {"negative controls", "positive controls", "confounder strength", "bias analysis"} <= set(figures)
    for figure in figures.values():
        alt.Root.validate(figure.spec())


@pytest.mark.parametrize(
    ("table", "column"),
    [
        ("e_values", "e_value"),
        ("calibrated", "calibrated_estimate"),
        ("bias_analysis", "estimate"),
        ("imputation", "estimate"),
        ("subgroups", "estimate"),
    ],
)
def test_what_follows_from_a_masked_estimate_is_masked(result, shared, table, column):
    assert result.tables[table].query("outcome == 'few'")[column].notna().any()
    assert shared[table].groupby("outcome")[column].count().gt(0).to_dict() == {
        "event": True,
        "few": False,
    }


def test_a_control_with_few_events_is_masked(shared):
    shown = shared["controls"].query("true_ratio == 1").groupby("control").estimate.count()
    assert shown.to_dict() == {"c_0": 4, "c_1": 4, "c_2": 4, "c_3": 4, "c_few": 0}


def test_a_small_subgroup_loses_its_name_and_cannot_be_found_by_subtraction(shared):
    rows = shared["subgroups"].query("outcome == 'event' and measure == 'risk_ratio'").set_index("level")
    assert list(rows.index) == ["F", "M", HOSTILE, "[masked 1]", "north"]
    assert rows.n_target.isna().tolist() == [False, False, False, True, False]
    assert (rows.n_target.dropna() % 5 == 0).all()
    assert rows.estimate.isna().tolist() == [False, False, False, True, False]


def test_strengths_are_the_crude_ratios(result):
    data = given()["cohort"]["from"]
    row = result.tables["confounder_strengths"].query("outcome == 'event' and covariate == 'sex: F'").iloc[0]
    prevalence, risk = (data.sex == "F").groupby(data.treatment).mean(), data.groupby("sex").event.mean()
    assert (row.rr_ce, row.rr_cd) == pytest.approx((prevalence["A"] / prevalence["B"], risk["F"] / risk["M"]))


def test_every_confounder_on_the_curve_has_the_same_bounding_factor():
    curve = _curve(2 + np.sqrt(2), 10)
    assert (curve.prod(axis=1) / (curve.sum(axis=1) - 1)).tolist() == pytest.approx([2] * len(curve))


@pytest.mark.slow
def test_a_blind_report_shows_the_controls_alone():
    found = blocks(hdps_duck.run(given(), blind=True))
    assert list(found) == ["Negative controls"]
    funnel = next(block for block in found["Negative controls"] if isinstance(block, Figure))
    assert set(funnel.rows.kind.dropna()) == {"Negative control"}


@pytest.mark.browser
def test_the_charts_draw_and_labels_stay_text(result, page, tmp_path):  # noqa: F811
    result.report(tmp_path / "report.html")
    page.goto((tmp_path / "report.html").as_uri())
    for title in SECTIONS:
        section = page.locator("section", has=page.locator("h2", has_text=title))
        section.locator("figure.chart").first.scroll_into_view_if_needed()
        section.locator("svg").first.wait_for()
    assert f"Scenario {HOSTILE} assumes" in page.inner_text("body")
