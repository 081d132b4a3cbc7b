"""The code lists of the supplement, with their names and counts, the protocol and the reporting items."""

from dataclasses import replace

import pandas as pd
import pytest

import hdps_duck
from hdps_duck.disclosure.masking import shareable
from hdps_duck.report.blocks import Heading, Table, Text
from hdps_duck.report.contents import contents, view_of
from hdps_duck.simulation.demos import DEMOS
from hdps_duck.warehouse.runner import Runner

pytestmark = pytest.mark.slow

INDEX = pd.Timestamp("2020-06-01")
IDS = range(200)  # the even ones start the old drug


def records(*groups):
    """Each group is a code, the patients who have it, and its day after the index date."""
    rows = [(one, code, INDEX + pd.Timedelta(days=day)) for code, ids, day in groups for one in ids]
    return pd.DataFrame(rows, columns=["patient_id", "code", "day"])


def study():
    dx = records(
        *(("250.0", range(40), -10), ("250.0", range(30), -20), ("250.1", range(30, 53), -365)),
        *(("250.1", range(53, 90), -366), ("250.7", [100, 101], -5), ("250.9", range(110, 150), -5)),
        *(("571", range(180, 200), -50), ("434", range(60, 93), 1), ("434", range(170, 180), 0)),
    )
    rx = records(("OLD", IDS[::2], 0), ("NEW", IDS[1::2], 0), ("NEW", IDS[::2], 30))
    names = {"250": "Diabetes", "434": "Infarct", "436": "Apoplexy", "OLD": "Oldamide"}
    labels = {"from": pd.DataFrame({"code": list(names), "label": list(names.values())})}
    cover = pd.DataFrame({"patient_id": IDS, "start_date": "2015-01-01", "end_date": "2022-01-01"})
    return {
        "enrolment": {"from": cover},
        "dimensions": {
            "dx": {"from": dx, "date": "day", "truncate": 3, "labels": labels},
            "rx": {"from": rx, "date": "day", "candidates": False, "labels": labels},
        },
        "cohort": {
            "comparator": "old",
            "arms": {"old": {"in": "rx", "codes": "OLD"}, "new": {"in": "rx", "codes": "NEW"}},
            "covariates": [],
            "exclude": {"liver_disease": {"in": "dx", "codes": "571"}},
            "histories": {"sugar": {"in": "dx", "codes": "250*", "except": "250.9"}},
        },
        "outcomes": {"stroke": {"in": "dx", "codes": ["434", "436"]}},
    }


@pytest.fixture(scope="module")
def result():
    return hdps_duck.run(study())


def counts(table, name):
    rows = table[table["name"] == name]
    patients = [None if pd.isna(count) else count for count in rows.patients]
    return dict(zip(rows.code.fillna("any"), patients, strict=True))


def test_each_list_is_counted_where_it_is_looked_for(result):
    table = result.tables["list_codes"]
    sugar = {"any": 53 + 2, "250*": 53 + 2, "250.9": None, "250.0": 40, "250.1": 23, "250.7": 2}
    assert counts(table, "sugar") == sugar
    assert counts(table, "new") == {"any": 100, "NEW": 100}
    assert counts(table, "liver_disease") == {"any": 20, "571": 20}
    assert counts(table, "stroke") == {"any": 33, "434": 33, "436": 0}


def test_a_code_has_its_own_name_or_that_of_its_category(result):
    rows = result.tables["list_codes"].set_index("code")
    assert rows.label[["250*", "436", "OLD"]].tolist() == ["Diabetes", "Apoplexy", "Oldamide"]
    assert pd.isna(rows.label["250.0"]) and rows.category["250.0"] == "Diabetes"


def test_counts_are_rounded_and_a_rare_code_that_the_study_does_not_name_is_left_out(result):
    shown = shareable(result)["list_codes"]
    assert counts(shown, "sugar") == {"any": 55, "250*": 55, "250.9": None, "250.0": 40, "250.1": 25}
    assert counts(shown, "stroke") == {"any": 35, "434": 35, "436": None}


def test_nothing_that_is_shared_tells_a_few_patients_with_a_code_from_none(result):
    given = study()
    dx = given["dimensions"]["dx"]
    dx["from"] = pd.concat([dx["from"].query("code != '250.7'"), records(("436", [95, 96], 3))])
    pd.testing.assert_frame_equal(*(shareable(each)["list_codes"] for each in (result, hdps_duck.run(given))))


def test_a_blind_run_counts_no_outcome():
    given = study()
    given["outcomes"]["stroke"]["codes"] = ["43*"]
    table = hdps_duck.run(given, blind=True).tables["list_codes"]
    assert counts(table, "stroke") == {"any": None, "43*": None}
    assert counts(table, "old") == {"any": 100, "OLD": 100}


