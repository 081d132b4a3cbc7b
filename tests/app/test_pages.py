import signal
import socket
import subprocess
import sys
from contextlib import closing
from functools import partial
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest

from hdps_duck import InputError, load_study
from hdps_duck.app.entries import excluding
from hdps_duck.app.fields import anchor
from hdps_duck.app.forms import Group
from hdps_duck.app.problems import placed
from hdps_duck.app.server import serving
from hdps_duck.app.state import AppState
from hdps_duck.study.design import candidate_dimensions

pytest.importorskip("flask")
K = '["analysis", "k"]'


def test_saving_an_untouched_form_changes_nothing(press, fields, study_file):
    before = study_file.read_bytes()
    press("save", **{field.name: field.value for field in fields().values()})
    assert study_file.read_bytes() == before


def test_changes_reach_the_file_on_saving_and_keep_its_comments(press, study_file):
    before = study_file.read_text("utf-8")
    lists = {'["dimensions", "dx", "exclude"]': '250.00, "a, b"\r\n001', '["cohort", "covariates"]': ""}
    assert "Unsaved changes" in press("apply", **{K: "2"}, **lists)
    assert study_file.read_text("utf-8") == before
    press("save")
    expected = before.replace("k: 4", "k: 2").replace('b"]', 'b", 001]').replace("  covariates: [age]\n", "")
    assert study_file.read_text("utf-8") == expected


def test_a_wrong_value_is_explained_and_kept_in_its_field(press, state, study_file):
    page = press("run", **{K: "many"})
    assert "&#39;many&#39; is not allowed" in page and 'aria-invalid="true" value="many"' in page
    assert "has not been saved" in press("save")
    assert state.latest.job is None and load_study(study_file).analysis.k == 4


def test_a_broken_text_is_kept_but_not_saved(press, editor, study_file):
    assert "cannot be read as YAML" in press("save", text="cohort: [")
    assert "Discard the changes" in press("discard")
    assert editor.text == "cohort: [" and load_study(study_file).analysis.k == 4
    press("discard", "sure")
    assert editor.is_saved


def test_nobody_elses_work_is_overwritten(press, editor, study_file):
    old_page = editor.version
    press("apply", **{K: "2"})
    assert "yours is 3, and the other is 2" in press("apply", version=old_page, **{K: "3"})
    assert "Only in the other:   k: 2" in press("apply", version=old_page, text="name: mine")
    study_file.write_text("# edited elsewhere", "utf-8")
    assert "changed on disk since" in press("save")
    assert "exists already" in press("save_copy", copy="study")
    assert "not a file name" in press("save_copy", copy="../other.yml")
    press("save_copy", copy="mine")
    assert study_file.read_text("utf-8") == "# edited elsewhere"
    assert load_study(study_file.with_name("mine.yml")).analysis.k == 2


def test_a_field_that_is_typed_while_another_tab_breaks_the_text_is_asked_about(press, editor):
    old_page = editor.version
    press("apply", text="cohort: [")
    assert "Only in yours:   k: 3" in press("apply", version=old_page, **{K: "3"})


def test_a_page_changes_its_own_study_after_another_was_opened(press, client, state, editor, study_file):
    study_file.with_name("other.yml").write_bytes(study_file.read_bytes())
    client.post("/secret/open", data={"path": "other.yml"})
    press("apply", study="0", **{K: "2"})
    assert editor.study().analysis.k == 2 and state.latest.editor.is_saved


def test_unsaved_changes_outlive_the_app(press, study_file):
    press("apply", **{K: "2"})
    assert AppState(study_file.parent).open("study.yml").editor.study().analysis.k == 2
    press("discard", "sure")
    assert AppState(study_file.parent).open("study.yml").editor.is_saved


def test_a_run_can_be_stopped(press, state):
    press("run")
    assert "under way" in press("run")
    assert "The run was stopped" in press("stop")
    assert not state.latest.is_busy


def test_only_study_files_are_opened_and_none_is_drafted_over(client, editor, study_file):
    assert "not a study file" in client.post("/secret/open", data={"path": "cohort.csv"}).text
    drafting = {"data": ".", "name": "study.yml", "encoding": ""}
    assert "exists already" in client.post("/secret/open", data=drafting).text
    assert study_file.read_text("utf-8") == editor.text


def test_an_entry_goes_with_all_that_names_it(press, editor):
    before = editor.text
    press("apply", **{'add ["outcomes"]': "fall. (x): 1", 'add ["sensitivity"]': "other"})
    at = ("outcomes", "fall. (x): 1")
    assert "already has the outcome" in press("apply", **{'add ["outcomes"]': "death"})
    editor.change(
        {
            (*at, "event"): "died",
            ("labels", *at): "Fall",
            ("negative_controls", "outcomes"): [at[1]],
            ("sensitivity", "other", *at, "time"): "days",
        }
    )
    assert "Remove the outcome" in press("remove", at) and at[1] in editor.text
    press("remove", at, "sure")
    press("remove", ("sensitivity", "other"), "sure")
    assert editor.text == before


