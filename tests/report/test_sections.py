"""How a topic's section reaches the report, and what a view says of the analyses."""

import subprocess
import sys
from types import SimpleNamespace

import pandas as pd
import pytest

from hdps_duck import tables as declare
from hdps_duck.registry import TOPICS, Topic
from hdps_duck.report.blocks import Table
from hdps_duck.report.contents import contents, named_blocks, registered_sections
from hdps_duck.report.section import Section, plain_table
from hdps_duck.report.view import whole_study
from hdps_duck.study.loading import load_study

STUDY = {"cohort": {"from": "cohort.csv", "comparator": "old"}, "outcomes": {"stroke": {"event": "stroke"}}}
SAMPLES = pd.DataFrame({"target": ["new", "newer"], "comparator": "old", "outcome": "stroke"})


@pytest.fixture(autouse=True)
def topic(monkeypatch):
    """A registered topic with its table and its section in one module."""
    table = declare.Table("clinic_visits", "Patients seen.", keys=(), columns=[declare.counts("patients")])
    module = SimpleNamespace(TABLES=[table], SECTION=Section("Visits", [plain_table("clinic_visits")]))
    monkeypatch.setitem(sys.modules, "visits", module)
    TOPICS.register("visits", Topic(tables="visits", section="visits"))
    yield module
    TOPICS.unregister("visits")


def view_with(analyses=("crude",), **tables):
    estimates = SAMPLES.merge(pd.DataFrame({"analysis": analyses}), how="cross")
    return whole_study(load_study(STUDY), {}, {"estimates": estimates, **tables})


def shown(visits, *title):
    section = Section("Visits", [plain_table("clinic_visits", *title)])
    return named_blocks(contents(view_with(clinic_visits=visits), [section]), Table)


def test_a_registered_topic_comes_before_the_methods():
    titles = [section.title for section in registered_sections()]
    assert titles[0] == "Answer"
    assert titles[-4:-1] == ["Plasmode simulation", "Visits", "Methods"]


def test_a_section_that_needs_an_undeclared_table_is_refused(topic):
    topic.SECTION = Section("Visits", [plain_table("clinic_vists")])
    with pytest.raises(ValueError, match="'clinic_vists', which no topic lists"):
        registered_sections()


def test_a_plain_table_tells_masked_cells_from_empty_ones():
    visits = pd.DataFrame(
        {
            "analysis": ["hdps", "crude", "mine"],
            "year": [2019, 2020, 2021],
            "patients": pd.array([12_345, None, None], "Int64"),
            "mean change": [-0.25, 1 / 3, 2.0],
            "open": [True, False, True],
            "masked": [False, True, False],
        }
    )
    (table,) = shown(visits).values()
    assert (table.title, table.note) == ("Clinic visits", "Patients seen.")
    assert table.cells.to_dict("list") == {
        "Analysis": ["hdPS", "Crude", "mine"],
        "Year": ["2019", "2020", "2021"],
        "Patients": ["12,345", "masked", "–"],
        "Mean change": ["−0.25", "0.3333", "2"],
        "Open": ["yes", "no", "yes"],
    }


def test_a_plain_table_is_split_by_the_sample_keys_that_it_has():
    by_sample = shown(SAMPLES.assign(patients=[10, 20]), "Seen")
    assert {name: (table.title, table.cells.to_dict("list")) for name, table in by_sample.items()} == {
        "stroke_new_clinic_visits": ("Seen, new against old", {"Patients": ["10"]}),
        "stroke_newer_clinic_visits": ("Seen, newer against old", {"Patients": ["20"]}),
    }
    assert list(shown(SAMPLES[["outcome"]].assign(patients=10))) == ["stroke_clinic_visits"]
    by_target = shown(SAMPLES[["target"]].assign(patients=10))
    assert by_target["clinic_visits"].cells["Target"].tolist() == ["new", "newer"]


def test_a_plain_table_without_rows_makes_no_section():
    assert shown(SAMPLES[:0]) == shown(pd.DataFrame()) == {}


def test_a_long_plain_table_says_that_it_is_cut():
    (table,) = shown(pd.DataFrame({"code": range(2001)})).values()
    assert len(table.cells) == 2000
    assert table.note.endswith("2,000 of 2,001 are shown; the CSV file has all.")


def test_declaring_a_section_loads_no_charts():
    """A topic may hold its tables and its section in one file, which every run then imports."""
    code = "import sys, hdps_duck.report.section; sys.exit('altair' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.parametrize(
    ("analyses", "main", "has_hdps"),
    [
        (["crude"], ["crude"], False),
        (["crude", "predefined", "drs", "matched"], ["crude", "predefined"], False),
        (["hdps", "crude", "drs"], ["crude", "hdps"], True),
    ],
)
def test_the_most_adjusted_main_analysis_gives_the_answer(analyses, main, has_hdps):
    view = view_with(analyses)
    assert (view.main_analyses, view.answer, view.has_hdps) == (main, main[-1], has_hdps)
    assert view.is_adjusted == (len(main) > 1)