def test_the_lists_are_counted_only_for_a_report_and_only_once(monkeypatch, tmp_path):
    built, create = [], Runner._create
    monkeypatch.setattr(
        Runner, "_create", lambda self, model: built.append(model.name) or create(self, model)
    )
    assert "list_codes" not in hdps_duck.run(study(), report=False).tables
    assert "hdps_list_members" in built and not {"hdps_list_terms", "hdps_list_counts"} & set(built)
    first, again = (hdps_duck.run(study(), tmp_path).tables["list_codes"] for _ in range(2))
    assert built.count("hdps_list_counts") == 1
    pd.testing.assert_frame_equal(first, again)


@pytest.fixture(scope="module")
def omop(tmp_path_factory):
    return hdps_duck.run(DEMOS["omop"].write(tmp_path_factory.mktemp("omop"), 1500, 1))


def test_the_omop_demo_names_every_concept_and_every_candidate(omop):
    table = omop.tables["list_codes"]
    assert table.query("kind != 'total'").label.notna().all()
    arm = table.query("name == 'ACEI' and kind != 'total'").set_index("label")
    assert arm.patients["ACEI"] == arm.patients["ACEI 5 mg tablet"] + arm.patients["ACEI 10 mg tablet"] > 0
    assert arm.reach["ACEI"] == "descendants"
    assert omop.covariates.label.notna().all()
    lists = tables_of(omop)["code lists"].set_index("Used for").Definition
    assert lists["Covariate: heart disease"].split()[2:4] == ["(Heart", "disease);"]


def blocks_of(result, kind):
    panels = (panel for chapter in contents(view_of(result)) for panel in chapter.panels)
    return [block for panel in panels for block in panel.blocks if isinstance(block, kind)]


def tables_of(result):
    return {block.name: block.cells for block in blocks_of(result, Table)}


def test_the_table_of_codes_has_labels_names_and_masked_counts():
    labels = {"arms": {"old": "The old drug"}, "covariates": {"sugar": "Diabetes mellitus"}}
    rows = tables_of(hdps_duck.run(study() | {"labels": labels}))["codes"].to_numpy().tolist()
    assert ["Treatment: The old drug", "rx", "OLD", "Oldamide", "listed", "100"] in rows
    assert ["Excluded history: liver disease", "dx", "571", "", "listed", "20"] in rows
    assert ["Covariate: Diabetes mellitus", "dx", "250.1", "Under Diabetes", "taken in", "25"] in rows
    assert ["Outcome: stroke", "", "any", "", "whole list", "35"] in rows
    assert ["Outcome: stroke", "dx", "436", "Apoplexy", "listed", "<8"] in rows


def test_a_result_without_the_counts_still_has_its_code_lists(result):
    tables = tables_of(replace(result, tables={k: v for k, v in result.tables.items() if k != "list_codes"}))
    assert "codes" not in tables
    assert "dx: 434 and 436" in tables["code lists"].Definition.tolist()


def test_the_protocol_sets_the_target_trial_beside_its_emulation(result):
    rows = tables_of(result)["protocol"].set_index("Component")
    assert list(rows) == ["Target trial", "Emulation"] and (rows != "").all(axis=None)
    assert "no history of liver disease" in rows.at["Eligibility", "Target trial"]
    assert "Start old, or start new." in rows.at["Treatment strategies", "Target trial"]
    assert "intention-to-treat" in rows.at["Causal contrast", "Target trial"]
    given = study()
    given["cohort"]["follow_up"] = {"design": "as_treated", "default_supply_days": 90, "days": 200}
    rows = tables_of(hdps_duck.run(given | {"analysis": {"estimand": "att"}}))["protocol"].set_index(
        "Component"
    )
    assert "per-protocol" in rows.at["Causal contrast", "Target trial"]
    assert "in the target arm" in rows.at["Causal contrast", "Emulation"]
    assert rows.at["Follow-up", "Target trial"].endswith("day 200.")


def test_each_reporting_item_is_filled_in_or_left_to_the_author(result, omop):
    plain, varied = (tables_of(each)["reporting items"].set_index("Item") for each in (result, omop))
    assert set(plain.Status) == {"Filled in", "For the author to write"} and (plain != "").all(axis=None)
    assert "first 3 characters" in plain.at["The granularity of the codes", "In this study"]
    assert plain.Status["The database"] == plain.Status["Other numbers of covariates"] != "Filled in"
    assert varied.Status["Other numbers of covariates"] == "Filled in"
    assert "top 5" in varied.at["Other numbers of covariates", "In this study"]


def test_no_raw_name_and_no_dead_reference_reaches_the_reader(omop):
    tables = tables_of(omop)
    shown = [
        cell
        for name in ("table 1", "protocol", "codes", "reporting items")
        for cell in tables[name].to_numpy().flat
    ]
    shown += [block.text for block in blocks_of(omop, Text | Heading)]
    assert "Heart disease" in tables["table 1"].Characteristic.tolist()
    assert [text for text in shown if "heart_disease" in text or "for this run" in text] == []
