"""SAS, Stata and SPSS numbers are read by what their formats mean. The counts are worked out here by hand."""

import bz2
import gzip
import lzma
import zipfile
from datetime import date, datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pyreadstat
import pytest

from hdps_duck.errors import InputError
from hdps_duck.sources.formats import sas_stata_spss
from hdps_duck.sources.formats.display_formats import Meaning, meaning_of

DAYS = [date(2015, 1, 1), date(2016, 2, 29), date(1959, 12, 31)]
SINCE_1960 = np.array([(day - date(1960, 1, 1)).days for day in DAYS], float)
LATE_IN_THE_DAY = SINCE_1960 * 86_400 + 86_399
WRITERS = {"xpt": pyreadstat.write_xport, "dta": pyreadstat.write_dta, "sav": pyreadstat.write_sav}
SAS_DATES = """
    DATE9. DATE. DAY2. DOWNAME. DDMMYY10. DDMMYYP10. MMDDYYS8. YYMMDDN8. YYMMDD10. JULIAN7. JULDAY3. PDJULG4.
    MONNAME3. MONTH2. QTR1. QTRR3. WEEKDATE29. WEEKDATX. WEEKDAY1. WEEKU9. YYWEEKV7. WORDDATE18. WORDDATX.
    NLDATE20. NLDATEMDL. NLDATEMN. NLDATEW. NLDATEYW. E8601DA10. B8601DA8. IS8601DA. EURDFDD10. DEUDFDE9.
    FRADFWKX. NLDDFDD. HDATE. HEBDATE. MINGUO10. NENGO. JDATEYMD. MONYY7. YYMMN6. YYQ6. YEAR4. NLDATEYM.
"""
SAS_DATETIMES = """
    DATETIME20. DATETIME22.3 DATEAMPM. MDYAMPM25. DTDATE9. DTMONYY7. DTWKDATX. DTYEAR4. DTYYQC6. E8601DN10.
    B8601DN8. E8601DT19. E8601DZ. B8601DX. E8601LX. IS8601DT. IS8601DN. NLDATM30. NLDATMDT. NLDATMYM.
    NLDATMAP. EURDFDT20. NLDDFDT. JDATEYT.
"""
LEAP_SECONDS = np.array([25, 26, 0])  # that had been added by those days


@pytest.fixture
def saved(read, tmp_path):
    """The column `x` as it is staged from a file of these numbers in this format."""

    def saved(suffix, numbers, display_format, kind="date", **settings):
        formats = {"x": display_format} if display_format else None
        frame = pd.DataFrame({"x": np.array(numbers, float), "row": 1.0})
        WRITERS[suffix](frame, str(tmp_path / f"a.{suffix}"), variable_format=formats)
        return [value for (value,) in read(f"a.{suffix}", {"x": kind}, **settings)]

    return saved


def test_every_sas_format_of_dates_and_datetimes(read, tmp_path, monkeypatch):
    monkeypatch.setattr(sas_stata_spss, "CHUNK_CELLS", 100)  # the first chunk has only a first of January
    formats = {f"x{at}": name for at, name in enumerate((SAS_DATES + SAS_DATETIMES).split())}
    numbers = {
        name: SINCE_1960 if f" {own}" in SAS_DATES else LATE_IN_THE_DAY for name, own in formats.items()
    }
    pyreadstat.write_xport(pd.DataFrame(numbers), str(tmp_path / "a.xpt"), variable_format=formats)
    assert read("a.xpt", dict.fromkeys(formats, "date")) == [(day,) * len(formats) for day in DAYS]


@pytest.mark.parametrize("name", ["BEST12.", "8.2", "COMMA10.", "Z5.", "DATEFMT.", "YEARGRP.", "", None])
def test_other_sas_formats_are_of_plain_numbers(name):
    assert meaning_of("sas", name) is None


@pytest.mark.parametrize("name", ["TOD8.", "HHMM5.", "E8601TM8.", "B8601LZ.", "NLTIMAP.", "TIMEAMPM11."])
def test_sas_formats_of_times(name):
    assert meaning_of("sas", name) == Meaning("time")


