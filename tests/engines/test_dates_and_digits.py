"""Months of cover, placeholders and rounded numbers in the tables of each engine."""

from datetime import date

import pyarrow as pa
import pytest

from hdps_duck.errors import InputError
from tests.models.cohorts.claims import building, claims_study, entries_of, outcomes_of, read

pytestmark = pytest.mark.engines
IDS = [1, 2, 901, 902]


def records(**changes):
    days = [date(2020, 6, 11), date(2020, 12, 15)]
    return pa.table({"patient_id": [1, 2], "code": ["bleed"] * 2, "date": days} | changes)


def cover(start, end):
    return pa.table({"patient_id": IDS, "start_date": [start] * 4, "end_date": [end] * 4})


@pytest.fixture(scope="module", params=["postgres", "spark"])
def study(request):
    """A study whose blocks `enrolment` and `dx` are tables of the server."""
    database = request.getfixturevalue(request.param)
    tables = {
        "numbered": cover(201801, 202012),
        "spelt": cover("2018-01", "2020-12"),
        "dated": cover(date(2018, 2, 1), date(2020, 12, 1)),
        "dx": records(),
        "undated": records(date=[date(1900, 1, 1), date(2020, 12, 15)]),
        "decimals": records(code=[38.9, 250.0]),
        "shortened": records(patient_id=["123456789012", "1.23457E+11"]),
        "padded": records(patient_id=["001", "T2"]),
        "zeros": records(patient_id=[1234567890123450, 2234567890123450]),
    }
    database.load("digits", tables)
    database.grant("narrow")
    columns = "cast(patient_id * 10000002 as real) as patient_id, code, date"
    database.run_script(f"create view narrow.dx as select {columns} from digits.dx")

    def study(enrolment="numbered", dx="dx", by=None, **settings):
        given = claims_study([(1, "T", 0), (2, "C", 0)], database=database.url)
        given["enrolment"] = {"from": f"digits.{enrolment}", "by": by}
        given["dimensions"]["dx"] |= {"from": dx if "." in dx else f"digits.{dx}", **settings}
        return given

    return study


@pytest.mark.parametrize(("table", "by"), [("numbered", None), ("spelt", None), ("dated", "quarter")])
def test_cover_by_month(study, table, by):
    with building(study(table, by=by)) as warehouse:
        periods = warehouse.table("hdps_periods")[["start_date", "end_date"]]
        assert set(periods.astype(str).itertuples(index=False)) == {("2018-01-01", "2020-12-31")}
        assert outcomes_of(warehouse) == {1: ("event", 10), 2: ("event", 197)}


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"enrolment": "dated"}, "`by: month`"),
        ({"dx": "undated"}, "holds 1900-01-01, which is a placeholder"),
        ({"dx": "narrow.dx"}, "lost its last digits"),
        ({"dx": "shortened"}, "lost its last digits"),
        ({"dx": "zeros"}, "lost its last digits"),
        ({"dx": "decimals"}, "stored as a number"),
    ],
)
def test_what_stops_the_run(study, tables, message):
    with pytest.raises(InputError, match=message):
        read(study(**tables), entries_of)


def test_missing_blanks_a_date_of_a_table(study):
    assert read(study(dx="undated", missing="placeholders"), outcomes_of)[1] == ("none", 213)


def test_ids_that_differ_in_their_zeros(study):
    given = study(dx="padded")
    given["dimensions"]["rx"]["from"] = pa.table(
        {"patient_id": ["1", "901", "902", "T2"], "code": list("TTCC"), "date": [date(2020, 6, 1)] * 4}
    )
    given["dimensions"]["rx"]["days_supply"] = None
    with pytest.raises(InputError, match=r"`cohort.id_zeros: ignore`"):
        read(given, outcomes_of)
    given["cohort"]["id_zeros"] = "ignore"
    given["patients"]["min_matched"] = given["enrolment"]["min_matched"] = 0
    assert read(given, outcomes_of)["1"] == ("event", 10)
