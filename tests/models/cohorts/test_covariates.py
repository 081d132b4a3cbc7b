import numpy as np
import pandas as pd
import pytest

from hdps_duck.errors import InputError
from hdps_duck.study.design_rules import MAX_CODES_IN_ALL, MAX_LISTS
from tests.models.cohorts.claims import building, claims_study, entries_of, predefined_of, read, table

RX = [(patient, "T", 0) for patient in (1, 2, 3)]


def dx_list(*codes, **settings):
    return {"in": "dx", "codes": list(codes)} | settings


def test_age_sex_and_year_are_the_default_and_other_names_are_columns_of_the_patients():
    people = [(1, -23_742, "F", "north"), (2, -23_741, "M", "south"), (3, None, None, None)]
    study = claims_study([(1, "T", 0), (2, "C", 0), (3, "T", -200)], bare=True)
    study["patients"]["from"] = table(people, patient_id="int64", born="date", sex="string", region="string")
    found = read(study, predefined_of)
    assert found.astype(object).where(pd.notna, "?").to_dict("list") == {
        "age": [65, 64, "?"],
        "sex": ["F", "M", "?"],
        "year": [2020, 2020, 2019],
    }

    study["cohort"] |= {"covariates": ["region"], "age_groups": [65], "subgroups": ["age_group"]}
    with building(study) as warehouse:
        sample = warehouse.sample("T", "y")
    assert list(sample.predefined) == ["region"]
    assert list(sample.patients.age_group.astype(object).fillna("?")) == ["65 and over", "0 to 64", "?"]


def test_an_age_band_is_named_by_the_ages_that_the_study_admits():
    people = [(1, -366 * 45, "F"), (2, -366 * 55, "F"), (3, -366 * 72, "F")]
    cohort = {"age_groups": [50, 65], "covariates": "age_group", "min_age": 40, "max_age": 84}
    found = read(claims_study(RX, patients=people, cohort=cohort), predefined_of)
    assert list(found.age_group) == ["40 to 49", "50 to 64", "65 to 84"]


def test_histories_scores_and_utilisation():
    dx = [(1, "250.1", -365), (1, "250.1", -365), (1, "250.4", -1), (2, "250.1", -5), (2, "250.2", -5)]
    dx += [(3, "250.1", -366), (3, "250.1", 0), (3, "401", -2)]
    cohort = {
        "covariates": [],
        "subgroups": ["diabetes"],
        "histories": {
            "diabetes": dx_list("250*"),
            "twice": dx_list("250*", min_days=2),
            "treated": dx_list("250.4") | {"or": [{"in": "rx", "codes": "insulin"}]},
        },
        "scores": {
            "risk": {
                "mild": dx_list("250*", unless="severe"),
                "severe": dx_list("250.4", weight=2),
                "hypertension": dx_list("401", weight=-0.5),
                "old": {"min_age": 65, "weight": 10},
                "woman": {"sex": "f", "weight": 100},
            }
        },
        "utilisation": {
            "records": {"in": "dx"},
            "days": {"in": ["dx", "rx"], "count": "days"},
            "codes": {"in": "dx", "count": "codes", "lookback_days": "all", "include_index_day": True},
            "of_diabetes": dx_list("250*", count="codes"),
        },
    }
    people = [(1, -30_000, "F"), (2, -9000, "M"), (3, None, "M")]
    found = read(claims_study([*RX, (3, "insulin", -9)], dx, patients=people, cohort=cohort), predefined_of)
    assert list(found.pop("risk")) == pytest.approx([2 + 10 + 100, 1, np.nan], nan_ok=True)
    assert found.to_dict("list") == {
        "diabetes": [1, 1, 1],
        "twice": [1, 0, 0],
        "treated": [1, 0, 1],
        "records": [3, 2, 2],
        "days": [2, 1, 3],
        "codes": [2, 2, 2],
        "of_diabetes": [2, 2, 1],
    }


def test_a_list_reads_codes_as_its_dimension_does_and_an_undated_one_has_no_window():
    rows = [(1, " e11.9 ", "ICD10"), (2, "E119", "ICD9"), (3, "E1", "ICD10")]
    codes = table(rows, patient_id="int64", code="string", system="string")
    diabetes = {"in": "icd", "codes": "ICD10:E11.*", "every_system": False}
    study = claims_study(RX, cohort={"histories": {"diabetes": diabetes}})
    study["dimensions"]["icd"] = {"from": codes, "coding": "icd", "system": "system", "candidates": False}
    assert list(read(study, predefined_of).diabetes) == [1, 0, 0]


def test_names_and_codes_stay_text():
    name = 'it\'s "{{ 1 + 1 }}"; -- %s'
    rule = dx_list(name, lookback_days=9)
    arms = {name: {"in": "rx", "codes": "T"}, "C": {"in": "rx", "codes": "C"}}
    cohort = {"arms": arms, "histories": {name: rule}, "exclude": {name: rule | {"min_days": 2}}}
    study = claims_study(
        RX, [(2, name, -1), (3, "bleed", 1)], cohort=cohort, outcomes={name: dx_list("bleed")}
    )
    with building(study) as warehouse:
        assert list(predefined_of(warehouse, name, name)[name]) == [0, 1, 0]
        assert f"Without {name}" in set(warehouse.attrition().step)


def test_a_forgotten_star_gets_a_note(caplog):
    histories = {
        "forgotten": dx_list("585", "585.4", "401"),
        "starred": dx_list("585*"),
        "excepted": dx_list("585", "401", **{"except": ["585.3", "585.4"]}),
        "recorded_itself": dx_list("401"),
    }
    dx = [(1, "585.3", -1), (2, "401", -1), (3, "401.9", -1), (3, "585.4", -1)]
    read(claims_study(RX, dx, cohort={"histories": histories}), predefined_of)
    (note,) = [text for text in caplog.messages if "only start with" in text]
    assert note.startswith("cohort.histories.forgotten: records have codes such as 585.3,")


def test_signs_of_a_mistake_get_a_note(caplog):
    cohort = {"exclude": {"typo": dx_list("bled")}}
    read(
        claims_study(RX, [(1, "bleed", None)], patients=[(2, -50_000)], deaths=[(55, 1)], cohort=cohort),
        predefined_of,
    )
    assert "cohort.exclude.typo: no patient has a record of this list" in caplog.text
    assert "outcomes.y: records of this list have no date, and do not count (patients: 1)" in caplog.text
    assert "patients: ages at entry are above 120 (1 of them, such as that of the id 2)" in caplog.text
    assert "deaths: none of the patients is in this table" in caplog.text


@pytest.mark.slow
def test_a_study_at_the_limits_on_code_lists_builds():
    size = MAX_CODES_IN_ALL // MAX_LISTS - 1
    histories = {f"h{n}": dx_list(*(f"{n}.{at}" for at in range(size))) for n in range(MAX_LISTS - 3)}
    found = read(
        claims_study(RX, [(2, "7.5", -1)], cohort={"histories": histories, "covariates": []}), predefined_of
    )
    assert (found.shape, found.to_numpy().sum(), found.h7[2]) == ((3, MAX_LISTS - 3), 1, 1)


def test_a_birth_after_entry_stops_the_study_unless_an_age_limit_removes_it():
    with pytest.raises(InputError, match=r"born after their index date \(1 of them, such as the id 2\)"):
        read(claims_study(RX, patients=[(2, 9000)]), predefined_of)
    assert 2 not in read(claims_study(RX, patients=[(2, 9000)], cohort={"min_age": 0}), entries_of)
