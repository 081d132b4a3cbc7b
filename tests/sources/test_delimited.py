import bz2
import csv
import gc
import gzip
import io
import lzma
import os
import zipfile
from datetime import date

import duckdb
import pyarrow as pa
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from hdps_duck.errors import InputError
from hdps_duck.sources import table
from hdps_duck.sources.formats.working_copy import WorkingCopy
from hdps_duck.sources.table import column_names, stage_table
from hdps_duck.study.source import Source

COLUMNS = {"patient_id": "id", "code": "text", "day": "date"}
CLEAN = "patient_id,code,day\n1,250.00,2015-01-02\n2,001.0,2015-03-04\n"
ROWS = [(1, "250.00", date(2015, 1, 2)), (2, "001.0", date(2015, 3, 4))]
TWO_COLUMNS = {"id": "text", "code": "text"}

SAVED = {
    "clean": CLEAN,
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2),
    "no final line end": CLEAN.rstrip(),
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "spaces": CLEAN.replace(",", " , ").replace("250.00", "\xa0250.00\t"),
    "header": CLEAN.replace("patient_id,code,day", " Patient ID,CODE ,Day"),
    "titles": "Diagnoses, 2015\nExported,2024-01-01,\n\n" + CLEAN,
    "title added on another system": "Diagnoses\n" + CLEAN.replace("\n", "\r\n"),
    "title of two lines": '"Diagnoses\n2015",,\n' + CLEAN,
    "empty rows": CLEAN.replace("\n2,", '\n\n,,\n   \n"","",""\n2,') + ",,\n\n",
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "trailing separator in rows": CLEAN.replace("2\n", "2,\n"),
    "from R": '"","patient_id","code","day"\n"1",1,"250.00",2015-01-02\n"2",2,"001.0",2015-03-04\n',
    "quoted tabs": '"patient_id"\t"code"\t"day"\n1\t"250.00"\t2015-01-02\n2\t"001.0"\t2015-03-04\n',
    "aligned quotes": CLEAN.replace(",250.00", ',   "250.00"'),
    "notes": 'note,day,code,patient_id\n"a, b\nc",2015-01-02,250.00,1\n5" nail,2015-03-04,001.0,2\n',
}


@pytest.mark.parametrize("text", SAVED.values(), ids=SAVED)
def test_a_file_gives_the_same_rows_however_it_is_saved(read, text):
    assert read(text, COLUMNS) == ROWS


def zipped(data):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("data.csv", data)
        archive.writestr("__MACOSX/._data.csv", "x")
    return buffer.getvalue()


PACKERS = {
    "GZ": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zip": zipped,
    "zst": lambda data: pa.compress(data, "zstd", asbytes=True),
}


@pytest.mark.parametrize("suffix", PACKERS)
def test_compressed_files_are_read_and_truncated_ones_refused(read, suffix):
    assert read(PACKERS[suffix](CLEAN.encode()), COLUMNS, file=f"data.csv.{suffix}") == ROWS
    long = PACKERS[suffix](("id\n" + "".join(f"{n}\n" for n in range(60_000))).encode())
    with pytest.raises(InputError, match=r"cut short"):
        read(long[: len(long) * 3 // 4], {"id": "id"}, file=f"long.csv.{suffix}")


@pytest.mark.parametrize("encoding", ["cp1252", "latin-1", "utf-16"])
def test_another_encoding_is_asked_for_and_then_read(read, encoding):
    data = "arm\nhôpital\n".encode(encoding)
    with pytest.raises(InputError, match=r"not utf-8 text.*`encoding: cp1252`"):
        read(data, {"arm": "text"})
    assert read(data, {"arm": "text"}, encoding=encoding) == [("hôpital",)]


def test_every_row_of_an_athena_vocabulary_file_is_read(read):
    text = 'id\tname\tstart\n1\t"Open wound\t19700101\n2\tNA\t20020131\n3\tNeedle 5"\t20991231\n'
    assert read(text, {"id": "integer", "name": "label", "start": "date"}, file="CONCEPT.csv") == [
        (1, '"Open wound', date(1970, 1, 1)),
        (2, "NA", date(2002, 1, 31)),
        (3, 'Needle 5"', date(2099, 12, 31)),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + "3,401\n", r"dx: data.csv, line 4: it has 2 cell\(s\) where the header has 3"),
        (CLEAN + "3,401,9,2015-01-01\n", "line 4: it has 4 cell"),
        (CLEAN + '3,"401,2015-01-01\n4,1,2015-01-01\n', "line 4: a double quote .* `quoted: false`"),
        (CLEAN + '3,"401,2015-01-01\n4,1",2015-01-01\n', "swallowed rows"),
        ("3,401,2015-01-01\n" + CLEAN, "row 1 looks like a record.*`header_row: 2`"),
        (CLEAN.replace("code", "codes"), "no column 'code'. Did you mean 'codes'"),
        ("patient_id,code,day,code\n", "could be either"),
        ("\n", "it is empty"),
    ],
)
def test_a_broken_file_is_refused_with_the_cause(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text, COLUMNS)


