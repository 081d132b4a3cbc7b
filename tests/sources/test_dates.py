"""Placeholders, months and years of two digits, in every column of dates."""

from datetime import date

import openpyxl
import pandas as pd
import pyarrow as pa
import pyreadstat
import pytest

from hdps_duck.errors import InputError
from tests.models.cohorts.claims import building, claims_study, on, outcomes_of, predefined_of
from tests.models.cohorts.claims import read as read_study

PLACEHOLDERS = [
    "9999-12-31",
    "2099-12-31",
    "2079-06-06",
    "1900-01-01",
    "1899-12-30",
    "1753-01-01",
    "0001-01-01",
]
RX, DX = [(1, "T", 0, 30), (2, "C", 0, 30)], [(1, "bleed", 10), (2, "bleed", 200), (2, "cough", -20)]


def study(**changes):
    return claims_study(RX, DX, deaths=[(1, 400), (2, 500)], **changes)


def with_first(block, column, day):
    """Puts a date in the first row of a block's table."""
    table = block["from"]
    values = pa.array([date.fromisoformat(day), *table[column].to_pylist()[1:]])
    block["from"] = table.set_column(table.column_names.index(column), column, values)
    return block


def follow(given):
    return read_study(given, outcomes_of)


@pytest.mark.parametrize(
    ("path", "column", "day"),
    [
        (["patients"], "born", "1900-01-01"),
        (["patients"], "born", "9999-12-31"),
        (["deaths"], "death_date", "1899-12-30"),
        (["deaths"], "death_date", "9999-12-31"),
        (["enrolment"], "start_date", "1753-01-01"),
        (["enrolment"], "end_date", "1900-01-01"),
        (["dimensions", "dx"], "date", "0001-01-01"),
        (["dimensions", "dx"], "date", "1970-01-01"),
        (["dimensions", "rx"], "date", "2099-12-31"),
    ],
)
def test_a_placeholder_stops_the_run_in_any_column(path, column, day):
    block = given = study()
    for key in path:
        block = block[key]
    with_first(block, column, day)
    with pytest.raises(
        InputError, match=f"{'.'.join(path)}: the column {column} holds {day}, which is a pla"
    ):
        follow(given)


def test_a_date_that_cannot_be_real_is_not_offered_as_real():
    given = study()
    with_first(given["deaths"], "death_date", "9999-12-31")
    with pytest.raises(InputError, match=r"`missing: \[9999-12-31\]`") as refusal:
        follow(given)
    assert "real_dates" not in str(refusal.value)


@pytest.mark.parametrize("candidates", [True, False])
def test_the_remedies_for_a_record(candidates):
    given = study()
    dx = with_first(given["dimensions"]["dx"], "date", "1900-01-01")
    dx["candidates"] = candidates
    with pytest.raises(InputError, match=r"`missing: \[1900-01-01\]`.*`real_dates: \[1900-01-01\]`"):
        follow(given)
    dx["missing"] = "1900-01-01"
    assert follow(given) == {1: ("death", 400), 2: ("event", 200)}
    dx |= {"missing": None, "real_dates": "1900-01-01"}
    assert follow(given) == {2: ("event", 200)}  # the first patient has bled before


def test_an_end_of_supply_matters_only_as_treated():
    given = study()
    rx = given["dimensions"]["rx"]
    rx |= {"from": rx["from"].append_column("until", rx["from"]["date"]), "end_date": "until"}
    with_first(rx, "until", "9999-12-31")
    assert follow(given)[1] == ("event", 10)
    given["cohort"]["follow_up"] = "as_treated"
    with pytest.raises(InputError, match=r"until holds 9999-12-31"):
        follow(given)


def test_an_open_end_of_cover_runs_to_the_end_of_the_study():
    given = study()
    given["enrolment"]["from"] = given["enrolment"]["from"].sort_by([("patient_id", "descending")])
    with_first(given["enrolment"], "end_date", "2079-06-06")
    with pytest.raises(InputError, match=r"open-ended.*`cohort.study_end`"):
        follow(given)
    given["cohort"]["study_end"] = on(300)
    assert follow(given) == {1: ("event", 10), 2: ("event", 200)}


