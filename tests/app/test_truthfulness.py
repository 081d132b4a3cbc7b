"""The app shows what will run, and nothing that it should not."""

import json
from contextlib import closing
from http.client import HTTPConnection
from queue import Queue
from urllib.parse import urlsplit

import pytest

import hdps_duck
from hdps_duck.app.history import History
from hdps_duck.app.server import serving
from hdps_duck.registry import LEARNERS, METHODS, RANKINGS
from hdps_duck.study.analysis import Analysis

pytest.importorskip("flask")
K = '["analysis", "k"]'


def edit(path, old, new):
    path.write_text(path.read_text("utf-8").replace(old, new), "utf-8")


def test_a_change_on_disk_is_taken_up_on_reloading(client, editor, study_file):
    edit(study_file, "k: 4", "k: 3")
    page = client.get("/secret/").text
    assert "changed on disk" in page and 'value="3"' in page
    assert editor.is_saved and editor.study().analysis.k == 3
    assert "changed on disk" not in client.get("/secret/").text


def test_run_on_a_page_drawn_before_the_change_shows_the_new_settings_first(press, state, fields, study_file):
    edit(study_file, "k: 4", "k: 3")
    page = press("run", **{K: "4"})
    assert "changed on disk" in page and state.latest.job is None
    assert fields()["analysis", "k"].value == "3" and 'value="4"' not in page


def test_unsaved_changes_outlive_a_change_on_disk_and_are_not_called_saved(press, client, editor, study_file):
    press("apply", **{K: "2"})
    edit(study_file, "k: 4", "k: 3")
    page = client.get("/secret/").text
    assert "does not show" in page and "Unsaved changes" in page and editor.study().analysis.k == 2
    assert "does not show" not in press("discard", "sure") and editor.study().analysis.k == 3
    study_file.unlink()
    assert "Unsaved changes" in client.get("/secret/").text
    press("save")
    assert hdps_duck.load_study(study_file).analysis.k == 3


@pytest.mark.parametrize(
    ("analysis", "key", "default"),
    [
        ({"adjustment": "matching"}, "estimand", "att"),
        ({"adjustment": "matching", "estimand": "att"}, "estimand", "att"),
        ({"adjustment": "regression"}, "estimand", "overlap"),
        ({"estimand": "att"}, "estimand", "ate"),
        ({"adjustment": "strata"}, "strata", "10"),
        ({"adjustment": "fine_strata", "strata": "7"}, "strata", "50"),
        ({"trim": "asymmetric"}, "trim_at", "0.05"),
        ({}, "k", "auto"),
    ],
)
def test_a_default_is_shown_as_it_will_run(editor, fields, analysis, key, default):
    editor.change({("analysis", name): value for name, value in analysis.items()})
    assert fields()["analysis", key].default == default


@pytest.mark.parametrize("adjustment", METHODS)
def test_any_method_can_be_chosen_and_left_again_without_a_trace(editor, adjustment):
    own = "  estimand: ate  # why\n  truncate_percentile: 99\n  trim: symmetric\n  trim_at: 0.2\n"
    editor.rewrite(text := f"{editor.text}{own}sensitivity:\n  overlap: {{estimand: overlap}}\n")
    editor.change({("analysis", "adjustment"): adjustment})
    study = editor.study()
    assert (study.analysis.adjustment, study.analysis.k) == (adjustment, 4)
    assert study.sensitivity["overlap"].estimand == "overlap"
    editor.change({("analysis", "adjustment"): None})
    assert editor.text == text


def test_what_is_set_aside_comes_back_with_its_own_choice_alone(editor):
    design, adjustment = ("cohort", "follow_up", "design"), ("analysis", "adjustment")
    editor.rewrite(text := "cohort: {follow_up: {design: fixed, days: 90}}\nanalysis: {stabilize: false}\n")
    editor.change({design: None})
    editor.change({adjustment: "matching"})
    assert editor.settings() == {"analysis": {"adjustment": "matching"}}
    editor.change({design: "fixed", adjustment: None})
    assert editor.text == text


def test_a_run_is_told_from_another_by_its_files_and_its_software_too(tmp_path):
    record = {"blind": False, "finished": "2024-01-01T00:00:00+00:00", "versions": {"duckdb": "1"}}
    record |= {"study": {"folder": "here", "codes": ["1"]}, "inputs": {"cohort": "a"}}
    (folder := tmp_path / "1").mkdir()
    (folder / "run.json").write_text(json.dumps(record), "utf-8")
    (folder / "app.json").write_text(json.dumps({"settings": {}, "notes": []}), "utf-8")
    [run] = History(tmp_path, blind=False).runs()
    others = [
        {"study": {"folder": "moved", "codes": ["1"]}},
        {"study": {"codes": ["2"]}},
        {"inputs": {"cohort": "b"}},
        {"versions": {"duckdb": "2"}, "blind": True},
    ]
    assert [run.changes_to({}, record | other) for other in others] == [
        [],
        ["A file of codes changed"],
        ["The data files changed"],
        ["The software changed", "Run blind"],
    ]