@pytest.mark.parametrize("early_rows", [0, 3000])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("row", ["{note},{id},A", "{id},{note},A", "{id},A,{note}"])
def test_stray_quotes_in_an_unused_column_merge_no_rows(read, row, end, early_rows):
    notes = ["x"] * early_rows + ['"big', "x", 'nail 5"', "x"]
    lines = [row.format(id="id", note="note").replace("A", "code")]
    text = end.join([*lines, *(row.format(id=id, note=note) for id, note in enumerate(notes))]) + end
    columns = {"id": "id", "code": "code"}
    with pytest.raises(InputError, match=rf"lines {early_rows + 2} to {early_rows + 4}: double quotes"):
        read(text, columns)
    assert len(read(text, columns, quoted=False)) == len(notes)
    assert len(read(text, columns, quoted=True)) == len(notes) - 2


@pytest.mark.parametrize("last", [0, 1, 3])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_tidy_file_with_quotes_needs_no_slow_reader(read, monkeypatch, end, last):
    monkeypatch.delattr(WorkingCopy, "add_batches")
    text = end.join(['"id","code"', '1,"A"', '2,"B,C"']) + end * last
    assert read(text, {"id": "id", "code": "code"}) == [(1, "A"), (2, "B,C")]


@pytest.mark.parametrize(
    "text",
    [
        *(
            SAVED[name]
            for name in ("clean", "windows", "old mac", "titles", "from R", "trailing separator in rows")
        ),
        '"Diagnoses, 2015"\n' + SAVED["from R"],
        CLEAN.replace("\n2,", "\n\n,,\n2,"),
        SAVED["from R"] + ',,,\n"","","",""\n',
    ],
)
def test_duckdb_alone_reads_titles_and_empty_rows(read, monkeypatch, text):
    monkeypatch.delattr(WorkingCopy, "add_batches")
    assert read(text, COLUMNS) == ROWS


def test_duckdb_alone_reads_cells_of_several_lines_that_are_vouched_for(read, monkeypatch):
    monkeypatch.delattr(WorkingCopy, "add_batches")
    assert read("Diagnoses\n" + SAVED["notes"], COLUMNS, quoted=True) == ROWS


def test_a_title_of_two_lines_costs_no_row_even_if_quotes_are_vouched_for(read):
    assert read(SAVED["title of two lines"], COLUMNS, quoted=True) == ROWS


@pytest.mark.parametrize("blank", [",,", "\xa0,,"])
def test_empty_rows_at_the_end_hide_no_other_row(read, blank):
    assert read(f"id,code,note\n1,A,x\n,,y\n{blank}\n,,\n", {"id": "id", "code": "code"}) == [
        (1, "A"),
        (None, None),
    ]