@pytest.mark.parametrize("column", ["index_date", "end", "died"])
def test_placeholders_in_a_supplied_cohort(column):
    days = {"index_date": [on(0), on(1)], "end": [on(50), on(60)], "died": [on(70), on(80)]}
    table = pa.table({"patient_id": [1, 2], "treatment": ["T", "C"], "event": [1, 0], **days})
    cohort = with_first({"from": table, "comparator": "C", "death_date": "died"}, column, "9999-12-31")
    outcomes = {"y": {"event": "event", "end_date": "end"}, "died": {"death": True}}
    given = {"cohort": cohort | {"study_end": on(100)}, "outcomes": outcomes}
    with pytest.raises(InputError, match=f"{column} holds 9999-12-31") as error:
        follow(given)
    assert ("`missing" in str(error.value)) == (column == "died")


def test_dates_shifted_into_the_next_century_are_real():
    days = {"index_date": [date(2150, 1, 1), date(2110, 1, 1)], "end": [date(2150, 1, 9), date(2110, 1, 5)]}
    table = pa.table({"patient_id": [1, 2], "treatment": ["T", "C"], "event": [1, 0], **days})
    given = {
        "cohort": {"from": table, "comparator": "C"},
        "outcomes": {"y": {"event": "event", "end_date": "end"}},
    }
    assert follow(given) == {1: ("event", 8), 2: ("none", 4)}


def ages(births, setting, **settings):
    ids = range(1, len(births) + 1)
    given = claims_study([(id_, "TC"[id_ % 2], 0) for id_ in ids], bare=True)
    table = pa.table({"patient_id": ids, "born": births})
    given["patients"] = {"from": table, setting: "born", **settings}
    return read_study(given, predefined_of).age.sort_index().fillna(-1).tolist()


def test_1900_is_a_year_of_birth_only_among_others_of_its_time():
    assert ages([1900, 1901, 1899, 1950], "birth_year") == [120, 119, 121, 70]
    with pytest.raises(InputError, match=r"holds 1900, .*`missing: \[1900-01-01\]`"):
        ages([1900, 1930, 1940, 1950], "birth_year")
    assert ages([1900, 1930, 1940, 1950], "birth_year", missing="1900-01-01") == [-1, 90, 80, 70]
    with pytest.raises(InputError, match=r"holds 0, .*`missing: \[placeholders\]`"):
        ages([0, 1930, 9999, 1950], "birth_year")
    assert ages([0, 1930, 9999, 1950], "birth_year", missing="placeholders") == [-1, 90, -1, 70]


def test_day_zero_is_a_birthday_unless_too_many_have_it():
    others = [date(1898 + 3 * number, 1, 1) for number in range(2, 26)]
    assert ages([date(1960, 1, 1)] * 3 + [date(1898, 3, 4)] + others, "birth_date")[:4] == [60, 60, 60, 122]
    with pytest.raises(InputError, match=r"holds 1960-01-01"):
        ages([date(1960, 1, 1)] * 12 + others, "birth_date")


@pytest.mark.parametrize("missing", [PLACEHOLDERS, "placeholders"])
def test_missing_matches_a_date_however_it_is_stored(read, connection, missing):
    days = [date.fromisoformat(day) for day in [*PLACEHOLDERS, "2015-01-31"]]
    expected = [(None,)] * len(PLACEHOLDERS) + [(days[-1],)]
    assert read(pa.table({"x": days}), {"x": "date"}, missing=missing) == expected
    connection.execute("drop view staged")
    for spelt, date_format in [
        ([f"{day:%d/%m}/{day.year:04} 00:00" for day in days], None),
        ([f"{day.year:04}{day:%m%d}" for day in days], None),
        ([str((day - date(1899, 12, 30)).days) for day in days], "excel"),
    ]:
        text = "\n".join(["x", *spelt, "NA"])
        assert read(text, {"x": "date"}, missing=missing, date_format=date_format) == [*expected, (None,)]


