"""What the display format of a SAS, Stata or SPSS variable says that its numbers count."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from hdps_duck.study.source import DAY_COUNTS, PERIOD_COUNTS


@dataclass(frozen=True)
class Meaning:
    """What the numbers of a variable count.

    `count` is a key of DAY_COUNTS or PERIOD_COUNTS, or else year, time, business_day or stata_utc.
    `period` is what the format shows, where that is longer than a day.
    """

    count: str
    period: str | None = None


# The names of formats without their widths. The first pattern that fits a name decides. SAS has its
# international formats once for each language, as in EURDFDD and DEUDFDD.
_SAS = {
    r"TIME|TIMEAMPM|TOD|HHMM|HOUR|MMSS|NLTIM\w+|JTIME\w+|(B|E|IS)8601(T[MXZ]|LZ)": Meaning("time"),
    r"DTMONYY|NLDATMYM[LMS]?": Meaning("sas_datetime", "month"),
    r"DTYYQC|NLDATMYQ[LMS]?": Meaning("sas_datetime", "quarter"),
    r"DTYEAR|NLDATMYR": Meaning("sas_datetime", "year"),
    r"DATETIME|DATEAMPM|MDYAMPM|DT(DATE|WKDATX|WEEKV)|NLDATM\w*|(B|E|IS)8601(D[NTXZ]|LX)|\w{3}DFDT"
    r"|J(DATEY|NENGO)TW?|TWMDY": Meaning("sas_datetime"),
    r"MONYY|YYMON|(MMYY|YYMM)[BCDNPS]?|NLDATEYM[LMS]?|\w{3}DFMY|JDATEYMW?": Meaning("sas", "month"),
    r"YYQR?[BCDNPS]?|YYQZ|NLDATEYQ[LMS]?|JDATEQRW?": Meaning("sas", "quarter"),
    r"YEAR|NLDATEYR": Meaning("sas", "year"),
    r"DATE|DAY|DOWNAME|(DDMMYY|MMDDYY|YYMMDD)[BCDNPS]?|JULDAY|JULIAN|PDJUL[GI]|MONNAME|MONTH|QTRR?"
    r"|WEEKDA(TE|TX|Y)|(YY)?WEEK[UVW]|WORDDAT[EX]|NLDATE\w*|(B|E|IS)8601DA|\w{3}DF(DD|DE|DN|DWN|MN|WDX|WKX)"
    r"|H(EB)?DATE|MINGUO|NENGO|JDATE\w+|JNENGO\w*": Meaning("sas"),
}
_SPSS = {
    r"[DM]?TIME": Meaning("time"),
    r"[AEJS]?DATE|DATETIME|YMDHMS": Meaning("spss"),
    "WKYR": Meaning("spss", "week"),
    "MOYR": Meaning("spss", "month"),
    "QYR": Meaning("spss", "quarter"),
}
# Stata's formats may be left-justified, as in %-td, and may end in details, as in %tdCCYY-NN-DD.
_STATA = {
    r"%-?tc.*": Meaning("stata_datetime"),
    r"%-?tC.*": Meaning("stata_utc"),
    r"%-?t?d[^DdJj]*[LlMmNn][^DdJj]*": Meaning("stata", "month"),
    r"%-?t?d.*": Meaning("stata"),
    r"%-?tw.*": Meaning("stata_week", "week"),
    r"%-?tm.*": Meaning("stata_month", "month"),
    r"%-?tq.*": Meaning("stata_quarter", "quarter"),
    r"%-?th.*": Meaning("stata_half_year", "half_year"),
    r"%-?ty.*": Meaning("year", "year"),
    r"%-?tb.*": Meaning("business_day"),
}
_PER_YEAR = {"week": 52, "month": 12, "quarter": 4, "half_year": 2, "year": 1}
_SPELT = {"week": "{}w{}", "month": "{}-{:02}", "quarter": "{}q{}", "half_year": "{}h{}", "year": "year {}"}
# The months before which a leap second was added. Stata's %tC counts them.
_LEAP_MONTHS = """
    1972-07 1973-01 1974-01 1975-01 1976-01 1977-01 1978-01 1979-01 1980-01 1981-07 1982-07 1983-07 1985-07
    1988-01 1990-01 1991-01 1992-07 1993-07 1994-07 1996-01 1997-07 1999-01 2006-01 2009-01 2012-07 2015-07
    2017-01
"""
_LEAPS = np.array(_LEAP_MONTHS.split(), "datetime64[ms]")


def meaning_of(program: str, display_format: str | None) -> Meaning | None:
    """What a format counts, or None if it is that of a plain number."""
    name = display_format or ""
    if program != "stata":
        name = re.sub(r"\d*(\.\d*)?$", "", name.strip().upper())
    patterns = {"sas": _SAS, "stata": _STATA, "spss": _SPSS}[program]
    return next((meaning for pattern, meaning in patterns.items() if re.fullmatch(pattern, name)), None)


def to_days(numbers: Any, count: str) -> Any:
    """The day of each count of days, seconds or milliseconds, within the years 1 to 9999."""
    if count == "stata_utc":
        midnights = (_LEAPS - np.datetime64("1960-01-01")).astype(float)
        passed = np.searchsorted(midnights + 1000 * np.arange(len(_LEAPS)), numbers, side="right")
        numbers, count = numbers - 1000 * passed, "stata_datetime"
    zero, per_day = DAY_COUNTS[count]
    days = np.datetime64(zero) + np.floor(numbers / per_day).clip(-4e6, 4e6).astype("timedelta64[D]")
    # SAS has no leap day in the years 4000 and 8000, so its 9999-12-31 comes two days early.
    days[days >= np.datetime64("9999-12-29")] = np.datetime64("9999-12-31")
    return np.maximum(days, np.datetime64("0001-01-01"))


def to_periods(numbers: Any, meaning: Meaning) -> tuple[Any, bool]:
    """The period of each number, counted from the year 0, and whether the numbers say no more than that.

    SAS and SPSS store a month as its first day. Where a column has other days, the format only hides them.
    """
    per_year = _PER_YEAR[meaning.period or ""]
    if meaning.count == "year" or meaning.count in PERIOD_COUNTS:
        return np.floor(numbers) + (0 if meaning.count == "year" else 1960 * per_year), True
    days = to_days(numbers, meaning.count)
    years = days.astype("datetime64[Y]")
    if meaning.period == "week":
        within = np.minimum((days - years).astype(int) // 7, 51)
        starts = years + (7 * within).astype("timedelta64[D]")
    else:
        within = (days.astype("datetime64[M]") - years).astype(int) * per_year // 12
        starts = years + (within * 12 // per_year).astype("timedelta64[M]")
    periods = np.where(np.isnat(days), np.nan, (years.astype(float) + 1970) * per_year + within)
    return periods, bool(np.all((days == starts) | np.isnat(days) | (days == np.datetime64("9999-12-31"))))


def spelt_periods(periods: Any, period: str) -> pa.Array:
    """Those counts as text such as 2015-01, which is then read like the same text in any other file."""
    distinct, places = np.unique(np.nan_to_num(periods).astype(int), return_inverse=True)
    years, within = np.divmod(distinct, _PER_YEAR[period])
    texts = pa.array(map(_SPELT[period].format, years, within + 1), pa.string())
    return texts.take(pa.array(places, mask=np.isnan(periods)))
