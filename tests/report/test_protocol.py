"""Labels, changed designs, rates and censoring, as the report and the export show them."""

import json

import pandas as pd
import pytest

import hdps_duck
from hdps_duck.errors import InputError
from hdps_duck.report.blocks import Figure, Table
from hdps_duck.report.contents import contents, named_blocks, view_of
from hdps_duck.report.page import render_page
from hdps_duck.simulation import simulate
from hdps_duck.study.loading import load_study
from tests.report.studies import HOSTILE

pytestmark = pytest.mark.slow

LABELS = {
    "arms": {"arm_a": "Old drug", "arm_b": f"New {HOSTILE}"},
    "outcomes": {"dementia": "Memory loss"},
    "covariates": {"diabetes": "Sugar", "sex": "Gender", "rule_x": "a rare illness"},
    "analyses": {"lagged": "Half a year later", "few_k": "Five codes"},
}


def study():
    arms = {"arm_a": 1, "arm_b": 1}
    given = simulate(
        patients=3000, form="claims", arms=arms, codes=40, covariates=4, risk=0.4, outcome_name="dementia"
    ).study()
    del given["dimensions"]["rx"]["labels"]  # the simulator names each study drug as its arm
    given["cohort"] |= {
        "follow_up": {"design": "as_treated", "grace_days": 400},
        "subgroups": ["sex"],
        "exclude": {"rule_x": {"in": "lab", "codes": ["L0001"], "window": [-30, -10]}},
    }
    confounder = {"confounder": {"target": 0.3, "comparator": 0.2, "risk_ratio": 2}}
    return given | {
        "analysis": {"k": 10, "horizons": 365},
        "sensitivity": {
            "few_k": {"k": 5},
            "lagged": {"cohort": {"follow_up": {"start_day": 180}}},
            "short": {"dimensions": {"dx": {"lookback_days": 90}}},
            "conventional": {"adjustment": "multivariable"},
        },
        "bias_analysis": {"frail": confounder | {"outcomes": "dementia", "targets": "arm_b"}},
        "labels": LABELS,
    }


@pytest.fixture(scope="module")
def result():
    return hdps_duck.run(study())


@pytest.fixture(scope="module")
def chapters(result):
    return contents(view_of(result))


def block(chapters, kind, ending):
    return next(
        each
        for name, each in named_blocks(chapters, kind).items()
        if name.endswith(ending) and "main" not in name
    )


def test_the_page_has_labels_in_place_of_every_name(result, chapters):
    page = render_page(view_of(result), chapters)
    assert [name for names in LABELS.values() for name in names if "_" in name and name in page] == []
    for words in ("Old drug", "Memory loss", "Sugar", "Gender: F", "Without a rare illness", "Five codes"):
        assert words in page
    assert HOSTILE not in page and "Scenario frail assumes" in page


def test_a_labelled_covariate_is_still_counted_as_adjusted_for(result, chapters):
    assert "Adjusted for 4 predefined covariates" in render_page(view_of(result), chapters)


def test_labels_change_no_figure_and_the_files_keep_the_names(result, tmp_path):
    plain = hdps_duck.run(study() | {"labels": {}})
    pd.testing.assert_frame_equal(result.estimates, plain.estimates)
    assert len(named_blocks(contents(view_of(plain)), Figure)) == len(
        named_blocks(contents(view_of(result)), Figure)
    )
    result.export(tmp_path / "bundle", figures=[])
    assert set(pd.read_csv(tmp_path / "bundle" / "estimates.csv").target) == {"arm_b"}
    assert (
        "sensitivity: lagged"
        in json.loads((tmp_path / "bundle" / "export.json").read_text("utf-8"))["analyses"]
    )


def test_every_design_stands_in_one_table_and_one_forest_plot(chapters):
    names = [
        "Crude",
        "Predefined",
        "hdPS",
        "Censoring-weighted",
        "Five codes",
        "Half a year later",
        "short",
        "conventional",
    ]
    assert block(chapters, Table, "sensitivity_Hazard_ratio").cells["Analysis"].tolist() == names
    assert block(chapters, Figure, "forest").rows["label"].tolist() == names


def test_the_methods_say_what_each_design_changes(chapters):
    rows = block(chapters, Table, "designs").cells.set_index("Analysis")
    assert "ran from day 180" in rows.at["Half a year later", "Its design"]
    assert "ran from day 1 " in rows.at["Half a year later", "In place of"]
    assert rows.at["short", "Its design"].startswith("For dx, the window was days \N{MINUS SIGN}90 to 0")


def test_the_reasons_for_the_end_of_follow_up_add_up_to_each_arm(result):
    ends = result.tables["follow_up_ends"].query("analysis == 'crude'")
    incidence = result.incidence.set_index("arm")
    assert ends.groupby("arm").patients.sum().to_dict() == incidence.patients.to_dict()
    assert ends.query("reason == 'outcome'").set_index("arm").patients.to_dict() == incidence.events.to_dict()


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ({"arms": {"arm_c": "C"}}, "there is no 'arm_c'"),
        ({"arms": {"arm_a": "arm_b"}}, "needs a label of its own"),
        ({"analyses": {"short": "hdps"}}, "built-in analysis"),
    ],
)
def test_a_label_that_would_mislead_is_refused(labels, message):
    with pytest.raises(InputError, match=message):
        load_study(study() | {"labels": labels})
