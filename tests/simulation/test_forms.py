"""A study of the raw tables finds the patients, outcomes and covariates of the ready cohort."""

import numpy as np
import pandas as pd
import pytest

from hdps_duck import load_study
from hdps_duck.simulation import Scenario, simulate, write_simulation
from hdps_duck.warehouse.build import build

SCENARIO = Scenario(
    patients=1200,
    arms={"A": 2, "B": 1, "C": 1},
    cohort_share=0.6,
    outcomes=2,
    risk=0.3,
    codes=60,
    covariates=30,
)


def summary(study, folder):
    """Everything that an analysis reads of each sample."""
    study, found = load_study(study), {}
    with build(study, folder) as warehouse:
        for target in warehouse.targets:
            for outcome in study.outcomes:
                sample = warehouse.sample(target, outcome)
                table = sample.predefined.assign(
                    id=sample.patients["patient_id"].astype(str),
                    treated=sample.treated,
                    event=sample.outcome.values,
                    days=sample.outcome.time,
                )
                if "sex" in table:
                    table["female"] = table.pop("sex").astype(str).str.upper().str.startswith("F")
                biases = sample.candidates.ranking(study.analysis)["bias"].to_numpy()
                found[target, outcome] = table.astype(float).sort_values("id", ignore_index=True), biases
    return found


@pytest.fixture(scope="module")
def ready(tmp_path_factory):
    return summary(simulate(SCENARIO).study(), tmp_path_factory.mktemp("ready"))


@pytest.mark.parametrize(("form", "format"), [("claims", None), ("omop", None), ("omop", "csv")])
@pytest.mark.slow
def test_the_cohort_that_is_built_is_the_ready_one(ready, form, format, tmp_path):
    data = simulate(SCENARIO, form=form)
    built = summary(write_simulation(data.scenario, tmp_path, format) if format else data.study(), tmp_path)
    assert built.keys() == ready.keys()
    for key, (table, biases) in built.items():
        pd.testing.assert_frame_equal(table, ready[key][0], check_like=True)
        np.testing.assert_allclose(np.sort(biases), np.sort(ready[key][1]))


def test_the_database_holds_people_that_the_design_must_leave_out():
    tables = {name: table.to_pandas() for name, table in simulate(SCENARIO, form="claims").tables.items()}
    outsiders = tables["rx"][~tables["rx"]["patient_id"].isin(tables["cohort"]["patient_id"])]
    drugs = outsiders[outsiders["code"].str.startswith("2.5.")].groupby("patient_id")["code"].nunique()
    assert set(drugs) == {1, 2}
    assert len(drugs) < outsiders["patient_id"].nunique()
    assert tables["enrolment"]["patient_id"].duplicated().any()


def test_every_concept_in_use_is_in_the_vocabulary_and_every_key_is_unique():
    tables = {name: table.to_pandas() for name, table in simulate(SCENARIO, form="omop").tables.items()}
    concepts = tables["cdm/concept"]["concept_id"]
    assert concepts.is_unique
    for name in ("condition_occurrence", "drug_exposure", "measurement", "visit_occurrence"):
        table = tables[f"cdm/{name}"]
        assert table[f"{name}_id"].is_unique
        assert table[f"{name.split('_')[0]}_concept_id"].isin(concepts).all()
        assert table["person_id"].isin(tables["cdm/person"]["person_id"]).all()
    entries = tables["cdm/cohort"].query("cohort_definition_id < 100")
    assert entries["subject_id"].tolist() == tables["cohort"]["patient_id"].tolist()
    assert entries["cohort_definition_id"].map({1: "A", 2: "B", 3: "C"}).tolist() == list(
        tables["cohort"]["treatment"]
    )


def test_eras_join_the_records_that_lie_within_thirty_days():
    tables = simulate(patients=200, form="omop", codes=40).tables
    lineage = tables["cdm/concept_ancestor"].to_pandas().query("min_levels_of_separation == 1")
    fills = tables["cdm/drug_exposure"].to_pandas().sort_values("drug_exposure_start_date")
    fills["ingredient"] = fills.drug_concept_id.map(
        lineage.set_index("descendant_concept_id").ancestor_concept_id
    )
    eras = []
    for key, own in fills.groupby(["person_id", "ingredient"]):
        for start, end in zip(own.drug_exposure_start_date, own.drug_exposure_end_date, strict=True):
            if eras and tuple(eras[-1][:2]) == key and (gap := (start - eras[-1][3]).days) <= 30:
                eras[-1][3:] = max(end, eras[-1][3]), eras[-1][4] + 1, eras[-1][5] + max(gap - 1, 0)
            else:
                eras.append([*key, start, end, 1, 0])
    assert sorted(tables["cdm/drug_era"].to_pandas().iloc[:, 1:].to_numpy().tolist()) == sorted(eras)
    counted = tables["cdm/condition_era"]["condition_occurrence_count"].to_numpy()
    assert counted.sum() == len(tables["cdm/condition_occurrence"]) > len(counted)
