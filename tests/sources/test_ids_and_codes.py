"""Ids and codes that were rounded or are spelt in two ways, and patients who are in several rows."""

from contextlib import nullcontext

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest

from hdps_duck.errors import InputError
from hdps_duck.sources import lost_digits
from tests.models.cohorts.claims import claims_study, entries_of, outcomes_of, predefined_of
from tests.models.cohorts.claims import read as read_study

LOST = r"lost (its last digits|them)"
DRUG = "39112311000001109"
RANDOM = np.random.default_rng(1)
LONG = RANDOM.integers(10**16, 10**17, 300)
NINE_DIGITS = RANDOM.integers(10**8, 10**9, 300)


def lines(values):
    return "\n".join(["x|y", *(f"{value}|1" for value in values)])


@pytest.mark.parametrize("kind", ["id", "code", "text", "arm", "category"])
def test_scientific_notation_in_a_text_file(read, kind):
    for value in ("3.91123E+16", "3,91123E+16", "1E+11", "3.9112311000001109E16", "1.23457e+11", "2.00e+07"):
        with pytest.raises(InputError, match=f"line 3: .*{LOST}"):
            read(lines(["12", value]), {"x": kind})


def test_codes_that_only_look_like_it():
    codes = ["E11", "E11.9", "1E10", "2E1..", "7E090", "C10E.", "14E2.00", "8140/3", "1.5.2", "E+", "A1E+2"]
    dx = [(1, code, 5) for code in codes]
    study = claims_study([(1, "T", 0)], dx, outcomes={"y": {"in": "dx", "codes": ["1E10"]}})
    assert read_study(study, outcomes_of) == {1: ("event", 5)}


def test_round_ids_as_r_writes_them(read):
    values = ["1e+05", "11999999", "1.2e+07"]
    assert read(lines(values), {"x": "id"}) == [(100_000,), (11_999_999,), (12_000_000,)]


@pytest.mark.parametrize("kind", ["id", "code"])
@pytest.mark.parametrize(("dtype", "limit"), [("float32", 2**24), ("float64", 2**53)])
def test_floats_are_exact_only_so_far(read, tmp_path, kind, dtype, limit):
    exact = pd.DataFrame({"x": [limit - 1, 5]}, dtype=dtype)
    assert [int(value) for (value,) in read(exact, {"x": kind})] == [limit - 1, 5]
    (exact + 2).to_parquet(tmp_path / "a.parquet")
    for given in (exact + 2, "a.parquet"):
        with pytest.raises(InputError, match=LOST):
            read(given, {"x": kind})


