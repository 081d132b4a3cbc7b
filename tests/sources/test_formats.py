import io
import os
import re
import shutil
import subprocess
import sys
import time
import zipfile
from datetime import date, datetime
from functools import partial
from pathlib import Path

import duckdb
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest

from hdps_duck.errors import InputError
from hdps_duck.sources.formats import sas_stata_spss
from hdps_duck.sources.formats.duckdb_tables import attach
from hdps_duck.sources.inputs import fingerprint
from hdps_duck.study.source import Source

COLUMNS = {"id": "id", "code": "text", "day": "date", "arm": "text", "age": "auto"}
ROWS = [(1, "250.00", date(2015, 1, 2), "1", 0.0), (2, "001", None, "0", None), (3, None, None, "0", 1 / 3)]
FRAME = pd.DataFrame(
    {
        "ID": [1.0, 2.0, 3.0],
        "code": ["250.00", "001 ", ""],
        "day": [date(2015, 1, 2), None, None],
        "arm": [1.0, 0.0, 0.0],
        "age": [0.0, float("nan"), 1 / 3],
    }
)
WRITERS = {
    "parquet": FRAME.to_parquet,
    "xlsx": lambda path: FRAME.to_excel(path, startrow=2, startcol=1, index=False),
    "sas7bdat": lambda path: shutil.copy(Path(__file__).parents[1] / "reference/files/claims.sas7bdat", path),
    "xpt": lambda path: pyreadstat.write_xport(FRAME, str(path)),
    "dta": lambda path: pyreadstat.write_dta(FRAME, str(path)),
    "sav": lambda path: pyreadstat.write_sav(FRAME, str(path)),
}


@pytest.mark.parametrize("suffix", WRITERS)
def test_each_format_gives_the_same_rows_and_is_refused_when_cut(read, tmp_path, monkeypatch, suffix):
    monkeypatch.setattr(sas_stata_spss, "CHUNK_CELLS", 5)
    WRITERS[suffix](file := tmp_path / f"data.{suffix}")
    assert read(file.name, COLUMNS) == ROWS
    cut = 200 if suffix == "dta" else 30  # a Stata file ends with tags that hold no data
    with pytest.raises(InputError, match=r"cut short|not a whole"):
        read(file.read_bytes()[:-cut], COLUMNS, file=f"cut.{suffix}")


@pytest.mark.parametrize(
    ("suffix", "write"),
    [
        ("xpt", partial(pyreadstat.write_xport, file_format_version=5)),
        ("xpt", partial(pyreadstat.write_xport, file_format_version=8)),
        ("sav", partial(pyreadstat.write_sav, row_compress=True)),
        ("sav", partial(pyreadstat.write_sav, compress=True)),
    ],
)
@pytest.mark.parametrize("rows", [999, 1000])
def test_a_file_that_cannot_be_read_from_its_middle_is_passed_over_a_few_times_only(
    read, tmp_path, monkeypatch, suffix, write, rows
):
    monkeypatch.setattr(sas_stata_spss, "CHUNK_CELLS", 100)
    reader, skipped = sas_stata_spss._READERS[suffix], []

    def watched(*arguments, **options):
        skipped.append(options.get("row_offset", 0))
        return reader(*arguments, **options)

    monkeypatch.setitem(sas_stata_spss._READERS, suffix, watched)
    frame = pd.DataFrame({"id": range(1, rows + 1), "code": [f"C{row}" for row in range(rows)]})
    write(frame, str(tmp_path / f"data.{suffix}"))
    found = read(f"data.{suffix}", {"id": "id", "code": "code"})
    assert sorted(found) == list(frame.itertuples(index=False, name=None))
    assert sum(skipped) <= 2 * rows  # chunk by chunk, it would be 9.5 times


def test_frames_give_the_same_rows(read):
    assert read(FRAME.set_index("ID"), COLUMNS) == ROWS
    assert read(pa.Table.from_pandas(FRAME), COLUMNS) == ROWS
    mixed = pd.DataFrame(
        {"code": [401, "V58", None], "site": pd.Categorical([1, 2, 2]), "on": [20150102] * 3}
    )
    assert read(mixed, {"code": "text", "site": "auto", "on": "date"})[0] == ("401", "1", date(2015, 1, 2))


def test_typed_parquet_stays_a_view_and_only_its_first_rows_are_read(read, connection, tmp_path):
    ids = pa.table({"id": range(200_000)})
    pq.write_table(ids, file := tmp_path / "data.parquet", compression=None, row_group_size=100_000)
    data, late = file.read_bytes(), pq.read_metadata(file).row_group(1).column(0).dictionary_page_offset
    file.write_bytes(data[:late] + b"\xff" * 200 + data[late + 200 :])
    with pytest.raises(duckdb.Error):  # only when the test itself selects from the view
        read(file.name, {"id": "id"})
    views = connection.execute("select view_name from duckdb_views() where not internal").fetchall()
    assert views == [("staged",)]
    (tmp_path / "early.parquet").write_bytes(data[:4] + b"\xff" * 200 + data[204:])  # DuckDB caches the other
    with pytest.raises(InputError, match=r"it is damaged"):
        read("early.parquet", {"id": "id"})


