import json

import numpy as np
import pandas as pd
import pytest

from hdps_duck.app.forms import Form
from hdps_duck.app.state import AppState

HOSTILE = "<img src=x onerror=alert(1)>\"'{{ 7*7 }}"
STUDY = """\
# Protocol 7
name: <script>alert(1)</script> study
cohort:
  from: cohort.csv   # frozen in May
  comparator: no
  covariates: [age]
outcomes:
  death: {event: died, time: days}
dimensions:
  dx:
    from: dx.csv
    map: {from: groups.csv, min_mapped: 0}
    exclude: [250.00, "a, b"]
analysis:
  k: 4   # as registered
"""


@pytest.fixture
def hostile():
    return HOSTILE


@pytest.fixture
def study_file(tmp_path):
    return write_study(tmp_path)


@pytest.fixture(scope="module")
def study_with_runs(tmp_path_factory):
    """The same study after three runs in an app that is now closed. Tests copy its folder."""
    state = AppState((study_file := write_study(tmp_path_factory.mktemp("runs"))).parent)
    study = state.open(study_file.name)
    matching = {("analysis", "adjustment"): "matching", ("cohort", "subgroups"): ["sex"]}
    for changes in ({}, matching, {}):
        study.editor.change(changes)
        study.start_study("run")
        study.job.result()
    study.editor.save()
    study.remember()
    return study_file


def write_study(tmp_path):
    """A small study in which the group named HOSTILE is the only confounder."""
    generator, ids = np.random.default_rng(1), np.arange(800)
    frail = generator.random(800) < 0.4
    cohort = {
        "patient_id": ids,
        "treatment": np.where(generator.random(800) < 0.3 + 0.35 * frail, f"yes {HOSTILE}", "no"),
        "died": (generator.random(800) < 0.1 + 0.5 * frail).astype(int),
        "days": generator.integers(1, 900, 800),
        "age": generator.integers(40, 90, 800),
        "sex": np.where(ids % 2, "F", "M"),
    }
    noise = {
        "patient_id": generator.choice(ids, 900),
        "code": generator.choice(["001", "250.00", "401", "a, b"], 900),
    }
    pd.DataFrame(cohort).to_csv(tmp_path / "cohort.csv", index=False)
    records = [pd.DataFrame(noise), pd.DataFrame({"patient_id": ids[frail], "code": "R54"})]
    pd.concat(records).to_csv(tmp_path / "dx.csv", index=False)
    pd.DataFrame({"code": ["R54"], "group": [HOSTILE]}).to_csv(tmp_path / "groups.csv", index=False)
    (tmp_path / "study.yml").write_text(STUDY, "utf-8")
    return tmp_path / "study.yml"


@pytest.fixture
def state(study_file):
    state = AppState(study_file.parent)
    state.open("study.yml")
    yield state
    state.stop()


@pytest.fixture
def client(state):
    from hdps_duck.app.pages import create_app

    return create_app(state, "secret").test_client()


@pytest.fixture
def editor(state):
    return state.latest.editor


@pytest.fixture
def press(client, state):
    def press(*action, **form):
        data = {"do": json.dumps(action), "version": state.latest.editor.version} | form
        response = client.post("/secret/", data=data, follow_redirects=True)
        assert response.status_code == 200
        return response.text

    return press


@pytest.fixture
def fields(editor):
    """A function that gives every field of the study as it is then, by its place."""

    def fields(unfolded=()):
        form = Form(editor.settings(), unfolded=unfolded)
        groups = [*form.side(), *(group for section in form.design() for group in section.groups)]
        return {field.at: field for group in groups for field in group.fields}

    return fields