@pytest.mark.parametrize(
    ("suffix", "numbers", "formats"),
    [
        ("dta", SINCE_1960, ["%td", "%d", "%-td", "%tdCCYY-NN-DD", "%dD_m_Y", "%tdMon_CCYY"]),
        ("dta", LATE_IN_THE_DAY * 1000, ["%tc", "%-tcDDmonCCYY_HH:MM", "%tcHH:MM"]),
        ("dta", (LATE_IN_THE_DAY + LEAP_SECONDS) * 1000, ["%tC"]),
        ("dta", (SINCE_1960 * 86_400 + LEAP_SECONDS) * 1000, ["%tCDDmonCCYY"]),
        (
            "sav",
            LATE_IN_THE_DAY + 137_775 * 86_400,
            ["ADATE10", "JDATE7", "DATETIME23.2", "YMDHMS19", "MOYR8"],
        ),
    ],
)
def test_stata_and_spss_formats(saved, suffix, numbers, formats):
    for name in formats:
        assert saved(suffix, [*numbers, np.nan], name) == [*DAYS, None], name


@pytest.mark.parametrize(
    ("suffix", "number", "name", "first", "middle", "last"),
    [
        ("dta", 55 * 52 + 1, "%tw", "01-08", "01-10", "01-14"),
        ("dta", 55 * 12 + 3, "%-tmCCYY!mNN", "04-01", "04-15", "04-30"),
        ("dta", 55 * 4 + 1, "%tq", "04-01", "05-15", "06-30"),
        ("dta", 55 * 2 + 1, "%th", "07-01", "09-30", "12-31"),
        ("dta", 2015, "%ty", "01-01", "07-01", "12-31"),
        ("xpt", 20_179, "MONYY7.", "04-01", "04-15", "04-30"),
        ("xpt", 20_179 * 86_400, "DTYYQC6.", "04-01", "05-15", "06-30"),
        ("sav", (20_179 + 137_775) * 86_400, "MOYR8", "04-01", "04-15", "04-30"),
    ],
)
def test_a_period_is_no_day_until_the_study_names_one(saved, suffix, number, name, first, middle, last):
    with pytest.raises(InputError, match=r"not a day.*`period_day: middle`"):
        saved(suffix, [number, np.nan], name, date_format="stata")
    for which, day in {"first": first, "middle": middle, "last": last}.items():
        found = saved(suffix, [number, np.nan], name, period_day=which)
        assert found == [date.fromisoformat(f"2015-{day}"), None]


def test_a_year_is_the_one_that_its_format_shows(saved):
    assert saved("xpt", SINCE_1960, "YEAR4.", "integer") == [2015, 2016, 1959]
    assert saved("dta", [1950], "%ty", "integer") == [1950]


@pytest.mark.parametrize(("suffix", "name"), [("xpt", "TIME8."), ("sav", "TIME8"), ("dta", "%tbnyse")])
def test_times_and_business_days_are_no_dates(saved, suffix, name):
    with pytest.raises(InputError, match=r"has the format .* not dates"):
        saved(suffix, [20_090], name, date_format="sas")


def test_a_format_outranks_date_format(saved):
    assert saved("xpt", LATE_IN_THE_DAY, "DTDATE9.", date_format="epoch_seconds") == DAYS


def test_the_last_day_of_sas_is_9999_12_31(saved):
    assert saved("xpt", [2_936_547, 20_089], "DATE9.", missing="9999-12-31") == [None, date(2015, 1, 1)]


@pytest.mark.parametrize(
    ("suffix", "number", "remedy"),
    [
        ("xpt", 20_089, "sas"),
        ("xpt", 20_089 * 86_400, "sas_datetime"),
        ("dta", 20_089 * 86_400_000, "stata_datetime"),
        ("sav", (20_089 + 137_775) * 86_400, "spss"),
    ],
)
def test_a_number_without_a_format_is_offered_only_its_programs_count(saved, suffix, number, remedy):
    with pytest.raises(InputError, match=f"is 2015-01-01: `date_format: {remedy}`") as error:
        saved(suffix, [number], None)
    assert str(error.value).count("date_format") == 1
    assert saved(suffix, [number], None, date_format=remedy) == [date(2015, 1, 1)]


def test_a_midnight_in_a_stata_float_keeps_its_day(read, tmp_path):
    days = pd.date_range("2015-01-01", periods=40)
    clock = (days - datetime(1960, 1, 1)).total_seconds() * 1000
    pd.DataFrame({"x": clock.astype("float32")}).to_stata(file := tmp_path / "a.dta", write_index=False)
    file.write_bytes(file.read_bytes().replace(b"%9.0g", b"%tc\0\0"))
    assert read("a.dta", {"x": "date"}) == [(day,) for day in days.date]


