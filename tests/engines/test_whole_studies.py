"""What reads a server beyond one selection: a study with a risk score, `check`, and changed designs."""

import json
from itertools import product

import pandas as pd
import pytest

import hdps_duck
from hdps_duck.api import check
from hdps_duck.simulation.demos import simulate_new_drug
from hdps_duck.warehouse.exported_vars import design_schemas, design_variables
from tests.engines import small
from tests.engines.routes import by_dbt, by_scripts, consumer, dbt
from tests.engines.studies import case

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


DESIGNS = {
    "lag": {"cohort": {"follow_up": {"start_day": 400}}},
    "Short look": {"dimensions": {"dx": {"lookback_days": 200}}},
}
DESIGN_ROUTES = [
    *product(["duck", "postgres"], ["scripts", "dbt"]),
    ("postgres", "direct"),
    ("spark", "direct"),
]


def with_designs(database):
    given = case("claims").study
    return database.study(
        "claims",
        cohort={key: given["cohort"][key] for key in ("arms", "comparator")}
        | {"targets": ["B"], "study_end": "2018-12-01"},
        outcomes={"outcome": given["outcomes"]["outcome"]},
        dimensions={name: given["dimensions"][name] for name in ("dx", "rx")},
        risk_score=None,
        sensitivity=DESIGNS,
    )


@pytest.mark.parametrize(("engine", "route"), DESIGN_ROUTES)
def test_changed_designs_give_on_every_route_what_they_give_in_duckdb(engine, route, duck, request, tmp_path):
    database, tables = request.getfixturevalue(engine), case("claims").tables
    study = with_designs(database)
    if route == "scripts":
        study = by_scripts(database, study, "scripts_designs", tmp_path)
    elif route == "dbt":
        options = ["--exclude", "test_type:unit", "test_type:generic"]
        study = by_dbt(database, study, "claims", tables, tmp_path, *options)
        for name, ending in design_schemas(study).items():
            database.grant(f"dbt_claims_{ending}")
            variables = ["--vars", json.dumps(design_variables(study, name))]
            dbt(tmp_path / "project", database, "dbt_claims", "build", *variables, *options)
    found, expected = (hdps_duck.run(each, report=False).estimates for each in (study, with_designs(duck)))
    assert expected.set_index("analysis").estimate[["hdps", *DESIGNS]].nunique() == 3
    pd.testing.assert_frame_equal(found, expected, check_dtype=False, rtol=1e-9)


def test_dbt_will_not_build_a_changed_design_over_the_studys_own_tables(duck, tmp_path):
    variables = design_variables(with_designs(duck), "lag")
    project = consumer(tmp_path, variables, {"claims": case("claims").tables})
    with pytest.raises(AssertionError, match="would replace the study's own tables"):
        dbt(project, duck, "dbt_guarded", "build")
