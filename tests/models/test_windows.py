"""Which records count, and what is said when next to none do."""

import pandas as pd
import pytest

from hdps_duck.errors import InputError
from tests.models.inline import built, cohort_of, counts_of, ranking_of, records_of, study_of

EDGES = records_of(*((1, f"day {days}", days) for days in (-1, 0, 1, 30, 31, 365, 366)))


@pytest.mark.parametrize(
    ("settings", "days"),
    [
        ({}, [1, 30, 31, 365]),
        ({"lookback_days": 30}, [1, 30]),
        ({"lookback_days": 30, "include_index_day": True}, [0, 1, 30]),
        ({"lookback_days": "all"}, [1, 30, 31, 365, 366]),
        ({"date": None}, [-1, 0, 1, 30, 31, 365, 366]),
    ],
)
def test_only_records_inside_the_window_count(settings, days):
    assert counts_of(EDGES, **settings) == {(1, f"day {day}"): 1 for day in days}


def test_several_windows_on_one_table_are_dimensions_of_their_own():
    counts = counts_of(
        EDGES.assign(code="a"), windows={"recent": 30, "before": [31, 365], "old": [365, "all"]}
    )
    assert counts == {(1, "dx_recent a"): 2, (1, "dx_before a"): 2, (1, "dx_old a"): 2}


def test_an_ever_flag_has_one_level_beside_the_recurrence_of_the_short_window():
    records = records_of((1, "a"), (1, "a"), (2, "a"), (3, "a", 900), (3, "a", 901), (4, "a", 0))
    ranking = ranking_of(records, dimension={"lookback_days": 90, "ever": True})
    assert set(zip(ranking.dimension, ranking.level, ranking.patients, strict=True)) == {
        ("dx", "once", 2),
        ("dx", "sporadic", 1),
        ("dx_ever", "ever", 3),
    }


def test_two_dimensions_cannot_yield_one_name():
    block = {"from": EDGES, "date": "date"}
    study = study_of(dimensions={"dx": block | {"ever": True}, "dx_ever": block})
    with pytest.raises(InputError, match="two would be named 'dx_ever'"), built(study):
        pass


def test_distinct_days_count_a_day_once():
    assert counts_of(records_of((1, "a", 3), (1, "a", 3), (1, "a", 4)), distinct_days=True) == {(1, "a"): 2}


@pytest.mark.parametrize(
    ("cohort_ids", "record_ids"),
    [([1, 2], ["1", "002", "x", "1.5"]), (["01", "2"], [1, 2, 3, 4]), (["1", "2", "x"], [1, 2, 3, 4])],
)
def test_ids_join_between_integers_and_text(cohort_ids, record_ids):
    patients = cohort_of("TCC"[: len(cohort_ids)], patient_id=cohort_ids)
    counts = counts_of(records_of(*((patient, "a") for patient in record_ids)), patients)
    assert {int(patient): count for (patient, _), count in counts.items()} == {1: 1, 2: 1}


@pytest.mark.parametrize(
    ("records", "settings", "message"),
    [
        (records_of((11, "a"), (12, "a")), {}, "only 0 of its 2 ids are among the cohort's 4"),
        (
            records_of((1, "a", 400), (2, "a", -30)),
            {},
            "records run from 2019-04-28 to 2020-07-01, and its index dates from 2020-06-01 to 2020-06-01",
        ),
        (records_of((1, "a"), kind="dx"), {"filter": {"kind": "rx"}}, "it has no records"),
        (records_of((1, "a"), (2, " ")), {"exclude": "a"}, "blank, excluded or unmapped"),
    ],
)
def test_a_dimension_that_adds_nothing_stops_unless_that_is_allowed(records, settings, message):
    with pytest.raises(InputError, match=f"^dimensions.dx: .*{message}"):
        counts_of(records, **settings)
    assert counts_of(records, **settings, min_matched=0) == {}


def test_next_to_no_matching_ids_stop_but_a_rare_dimension_does_not():
    patients = cohort_of("TC" * 100)
    with pytest.raises(InputError, match="only 1 of its 300 ids"):
        counts_of(records_of(*((patient, "a") for patient in range(200, 500))), patients)
    assert counts_of(records_of((200, "a")), patients) == {(200, "a"): 1}


def test_record_counts_account_for_every_record(caplog):
    records = records_of((1, "a"), (1, "b"), (2, "x"), (2, None), (2, "a", 0), (2, "a", None), (9, "a"))
    settings = {"exclude": "x", "map": {"from": pd.DataFrame({"code": ["a"], "group": ["A"]})}}
    with built(study_of(records, dimension=settings)) as warehouse:
        counts = warehouse.record_counts().set_index("arm")

    columns = ["read", "matched", "undated", "in_window", "excluded", "unmapped"]
    assert list(counts.loc["T", columns]) == [7, 6, 1, 4, 1, 2]
    assert list(counts.loc["C", columns]) == [7, 0, 0, 0, 0, 0]
    assert "dimensions.dx: 1 of the cohort's 6 records have no date" in caplog.text


def test_a_forgotten_date_is_refused_where_later_records_could_count():
    records = records_of((1, "later", -5))

    def read(cohort, **dimension):
        with built(study_of(None, cohort, dimensions={"dx": {"from": records} | dimension})) as warehouse:
            return warehouse.table("hdps_codes")["code"].tolist()

    with pytest.raises(InputError, match=r"dimensions\.dx.* Write `date: date`, or `date: none`"):
        read(cohort_of())
    assert read(cohort_of(), date="none") == read(cohort_of().drop(columns="index_date")) == ["later"]


@pytest.mark.parametrize("others", [{}, {"rx": {"from": records_of((1, "r")), "date": "date"}}])
def test_a_windowed_table_needs_no_date_whether_or_not_another_dimension_has_one(others):
    def read(records):
        with built(study_of(None, dimensions={"dx": {"from": records}} | others)) as warehouse:
            return set(warehouse.table("hdps_codes").query("dimension == 'dx'")["code"])

    assert read(records_of((1, "old", 900), (2, "index_day", 0), (9, "nobody", -5))) >= {"old", "index_day"}
    with pytest.raises(InputError, match=r"would count \(1 of them\)"):
        read(records_of((1, "old", 900), (2, "later", -1)))
    with pytest.raises(InputError, match="`date: none` skips that"):
        read(records_of((1, "old")).assign(date="soon"))