def test_stata_floats_as_ids_and_codes(read, tmp_path):
    frame = pd.DataFrame({"small": [2**24 - 1, 7], "large": [20_000_003, 7], "code": [250.01, 401.9]})
    frame.astype("float32").to_stata(tmp_path / "a.dta", write_index=False)
    assert read("a.dta", {"small": "id", "code": "code", "large": "number"}, exact_numbers=True) == [
        (2**24 - 1, "250.01", 20_000_004),
        (7, "401.9", 7),
    ]
    for kind in ("id", "code", "text"):
        with pytest.raises(InputError, match=r"20000004, which has lost its last digits.*16,777,216"):
            read("a.dta", {"large": kind})


def short_sas_file(path, number, width, display_format=None):
    """A transport file of one variable, whose eight bytes are cut as SAS's LENGTH statement cuts them."""
    formats = {"x": display_format} if display_format else None
    frame = pd.DataFrame({"x": [float(number)]})
    pyreadstat.write_xport(frame, str(path), file_format_version=5, variable_format=formats)
    data = bytearray(path.read_bytes())
    data[data.index(b"HEADER RECORD*******NAMESTR") + 85] = width
    data[-80:] = data[-80 : -80 + width].ljust(80)
    path.write_bytes(data)
    return path.name


def test_short_sas_numbers(read, tmp_path):
    file = tmp_path / "a.xpt"
    assert read(short_sas_file(file, 2_097_151, 4), {"x": "id"}) == [(2_097_151,)]
    assert read(short_sas_file(file, 250.01, 4), {"x": "code"}, exact_numbers=True) == [("250.01",)]
    assert read(short_sas_file(file, 20_089, 4, "DATE9."), {"x": "date"}) == [(date(2015, 1, 1),)]
    for day in (20_089, 20_090, 20_091):
        file_name = short_sas_file(file, day * 86_400, 4, "DATETIME20.")
        assert read(file_name, {"x": "date"}) == [(date(2015, 1, day - 20_088),)]
    with pytest.raises(InputError, match=r"stored as 4 bytes, exact only up to 2,097,152"):
        read(short_sas_file(file, 123_456_789, 4), {"x": "id"})
    with pytest.raises(InputError, match=r"stored as 3 bytes"):
        read(short_sas_file(file, 20_089, 3, "DATE9."), {"x": "date"})


@pytest.mark.parametrize("version", [5, 8])
def test_a_transport_file_cut_at_one_of_its_own_records(read, tmp_path, version):
    frame = pd.DataFrame({"id": np.arange(50.0), "code": "250.001"})
    pyreadstat.write_xport(frame, str(file := tmp_path / "a.xpt"), file_format_version=version)
    assert len(read("a.xpt", {"id": "id"})) == 50
    with pytest.raises(InputError, match=r"cut short"):
        read(file.read_bytes()[:-160], {"id": "id"}, file="cut.xpt")


@pytest.mark.parametrize("on_disk", [False, True])
@pytest.mark.parametrize("suffix", [*WRITERS, "xlsx"])
def test_packed_files(read, connection, tmp_path, suffix, on_disk):
    if on_disk:
        connection.execute(f"set temp_directory = '{tmp_path / 'spill'}'")
    frame, file = pd.DataFrame({"id": [1.0, 2.0]}), tmp_path / f"a.{suffix}"
    WRITERS.get(suffix, pd.DataFrame.to_excel)(frame, str(file))
    with zipfile.ZipFile(tmp_path / "extract.zip", "w") as archive:
        archive.write(file, f"data/{file.name.upper()}")
    assert read("extract.zip", {"id": "id"}) == [(1,), (2,)]
    packers = {"gz": gzip.compress, "bz2": bz2.compress, "xz": lzma.compress}
    for ending, pack in (packers | {"zst": lambda data: pa.compress(data, "zstd", asbytes=True)}).items():
        assert read(pack(file.read_bytes()), {"id": "id"}, file=f"{file.name}.{ending}") == [(1,), (2,)]
    assert not list(tmp_path.glob("spill/*/*"))
    with pytest.raises(InputError, match=rf"cut.{suffix}.gz: .*cut short"):
        read(gzip.compress(file.read_bytes())[:-20], {"id": "id"}, file=f"cut.{suffix}.gz")
