from datetime import date

import pyarrow as pa
import pytest

from hdps_duck.errors import InputError

DAYS = [date(2015, 1, 2), date(2015, 12, 31)]


@pytest.fixture
def column(read):
    def column(values, kind, separator="|", **settings):
        text = f"row{separator}x\n" + "".join(f"{n}{separator}{value}\n" for n, value in enumerate(values))
        return [value for _, value in read(text, {"row": "id", "x": kind}, **settings)]

    return column


@pytest.mark.parametrize(
    "pattern",
    [
        *("%Y-%m-%d", "%Y%m%d", "%Y/%m/%d", "%Y.%m.%d", "%d%b%Y", "%d%b%Y:23:59:59", "%d-%b-%y", "%d %B %Y"),
        *("%b %d, %Y", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y 23:59", "%m/%d/%y", "%m/%d/%Y 11:59:59 PM"),
        *("%Y-%m-%d 23:59:59.999", "%Y-%m-%dT23:59:59-05:00", "%Y-%m-%dT00:00:00Z", "%Y-%m-%d 00:00:00 UTC"),
    ],
)
def test_dates_read_the_same_in_every_spelling(column, pattern):
    written = [day.strftime(pattern).upper() for day in DAYS]
    assert column([*written, f" {written[0]}\t"], "date") == [*DAYS, DAYS[0]]


@pytest.mark.parametrize(
    ("values", "date_format"),
    [
        (["42006", "42369.9"], "excel"),
        (["20090", "20453"], "sas"),
        (["16437", "16800"], "days"),
        (["1420156800", "1451606399"], "epoch_seconds"),
        (["1420156800000", "1451606399000"], "epoch_milliseconds"),
        (["02012015", "31122015"], "%d%m%Y"),
    ],
)
def test_day_numbers_need_their_origin(column, values, date_format):
    with pytest.raises(InputError, match=f"2015-01-02: `date_format: {date_format}`|'{date_format}'"):
        column(values, "date")
    assert column(values, "date", date_format=date_format) == DAYS


def test_dates_that_fit_both_orders_ask_for_the_format(column):
    with pytest.raises(
        InputError, match=r"'01/02/2015'.*`date_format: day_first` or `date_format: month_first`"
    ):
        column(["01/02/2015", "03/04/2015"], "date")
    assert column(["01/02/2015"], "date", date_format="day_first") == [date(2015, 2, 1)]
    assert column(["01/02/2015"], "date", date_format="month_first") == [date(2015, 1, 2)]


def test_one_column_settles_the_order_of_another(read):
    rows = read("a,b\n01/02/2015,13/02/2015\n", {"a": "date", "b": "date"})
    assert rows == [(date(2015, 2, 1), date(2015, 2, 13))]


@pytest.mark.parametrize(
    "values",
    [
        ["13/01/2015", "01/13/2015"],
        ["13/01/2015", "2015-02-01"],  # what Excel leaves when it has swapped the dates that it could
        ["01-JAN-15", "01-JAN-62"],
        ["2015-01-02", "2015-01"],
        ["2015-01-02", "infinity"],
        ["20150102", "2015012"],
        ["20150102", "epoch"],
    ],
)
def test_doubtful_dates_are_refused(column, values):
    with pytest.raises(InputError, match=r"line .: column 'x' holds"):
        column(values, "date")


def test_a_wrong_date_format_is_refused(column):
    with pytest.raises(InputError, match=r"does not fit `date_format: month_first`"):
        column(["13/01/2015"], "date", date_format="month_first")
    with pytest.raises(InputError, match=r"not a pattern"):
        column(["13/01/2015"], "date", date_format="%Y%Q")


@pytest.mark.parametrize(
    "values",
    [["1234.5", "-2"], ["1234,5", "-2,0"], ["1,234.5", "−2"], ["1.234,5", "-2"], ["1 234,5", "-2e0"]],
)
def test_numbers_read_the_same_in_every_spelling(column, values):
    assert column(values, "auto") == [1234.5, -2]


@pytest.mark.parametrize(("value", "separator"), [("1,234", "|"), ("1.234", ";")])
def test_numbers_that_fit_both_marks_ask_for_the_mark(column, value, separator):
    with pytest.raises(InputError, match=r"fits both decimal marks"):
        column([value, "7"], "number", separator)
    assert column([value], "number", separator, decimal=value[1]) == [1.234]


def test_one_column_settles_the_decimal_mark_of_another(read):
    assert read("a;b\n1.234;1,5\n", {"a": "number", "b": "number"}) == [(1234, 1.5)]
    assert read("a,b\n1.234,2\n", {"a": "number", "b": "number"}) == [(1.234, 2)]
    with pytest.raises(InputError, match=r"fits both"):
        read("a|b\n1.234|1,5\n", {"a": "number", "b": "number"})


@pytest.mark.parametrize("value", ["12 kg", "inf", "1_000", "(3)", "#DIV/0!"])
def test_a_fault_among_numbers_is_neither_nulled_nor_made_a_category(column, value):
    for kind in ("number", "auto"):
        with pytest.raises(InputError, match=r"line 22: column 'x' holds .* `missing`"):
            column([*range(20), value], kind)


def test_categories_and_flags(column):
    assert column(["0", "1", "2", "3+", "NA", "None"], "auto") == ["0", "1", "2", "3+", None, "None"]
    assert column(["18_44", "45_64"], "auto") == ["18_44", "45_64"]
    assert column([*range(20), "20+"], "category")[-2:] == ["19", "20+"]
    assert column(["250.1", "250.10"], "category") == ["250.1", "250.10"]
    assert column(["1", "NA"], "category") == [1, None]
    assert column(["TRUE", "False"], "auto") == [1, 0]
    assert column(["Yes", "no"], "number") == [1, 0]


@pytest.mark.parametrize("form", ["{} kg", "${}", "{}%", "({})"])
def test_a_measurement_is_not_taken_for_many_categories(column, form):
    values = [form.format(n) if n % 2 or form[0] != "(" else n for n in range(40)]
    with pytest.raises(InputError, match="`categorical`"):
        column(values, "auto")


def test_one_group_is_not_split_by_its_spelling(column):
    assert column(["Côte d'Or", "Co\u0302te\xa0d'Or\0"], "arm") == ["Côte d'Or"] * 2
    for other in ("acei", "ACEI.", "ＡＣＥＩ"):
        for kind in ("arm", "auto"):
            with pytest.raises(InputError, match="and also 'ACEI'"):
                column(["ACEI", other], kind)
    assert column(["a", "A"], "category") == column(["a", "A"], "text") == ["a", "A"]


def test_missing_spellings_are_reported_or_declared(column, caplog):
    assert column(["1", "NA", ".", "NULL", ""], "number") == [1, None, None, None, None]
    assert "'.' and 'NA' and 'NULL' read as missing in x" in caplog.text
    assert column(["1", "-99", "?"], "number", missing=[-99, "?"]) == [1, None, None]


def test_na_among_codes_must_be_explained(column):
    with pytest.raises(InputError, match=r"sodium"):
        column(["K", "NA"], "text")
    assert column(["K", "NA"], "text", missing="NA") == ["K", None]
    assert column(["K", "NA"], "text", missing=[]) == ["K", "NA"]


def test_codes_stay_text(column):
    codes = ["250.00", "25000", "001.0", "V58", "e11.9", "E119 ", "00093015001"]
    assert column(codes, "text") == [code.strip() for code in codes]


def test_ids(column):
    assert column(["1.0", "1,234", "1e+05"], "id") == [1, 1234, 100_000]
    assert column(["01", "1", "12.10"], "id") == ["01", "1", "12.10"]
    assert column(["9007199254740993"], "id") == [2**53 + 1]
    assert column([str(10**20)], "id") == [str(10**20)]
    with pytest.raises(InputError, match=r"lost its last digits"):
        column(["1.23457E+11"], "id")
    with pytest.raises(InputError, match=r"not a whole number"):
        column(["1.5"], "integer")


def test_the_problems_of_all_columns_come_at_once(read):
    with pytest.raises(InputError, match=r"'a' holds 'x'.*\n.*'b' holds 'z'"):
        read("a,b\nx,z\n", {"a": "date", "b": "number"})


@pytest.mark.parametrize("kind", ["auto", "category"])
def test_na_is_a_level_in_a_source_that_has_nulls_of_its_own(read, kind):
    table = pa.table({"x": ["EU", "NA", None]})
    assert read(table, {"x": kind}) == [("EU",), ("NA",), (None,)]
    assert read(table, {"x": kind}, missing="NA") == [("EU",), (None,), (None,)]
    assert read(pa.table({"x": ["7", "NA"]}), {"x": "auto"}) == [(7,), (None,)]
