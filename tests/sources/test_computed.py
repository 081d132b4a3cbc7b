from datetime import date

import duckdb
import pytest

import hdps_duck
from hdps_duck.sources.inputs import fingerprint
from hdps_duck.sources.table import stage_table
from hdps_duck.study.source import Source
from hdps_duck.warehouse.exported_vars import exported_variables

STAYS = """id,Stay,ward,came,left,year,age
1,10,a,01/02/2020,03/02/2020,2020,50
1,11,b,,01/03/2020,2020,50
2,12,,,,2019,
"""
WARDS = "ward,closed\na,02/02/2020\na,02/02/2020\nb,\nc,01/01/2020\n"
CLOSED = {"closed on": {"look_up": "closed", "in": "wards.csv", "by": "WARD"}}


def source(computed):
    return Source.model_validate({"from": "stays.csv", "date_format": "day_first", "computed": computed})


@pytest.fixture
def read(tmp_path):
    """The column `x` of the stays, in their order."""

    def read(computed, kind="date", wards=WARDS, stays=STAYS):
        (tmp_path / "stays.csv").write_text(stays, "utf-8")
        (tmp_path / "wards.csv").write_text(wards, "utf-8")
        with duckdb.connect() as connection:
            columns = {"ID": "id", "stay": "integer", "x": kind}
            stage_table(connection, source(computed), columns, folder=tmp_path, key="stays", name="staged")
            return [value for (value,) in connection.sql("select x from staged order by stay").fetchall()]

    return read


def test_each_rule(read):
    assert read({"x": {"difference": "year, age"}}, "integer") == [2020 - 50, 2020 - 50, None]
    assert read({"x": {"earliest": "came, left"}}) == [date(2020, 2, 1), date(2020, 3, 1), None]
    last = {"latest": "left", "by": "id", "plus_days": 5}
    assert read({"x": last}) == [date(2020, 3, 1 + 5), date(2020, 3, 1 + 5), None]
    assert read(CLOSED | {"x": {"earliest": ["left", "closed on"]}}) == [
        date(2020, 2, 2),
        date(2020, 3, 1),
        None,
    ]


def test_a_key_that_was_saved_as_a_decimal_is_found(read):
    by_year = {"x": {"look_up": "beds", "in": "wards.csv", "by": "year"}}
    assert read(by_year, "integer", "year,beds\n2019.0,5\n2020.0,7\n") == [7, 7, 5]


def test_many_rows_may_have_no_key(read):
    stays = STAYS + "".join(f"3,{stay},,,,2019,\n" for stay in range(20, 40))
    assert read({"x": CLOSED["closed on"]}, stays=stays) == [date(2020, 2, 2), *[None] * 22]


def test_keys_that_differ_in_a_leading_zero_stay_apart(read):
    by_year = {"x": {"look_up": "beds", "in": "wards.csv", "by": "year"}}
    assert read(by_year, "integer", "year,beds\n2019,5\n02019,6\n2020,7\n") == [7, 7, 5]


@pytest.mark.parametrize(
    ("wards", "message"),
    [
        (WARDS + "b,05/05/2020\n", "wards.csv: WARD b is in rows that differ in closed"),
        ("ward,closed\na,02/02/2020\n", r"wards.csv: it has no row for 1 value\(s\) of WARD, such as b"),
    ],
)
def test_a_look_up_neither_doubles_nor_blanks_rows(read, wards, message):
    with pytest.raises(hdps_duck.InputError, match=message):
        read({"x": CLOSED["closed on"]}, wards=wards)


def test_a_number_is_no_date(read):
    with pytest.raises(hdps_duck.InputError, match="'x' has whole numbers here"):
        read({"x": {"difference": "year, age"}})


@pytest.mark.parametrize(
    ("computed", "message"),
    [
        ({"x": {}}, "give one of"),
        ({"x": {"look_up": "a", "by": "b"}}, "goes with `in`"),
        ({"x": {"difference": "a"}}, "two columns"),
        ({"x": {"difference": "a, b", "plus_days": 1}}, "`plus_days` goes with"),
        ({"x": {"latest": "y"}, "y": {"latest": "a"}}, "not above it"),
    ],
)
def test_incomplete_rules_are_refused(computed, message):
    with pytest.raises(ValueError, match=message):
        source(computed)


def test_a_change_in_the_other_table_is_a_change_of_the_input(tmp_path):
    (tmp_path / "wards.csv").write_text(WARDS, "utf-8")
    before = fingerprint(source(CLOSED), tmp_path)
    (tmp_path / "wards.csv").write_text(WARDS + "d,\n", "utf-8")
    assert fingerprint(source(CLOSED), tmp_path) != before


def test_dbt_and_scripts_refuse_what_they_would_not_compute():
    study = {
        "cohort": {"from": "cohort", "comparator": "a"},
        "outcomes": {"y": {"event": "y"}},
        "dimensions": {"dx": {"from": "dx", "date": "closed on", "computed": CLOSED}},
    }
    with pytest.raises(hdps_duck.InputError, match=r"dimensions\.dx: .* Add closed on in a view"):
        exported_variables(hdps_duck.load_study(study))
