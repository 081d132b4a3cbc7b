"""What definitions give on a few patients, above all where Circe's own SQL had to be mended."""

import logging

import pandas as pd
import pytest

import hdps_duck
from hdps_duck import InputError
from tests.atlas.definitions import (
    DISEASE,
    DRUG,
    PRODUCT,
    SUBTYPE,
    TEST,
    cdm,
    day,
    definition,
    having,
    periods,
    records,
    write_all,
)
from tests.commands import status_of

ILL, USING = {"ConditionOccurrence": {"CodesetId": 1}}, {"DrugExposure": {"CodesetId": 0}}
A_WEEK = {"DateOffset": {"DateField": "StartDate", "Offset": 7}}
ILLNESSES = records(
    "condition_occurrence", (1, DISEASE, 100), (1, SUBTYPE, 110), (1, DISEASE, 300), (2, SUBTYPE, 998)
)


def test_periods_end_with_their_offset_or_observation_and_are_joined_across_the_pad(tmp_path):
    given = definition(
        ILL, sets=[1], EndStrategy=A_WEEK, CollapseSettings={"CollapseType": "ERA", "EraPad": 3}
    )
    found = periods(tmp_path, given, cdm(condition_occurrence=ILLNESSES))
    assert found == [(1, 100, 110 + 7), (1, 300, 300 + 7), (2, 998, 1000)]


def test_an_exit_by_drug_era_bridges_gaps_and_reads_days_of_supply(tmp_path):
    fills = records(
        "drug_exposure",
        (1, PRODUCT, 10, 30),
        (1, PRODUCT, 55, 30),
        (1, PRODUCT, 200, 30),
        columns=["days_supply"],
    )
    era = {"CustomEra": {"DrugCodesetId": 0, "GapDays": 15, "Offset": 0}}
    given = definition(USING, limit="First", sets=[0], EndStrategy=era)
    assert periods(tmp_path, given, cdm(drug_exposure=fills)) == [(1, 10, 55 + 30)]


def test_ages_are_in_calendar_years_and_dates_are_compared_as_dates(tmp_path):
    data = cdm(condition_occurrence=ILLNESSES)
    aged = {"ConditionOccurrence": {"Age": {"Value": 2022 - 1970, "Op": "eq"}}}
    dated = {"ConditionOccurrence": {"OccurrenceStartDate": {"Value": str(day(110)), "Op": "eq"}}}
    assert periods(tmp_path, definition(aged, dated), data) == [(1, 110, 1000), (2, 998, 1000)]


def test_an_abnormal_measurement_needs_no_value_concept_in_its_definition(tmp_path):
    rows = (1, TEST, 5, 9.0, 5.0, None), (2, TEST, 5, 4.0, 5.0, None), (3, TEST, 5, None, None, 4155142)
    tests = records("measurement", *rows, columns=["value_as_number", "range_high", "value_as_concept_id"])
    given = definition({"Measurement": {"CodesetId": 2, "Abnormal": True}}, sets=[2])
    assert periods(tmp_path, given, cdm(measurement=tests)) == [(1, 5, 1000), (3, 5, 1000)]


def test_distinct_records_can_be_counted_where_they_have_criteria_of_their_own(tmp_path):
    ill = records(
        "condition_occurrence", (1, DISEASE, 10), (1, SUBTYPE, 20), (2, DISEASE, 10), (2, DISEASE, 20)
    )
    fills = records("drug_exposure", *((person, PRODUCT, at) for person in (1, 2) for at in (5, 50)))
    treated = {"ConditionOccurrence": {"CodesetId": 1, "CorrelatedCriteria": having(USING)}}
    two_kinds = having(treated, at_least=2, IsDistinct=True, CountColumn="DOMAIN_CONCEPT")
    given = definition(USING, sets=[0, 1], AdditionalCriteria=two_kinds)
    assert periods(tmp_path, given, cdm(condition_occurrence=ill, drug_exposure=fills)) == [(1, 50, 1000)]


@pytest.mark.parametrize(
    "text", ["O'Hara", "a;b -- c", "@table person@", "{{ 1 }}", "{a}?{b}", "#x", "Text0"]
)
def test_the_text_of_a_filter_stays_text(tmp_path, text):
    ill = records(
        "condition_occurrence",
        (1, DISEASE, 1, f"was {text}!"),
        (2, DISEASE, 1, "was"),
        columns=["stop_reason"],
    )
    given = definition({"ConditionOccurrence": {"StopReason": {"Text": text, "Op": "contains"}}})
    assert periods(tmp_path, given, cdm(condition_occurrence=ill)) == [(1, 1, 1000)]