def test_doubles_too_large_for_an_id_are_refused(read):
    with pytest.raises(InputError, match=r"lost its last digits"):
        read(pd.DataFrame({"id": [1.0, 123456789012345678.0]}), {"id": "id"})


def test_parquet_folders(read, tmp_path):
    for part, frame in {"a": FRAME[:1], "b": FRAME[1:]}.items():
        (tmp_path / f"dx/site=0{part == 'a':d}").mkdir(parents=True)
        frame.to_parquet(tmp_path / f"dx/site=0{part == 'a':d}/{part}.parquet")
    assert sorted(read("dx", {"id": "id", "site": "text"})) == [(1, "01"), (2, "00"), (3, "00")]
    FRAME.drop(columns="code").to_parquet(tmp_path / "dx/site=00/c.parquet")
    with pytest.raises(InputError, match=r"c.parquet: there is no column 'code'"):
        read("dx", COLUMNS)


@pytest.mark.parametrize("zone", ["Asia/Hong_Kong", "+08:00", "UTC"])
def test_a_timestamp_falls_on_the_day_of_its_own_zone(read, connection, tmp_path, zone):
    connection.execute("set timezone = 'America/New_York'")
    frame = pd.DataFrame({"day": [pd.Timestamp(datetime(2015, 1, 2), tz=zone)]})
    frame.to_parquet(tmp_path / "a.parquet")
    assert read(frame, {"day": "date"}) == read("a.parquet", {"day": "date"}) == [(date(2015, 1, 2),)]
    assert read(frame, {"day": "date"}, time_zone="America/Lima") == [(date(2015, 1, 1),)]
    with pytest.raises(InputError, match=r"not a time zone"):
        read(frame, {"day": "date"}, time_zone="Mars")


def test_time_zone_also_moves_spark_timestamps_and_text_with_an_offset(read, connection, tmp_path):
    connection.execute("set timezone = 'America/New_York'")
    frame = pd.DataFrame({"day": [pd.Timestamp("2015-01-01 16:00"), pd.Timestamp("2015-01-01 15:59")]})
    frame.to_parquet(tmp_path / "spark.parquet", use_deprecated_int96_timestamps=True)
    first, second = (date(2015, 1, 1),), (date(2015, 1, 2),)
    for given in ("spark.parquet", "day\n2015-01-01T16:00:00Z\n2015-01-01 16:59:00+01\n"):
        connection.execute("drop view if exists staged")
        assert read(given, {"day": "date"}) == [first, first]
        assert read(given, {"day": "date"}, time_zone="Asia/Hong_Kong") == [second, first]
    assert read("day\n2015-01-01 23:00\n", {"day": "date"}, time_zone="Asia/Hong_Kong") == [first]
    assert read("day\n02/01/2015 01:00 +0000\n", {"day": "date"}, date_format="%d/%m/%Y %H:%M %z") == [second]


def test_value_labels_name_arms_but_not_numbers(read, tmp_path):
    labels = {"arm": {0: "ACEI", 1: "CCB"}}
    pyreadstat.write_dta(FRAME, str(tmp_path / "a.dta"), variable_value_labels=labels)
    assert read("a.dta", {"arm": "text"})[0] == ("CCB",)
    assert read("a.dta", {"arm": "number"})[0] == (1,)
    assert read("a.dta", {"arm": "text"}, value_labels=False)[0] == ("1",)


def test_a_workbook_is_read_as_it_is_shown(read, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["About this extract"])
    sheet = book.create_sheet("dx")
    for row in (["code", "kg"], [1, 70.25], [], [250, "#DIV/0!"]):
        sheet.append(row)
    sheet["A2"].number_format, sheet["A4"].number_format, sheet["B2"].number_format = "000", "0.00", "0.0"
    book.save(tmp_path / "a.xlsx")
    assert read("a.xlsx", {"code": "text", "kg": "number"}, missing="#DIV/0!") == [
        ("001", 70.25),
        ("250.00", None),
    ]
    with pytest.raises(InputError, match=r"sheet 'dx', row 4: column 'kg' holds '#DIV/0!'"):
        read("a.xlsx", {"kg": "number"})
    book.create_sheet("more").append(["code"])
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(InputError, match=r"`sheet: dx`"):
        read("a.xlsx", {"code": "text"})
    assert read("a.xlsx", {"code": "text"}, sheet="More") == []


def workbook_with_formula(path, stored, calculated):
    """Cell B2 as `stored`. Spreadsheets save `calculated` workbooks, and libraries the others."""
    book = openpyxl.Workbook()
    for row in (["id", "kg"], [1, 99]):
        book.active.append(row)
    book.calculation.fullCalcOnLoad = None if calculated else True
    book.save(plain := io.BytesIO())
    with zipfile.ZipFile(plain) as source, zipfile.ZipFile(path, "w") as copy:
        for name in source.namelist():
            copy.writestr(
                name, re.sub(r'<c r="B2".*?</c>', f'<c r="B2"{stored}</c>', source.read(name).decode())
            )
    return path.name


