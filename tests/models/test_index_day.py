"""In a cohort built from `arms` the index day is baseline, and the study drug of that day is no history."""

import pytest

from hdps_duck.study.historical import historical_study
from hdps_duck.study.loading import load_study
from tests.models.cohorts import cdm
from tests.models.cohorts.claims import claims_study, counts_of, entries_of, predefined_of, read, table

RX = [(1, "T1", 0), (1, "T2", 0), (1, "statin", 0), (2, "C1", 0), (2, "statin", -1), (3, "C1", 0)]
DX = [(1, "chf", 0), (2, "chf", -1), (3, "chf", 1)]


def study_with(cohort=None, **dx):
    study = claims_study(RX, DX, cohort=cohort)
    study["dimensions"]["dx"] |= {"candidates": True} | dx
    return study


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, {(1, "dx"), (2, "dx")}),
        ({"include_index_day": False}, {(2, "dx")}),
        ({"windows": {"near": 30, "far": [1, 90]}}, {(1, "dx_near"), (2, "dx_near"), (2, "dx_far")}),
        ({"ever": True}, {(1, "dx"), (2, "dx"), (1, "dx_ever"), (2, "dx_ever")}),
    ],
)
def test_dimensions_count_the_index_day(settings, expected):
    assert {key[:2] for key in read(study_with(**settings), counts_of)} == expected


def test_the_study_drugs_are_neither_candidates_nor_service_intensity():
    study = study_with()
    study["dimensions"]["rx"] |= {"candidates": True, "intensity": True}
    counts = {(id_, code): n for (id_, name, code), n in read(study, counts_of).items() if name == "rx"}
    assert counts == {
        (id_, code): 1 for id_ in (1, 2) for code in ("statin", "(records)", "(distinct codes)")
    }


def test_lists_count_the_index_day_but_its_study_drug_only_when_asked():
    any_drug = {"in": "rx", "codes": ["T*", "statin"]}
    cohort = {
        "covariates": [],
        "histories": {
            "chf": {"in": "dx", "codes": "chf"},
            "chf_before": {"in": "dx", "codes": "chf", "include_index_day": False},
            "same_class": {"in": "rx", "codes": "T*"},
            "high_dose": {"in": "rx", "codes": "T2", "include_index_day": True},
        },
        "scores": {"score": {"chf": {"in": "dx", "codes": "chf", "weight": 2}}},
        "utilisation": {"fills": {"in": "rx"}, "drugs": {"in": "rx", "count": "codes"}, "listed": any_drug},
    }
    assert read(study_with(cohort), predefined_of).to_dict("list") == {
        "chf": [1, 1, 0],
        "chf_before": [0, 1, 0],
        "same_class": [0, 0, 0],
        "high_dose": [1, 0, 0],
        "score": [2, 2, 0],
        "fills": [1, 1, 0],
        "drugs": [1, 1, 0],
        "listed": [1, 1, 0],
    }


def test_a_rule_against_the_drugs_of_a_class_does_not_remove_those_who_start_one():
    rules = {"exclude": {"class": {"in": "rx", "codes": ["T*", "C*"]}, "chf": {"in": "dx", "codes": "chf"}}}
    assert list(read(claims_study(RX, DX, cohort=rules), entries_of)) == [3]


def test_another_column_of_the_drug_table_loses_the_product_and_keeps_the_indication():
    rows = [(1, "T", "t-10mg", "af", 0), (2, "C", "c-5mg", "af", 0), (2, "S", "s-20mg", "chd", 0)]
    claims = table(rows, patient_id="int64", code="string", product="string", reason="string", date="date")
    study = claims_study([(1, "T", 0), (2, "C", 0)], bare=True)
    study["cohort"] |= {"covariates": [], "utilisation": {"fills": {"in": "product"}}}
    study["dimensions"] |= {"rx": {"from": claims, "date": "date", "candidates": False}}
    study["dimensions"] |= {
        name: {"from": claims, "code": name, "date": "date"} for name in ("product", "reason")
    }
    assert set(read(study, counts_of)) == {
        (1, "reason", "af"),
        (2, "reason", "af"),
        (2, "reason", "chd"),
        (2, "product", "s-20mg"),
    }
    assert list(read(study, predefined_of).fills) == [0, 1]


def test_the_cohort_can_leave_the_index_day_out_of_everything():
    cohort = {
        "include_index_day": False,
        "covariates": [],
        "histories": {"chf": {"in": "dx", "codes": "chf"}},
    }
    assert set(read(study_with(cohort), counts_of)) == {(2, "dx", "chf")}
    assert list(read(study_with(cohort), predefined_of).chf) == [0, 1, 0]


def test_a_historical_cohort_from_a_table_has_the_baseline_of_its_study():
    study = study_with()
    study["dimensions"]["rx"] |= {"candidates": True}
    past = table([(1, "C", 0), (2, "C", 0)], patient_id="int64", treatment="string", index_date="date")
    earlier = historical_study(load_study(study | {"risk_score": {"historical": {"from": past}}}), None)
    assert earlier.cohort.start_day == 1
    assert set(read(earlier, counts_of)) == {
        (id_, *code) for id_ in (1, 2) for code in (("dx", "chf"), ("rx", "statin"))
    }


def test_counts_and_classes_in_a_cdm_leave_out_the_study_drug():
    cohort = {
        "covariates": [],
        "histories": {"painkiller": {"in": "drugs", "codes": [cdm.PAIN]}},
        "utilisation": {"fills": {"in": "drugs"}},
    }
    found = read(cdm.omop_study(cdm.cdm_of([(2, cdm.STATIN, 0)]), cohort), predefined_of)
    assert found.to_dict("list") == {"painkiller": [0, 1, 0, 0], "fills": [0, 1, 0, 0]}
