"""What reads a server beyond one selection: a study with a risk score, and `check`."""

import pandas as pd
import pytest

import hdps_duck
from hdps_duck.api import check
from hdps_duck.simulation.demos import simulate_new_drug
from tests.engines import small

pytestmark = pytest.mark.engines


@pytest.fixture(params=["postgres", "spark"])
def database(request):
    return request.getfixturevalue(request.param)


def risk_study(tables, **blocks):
    historical = {"from": tables["historical"], "follow_up_days": 180}
    return {
        "cohort": {"from": tables["cohort"], "comparator": "warfarin", "covariates": ["age", "female"]},
        "outcomes": {"bleed": {"event": "bleed"}},
        "dimensions": {"dx": {"from": tables["dx"], "date": "event_date", "truncate": 3}},
        "analysis": {"k": 10},
        "risk_score": {"historical": historical, "folds": 3, "k": 20, "model": {"components": 3}},
    } | blocks


def test_a_study_with_a_risk_score_gives_what_it_gives_in_duckdb(database):
    simulated = simulate_new_drug((600, 300, 200), risk=0.2).tables
    tables = {name: simulated[name] for name in ("historical", "cohort", "dx")}
    database.load("risk", tables)
    on_server = risk_study({name: f"risk.{name}" for name in tables}, database=database.url)
    found, expected = (hdps_duck.run(study, report=False).tables for study in (on_server, risk_study(tables)))
    assert {"risk_models", "risk_drift"} <= found.keys() == expected.keys()
    for name, table in expected.items():
        pd.testing.assert_frame_equal(found[name], table, check_dtype=False, rtol=1e-8, obj=name)


def test_check_sets_a_faulty_dimension_aside_and_counts_the_rest(database):
    database.load("small", small.tables() | {"rx": small.tables()["dx"]})
    study = small.study(database=database.url)
    study["dimensions"]["rx"] = {"from": "small.rx", "date": "event_date", "code": "cod"}
    found, expected = check(study), check(small.study(**small.tables()))
    assert len(found.problems) == 1
    assert "Did you mean 'code'" in found.problems[0]
    pd.testing.assert_frame_equal(found.attrition, expected.attrition, check_dtype=False)
    pd.testing.assert_frame_equal(found.records, expected.records, check_dtype=False)