@pytest.mark.parametrize(
    ("message", "at", "line"),
    [
        ("study.yml, line 15: analysis.k: no.", ("analysis", "k"), 15),
        ("study.yml, line 14: analysis: `caliper: 1` has no meaning.", ("analysis", "caliper"), 14),
        ("cohort (cohort.csv): there is no column 'age'.", ("cohort", "covariates"), 6),
        ("cohort (cohort.csv): there is no column 'days'.", ("outcomes", "death", "time"), 8),
        ("dimensions.dx.exclude: nothing matches.", ("dimensions", "dx", "exclude"), 13),
        ("dimensions.dx.map (groups.csv): there is no column 'group'.", None, 12),
        ("Something else: it went wrong.", None, 0),
    ],
)
def test_a_message_is_placed_at_its_field_and_its_line(editor, fields, message, at, line):
    groups = {"tab": [Group("", ("none",), list(fields().values()))]}
    mistake = placed(message, "study.yml", editor.document(), groups)
    assert (mistake.anchor, mistake.line) == (anchor(at) if at else f"line-{line}" * bool(line), line)


@pytest.mark.parametrize("value", ["5", "[a, b]", "[[a]]", "{a: b}", "{a: [b]}", ""])
def test_a_page_is_drawn_whatever_a_block_holds(client, editor, value):
    blocks = ("cohort", "outcomes", "dimensions", "analysis", "sensitivity", "labels", "omop", "name")
    editor.rewrite("".join(f"{block}: {value}\n" for block in blocks))
    pages = [client.get(f"/secret/?tab={tab}") for tab in ("design", "estimates")]
    assert [(page.status_code, 'class="problem"' in page.text) for page in pages] == [(200, True)] * 2


def test_the_app_answers_only_at_its_own_address(client):
    assert [client.get(path).status_code for path in ("/", "/guess/", "/static/app.js")] == [404] * 3
    assert client.get("/secret/", headers={"Host": "example.org"}).status_code == 400
    assert "default-src 'self'" in client.get("/secret/").headers["Content-Security-Policy"]


def test_the_server_binds_the_loopback_and_names_a_busy_port(state):
    with serving(state) as address:
        assert urlsplit(address).hostname == "127.0.0.1" and len(urlsplit(address).path) > 30
    with socket.create_server(("127.0.0.1", 0)) as busy, pytest.raises(InputError, match="--port"):
        serving(state, busy.getsockname()[1]).__enter__()


def test_a_missing_extra_names_its_install_command(state, monkeypatch):
    monkeypatch.setitem(sys.modules, "werkzeug.serving", None)
    with pytest.raises(InputError, match=r"pip install .*\[app\]"):
        serving(state).__enter__()


def test_excluding_from_a_part_of_a_dimension_that_the_file_does_not_name(editor):
    def exclude(dimension, code, excluded):
        editor.change(excluding(editor.study(), dimension, code, excluded=excluded))

    arms = "{a: {in: drugs, codes: [1]}, b: {in: drugs, codes: [2]}}"
    editor.rewrite(
        f"omop: cdm\ncohort: {{comparator: a, arms: {arms}}}\noutcomes: {{death: {{death: true}}}}\n"
        "dimensions:\n  conditions: {visit: split}\n"
    )
    exclude("conditions_inpatient", "7", excluded=True)
    exclude("drugs", "8", excluded=True)
    dimensions = editor.study().dimensions
    assert (dimensions["conditions"].exclude_groups, dimensions["drugs"].exclude_groups) == (["7"], ["8"])
    exclude("drugs", "8", excluded=False)
    assert candidate_dimensions(editor.study())["drugs"].exclude_groups == []


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_the_command_serves_the_study_until_it_is_interrupted(study_file):
    command = [sys.executable, "-m", "hdps_duck", "app", study_file, "--no-browser"]
    heed_interrupts = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a background job ignores them
    with subprocess.Popen(command, stdout=subprocess.PIPE, preexec_fn=heed_interrupts) as app:
        try:
            address = urlsplit(app.stdout.readline().decode().split()[-1])
            with closing(HTTPConnection(address.netloc)) as connection:
                connection.request("GET", address.path)
                assert b"Covariates to select" in connection.getresponse().read()
        finally:
            app.send_signal(signal.SIGINT)
    assert app.returncode == 130