@pytest.mark.parametrize("stored", ["><f>A2</f><v/>", ' t="str"><f>A2</f>', "><f>A2</f><v>0</v>"])
def test_a_formula_without_its_value_is_refused_where_it_is_read(read, tmp_path, stored):
    file = workbook_with_formula(tmp_path / "a.xlsx", stored, calculated=False)
    with pytest.raises(InputError, match=r"cell B2 holds a formula that has never been calculated"):
        read(file, {"id": "id", "kg": "number"})
    assert read(file, {"id": "id"}) == [(1,)]


@pytest.mark.parametrize(("stored", "value"), [("><f>A2-1</f><v>0</v>", 0), (' t="str"><f>""</f><v/>', None)])
def test_a_calculated_formula_gives_its_value(read, tmp_path, stored, value):
    file = workbook_with_formula(tmp_path / "a.xlsx", stored, calculated=True)
    assert read(file, {"id": "id", "kg": "number"}) == [(1, value)]


def test_merged_cells_and_totals_of_a_workbook_are_refused(read, tmp_path):
    book = openpyxl.Workbook()
    for row in (["Diagnoses"], ["id", "code"], [1, "A"], [None, "B"], ["Total"]):
        book.active.append(row)
    book.active.merge_cells("A1:B1")
    book.active.merge_cells("A3:A4")
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(InputError, match=r"the cells A3:A4 are merged"):
        read("a.xlsx", {"id": "id", "code": "code"})
    with pytest.raises(InputError, match=r"row 5: this is a row of totals"):
        read("a.xlsx", {"code": "code"})


@pytest.fixture
def database(tmp_path):
    with duckdb.connect(path := tmp_path / "user.duckdb") as own:
        own.register("frame", FRAME)
        own.execute('create schema cdm; create table cdm."Claims" as from frame')
    return path


def test_tables_of_a_database(read, connection, database):
    attach(connection, database)
    assert read("CDM.claims", COLUMNS) == ROWS
    with pytest.raises(InputError, match=r"Nor is it a table of the database, which has cdm.Claims"):
        read("claims", COLUMNS)
    with pytest.raises(duckdb.Error, match=r"read-only"):
        connection.execute("delete from source_db.cdm.claims")


def test_a_locked_or_foreign_database_is_named(connection, database, tmp_path):
    script = "import duckdb, sys; held = duckdb.connect(sys.argv[1]); print(flush=True); sys.stdin.read()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script, database], **pipes) as writer:
        writer.stdout.readline()
        with pytest.raises(InputError, match=r"has this file open for writing"):
            attach(connection, database)
    (tmp_path / "b.db").write_bytes(b"SQLite format 3\0" * 1000)
    with pytest.raises(InputError, match=r"not a DuckDB file"):
        attach(connection, "b.db", tmp_path)


@pytest.mark.parametrize(
    ("given", "settings", "message"),
    [
        ("Data.parquet.", {}, "no such file.*Did you mean 'data.parquet'"),
        ("s3://bucket/data.parquet", {}, "only local files"),
        ("data.parquet", {"sheet": "dx"}, "`sheet` is for xlsx files"),
        ("data.rds", {}, "Save the table as CSV"),
        ("data.*", {}, "it mixes"),
        (pd.DataFrame({"id": [[1]]}), {}, "lists or records"),
    ],
)
def test_a_wrong_source_is_explained(read, tmp_path, given, settings, message):
    FRAME.to_parquet(tmp_path / "data.parquet")
    (tmp_path / "data.rds").touch()
    with pytest.raises(InputError, match=message):
        read(given, {"id": "id"}, **settings)


def test_fingerprints_follow_the_data(tmp_path):
    def of(given):
        return fingerprint(Source.model_validate({"from": given}), tmp_path)

    frame = pd.DataFrame({"a": [1, 2], "b": [2, 1], "c": [3, 3]})
    changed = [
        frame[:1],
        frame.assign(a=[2, 1]),
        frame.assign(a=[1, 1], b=[2, 2]),
        frame.rename(columns={"c": "d"}),
    ]
    assert of(frame) == of(frame.copy())
    assert len({of(frame), *map(of, changed)}) == 5
    frame.to_csv(tmp_path / "a.csv")
    before = of("*.csv")
    assert of("*.csv") == before
    frame.to_csv(tmp_path / "b.csv")
    assert of("*.csv") != before


@pytest.mark.skipif(os.name == "nt", reason="Windows keeps no time of the last change")
def test_a_fingerprint_sees_an_edit_in_the_middle_that_keeps_size_and_time(tmp_path):
    seen = set()
    for middle in (b"0", b"1"):
        (tmp_path / "a.csv").write_bytes(b"x" * 70_000 + middle + b"x" * 70_000)
        os.utime(tmp_path / "a.csv", (1e9, 1e9))
        seen.add(fingerprint(Source.model_validate({"from": "a.csv"}), tmp_path))
        time.sleep(0.02)  # the file system's clock ticks slowly
    assert len(seen) == 2