def test_a_placeholder_whose_year_has_two_digits(read):
    text = "x\n31/01/15\n31/12/99\n"
    with pytest.raises(InputError, match=r"'31/12/99'.*`missing: \[1999-12-31\]`"):
        read(text, {"x": "date"})
    assert read(text, {"x": "date"}, missing="1999-12-31") == [(date(2015, 1, 31),), (None,)]
    assert read(text + "13/05/02\n", {"x": "date"})[1] == (date(1999, 12, 31),)


def test_births_with_years_of_two_digits():
    assert ages(["13-Jan-45", "13-Jan-80"], "birth_date") == [75, 40]
    with pytest.raises(InputError, match=r"'13-Jan-19', whose year could be of either century.*first_year"):
        ages(["13-Jan-19", "13-Jan-80"], "birth_date")
    assert ages(["13-Jan-19", "13-Jan-80"], "birth_date", first_year=1910) == [101, 40]
    assert ages(["13-Jan-19", "13-Jan-80"], "birth_date", first_year=1920) == [1, 40]


@pytest.mark.parametrize(
    ("month", "date_format"),
    [
        *(
            (month, None)
            for month in ("201504", "2015-04", "04/2015", "2015m4", "APR2015", "April 2015", "Apr-15")
        ),
        ("201504", "%Y%m"),
        ("663", "stata_month"),
    ],
)
def test_a_month_is_not_taken_for_a_day(read, month, date_format):
    with pytest.raises(InputError, match=r"which is a month, not a day"):
        read(f"x\n{month}\n", {"x": "date"}, date_format=date_format)
    found = read(f"x\n{month}\n", {"x": "date"}, date_format=date_format, period_day="last")
    assert found == [(date(2015, 4, 30),)]


def test_pandas_periods_are_not_taken_for_counts(read, tmp_path):
    frame = pd.DataFrame({"x": pd.PeriodIndex(["2015-04", None], freq="M")})
    assert read(frame, {"x": "date"}, period_day="last") == [(date(2015, 4, 30),), (None,)]
    frame.to_parquet(tmp_path / "a.parquet")
    for given in ("a.parquet", pa.table(frame)):
        with pytest.raises(InputError, match=r"holds pandas periods"):
            read(given, {"x": "date"})


def test_the_last_week_ends_with_its_year(read):
    found = read("x\n2015w52\n2016w52\n", {"x": "date"}, period_day="last")
    assert found == [(date(2015, 12, 31),), (date(2016, 12, 31),)]


def test_counts_that_a_spreadsheet_has_shortened(read):
    with pytest.raises(InputError, match=r"lost its last digits"):
        read("x\n1.73659E+12\n", {"x": "date"}, date_format="stata_datetime")
    found = read("x\n1.736586e+12\n1.73664e+12\n", {"x": "date"}, date_format="stata_datetime")
    assert found == [(date(2015, 1, 11),), (date(2015, 1, 12),)]


@pytest.mark.parametrize("placeholder", ["0", "99999999", "0000-00-00"])
def test_placeholders_that_are_no_dates(read, placeholder):
    text = f"x\n20150131.0\n{placeholder}\n"
    with pytest.raises(InputError, match=r"a placeholder, not a date. Set `missing: \[placeholders\]`"):
        read(text, {"x": "date"})
    assert read(text, {"x": "date"}, missing="placeholders") == [(date(2015, 1, 31),), (None,)]


def test_partial_dates_among_whole_ones(read):
    text = "x\n2015-04-03\n2015-04\n2015\n"
    with pytest.raises(InputError, match=r"`period_day: middle`"):
        read(text, {"x": "date"})
    found = read(text, {"x": "date"}, period_day="middle")
    assert found == [(date(2015, 4, 3),), (date(2015, 4, 15),), (date(2015, 7, 1),)]