@pytest.mark.parametrize(
    ("typed", "days"),
    [("30,90", [30, 90]), ("90, 365;1825 2000", [90, 365, 1825, 2000]), ("1,825", None), ("90,180", None)],
)
def test_a_comma_that_may_mark_thousands_is_asked_about(press, editor, typed, days):
    page = press("apply", **{'["analysis", "horizons"]': typed})
    assert ("one number?" in page) if days is None else (editor.study().analysis.horizons == days)


def test_the_defaults_of_a_cdm_and_of_a_sensitivity_analysis_are_their_own(editor, fields):
    arms = "{a: {in: drugs, codes: [1]}, b: {in: drugs, codes: [2]}}"
    editor.rewrite(
        f"omop: cdm\ncohort: {{comparator: a, covariates: [age], arms: {arms}}}\n"
        "outcomes: {death: {death: true}}\nanalysis: {k: 7}\n"
        "sensitivity: {matched: {adjustment: matching, estimand: att, k: 3}}\n"
    )
    defaults = {at: field.default for at, field in fields().items()}
    assert defaults["cohort", "covariates"] == "age, sex, year"
    assert defaults["cohort", "washout_days"] == "365"
    assert [defaults["sensitivity", "matched", key] for key in ("estimand", "k")] == ["att", "7"]
    by_adjustment = fields()["sensitivity", "matched", "estimand"].default_by_adjustment
    assert (by_adjustment[""], by_adjustment["matching"]) == ("Everyone (ATE)", "The treated (ATT)")


def test_every_shown_default_can_be_typed_and_changes_nothing(editor, fields):
    editor.change({("analysis", "k"): None})
    text, before = editor.text, editor.study().analysis
    shown = [field for at, field in fields().items() if at[0] == "analysis" and field.default]
    with_default = {name for name, field in Analysis.model_fields.items() if field.default != []}
    assert {field.at[-1] for field in shown} == with_default
    for field in shown:
        assert not field.choices or field.default in field.choices
        if field.at[1] != "strata":  # weighting has none
            editor.change({field.at: field.default.split(", ") if field.is_list else field.default})
            assert dict(editor.study().analysis) == dict(before), field.at
            editor.rewrite(text)
    assert fields()["analysis", "recalibrate"].choices == ("auto", "true", "false")


@pytest.mark.parametrize(
    ("registry", "key", "like"),
    [
        (METHODS, "adjustment", "matching"),
        (LEARNERS, "propensity", "ridge"),
        (RANKINGS, "ranking", "exposure"),
    ],
)
def test_a_registered_choice_is_offered_and_can_be_saved(press, fields, study_file, registry, key, like):
    assert "toy" not in fields()["analysis", key].choices
    registry.register("toy", registry[like])
    try:
        assert "toy" in fields()["analysis", key].choices
        press("save", **{json.dumps(["analysis", key]): "toy"})
        assert getattr(hdps_duck.load_study(study_file).analysis, key) == "toy"
    finally:
        registry.unregister("toy")


def test_no_page_repeats_a_password(press, client, editor, study_file):
    url = "postgresql://me:hunter2@db.example.org/claims"
    pages = [
        press("apply", **{json.dumps(["cohort", "comparator"]): url}),
        press("apply", text=f"{editor.text}database: {url}\n"),
        client.get("/secret/").text,
        client.post("/secret/open", data={"path": url}).text,
        client.post("/secret/open", data={"path": f"{url}.yml"}).text,
    ]
    assert [("hunter2" in page, 'role="alert"' in page) for page in pages] == [(False, True)] * 5
    assert not any(b"hunter2" in path.read_bytes() for path in study_file.parent.rglob("*.json"))


def test_a_password_in_a_comment_is_hidden_and_left_in_the_file(press, client, editor, study_file):
    edit(study_file, "Protocol 7", "once postgresql://me:hunter2@db.example.org/claims")
    assert "hunter2" not in client.get("/secret/?tab=file").text
    press("save", text=editor.shown.replace("k: 4", "k: 5"))
    assert "me:hunter2@" in study_file.read_text("utf-8") and hdps_duck.load_study(study_file).analysis.k == 5


def test_the_browsers_command_line_holds_a_ticket_that_works_once(state, monkeypatch):
    opened, answers = Queue(), []
    monkeypatch.setattr("webbrowser.open", opened.put)
    with serving(state, browser=True) as address:
        ticket, home = urlsplit(opened.get(timeout=30)), urlsplit(address).path
        for _ in range(2):
            with closing(HTTPConnection(ticket.netloc)) as connection:
                connection.request("GET", ticket.path)
                response = connection.getresponse()
                answers.append((response.status, response.getheader("Location")))
    assert answers == [(302, home), (410, None)] and home.strip("/") not in ticket.path
