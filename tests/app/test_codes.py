"""The search over the codes and names in the data."""

import pandas as pd
import pytest

from hdps_duck import InputError
from hdps_duck.app.codes import matching, reading_settings, reading_study, recorded_codes


def listed(settings, dimension, folder):
    found = recorded_codes(reading_study(reading_settings(settings, dimension), folder))
    return {row.code: (None if pd.isna(row.label) else row.label, row.records) for row in found.itertuples()}


def write(folder, **tables):
    for name, text in tables.items():
        (folder / f"{name}.csv").write_text(text.replace(" ", "\n") + "\n", "utf-8")


def test_codes_are_counted_and_named_before_the_study_has_arms(tmp_path):
    write(
        tmp_path,
        dx="id,code,kind 1,250.00,a 2,250.00,a 2,250.1,a 3,401.9,a 3,999,b",
        names="code,label 250,Diabetes 250.1,Ketoacidosis 700,Unrecorded",
    )
    dx = {"from": "dx.csv", "filter": {"kind": "a"}, "labels": {"from": "names.csv"}, "exclude": ["250*"]}
    settings = {"cohort": {"id": "id", "arms": {"target": {"codes": []}}}, "dimensions": {"dx": dx}}
    assert listed(settings, "dx", tmp_path) == {
        "250.00": ("Diabetes", 2),
        "250.1": ("Ketoacidosis", 1),
        "401.9": (None, 1),
    }
    with pytest.raises(InputError, match="no records called 'rx'"):
        reading_settings(settings, "rx")


@pytest.mark.slow
def test_a_code_of_one_system_is_given_as_a_code_list_takes_it(tmp_path):
    write(tmp_path, dx="patient_id,code,other,version 1,E11,I10,10 2,4019,,9")
    dx = {"from": "dx.csv", "other_codes": "other", "coding": "icd", "system": "version"}
    assert set(listed({"dimensions": {"dx": dx}}, "dx", tmp_path)) == {"ICD10:E11", "ICD10:I10", "ICD9:4019"}


@pytest.mark.slow
def test_a_concept_counts_the_records_of_its_descendants(tmp_path):
    write(
        tmp_path,
        person="person_id,gender_concept_id,year_of_birth 1,8507,1950",
        observation_period="person_id,observation_period_start_date,observation_period_end_date "
        "1,2010-01-01,2012-01-01",
        drug_exposure="person_id,drug_concept_id,drug_exposure_start_date "
        "1,11,2011-01-01 1,11,2011-02-01 1,12,2011-01-01 1,0,2011-01-01",
        concept="concept_id,concept_name,domain_id,vocabulary_id,concept_class_id,concept_code "
        "10,Ramipril,Drug,RxNorm,Ingredient,a 11,Tablet,Drug,RxNorm,Form,b 13,Unused,Drug,RxNorm,Form,c",
        concept_ancestor="ancestor_concept_id,descendant_concept_id 10,10 10,11 11,11 10,12 10,13",
    )
    assert listed({"omop": "."}, "drugs", tmp_path) == {
        "10": ("Ramipril (RxNorm a)", 2 + 1),
        "11": ("Tablet (RxNorm b)", 2),
        "12": (None, 1),
    }


def test_the_very_code_comes_first_and_every_word_must_match():
    rows = [("1401", None, 90), ("401.9", "High pressure", 5), ("401", "Pressure (any)", 1), ("7", "High", 3)]
    codes = pd.DataFrame(rows, columns=["code", "label", "records"])
    searches = ("401", "4019", "pressure HIGH", "(", "")
    found = [" ".join(matching(codes, search)["code"]) for search in searches]
    assert found == ["401 401.9 1401", "401.9", "401.9", "401", "1401 401.9 7 401"]