def test_a_month_that_a_spreadsheet_has_made_a_date(read, tmp_path):
    book = openpyxl.Workbook()
    for row in (["month", "day"], [date(2015, 4, 1)] * 2):
        book.active.append(row)
    book.active["A2"].number_format = "mmm-yy"
    book.save(tmp_path / "a.xlsx")
    assert read("a.xlsx", {"day": "date"}) == [(date(2015, 4, 1),)]
    with pytest.raises(InputError, match=r"a month, not a day"):
        read("a.xlsx", {"month": "date"})


def cover(table, **settings):
    """The first patient's merged periods."""
    with building(study() | {"enrolment": {"from": table, **settings}}) as warehouse:
        periods = warehouse.table("hdps_periods").query("patient_id == 1")
    return [(str(row.start_date)[:10], str(row.end_date)[:10]) for row in periods.itertuples()]


def for_everyone(**columns):
    return pd.DataFrame({"patient_id": [1, 2, 901, 902]}).merge(pd.DataFrame(columns), how="cross")


MONTHS = pd.date_range("2019-01-01", "2021-02-01", freq="MS")
WHOLE = [("2019-01-01", "2021-02-28")]


def test_a_row_for_each_month_of_cover(tmp_path):
    one_column = {"start": "month", "end": "month"}
    assert cover(for_everyone(month=MONTHS.strftime("%Y%m").astype(int)), **one_column) == WHOLE
    assert cover(for_everyone(month=MONTHS.strftime("%Y%m")), date_format="%Y%m", **one_column) == WHOLE
    stata = for_everyone(month=range(59 * 12, 59 * 12 + len(MONTHS)))
    pyreadstat.write_dta(stata, str(tmp_path / "a.dta"), variable_format={"month": "%tm"})
    sas = for_everyone(month=(MONTHS - pd.Timestamp("1960-01-01")).days)
    pyreadstat.write_xport(sas, str(tmp_path / "a.xpt"), variable_format={"month": "MONYY7."})
    assert cover(tmp_path / "a.dta", **one_column) == cover(tmp_path / "a.xpt", **one_column) == WHOLE


@pytest.mark.parametrize(
    ("start", "end", "expected"),
    [
        ("2019-03", "2024-02", ("2019-03-01", "2024-02-29")),
        ("2019-03-09", "2021-04", ("2019-03-09", "2021-04-30")),
        ("2019Q1", "2021Q2", ("2019-01-01", "2021-06-30")),
        ("2019h1", "2021h2", ("2019-01-01", "2021-12-31")),
        (2019, 2021, ("2019-01-01", "2021-12-31")),
        ("2019-01-01", "2021-01-01", ("2019-01-01", "2021-01-01")),
    ],
)
def test_cover_takes_in_the_whole_of_its_last_period(start, end, expected):
    assert cover(for_everyone(start_date=[start], end_date=[end])) == [expected]


@pytest.mark.parametrize(
    ("starts", "ends", "expected"),
    [
        (MONTHS, MONTHS, WHOLE),
        (MONTHS + pd.Timedelta(days=14), MONTHS + pd.Timedelta(days=14), WHOLE),
        ([MONTHS[0]] * 3, MONTHS[-3:], WHOLE),
        ([MONTHS[0]], [MONTHS[-3]], [("2019-01-01", "2020-12-31")]),
    ],
)
def test_dates_that_may_be_months_need_by(starts, ends, expected):
    table = for_everyone(start_date=starts, end_date=ends)
    with pytest.raises(InputError, match=r"look like months.*`by: month`"):
        cover(table)
    assert cover(table, by="month") == expected


def test_by_says_what_a_date_stands_for():
    table = for_everyone(start_date=[date(2019, 2, 1)] * 3, end_date=MONTHS[-3:])
    assert cover(table, by="day") == [("2019-02-01", "2021-02-01")]
    assert cover(table, by="quarter") == [("2019-01-01", "2021-03-31")]
    assert cover(table, by="year") == [("2019-01-01", "2021-12-31")]
