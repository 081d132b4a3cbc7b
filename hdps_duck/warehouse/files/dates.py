"""Which readings of a column of dates are possible."""

from dataclasses import replace
from datetime import datetime

from hdps_duck.study.source import NAMED_DATE_FORMATS
from hdps_duck.warehouse.files.survey import Fit, Survey

ORDERS = ("day_first", "month_first", "year_first")
_TIMES = ("", " %H:%M:%S", "T%H:%M:%S", ":%H:%M:%S", " %H:%M", " %H:%M:%S.%f", "T%H:%M:%SZ")
# Shortcuts: a value that follows one of these is spared the regular expressions of the full reading.
_COMMON = {
    "plain_date": ("%Y-%m-%d", "%Y%m%d", "%Y/%m/%d", "%d%b%Y", "%d-%b-%Y", "%d-%b-%y", "%d%b%y"),
    "day_first": ("%d/%m/%Y", "%d.%m.%Y", "%d-%m-%Y", "%d/%m/%y", "%d.%m.%y"),
    "month_first": ("%m/%d/%Y", "%m-%d-%Y", "%m/%d/%y"),
}


def date_readings(survey: Survey) -> list[Fit]:
    """The readings that fit every value: one, or several orders of day, month and year."""
    given = survey.request.source.date_format
    tried = []
    if given:
        tried.append(survey.fit(given) if given in NAMED_DATE_FORMATS else survey.fit("pattern", given))
    if not tried or tried[0].misfits:
        tried.append(survey.fit("plain_date"))
    if not given and tried[0].misfits:
        tried.extend(survey.fit(order) for order in ORDERS)
    if fitting := [_with_shortcut(fit) for fit in tried if not fit.misfits]:
        return fitting
    misfit = min(tried, key=lambda fit: fit.misfits).misfit
    raise survey.problem(misfit, _remedy(misfit, given))


def _with_shortcut(fit: Fit) -> Fit:
    for pattern in (day + time for day in _COMMON.get(fit.cast.reading, ()) for time in _TIMES):
        try:
            datetime.strptime(fit.example, pattern)
        except ValueError:
            continue
        return replace(fit, cast=replace(fit.cast, pattern=pattern))
    return fit


def _remedy(value: str, given: str | None) -> str:
    if given:
        return f"which does not fit `date_format: {given}`. Correct one of them, or list it under `missing`."
    if value.lstrip("-").replace(".", "", 1).isdigit():
        return (
            "which is no date of the form YYYYMMDD. If it counts days, say from when: `date_format: excel`, "
            "`sas`, `stata` or `days`. Else give `epoch_seconds`, `epoch_milliseconds` "
            "or a pattern like '%d%m%Y'."
        )
    return (
        "which is not a date written like the others. Correct it, write years in full, list it under "
        "`missing`, or give a pattern, as in `date_format: '%d/%m/%Y'`."
    )
