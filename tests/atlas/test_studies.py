"""Studies whose arms, outcomes, rules and covariates are ATLAS's definitions."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
import yaml

import hdps_duck
from hdps_duck import InputError
from hdps_duck.simulation import simulate
from hdps_duck.simulation.network import atlas_definitions
from hdps_duck.simulation.omop import OmopForm
from hdps_duck.warehouse.compile import compile_study
from tests.atlas.definitions import definition, having, write_all
from tests.engines.databases import DuckDBFile
from tests.engines.routes import by_scripts

EXAMPLES = Path(__file__).parents[2] / "examples"
ARMS = {arm: {"in": "cohort", "codes": [arm]} for arm in "AB"}


@pytest.fixture(scope="module")
def simulation():
    return simulate(
        patients=800, form="omop", codes=40, covariates=4, risk=0.3, arms={"A": 1, "B": 1}, cohort_share=0.8
    )


@pytest.fixture
def study(simulation, tmp_path):
    form = OmopForm(simulation.scenario)
    ((name, code),) = form.markers["dx"].items()
    history = {1: form.concepts.condition(code, form.labels["dx"])}
    definitions = atlas_definitions(form) | {
        "history": definition({"ConditionEra": {"CodesetId": 1}}, sets=history)
    }
    for arm in ARMS:  # ATLAS would not let the year reach across two adjacent observation periods
        definitions[arm]["PrimaryCriteria"]["ObservationWindow"]["PriorDays"] = 0
    given = simulation.study(sensitivity={})
    given["omop"]["cohorts"] = write_all(tmp_path / "cohorts", definitions | {"unused": {"not": "valid"}})
    del given["omop"]["tables"]["cohort"]
    given["cohort"] |= {
        "arms": ARMS,
        "histories": {name: {"in": "cohort", "codes": ["history"], "lookback_days": "all"}},
    }
    return given | {"outcomes": {"outcome": {"in": "cohort", "codes": ["outcome"]}}}


def test_definitions_give_the_study_that_code_lists_give(simulation, study):
    from_atlas, from_lists = (
        hdps_duck.run(each, report=False) for each in (study, simulation.study(sensitivity={}))
    )
    for table in ("estimates", "covariates"):  # so the arms' drugs have left the candidates
        pd.testing.assert_frame_equal(from_atlas.tables[table], from_lists.tables[table])
    assert from_atlas.estimates.estimate.notna().all()


def test_each_inclusion_rule_is_a_step_of_attrition(study, tmp_path):
    path = study["omop"]["cohorts"] / "B.json"
    older = {"Type": "ALL", "DemographicCriteriaList": [{"Age": {"Value": 60, "Op": "gte"}}]}
    own = json.loads(path.read_bytes())
    own["InclusionRules"][1] = {"name": "Aged <b>60</b>", "expression": older}
    path.write_text(json.dumps(own), encoding="utf-8")
    result = hdps_duck.run(study, tmp_path / "out")
    steps = result.attrition.pivot_table("patients", "step", "arm", sort=False)
    assert list(steps.index[:5]) == [
        "Had an entry event",
        "Met inclusion rule 1: No other study drug so far",
        "Met inclusion rule 2: Aged 18 or more",
        "Met inclusion rule 2: Aged <b>60</b>",
        "Entered this cohort, and no other arm earlier",
    ]
    removed = result.attrition.pivot_table("removed", "step", "arm", sort=False)
    pd.testing.assert_frame_equal(removed[1:], -steps.diff()[1:] + 0.0)
    ages = result.matrix().groupby("treated").age
    assert removed.iloc[3].tolist()[0] == 0 < removed.iloc[3].tolist()[1] and ages.min()[True] == 60
    assert (
        result.cohort_attrition.query("cohort == 'B'").patients.tolist() == steps.B.iloc[[0, 1, 3]].tolist()
    )
    assert "Aged &lt;b&gt;60" in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")


def test_a_drug_that_a_rule_asks_for_on_the_day_of_entry_leaves_the_candidates(simulation, study):
    form = OmopForm(simulation.scenario)
    concept = form.concepts.ingredient(form.study_drugs["B"], form.labels["rx"])
    rule = {"name": "Treated", "expression": having({"DrugExposure": {"CodesetId": 0}}, first=0)}
    entry = definition({"DrugEra": {}}, sets={0: concept}, InclusionRules=[rule])
    write_all(study["omop"]["cohorts"], {"B": entry})
    with hdps_duck.steps(study) as steps:
        assert str(concept) in set(steps.table("hdps_excluded_codes").query("dimension == 'drugs'").raw_code)


def test_definitions_can_be_candidates_under_their_names(study):
    (study["omop"]["cohorts"] / "unused.json").unlink()
    study["dimensions"]["cohort"] = {"lookback_days": "all", "exclude": ["outcome"]}
    assert set(hdps_duck.select(study).covariates.query("dimension == 'cohort'").code) == {"history"}


def test_mistakes_are_named(study):
    with pytest.raises(
        InputError, match=r"outcomes.y: omop.cohorts has no file outcom.json. The nearest are: outcome"
    ):
        hdps_duck.run(study | {"outcomes": {"y": {"in": "cohort", "codes": ["outcom"]}}})
    with pytest.raises(InputError, match=r"unused.json: it is not a cohort definition"):
        hdps_duck.run(study | {"outcomes": {"y": {"in": "cohort", "codes": ["unused"]}}})
    with pytest.raises(InputError, match="other records under `or`"):
        hdps_duck.run(study | {"outcomes": {"y": {"in": ["cohort", "drugs"], "codes": [1]}}})


@pytest.mark.slow
def test_scripts_include_the_definitions_and_a_changed_one_is_not_finished(simulation, study, tmp_path):
    database = DuckDBFile(tmp_path / "warehouse.duckdb")
    database.load("cdm", study["omop"]["tables"])
    absent = dict.fromkeys(("procedure_occurrence", "observation", "device_exposure", "cohort"), "none")
    study["omop"] |= {"from": "cdm", "tables": absent}
    placed = hdps_duck.load_study(study | {"database": database.url})
    built = by_scripts(database, placed, "work", tmp_path)
    finished, direct = (hdps_duck.run(each, report=False).estimates for each in (built, placed))
    pd.testing.assert_frame_equal(finished, direct)
    assert any(
        "hdps_atlas_cohorts" in path.name for path in compile_study(placed, "sqlserver", tmp_path / "other")
    )
    path = study["omop"]["cohorts"] / "A.json"
    path.write_text(path.read_text("utf-8").replace('"GapDays": 30', '"GapDays": 31'), "utf-8")
    with pytest.raises(InputError, match=r"omop.cohorts.A.digest"):
        hdps_duck.run(built)


@pytest.mark.slow
def test_eunomia_from_atlas_definitions_has_the_published_patients(public_data, tmp_path):
    folder = shutil.copytree(EXAMPLES / "eunomia-atlas", tmp_path / "study")
    (folder / "cdm").symlink_to(public_data / "eunomia_gibleed")
    result = hdps_duck.run(folder / "study.yml", report=False)
    crude = result.estimates.set_index("analysis").loc["crude"]
    assert crude[["n_target", "n_comparator", "events_target", "events_comparator"]].tolist() == [
        1800,
        830,
        355,
        124,
    ]
    plain = yaml.safe_load((EXAMPLES / "eunomia.yml").read_bytes()) | {"omop": folder / "cdm"}
    pd.testing.assert_frame_equal(result.estimates, hdps_duck.run(plain, report=False).estimates)
