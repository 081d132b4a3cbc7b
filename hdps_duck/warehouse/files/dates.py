"""Which readings of a column of dates are possible."""

from hdps_duck.study.source import NAMED_DATE_FORMATS
from hdps_duck.warehouse.files.survey import Fit, Survey

ORDERS = ("day_first", "month_first", "year_first")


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
    if fitting := [fit for fit in tried if not fit.misfits]:
        return fitting
    misfit = min(tried, key=lambda fit: fit.misfits).misfit
    raise survey.problem(misfit, _remedy(misfit, given))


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