def test_of_two_first_events_on_one_day_the_same_is_kept_in_any_order_of_rows(tmp_path):
    ill = records(
        "condition_occurrence",
        (1, DISEASE, 5, day(9)),
        (1, DISEASE, 5, day(30)),
        columns=["condition_end_date"],
    )
    exit_ = {"DateOffset": {"DateField": "EndDate", "Offset": 0}}
    given = definition(ILL, sets=[1], EndStrategy=exit_, ExpressionLimit={"Type": "First"})
    assert [periods(tmp_path, given, cdm(condition_occurrence=rows)) for rows in (ill, ill[::-1])] == [
        [(1, 5, 9)]
    ] * 2


def test_attrition_asks_one_event_to_meet_all_the_rules_so_far(tmp_path):
    """Person 1 meets each rule, but with different events. Person 2 meets only the second."""
    rules = {
        "Early": {
            "Type": "ALL",
            "DemographicCriteriaList": [{"OccurrenceStartDate": {"Value": str(day(105)), "Op": "lt"}}],
        },
        "Late": {
            "Type": "ALL",
            "DemographicCriteriaList": [{"OccurrenceStartDate": {"Value": str(day(200)), "Op": "gt"}}],
        },
    }
    given = definition(ILL, sets=[1], InclusionRules=[{"name": n, "expression": e} for n, e in rules.items()])
    made = hdps_duck.cohorts(cdm(condition_occurrence=ILLNESSES), write_all(tmp_path, {"ill": given}))
    assert made.attrition[["step", "patients"]].to_numpy().tolist() == [
        ["Had an entry event", 2],
        ["Met inclusion rule 1: Early", 1],
        ["Met inclusion rule 2: Late", 0],
    ]
    assert made.rows.empty


def test_an_era_table_that_is_absent_or_was_never_filled_is_named(tmp_path):
    given = definition({"DrugEra": {"CodesetId": 0}}, sets=[0])
    with pytest.raises(InputError, match="no table drug_era, but the cohort definition 1 reads it"):
        periods(tmp_path, given, cdm())
    eras = records("drug_era", (1, DRUG, 1, day(9)), columns=["drug_era_end_date"])
    with pytest.raises(InputError, match="reads the table drug_era, which has no rows"):
        periods(tmp_path, given, cdm(drug_era=eras[:0]))
    assert periods(tmp_path, given, cdm(drug_era=eras)) == [(1, 1, 1000)]
    assert periods(tmp_path, given, cdm(drug_era="none")) == []


def test_a_missing_vocabulary_or_row_id_stops_the_run(tmp_path):
    given, data = definition(ILL, sets=[1]), cdm(condition_occurrence=ILLNESSES)
    without_ancestry = {
        "tables": {name: t for name, t in data["tables"].items() if name != "concept_ancestor"}
    }
    with pytest.raises(InputError, match="concept_ancestor, which has no rows"):
        periods(tmp_path, given, without_ancestry)
    with pytest.raises(InputError, match="no column 'condition_occurrence_id'"):
        periods(tmp_path, given, cdm(condition_occurrence=ILLNESSES.drop(columns="condition_occurrence_id")))


def test_criteria_that_can_find_nothing_get_a_note(tmp_path, caplog):
    typed = {"ConditionOccurrence": {"CodesetId": 1, "ConditionStatus": [{"CONCEPT_ID": 5}]}}
    with caplog.at_level(logging.WARNING):
        assert periods(tmp_path, definition(typed, sets={1: 999}), cdm(condition_occurrence=ILLNESSES)) == []
    assert "no record has a condition_occurrence.condition_status_concept_id" in caplog.text
    assert "the vocabulary has no concept of 1 of the concept sets of 1" in caplog.text


def test_the_command_writes_the_standard_table_and_replaces_no_file(tmp_path, capsys):
    (tmp_path / "cdm").mkdir()
    for name, table in cdm(condition_occurrence=ILLNESSES)["tables"].items():
        table.to_csv(tmp_path / "cdm" / f"{name}.csv", index=False)
    given = definition(ILL, limit="First", sets=[1])
    folder = write_all(tmp_path / "cohorts", {"17": given, "ill": given})
    assert status_of("cohorts", tmp_path / "cdm", folder / "17.json", "--out", tmp_path / "one.parquet") == 0
    assert pd.read_parquet(tmp_path / "one.parquet").to_dict("list") == {
        "cohort_definition_id": [17, 17],
        "subject_id": [1, 2],
        "cohort_start_date": [day(100), day(998)],
        "cohort_end_date": [day(1000)] * 2,
    }
    both = ["cohorts", tmp_path / "cdm", folder, "--out", tmp_path / "both.csv"]
    assert status_of(*both) == 0
    written = pd.read_csv(tmp_path / "both.csv")
    assert dict(zip(written.cohort_definition_id, written.cohort_name, strict=True)) == {17: "17", 18: "ill"}
    assert status_of(*both) == 2
    assert "exists already" in capsys.readouterr().err
