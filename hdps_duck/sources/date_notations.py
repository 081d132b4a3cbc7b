"""Which notations fit a column of dates in text or numbers, and what to suggest if none does."""

import re
from dataclasses import replace
from datetime import date, timedelta

from hdps_duck.sources.conversions import PERIODS
from hdps_duck.sources.notations import NO_DATES, ColumnValues, Trial, changed
from hdps_duck.study.source import DAY_COUNTS, NAMED_DATE_FORMATS, ORDERS, PERIOD_COUNTS

# What 9999-12-31, 1899-12-30, 1900-01-01 and 0001-01-01 become once their years have only two digits.
_SHORTENED_PLACEHOLDERS = ("1999-12-30", "1999-12-31", "2000-01-01", "2001-01-01")
_ROUNDED = "a number that has lost its last digits to rounding. Export the dates again, as dates."
_COUNTED_BY = {"days": "R or Unix", "epoch": "Unix", "sas": "SAS", "stata": "Stata", "spss": "SPSS"}


def date_notations(values: ColumnValues) -> list[Trial]:
    """The notations that fit every value: one, or several orders of day, month and year."""
    tried = _try_days(values)
    if not any(trial.fits for trial in tried):
        tried += _try_periods(values)
    if not (fitting := [trial for trial in tried if trial.fits]):
        best = min(tried, key=lambda trial: trial.misfits)
        raise values.problem(best.misfit, _remedy(values, best))
    if fitting[0].conversion.period:
        return [_periods_as_days(values, fitting[0])]
    if fitting[0].conversion.day_count:
        _refuse_shortened_counts(values)
    else:
        _refuse_shortened_placeholder(values, fitting[0])
    return fitting


def _try_days(values: ColumnValues, **details: int) -> list[Trial]:
    """Try the study's `date_format`, then the dates that have only one meaning, then each order."""
    given, tried = values.request.source.date_format, []
    if given in NAMED_DATE_FORMATS:
        tried.append(values.attempt(given, period=PERIOD_COUNTS.get(given), **details))
    elif given:
        tried.append(values.attempt("pattern", pattern=given, period=_period_of(given), **details))
    if not tried or not tried[0].fits:
        tried.append(values.attempt("plain_date", **details))
    if not given and not tried[0].fits:
        tried.extend(values.attempt(order, **details) for order in ORDERS)
    return tried


def _period_of(pattern: str) -> str | None:
    """The period that a pattern of strptime names, or None if it names a day."""
    fields = set(re.findall(r"%-?(.)", pattern))
    if fields & set("dejxc") or (fields & set("UWV") and fields & set("aAuw")):
        return None
    return "week" if fields & set("UWV") else "month" if fields & set("mbBh") else "year"


def _try_periods(values: ColumnValues) -> list[Trial]:
    """Try each period and, with `period_day`, a mixture of days, months and years."""
    tried = [values.attempt(period, period=period) for period in PERIODS]
    day = values.request.source.period_day
    if day and not _is_cover(values) and not any(trial.fits for trial in tried):
        tried.append(values.attempt("partial_date", period_day=day))
    return tried


def _periods_as_days(values: ColumnValues, trial: Trial) -> Trial:
    """Cover takes in the whole of a period. Anywhere else, the study must say which of its days to use."""
    if not trial.fitting:  # the column is blank
        return changed(trial, period=None)
    if _is_cover(values) and trial.conversion.period == "week":
        raise values.problem(trial.example, "which is a week. Give cover by day, month, quarter or year.")
    if _is_cover(values):
        return trial
    if not (day := values.request.source.period_day):
        raise values.problem(trial.example, _not_a_day(f"a {trial.conversion.period}".replace("_", "-")))
    return changed(trial, period_day=day)


def _not_a_day(period: str) -> str:
    return (
        f"which is {period}, not a day. Say which of its days stands for it, "
        "as in `period_day: middle`. The others are `first` and `last`."
    )


def _is_cover(values: ColumnValues) -> bool:
    return values.request.roles.get(values.column) == "cover"


def _refuse_shortened_counts(values: ColumnValues) -> None:
    """Counts like 1.74E+12 are hours or weeks out. R writes a round count so too, but the others in full."""
    counts = values.first()
    if counts and all(re.fullmatch(r"\d(\.\d{1,5})?[eE]\+\d+", count) for count in counts):
        raise values.problem(counts[0], _ROUNDED)


def _refuse_shortened_placeholder(values: ColumnValues, trial: Trial) -> None:
    """With years of two digits, 31/12/99 may be 9999-12-31. It is suspect if no date is within five years."""
    request, source = values.request, values.request.source
    if re.search(r"\d{4}", trial.example) or values.column in request.roles or "all" in source.real_dates:
        return
    explained = {*source.missing_dates, *map(str, source.real_dates)}
    suspect = [day for day in _SHORTENED_PLACEHOLDERS if day not in explained]
    for value, day in request.run("column_values.lone_date", conversion=trial.conversion, days=suspect):
        raise values.problem(
            value,
            "years before any other date, so it may be a placeholder of the year 9999 or 1900. "
            f"Set `missing: [{day}]` to read it as blank, or `real_dates: [{day}]` if it is that day.",
        )


def _remedy(values: ColumnValues, best: Trial) -> str:
    """What is wrong with a value that the best of the notations cannot read, and what to do about it."""
    source = values.request.source
    if best.fitting and best.misfit in NO_DATES:
        return "which is a placeholder, not a date. Set `missing: [placeholders]` to read it as blank."
    if not source.first_year and any(trial.fits for trial in _try_days(values, first_year=1900)):
        return (
            "whose year could be of either century. Write years in full, or give the first of the "
            "hundred years in which they lie, as in `first_year: 1910`."
        )
    if not _is_cover(values) and values.attempt("partial_date", period_day="first").fits:
        return _not_a_day("a month or a year")
    if re.fullmatch(r"-?\d+(\.\d*)?(e\+\d+)?", best.misfit) and (counts := _plausible_counts(values)):
        return f"which is a bare number. Say which program counted it. {' '.join(counts)}"
    if re.fullmatch(r"\d\.\d+E\+\d+", best.misfit):
        return _ROUNDED
    if given := source.date_format:
        return f"which does not fit `date_format: {given}`. Correct one of them, or list it under `missing`."
    return (
        "which is not a date written like the others. Correct it, list it under "
        "`missing`, or give a pattern, as in `date_format: '%d/%m/%Y'` or `'%d%m%Y'`."
    )


def _plausible_counts(values: ColumnValues) -> list[str]:
    """Each way of counting that puts the middle value in living memory, with the date that it gives.

    A SAS, Stata or SPSS file is offered only its own program's ways, since any other gives wrong dates.
    """
    earliest = date(1900, 1, 1) if values.conversion.date_kind == "birth" else date(1980, 1, 1)
    offers = []
    for name in (*DAY_COUNTS, *PERIOD_COUNTS):
        conversion = replace(values.conversion, notation=name, period=PERIOD_COUNTS.get(name))
        if not name.startswith(values.raw.program) or not values.attempt(name, period=conversion.period).fits:
            continue
        ((value, day),) = values.request.run("column_values.middle_date", conversion=conversion)
        if str(earliest) <= day <= str(date.today() + timedelta(366)):
            program = _COUNTED_BY.get(name.partition("_")[0], "Excel")
            offers.append(f"From {program}, {value} is {day}: `date_format: {name}`.")
    return offers
