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
from hdps_duck.app.fields import groups_of
from hdps_duck.app.server import serving
from hdps_duck.app.state import set_excluded
from hdps_duck.study.design import candidate_dimensions

pytest.importorskip("flask")
K = '["analysis", "k"]'


def test_saving_an_untouched_form_changes_nothing(press, state, study_file):
    before = study_file.read_bytes()
    groups = groups_of(state.editor.study(), state.editor.settings())
    press("save", **{field.name: field.value for group in groups for field in group.fields})
    assert study_file.read_bytes() == before


def test_changes_reach_the_file_on_saving_and_keep_its_comments(press, study_file):
    before = study_file.read_text("utf-8")
    lists = {'["dimensions", "dx", "exclude"]': '250.00, "a, b"\r\n001', '["cohort", "covariates"]': ""}
    assert "Unsaved changes" in press("apply", **{K: "2"}, **lists)
    assert study_file.read_text("utf-8") == before
    press("save")
    expected = before.replace("k: 4", "k: 2").replace('b"]', 'b", 001]').replace("  covariates: [age]\n", "")
    assert study_file.read_text("utf-8") == expected


def test_a_wrong_value_is_explained_and_kept_in_its_field(press, state):
    page = press("run", **{K: "many"})
    assert "analysis.k: &#39;many&#39; is not allowed" in page and 'value="many"' in page
    assert state.editor.is_saved and not state.runs


def test_a_broken_text_is_kept_but_not_saved(press, state, study_file):
    assert "cannot be read as YAML" in press("save", text="cohort: [")
    assert state.editor.text == "cohort: [" and load_study(study_file).analysis.k == 4
    press("discard")
    assert state.editor.is_saved


def test_nobody_elses_work_is_overwritten(press, state, study_file):
    old_page = state.editor.version
    press("apply", **{K: "2"})
    assert "another tab" in press("apply", version=old_page, **{K: "4"})
    study_file.write_text("# edited elsewhere", "utf-8")
    assert "changed on disk" in press("save")
    assert "exists already" in press("save_as", copy="study")
    assert "not a file name" in press("save_as", copy="../other.yml")
    press("save_as", copy="mine")
    assert study_file.read_text("utf-8") == "# edited elsewhere"
    assert load_study(study_file.with_name("mine.yml")).analysis.k == 2


def test_a_run_can_be_stopped(press, state):
    press("run")
    assert "under way" in press("run")
    assert "The run was stopped" in press("stop")
    assert not state.is_running


def test_only_study_files_are_opened(client, state):
    assert "not a study file" in client.post("/secret/open", data={"path": "cohort.csv"}).text
    assert state.editor.path.name == "study.yml"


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


def test_excluding_from_a_part_of_a_dimension_that_the_file_does_not_name(state):
    arms = "{a: {in: drugs, codes: [1]}, b: {in: drugs, codes: [2]}}"
    state.editor.rewrite(
        f"omop: cdm\ncohort: {{comparator: a, arms: {arms}}}\noutcomes: {{death: {{death: true}}}}\n"
        "dimensions:\n  conditions: {visit: split}\n"
    )
    set_excluded(state.editor, "conditions_inpatient", "7", excluded=True)
    set_excluded(state.editor, "drugs", "8", excluded=True)
    dimensions = state.editor.study().dimensions
    assert (dimensions["conditions"].exclude_groups, dimensions["drugs"].exclude_groups) == (["7"], ["8"])
    set_excluded(state.editor, "drugs", "8", excluded=False)
    assert candidate_dimensions(state.editor.study())["drugs"].exclude_groups == []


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
