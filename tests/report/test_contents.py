import altair as alt
import numpy as np
import pandas as pd
import pytest

import hdps_duck
from hdps_duck.methods.text import adjustment_phrase
from hdps_duck.report import wording
from hdps_duck.report.blocks import Figure, Table, Text
from hdps_duck.report.contents import contents, named_blocks, view_of
from hdps_duck.report.page import render_page
from hdps_duck.report.section import Section
from hdps_duck.report.view import whole_study
from hdps_duck.study.analysis import Analysis
from hdps_duck.topics.estimates.section import headline
from tests.report.studies import HOSTILE, hostile, planted, planted_study


@pytest.fixture(scope="module")
def chapters():
    return contents(view_of(planted()))


def prose(chapters):
    blocks = (block for chapter in chapters for panel in chapter.panels for block in panel.blocks)
    return " ".join(block.text for block in blocks if isinstance(block, Text))


def test_the_answer_comes_first_and_is_the_primary_estimate(chapters):
    row = planted().estimates.query("outcome == 'common' and analysis == 'hdps'").iloc[0]
    interval = f"95% CI {row.ci_lower:.2f} to {row.ci_upper:.2f}"
    assert chapters[0].panels[0].blocks[0].answers[0] == ("Hazard ratio", f"{row.estimate:.2f}", interval)


def test_every_figure_and_table_of_the_published_analysis_is_there(chapters):
    figures = (
        "main_forest attrition risk_hdps propensity_scores preference_scores calibration balance_by_rank"
    )
    figures += (
        " balance_all_candidates heaviest_weights bross_scores associations prevalence chapters estimate_by_k"
    )
    tables = "main_Hazard_ratio incidence table_1 weights top_covariates sensitivity_Hazard_ratio diagnostics"
    for kind, wanted in ((Figure, figures), (Table, tables)):
        names = {name.removeprefix("common_").removeprefix("A_") for name in named_blocks(chapters, kind)}
        assert set(wanted.split()) <= names


@pytest.mark.slow
def test_all_arms_together_match_the_cohort():
    cohort = planted_study()["cohort"]["from"].assign(
        treatment=lambda t: np.array(list("ABC"))[t.patient_id // 400]
    )
    study = {"cohort": {"from": cohort, "comparator": "B", "covariates": ["age", "female"]}}
    result = hdps_duck.run(study | {"outcomes": {"y": {"event": "common"}}, "report": {"min_count": 1}})
    cells = named_blocks(contents(view_of(result)), Table)["y_baseline"].cells
    female = f"{cohort.female.sum()} ({cohort.female.mean():.1%})"
    assert cells["All arms"].tolist() == [
        "1,200",
        f"{cohort.age.mean():.1f} ({cohort.age.std():.1f})",
        female,
    ]


def test_the_methods_state_the_settings_that_ran(chapters):
    text = prose(chapters)
    for phrase in (
        "The top 500 covariates, or all",
        "percentile 99.75",
        "day 5 and 365",
        "duckdb",
        "bmi got the median",
    ):
        assert phrase in text
    settings = named_blocks(chapters, Table)["analyses"].cells.set_index("Analysis")["Changed settings"]
    assert settings["top 5"] == "k: 5"


@pytest.mark.slow
def test_every_chart_is_valid_vega_lite(chapters):
    charts = {id(figure.chart): figure for figure in named_blocks(chapters, Figure).values()}
    for figure in charts.values():
        assert alt.Chart.from_dict(figure.chart).to_dict()


@pytest.mark.slow
def test_a_stopped_analysis_gives_its_reason():
    study = planted_study()
    leak = pd.DataFrame({"patient_id": range(480), "code": "DRUG"})
    leak = pd.concat([leak, pd.DataFrame({"patient_id": range(1200), "code": "VISIT"})])
    study |= {"dimensions": {"dx": {"from": leak}}, "outcomes": {"y": {"event": "common", "time": "days"}}}
    chapters = contents(view_of(hdps_duck.run(study)))
    assert "treatment leaks into the covariates" in chapters[0].panels[0].blocks[0].remark


@pytest.mark.slow
def test_what_is_embedded_is_capped_whatever_the_number_of_codes():
    view = view_of(planted())
    ranking = view["covariates"].query("outcome == 'common' and order == order")
    many = pd.concat([ranking] * 3000, ignore_index=True).assign(code=lambda t: t.index.astype(str))
    large = whole_study(view.study, view.run, view.tables | {"covariates": many})
    chapters = contents(large)
    assert f"2,000 of {len(many):,} are shown" in named_blocks(chapters, Table)["common_A_candidates"].note
    assert len(render_page(large, chapters)) < 3e6


def test_a_notebook_shows_estimates_as_text_and_gets_charts():
    html = hostile()._repr_html_()
    assert "Hazard ratio" in html
    assert "<img" not in html
    assert "&lt;img" in html
    assert HOSTILE[:4] in html


def test_a_figure_is_a_valid_chart_that_can_be_restyled():
    one_of_each = {frozenset(chart.to_dict(validate=False)): chart for chart in planted().figures().values()}
    assert len(one_of_each) > 2
    for chart in one_of_each.values():
        assert chart.properties(title="Mine").to_dict()["datasets"]["rows"]


@pytest.mark.parametrize(
    ("measure", "numbers", "text"),
    [
        ("hazard_ratio", (0.9, 0.8249, 1.2346), "0.90 (0.82 to 1.23)"),
        ("risk_difference", (-0.0025, -0.004, -0.001), "−0.0025 (−0.0040 to −0.0010)"),
        ("mean_difference", (3.44, 2.41, 4.47), "3.44 (2.41 to 4.47)"),
        ("odds_ratio", (np.nan,) * 3, None),
    ],
)
def test_estimates_keep_the_digits_that_matter(measure, numbers, text):
    row = pd.Series((measure, *numbers), ["measure", "estimate", "ci_lower", "ci_upper"])
    assert wording.effect(row) == text


@pytest.mark.parametrize(
    ("given", "phrase"),
    [
        ({"adjustment": "strata"}, "10 strata of the propensity score"),
        ({"adjustment": "strata", "balance_on": "risk", "strata": 4}, "4 strata of the disease risk score"),
        ({"adjustment": "strata", "balance_on": "both"}, "5 by 5 strata of the propensity and risk scores"),
    ],
)
def test_the_methods_state_the_strata_that_were_cut(given, phrase):
    assert adjustment_phrase(Analysis(**given)) == phrase


def test_the_answer_does_not_count_a_covariate_that_the_model_dropped():
    cohort = planted_study()["cohort"]["from"].assign(constant=1)
    study = {"cohort": {"from": cohort, "comparator": "B", "covariates": ["age", "constant", "site"]}}
    result = hdps_duck.run(study | {"outcomes": {"y": {"event": "common"}}}, report=False)
    (answer,) = contents(view_of(result), [Section("", [headline])])
    assert answer.panels[0].blocks[0].remark.startswith("Adjusted for 2 of 3 predefined covariates by")
