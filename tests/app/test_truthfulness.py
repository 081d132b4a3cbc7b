"""The app shows what will run, and nothing that it should not."""

import json
from contextlib import closing
from http.client import HTTPConnection
from queue import Queue
from urllib.parse import urlsplit

import pytest

import hdps_duck
from hdps_duck.app.fields import groups_of
from hdps_duck.app.server import serving
from hdps_duck.app.state import AppState
from hdps_duck.registry import LEARNERS, METHODS, RANKINGS
from hdps_duck.study.analysis import Analysis

pytest.importorskip("flask")
K = '["analysis", "k"]'


def fields_of(state):
    groups = groups_of(state.editor.study(), state.editor.settings())
    return {field.at: field for group in groups for field in group.fields}


def edit(path, old, new):
    path.write_text(path.read_text("utf-8").replace(old, new), "utf-8")


@pytest.mark.slow
def test_a_blind_app_keeps_its_own_report_when_another_run_takes_its_folder(study_file):
    from hdps_duck.app.pages import create_app

    state = AppState(study_file.parent, blind=True)
    state.open("study.yml")
    state.run(state.editor)
    state.runs[-1]._watcher.join()
    report = state.finished[-1].out / "report.html"
    blind = report.read_bytes()
    row = hdps_duck.run(study_file, report.parent).estimates.set_index("analysis").loc["hdps"]
    interval = f"{row.ci_lower:.2f} to {row.ci_upper:.2f}"
    client = create_app(state, "secret").test_client()

    assert interval in report.read_text("utf-8")
    assert client.get("/secret/report").data == blind
    assert interval not in client.get("/secret/report").text + client.get("/secret/").text


def test_a_change_on_disk_is_taken_up_on_reloading(client, state, study_file):
    edit(study_file, "k: 4", "k: 3")
    page = client.get("/secret/").text
    assert "changed on disk" in page and 'value="3"' in page
    assert state.editor.is_saved and state.editor.study().analysis.k == 3
    assert "changed on disk" not in client.get("/secret/").text


def test_run_on_a_page_drawn_before_the_change_shows_the_new_settings_first(press, state, study_file):
    edit(study_file, "k: 4", "k: 3")
    page = press("run", **{K: "4"})
    assert "changed on disk" in page and not state.runs
    assert fields_of(state)["analysis", "k"].value == "3" and 'value="4"' not in page


def test_unsaved_changes_outlive_a_change_on_disk_and_are_not_called_saved(press, client, state, study_file):
    press("apply", **{K: "2"})
    edit(study_file, "k: 4", "k: 3")
    page = client.get("/secret/").text
    assert "does not show" in page and "Unsaved changes" in page and state.editor.study().analysis.k == 2
    assert "does not show" not in press("discard") and state.editor.study().analysis.k == 3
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
def test_a_default_is_shown_as_it_will_run(state, analysis, key, default):
    state.editor.change({("analysis", name): value for name, value in analysis.items()})
    assert fields_of(state)["analysis", key].default == default


def test_the_defaults_of_a_cdm_and_of_a_sensitivity_analysis_are_their_own(state):
    arms = "{a: {in: drugs, codes: [1]}, b: {in: drugs, codes: [2]}}"
    state.editor.rewrite(
        f"omop: cdm\ncohort: {{comparator: a, covariates: [age], arms: {arms}}}\n"
        "outcomes: {death: {death: true}}\nanalysis: {k: 7}\n"
        "sensitivity: {matched: {adjustment: matching, estimand: att, k: 3}}\n"
    )
    defaults = {at: field.default for at, field in fields_of(state).items()}
    assert defaults["cohort", "covariates"] == "age, sex, year"
    assert defaults["cohort", "washout_days"] == "365"
    assert [defaults["sensitivity", "matched", key] for key in ("estimand", "k")] == ["att", "7"]


def test_every_shown_default_can_be_typed_and_changes_nothing(state):
    state.editor.change({("analysis", "k"): None})
    text, before = state.editor.text, state.editor.study().analysis
    fields = [field for at, field in fields_of(state).items() if at[0] == "analysis" and field.default]
    with_default = {name for name, field in Analysis.model_fields.items() if field.default != []}
    assert {field.at[-1] for field in fields} == with_default
    for field in fields:
        assert not field.choices or field.default in field.choices
        if field.at[1] != "strata":  # weighting has none
            state.editor.change({field.at: field.default.split(", ") if field.is_list else field.default})
            assert dict(state.editor.study().analysis) == dict(before), field.at
            state.editor.rewrite(text)
    assert fields_of(state)["analysis", "recalibrate"].choices == ("auto", "true", "false")


@pytest.mark.parametrize(
    ("registry", "key", "like"),
    [
        (METHODS, "adjustment", "matching"),
        (LEARNERS, "propensity", "ridge"),
        (RANKINGS, "ranking", "exposure"),
    ],
)
def test_a_registered_choice_is_offered_and_can_be_saved(press, state, study_file, registry, key, like):
    assert "toy" not in fields_of(state)["analysis", key].choices
    registry.register("toy", registry[like])
    try:
        assert "toy" in fields_of(state)["analysis", key].choices
        press("save", **{json.dumps(["analysis", key]): "toy"})
        assert getattr(hdps_duck.load_study(study_file).analysis, key) == "toy"
    finally:
        registry.unregister("toy")


def test_no_page_repeats_a_password(press, client, state, study_file):
    url = "postgresql://me:hunter2@db.example.org/claims"
    pages = [
        press("apply", **{json.dumps(["cohort", "comparator"]): url}),
        press("apply", text=f"{state.editor.text}database: {url}\n"),
        client.get("/secret/").text,
        client.post("/secret/open", data={"path": url}).text,
        client.post("/secret/open", data={"path": f"{url}.yml"}).text,
    ]
    assert [("hunter2" in page, 'role="alert"' in page) for page in pages] == [(False, True)] * 5


def test_a_password_in_a_comment_is_hidden_and_left_in_the_file(press, client, state, study_file):
    edit(study_file, "Protocol 7", "once postgresql://me:hunter2@db.example.org/claims")
    assert "hunter2" not in client.get("/secret/?tab=file").text
    press("save", text=state.editor.shown.replace("k: 4", "k: 5"))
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