def read_by_duckdb(file, options=""):
    """The rows, and the lines of the rejected ones, of a file with a header and two columns."""
    with duckdb.connect(
        config={"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    ) as bare:
        layout = """auto_detect = false, header = true, quote = '"', columns = {id: 'text', code: 'text'}"""
        rows = bare.execute(
            f"from read_csv(?, {layout}, store_rejects = true {options})", [str(file)]
        ).fetchall()
        return rows, [line for (line,) in bare.execute("select distinct line from reject_errors").fetchall()]


class TestWhyThereIsASecondReader:
    """Ordinary files that DuckDB cannot read. If a release of it can, the `csv` module has less to do."""

    def test_mixed_line_ends(self, read, tmp_path):
        assert read("id,code\r\n1,A\r\n2,B\n3,C\r\n", TWO_COLUMNS) == [("1", "A"), ("2", "B"), ("3", "C")]
        with pytest.raises(duckdb.InvalidInputException):
            read_by_duckdb(tmp_path / "data.csv")

    def test_the_mode_that_takes_mixed_line_ends_drops_surplus_cells(self, read, tmp_path):
        with pytest.raises(InputError, match="line 3: it has 3 cell"):
            read("id,code\r\n1,A\r\n2,250,01\n", TWO_COLUMNS)
        assert read_by_duckdb(tmp_path / "data.csv", ", strict_mode = false") == (
            [("1", "A"), ("2", "250")],
            [],
        )

    def test_quotes_that_are_aligned_by_spaces(self, read, tmp_path):
        assert read('id,code\n1,  "A,B"\n', TWO_COLUMNS) == [("1", "A,B")]
        assert read_by_duckdb(tmp_path / "data.csv") == ([], [2])

    def test_a_line_of_spaces(self, read, tmp_path):
        assert read("id,code\n1,A\n  \n", TWO_COLUMNS) == [("1", "A")]
        assert read_by_duckdb(tmp_path / "data.csv") == ([("1", "A")], [3])

    def test_windows_text_where_no_copy_may_be_written(self, read, tmp_path):
        assert read("id,code\n1,\u20ac\n".encode("cp1252"), TWO_COLUMNS, encoding="cp1252") == [
            ("1", "\u20ac")
        ]
        with pytest.raises(duckdb.InvalidInputException, match="encoding"):
            read_by_duckdb(tmp_path / "data.csv", ", encoding = 'cp1252'")

    def test_the_line_of_a_fault_below_a_cell_of_two_lines(self, read, tmp_path):
        with pytest.raises(InputError, match="line 4: it has 1 cell"):
            read('id,code\n1,"A\nB"\n2\n', TWO_COLUMNS)
        assert read_by_duckdb(tmp_path / "data.csv")[1] == [3]


def test_a_late_quote_after_spaces_is_still_a_quote(read):
    assert read("id,code\n" + "1,A\n" * 3000 + '2,   "B"\n', {"id": "id", "code": "code"})[-1] == (2, "B")


@pytest.mark.parametrize(
    "total", ["Total,,,", '"Grand total:",,,2', ",TOTAL,,", "Sum,3,,\n,,,", "Total,3,2,"]
)
@pytest.mark.parametrize("file", ["a.csv", "a.csv.gz"])
def test_a_row_of_totals_is_refused(read, total, file):
    text = f"row,patient_id,code,day\n1,1,A,2015-01-02\n2,2,B,2015-01-02\n{total}\n\n".encode()
    with pytest.raises(InputError, match=r"line 4: this is a row of totals"):
        read(gzip.compress(text) if file.endswith("gz") else text, COLUMNS, file=file)


def test_ids_written_only_in_a_patients_first_row_are_refused(read):
    with pytest.raises(InputError, match=r"column 'id' is blank in 20 of 40 rows"):
        read("id,code\n" + "".join(f"{n},A\n,B\n" for n in range(20)), {"id": "id", "code": "code"})


def test_a_code_may_be_called_total(read):
    assert read("code,patient_id,day\nTOTAL,1,2015-01-02\n", COLUMNS) == [(1, "TOTAL", date(2015, 1, 2))]


def test_a_row_with_data_only_in_other_columns_is_kept(read):
    assert read("id,note\n1,a\n,b\n,\n", {"id": "id"}) == [(1,), (None,)]


def test_titles_are_reported_unless_the_header_row_is_given(read, caplog):
    read("Report\n" + CLEAN, COLUMNS)
    assert "1 line(s) of titles above the header" in caplog.text
    caplog.clear()
    assert read("3,401,2015-01-01\n" + CLEAN, COLUMNS, header_row=2) == ROWS
    assert not caplog.text


def test_a_folder_joins_files_with_their_own_layouts(read, tmp_path, caplog):
    (folder := tmp_path / "dx [old]").mkdir()
    (folder / "a[1].csv").write_text("patient_id,code,day\n1,250.00,2015-01-02\n", "utf-8")
    (folder / "a1.tsv").write_text("DAY\tCODE\tPATIENT_ID\n2015-03-04\t001.0\t2\n", "utf-8")
    (folder / "._a1.tsv").write_bytes(b"\0")
    (folder / "README.md").write_text("Diagnoses", "utf-8")
    assert sorted(read("dx [old]", COLUMNS)) == ROWS
    assert "README.md is not a data file" in caplog.text
    assert read("dx [old]\\a[1].csv", COLUMNS) == ROWS[:1]
    assert read("*/*.tsv", COLUMNS) == ROWS[1:]


def test_optional_columns_and_empty_files(read):
    assert read("id\n1\n", {"id": "id", "day": "date"}, optional=["day"]) == [(1, None)]
    assert read("patient_id,code,day\n", COLUMNS) == []


def test_column_names_are_found_below_titles(connection, tmp_path):
    (tmp_path / "a.csv").write_text(SAVED["titles"].replace(",", ";"), "utf-8")
    names = column_names(connection, Source.model_validate({"from": "a.csv"}), folder=tmp_path, key="dx")
    assert names == list(COLUMNS)


@pytest.mark.parametrize(
    ("kind", "early", "late", "expected"),
    [
        ("id", "7", "007", ("7", "007")),
        ("auto", "7", "7.5", (7.0, 7.5)),
        ("auto", "7", "NA", (7.0, None)),
        ("text", "7", "NULL", ("7", None)),
        ("date", "01/02/2015", "01/13/2015", (date(2015, 1, 2), date(2015, 1, 13))),
    ],
)
def test_a_late_value_corrects_what_the_first_rows_suggest(read, monkeypatch, kind, early, late, expected):
    monkeypatch.setattr(table, "MOST_ROWS_IN_MEMORY", 10)
    rows = read("x\n" + f"{early}\n" * 3000 + f"{late}\n", {"x": kind})
    assert rows == [expected[:1]] * 3000 + [expected[1:]]


def test_a_late_fault_is_found_with_its_line(read):
    with pytest.raises(InputError, match=r"line 3002: column 'day' holds '2015-02-30'"):
        read("day\n" + "2015-01-01\n" * 3000 + "2015-02-30\n", {"day": "date"})


def test_a_large_tidy_file_is_streamed_to_a_private_folder(tmp_path, monkeypatch):
    monkeypatch.setattr(table, "MOST_ROWS_IN_MEMORY", 1)
    monkeypatch.setattr(WorkingCopy, "add_batches", None)
    (tmp_path / "a.csv").write_text(CLEAN, "utf-8")

    def stage_and_let_go():
        connection = duckdb.connect(config={"temp_directory": str(tmp_path)})
        source = Source.model_validate({"from": "a.csv"})
        stage_table(connection, source, COLUMNS, folder=tmp_path, key="dx", name="dx")
        assert connection.execute("from dx").fetchall() == ROWS
        assert connection.execute("from duckdb_tables()").fetchall() == []
        (folder,) = tmp_path.glob("hdps-staged-*")
        assert os.name == "nt" or folder.stat().st_mode & 0o077 == 0
        return folder

    folder = stage_and_let_go()
    gc.collect()
    assert not folder.exists()


@pytest.mark.slow
@given(
    st.lists(st.text("ab,;\t\"'é\n<{=", max_size=6), min_size=1, max_size=6),
    st.sampled_from(",;|"),
    st.sampled_from(["", ",\n", " \n"]),  # a line of spaces hands the file to the other reader
)
@example(labels=["\n,"], separator=",", ending="")
def test_whatever_a_csv_writer_writes_is_read_back(tmp_path_factory, labels, separator, ending):
    labels = [f"x{label}x" for label in labels]
    with (file := tmp_path_factory.mktemp("csv") / "a.csv").open("w", encoding="utf-8", newline="") as stream:
        csv.writer(stream, delimiter=separator).writerows([("id", "a\"{{ b }}'"), *enumerate(labels)])
        stream.write(ending.replace(",", separator))
    source = Source.model_validate({"from": file})
    with duckdb.connect() as connection:
        columns = {"id": "id", "a\"{{ b }}'": "label"}
        # These are also the bytes of two records with stray quotes, so the user must say which is meant.
        if any("\n" in label and label.rpartition("\n")[2].count(separator) == 1 for label in labels):
            with pytest.raises(InputError, match="`quoted: true` if this is one cell"):
                stage_table(connection, source, columns, folder=file.parent, key="dx", name="staged")
            source = Source.model_validate({"from": file, "quoted": True})
        stage_table(connection, source, columns, folder=file.parent, key="dx", name="staged")
        assert connection.execute("from staged").fetchall() == list(enumerate(labels))