@pytest.mark.parametrize("kind", ["id", "code"])
@pytest.mark.parametrize(
    ("whole", "rounded"),
    [
        (LONG, LONG // 100 * 100),
        (LONG, np.concatenate([LONG[:200], LONG[200:] // 100 * 100])),
        (LONG, LONG.astype("float64").astype(int)),
        (NINE_DIGITS, NINE_DIGITS.astype("float32").astype(int)),
    ],
)
def test_numbers_that_were_rounded_and_then_written_in_full(read, connection, kind, whole, rounded):
    for form in (lines, lambda values: pa.table({"x": values})):
        assert [int(value) for (value,) in read(form(whole), {"x": kind})] == list(whole)
        with pytest.raises(InputError, match=f"{LOST}.*`exact_numbers: true`"):
            read(form(rounded), {"x": kind})
        assert len(read(form(rounded), {"x": kind}, exact_numbers=True)) == len(rounded)
        connection.execute("drop table if exists staged" if form is lines else "drop view staged")


@pytest.mark.parametrize(
    "ids",
    [10**16 + np.arange(300), 10**8 + 1000 * np.arange(300), 10**8 + 1000 * np.arange(300) + 8, [10**17, 5]],
)
def test_regular_ids_are_not_taken_for_rounded_ones(read, ids):
    assert read(lines(ids), {"x": "id"}) == [(id_,) for id_ in ids]


def test_one_rounded_id_far_down_a_typed_column(read, monkeypatch):
    monkeypatch.setattr(lost_digits, "FIRST_ROWS", 10)
    with pytest.raises(InputError, match=r"'1.23457E\+16'"):
        read(pa.table({"x": [*map(str, LONG), "1.23457E+16"]}), {"x": "id"})


def test_a_workbook_holds_fifteen_digits(read, tmp_path):
    book = openpyxl.Workbook()
    for row in (["short", "long", "text"], [123456789012345, 1234567890123450, DRUG]):
        book.active.append(row)
    book.active["B2"].number_format = "0"
    book.save(tmp_path / "a.xlsx")
    assert read("a.xlsx", {"short": "id", "text": "code"}) == [(123456789012345, DRUG)]
    with pytest.raises(InputError, match=f"row 2: .*{LOST}"):
        read("a.xlsx", {"long": "code"})


@pytest.mark.parametrize("suffix", ["parquet", "xlsx", "dta"])
def test_codes_with_decimals_have_lost_their_zeros_as_numbers(read, tmp_path, suffix):
    frame, file = pd.DataFrame({"code": [38.9, 250.0], "whole": [389.0, 250.0]}), tmp_path / f"a.{suffix}"
    {"parquet": frame.to_parquet, "xlsx": frame.to_excel, "dta": frame.to_stata}[suffix](file)
    with pytest.raises(InputError, match=r"holds '?38.9'?, a code that is stored as a number"):
        read(file.name, {"code": "code"})
    assert read(file.name, {"code": "code"}, exact_numbers=True) == [("38.9",), ("250",)]
    assert read(file.name, {"whole": "code"}) == [("389",), ("250",)]


def test_a_frame_that_mixes_codes_of_text_with_numbers(read):
    with pytest.raises(InputError, match=r"holds 38.9, a code that is stored as a number"):
        read(pd.DataFrame({"code": ["V58", None, 38.9]}), {"code": "code"})


def drug_study(recorded, listed=DRUG, **rx):
    arms = {"T": {"in": "rx", "codes": [listed, "T"]}, "C": {"in": "rx", "codes": ["C"]}}
    study = claims_study([(1, DRUG, 0), (2, recorded, 0)], cohort={"arms": arms})
    study["dimensions"]["rx"] |= rx
    return study


@pytest.mark.parametrize("rounded", ["3.91123E+16", "39112311000001100", "39112311000001112"])
def test_one_rounded_code_in_the_records_or_the_map(rounded, monkeypatch):
    monkeypatch.setattr(
        lost_digits, "may_be_rounded", lambda request: []
    )  # the models find it, as they must under dbt
    with pytest.raises(InputError, match=f"dimensions.rx: .*{LOST}"):
        read_study(drug_study(rounded), entries_of)
    table = pa.table({"code": [rounded], "group": ["statin"]})
    with pytest.raises(InputError, match=f"in its map.*{LOST}"):
        read_study(drug_study(DRUG, candidates=True, map={"from": table}), entries_of)


def test_a_rounded_code_in_a_list_and_twins_that_are_two_codes():
    with pytest.raises(InputError, match=rf"39112311000001100 \(in a code list\).*{LOST}"):
        read_study(drug_study(DRUG, listed="39112311000001100"), entries_of)
    assert read_study(drug_study("39112311000001100", exact_numbers=True), entries_of) == {1: ("T", 0)}
    assert read_study(drug_study("39112411000001100"), entries_of) == {1: ("T", 0)}


def events(cohort_ids, record_ids, **cohort):
    days = {"index_date": ["2020-01-01"] * 3, "end": ["2020-01-21"] * 3}
    table = pa.table({"patient_id": cohort_ids, "treatment": ["T", "C", "C"], **days})
    dx = pa.table({"patient_id": record_ids, "code": ["bleed"] * 2, "date": ["2020-01-21"] * 2})
    study = {
        "cohort": {"from": table, "comparator": "C", "end_date": "end", **cohort},
        "outcomes": {"y": {"in": "dx", "codes": ["bleed"]}},
        "dimensions": {"dx": {"from": dx, "date": "date", "candidates": False}},
    }
    return sum(kind == "event" for kind, _ in read_study(study, outcomes_of).values())


@pytest.mark.parametrize(
    ("cohort_ids", "record_ids"),
    [
        (["001", "100", "T4"], [1, 100]),
        (["001", "100", "T4"], ["1", "T4"]),
        (["1", "100", "T4"], ["001", "T4"]),
        (["1", "100", "T4"], ["1.0", "T4"]),
    ],
)
def test_one_text_id_does_not_part_001_from_1(cohort_ids, record_ids):
    with pytest.raises(InputError, match=r"`cohort.id_zeros: ignore`"):
        events(cohort_ids, record_ids)
    assert events(cohort_ids, record_ids, id_zeros="ignore") == 2
    assert events(cohort_ids, record_ids, id_zeros="keep") == 1


def test_text_ids_that_are_spelt_alike_need_no_setting():
    assert events(["001", "100", "T4"], ["100", "T4"]) == 2
    assert events(["01", "1", "T4"], ["1", "T4"]) == 2
    assert events(["1", "100", "T4"], [1, 100]) == 2


@pytest.mark.parametrize("differing", [None, "year", "sex", "region"])
def test_rows_of_a_patient_are_one_if_they_agree_in_what_is_read(differing):
    study = claims_study([(1, "T", 0)], cohort={"covariates": ["age", "sex", "region"]})
    first = study["patients"]["from"].to_pandas().assign(region="north", year="2019")
    study["patients"]["from"] = pd.concat([first, first.assign(**{differing or "other": "X"})])
    if differing in {"sex", "region"}:
        with pytest.raises(InputError, match=r"the id 1 is in rows that differ"):
            read_study(study, predefined_of)
    else:
        assert read_study(study, predefined_of).to_numpy().tolist() == [[70, "F", "north"]]


def test_a_sex_or_a_group_is_not_split_by_its_spelling():
    study = claims_study([(1, "T", 0)], [(1, "a", -5)], patients=[(1, -20_000, "f")])
    with pytest.raises(InputError, match=r"'f', and also 'F'"):
        read_study(study, entries_of)
    study = claims_study([(1, "T", 0)], [(1, "a", -5)])
    table = pa.table({"code": ["a", "b"], "group": ["Crohn's", "Crohn\u2019s."]})
    study["dimensions"]["dx"] |= {"candidates": True, "map": {"from": table}}
    with pytest.raises(InputError, match=r"'Crohn.s[.]', and also .Crohn's"):
        read_study(study, entries_of)


@pytest.mark.parametrize("other", ["IN PATIENT", "In patient.", "In  patient"])
def test_a_filter_does_not_silently_miss_another_spelling(read, other):
    table, columns = pa.table({"place": ["In patient", other, "other", "Other"]}), {"place": "text"}
    with pytest.raises(InputError, match=r"which `filter` leaves out, although it keeps 'In patient'"):
        read(table, columns, filter={"place": "In patient"})
    assert len(read(table, columns, filter={"place": ["In patient", other]})) == 4


def test_labels_lose_what_cannot_be_seen(read):
    assert read("label\nMe\u0301nie\u0300re\xa0disease\0\n", {"label": "label"}) == [("Ménière disease",)]


@pytest.mark.parametrize("separator", [" ", "\t", ",", ";"])
def test_the_row_names_of_r(read, separator):
    rows = [['"id"', '"code"'], ['"1"', "7", '"410.1"'], ['"5"', "9", '"heart attack"']]
    text = "\n".join(map(separator.join, rows))
    assert read(text, {"id": "id", "code": "code"}) == [(7, "410.1"), (9, "heart attack")]


def test_an_extra_cell_is_not_always_a_row_name(read):
    columns = {"id": "id", "kg": "number"}
    assert read("id kg\n1 7 70.5\n2 9 80\n", columns) == [(7, 70.5), (9, 80)]
    with pytest.raises(InputError, match=r"Quote any cell.*`row_names: true`"):
        read("id,kg\n1,70,5\n2,80,1\n", columns)
    assert read("id,kg\n1,70,5\n2,80,1\n", columns, row_names=True) == [(70, 5), (80, 1)]
    with pytest.raises(InputError, match=r"`row_names: true`.*`row_names: false`"):
        read('"id","kg"\n"1",7,\n"2",9,\n', columns)
    assert read('"id","kg"\n"1",7,\n"2",9,\n', columns, row_names=False) == [(1, 7), (2, 9)]


@pytest.mark.parametrize("share", [0, 0.3])
def test_a_large_table_is_judged_by_a_share_of_its_long_ids(read, monkeypatch, share):
    monkeypatch.setattr("hdps_duck.sources.table.MOST_ROWS_IN_MEMORY", 1000)
    ids = np.random.default_rng(0).integers(10**17, 10**18, 30_000)
    rounded = int(share * len(ids))
    ids[len(ids) - rounded :] -= ids[len(ids) - rounded :] % 1000  # only late rows went through a spreadsheet
    with pytest.raises(InputError, match="only zeros after the 15 digits") if share else nullcontext():
        assert len(read(pd.DataFrame({"id": ids}), {"id": "id"})) == len(ids)
