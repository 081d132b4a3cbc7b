"""Which readings of a column of dates are possible, and what to suggest where none is."""

import re
from dataclasses import replace
from datetime import date, timedelta

from hdps_duck.sources.column_values import NO_DATES, VALUES_TABLE, Fit, Survey
from hdps_duck.study.source import DAY_COUNTS, NAMED_DATE_FORMATS, ORDERS, PERIOD_COUNTS

PERIODS = ("month", "quarter", "half_year", "year", "week")
# What 9999-12-31, 1899-12-30, 1900-01-01 and 0001-01-01 become once their years have only two digits.
_SHORTENED_PLACEHOLDERS = ("1999-12-30", "1999-12-31", "2000-01-01", "2001-01-01")
_ROUNDED = "a number that has lost its last digits to rounding. Export the dates again, as dates."
_COUNTED_BY = {"days": "R or Unix", "epoch": "Unix", "sas": "SAS", "stata": "Stata", "spss": "SPSS"}


def date_readings(survey: Survey) -> list[Fit]:
    """The readings that fit every value: one, or several orders of day, month and year."""
    tried = _day_readings(survey)
    if all(fit.misfits for fit in tried):
        tried += _period_readings(survey)
    if not (fitting := [fit for fit in tried if not fit.misfits]):
        best = min(tried, key=lambda fit: fit.misfits)
        raise survey.problem(best.misfit, _remedy(survey, best))
    if fitting[0].cast.period:
        return [_as_days(survey, fitting[0])]
    if fitting[0].cast.reading in DAY_COUNTS:
        _refuse_shortened_counts(survey)
    _refuse_shortened_placeholder(survey, fitting[0])
    return fitting


def _day_readings(survey: Survey, **details: int) -> list[Fit]:
    given, tried = survey.request.source.date_format, []
    if given in NAMED_DATE_FORMATS:
        tried.append(survey.fit(given, period=PERIOD_COUNTS.get(given), **details))
    elif given:
        tried.append(survey.fit("pattern", pattern=given, period=_period_of(given), **details))
    if not tried or tried[0].misfits:
        tried.append(survey.fit("plain_date", **details))
    if not given and tried[0].misfits:
        tried.extend(survey.fit(order, **details) for order in ORDERS)
    return tried


def _period_of(pattern: str) -> str | None:
    """What a pattern of strptime names, if that is longer than a day."""
    fields = set(re.findall(r"%-?(.)", pattern))
    if fields & set("dejxc") or (fields & set("UWV") and fields & set("aAuw")):
        return None
    return "week" if fields & set("UWV") else "month" if fields & set("mbBh") else "year"


def _period_readings(survey: Survey) -> list[Fit]:
    tried = [survey.fit(period, period=period) for period in PERIODS]
    day = survey.request.source.period_day
    if day and not _is_cover(survey) and all(fit.misfits for fit in tried):
        tried.append(survey.fit("partial_date", period_day=day))
    return tried


def _as_days(survey: Survey, fit: Fit) -> Fit:
    """Cover takes in the whole of a period. Anywhere else, the study must say which of its days to use."""
    if not fit.fitting:
        return replace(fit, cast=replace(fit.cast, period=None))
    if _is_cover(survey) and fit.cast.period == "week":
        raise survey.problem(fit.example, "which is a week. Give cover by day, month, quarter or year.")
    if _is_cover(survey):
        return fit
    if not (day := survey.request.source.period_day):
        raise survey.problem(fit.example, _not_a_day(f"a {fit.cast.period}".replace("_", "-")))
    return replace(fit, cast=replace(fit.cast, period_day=day))


def _not_a_day(period: str) -> str:
    return (
        f"which is {period}, not a day. Say which of its days stands for it, "
        "as in `period_day: middle`. The others are `first` and `last`."
    )


def _is_cover(survey: Survey) -> bool:
    return survey.request.roles.get(survey.cast.column) == "cover"


def _refuse_shortened_counts(survey: Survey) -> None:
    """Counts like 1.74E+12 are hours or weeks out. R writes a round count so too, but others in full."""
    values = survey.first_values()
    if values and all(re.fullmatch(r"\d(\.\d{1,5})?[eE]\+\d+", value) for value in values):
        raise survey.problem(values[0], _ROUNDED)


def _refuse_shortened_placeholder(survey: Survey, fit: Fit) -> None:
    """Such a date is no real one if five years pass before any other."""
    source, reading = survey.request.source, fit.cast.reading
    has_short_years = reading not in DAY_COUNTS and not re.search(r"\d{4}", fit.example)
    if not has_short_years or survey.cast.column in survey.request.roles or "all" in source.real_dates:
        return
    settled = {*source.missing_dates, *map(str, source.real_dates)}
    doubted = [day for day in _SHORTENED_PLACEHOLDERS if day not in settled]
    for value, day in survey.request.run("lone_date", name=VALUES_TABLE, cast=fit.cast, days=doubted):
        raise survey.problem(
            value,
            "years before any other date, so it may be a placeholder of the year 9999 or 1900. "
            f"Set `missing: [{day}]` to read it as blank, or `real_dates: [{day}]` if it is that day.",
        )


def _remedy(survey: Survey, best: Fit) -> str:
    source = survey.request.source
    if best.fitting and best.misfit in NO_DATES:
        return "which is a placeholder, not a date. Set `missing: [placeholders]` to read it as blank."
    if not source.first_year and any(not fit.misfits for fit in _day_readings(survey, first_year=1900)):
        return (
            "whose year could be of either century. Write years in full, or give the first of the "
            "hundred years in which they lie, as in `first_year: 1910`."
        )
    if not _is_cover(survey) and not survey.fit("partial_date", period_day="first").misfits:
        return _not_a_day("a month or a year")
    if re.fullmatch(r"-?\d+(\.\d*)?(e\+\d+)?", best.misfit) and (counts := _plausible_counts(survey)):
        return f"which is a bare number. Say which program counted it. {' '.join(counts)}"
    if re.fullmatch(r"\d\.\d+E\+\d+", best.misfit):
        return _ROUNDED
    if given := source.date_format:
        return f"which does not fit `date_format: {given}`. Correct one of them, or list it under `missing`."
    return (
        "which is not a date written like the others. Correct it, list it under "
        "`missing`, or give a pattern, as in `date_format: '%d/%m/%Y'` or `'%d%m%Y'`."
    )


def _plausible_counts(survey: Survey) -> list[str]:
    """Each way of counting that puts the middle value in living memory, with the date that it gives.

    A SAS, Stata or SPSS file is offered only its own program's ways, since any other gives wrong dates.
    """
    earliest = date(1900, 1, 1) if survey.cast.is_birth else date(1980, 1, 1)
    offers = []
    for name in (*DAY_COUNTS, *PERIOD_COUNTS):
        cast = replace(survey.cast, reading=name, period=PERIOD_COUNTS.get(name))
        if not name.startswith(survey.raw.program) or survey.fit(name, period=cast.period).misfits:
            continue
        ((value, day),) = survey.request.run("middle_date", name=VALUES_TABLE, cast=cast)
        if str(earliest) <= day <= str(date.today() + timedelta(366)):
            program = _COUNTED_BY.get(name.partition("_")[0], "Excel")
            offers.append(f"From {program}, {value} is {day}: `date_format: {name}`.")
    return offers
