"""Choosing the reading of each column from its values, and refusing where they leave a doubt."""

from dataclasses import replace
from unicodedata import normalize

from hdps_duck.errors import InputError
from hdps_duck.sources.column_values import VALUES_TABLE, Fit, Survey
from hdps_duck.sources.conversions import Cast
from hdps_duck.sources.date_notations import date_readings
from hdps_duck.sources.lost_digits import FRACTION, SCIENTIFIC, SCIENTIFIC_PATTERN
from hdps_duck.sources.reader import RawTable, Request
from hdps_duck.study.source import ORDERS
from hdps_duck.templates import call

_STRAIGHTENED = str.maketrans("\u2018\u2019\u201c\u201d\u2013\u2014", "''\"\"--")
_MARKS = {".": "decimal_point", ",": "decimal_comma"}
# A column with more distinct numbers than this, bare or with a unit, is a measurement with faults.
_MOST_CATEGORIES = 10


def choose_readings(request: Request, raw: RawTable, casts: list[Cast]) -> list[Cast]:
    """The casts with every reading known. One column may settle another's date order or decimal mark."""
    options, problems = {}, []
    for cast in casts:
        if cast.reading == "unknown":
            try:
                survey = Survey(request, raw, cast)
                options[cast.column] = [survey.with_shortcut(fit) for fit in _readings(survey)]
            except InputError as error:
                problems.append(str(error))
    settled = {fits[0].cast.reading for fits in options.values() if len(fits) == 1}
    chosen = {}
    for column, fits in options.items():
        like_others = [fit for fit in fits if fit.cast.reading in settled]
        # Only where semicolons mark a European export is 1.234 taken for a thousand without being told.
        guesses_thousands = "decimal_comma" in settled and "." in fits[0].example and not raw.semicolons
        left = fits if guesses_thousands or not like_others else like_others
        chosen[column] = left[0].cast
        if len(left) > 1 and (doubt := _doubt(left, raw.semicolons or "decimal_comma" in settled)):
            problems.append(str(request.problem(raw.origin, f"in column {column!r}, {doubt}")))
    if problems:
        raise InputError("\n".join(problems))
    return [chosen.get(cast.column, cast) for cast in casts]


def _readings(survey: Survey) -> list[Fit]:
    if survey.kind == "date":
        return date_readings(survey)
    if survey.kind == "category" and not (whole := survey.fit("integer")).misfits:
        return [whole]
    if survey.kind == "arm" and not (fit := survey.fit("dressed_integer")).misfits and "," in fit.example:
        return [fit]  # 1,0 is the arm 1
    if survey.kind in {"number", "auto"}:
        return _number_readings(survey)
    return [_integer_reading(survey) if survey.kind in {"id", "integer"} else _text_reading(survey)]


def _text_reading(survey: Survey) -> Fit:
    if (
        "NA" in survey.cast.missing
        and survey.kind in {"text", "code", "arm", "group"}
        and survey.request.source.missing_spellings is None
    ):
        raise survey.problem(
            "NA",
            "which may be a missing value or a code, such as that of sodium. Set `missing: [NA]` "
            "if it is missing, or `missing: []` if it is a value.",
        )
    if survey.kind not in {"label", "auto"}:
        _refuse_scientific(survey)
    if survey.request.needs_zeros(survey.cast.column) and survey.cast.found in {"FLOAT", "DOUBLE"}:
        _refuse_fraction(survey)
    fit = survey.fit("one_line" if survey.raw.printed and survey.kind != "label" else "any_text")
    if fit.misfits:
        raise survey.problem(
            fit.misfit,
            "which runs over several lines, so a stray double quote may have swallowed rows. "
            "Correct the cell, or set `quoted: false` for a text file whose quotes are plain characters.",
        )
    if survey.kind in {"arm", "auto", "group"}:
        _refuse_two_spellings(survey)
    if survey.kind == "text" and (kept := survey.request.source.filter.get(survey.cast.column)):
        _refuse_near_misses(survey, kept)
    return replace(fit, cast=replace(fit.cast, type="VARCHAR"))


def _plain_spelling(value: str) -> str:
    """A value without what seldom means anything: letters' width, runs of spaces, curls and a full stop."""
    return " ".join(normalize("NFKC", value).translate(_STRAIGHTENED).split()).rstrip(".")


def _refuse_two_spellings(survey: Survey) -> None:
    """The models know whether case matters in a map's groups, so it is left to them."""
    seen: dict[str, str] = {}
    for value in survey.first_values():
        spelling = _plain_spelling(value)
        other = seen.setdefault(spelling if survey.kind == "group" else spelling.casefold(), value)
        if other != value:
            remedy = " If they differ, list the column under `categorical`." * (survey.kind == "auto")
            raise survey.problem(value, f"and also {other!r}. Spell each group in one way.{remedy}")


def _refuse_near_misses(survey: Survey, kept: list[str]) -> None:
    """A filter would silently drop the rows that spell one of its values in another way."""
    if getattr(survey.request.source, "case_sensitive", False):
        return
    wanted = {_plain_spelling(value).casefold(): value for value in kept}
    spellings = call("hdps_spellings", "duckdb", kept)
    for value in survey.first_values():
        if value not in spellings and (near := wanted.get(_plain_spelling(value).casefold())):
            raise survey.problem(
                value,
                f"which `filter` leaves out, although it keeps {near!r}. Add it to `filter`, or spell it in "
                "one way. If they differ, set the dimension's `case_sensitive: true`.",
            )


def _refuse_scientific(survey: Survey) -> None:
    if (fit := survey.fit("not_scientific", pattern=SCIENTIFIC_PATTERN)).misfits:
        raise survey.problem(fit.misfit, SCIENTIFIC)


def _refuse_fraction(survey: Survey) -> None:
    if (fit := survey.fit("whole_number")).misfits:
        raise survey.problem(fit.misfit, FRACTION)


def _integer_reading(survey: Survey) -> Fit:
    if not (fit := survey.fit("integer")).misfits:
        return fit
    if not (fit := survey.fit("dressed_integer")).misfits:
        request = survey.request
        for value in (
            () if request.source.exact_numbers else request.values("shortened_number", name=VALUES_TABLE)
        ):
            raise survey.problem(value, f"{SCIENTIFIC} If it is exact, set `exact_numbers: true`.")
        return fit
    if survey.kind == "integer":
        _refuse_scientific(survey)
        raise survey.problem(
            fit.misfit, "which is not a whole number. Correct it, or list it under `missing`."
        )
    return _text_reading(survey)


def _number_readings(survey: Survey) -> list[Fit]:
    if not (whole := survey.fit("whole_number")).misfits:
        return [whole]
    mark = survey.request.source.decimal
    tried = [survey.fit(reading) for reading in ([_MARKS[mark]] if mark else _MARKS.values())]
    if fitting := [fit for fit in tried if not fit.misfits]:
        return fitting
    if not (flag := survey.fit("true_or_false" if survey.kind == "auto" else "yes_or_no")).misfits:
        return [flag]
    best = min(tried, key=lambda fit: fit.misfits)
    remedy = "Correct it, or list it under `missing`."
    if survey.kind == "number":
        raise survey.problem(best.misfit, f"which is not a number written like the others. {remedy}")
    if max(best.fitting, survey.fit("with_unit").fitting) > _MOST_CATEGORIES:
        raise survey.problem(
            best.misfit,
            f"which is not a plain number. {remedy} "
            "If the values are categories, list the column under `categorical`.",
        )
    return [_text_reading(survey)]


def _doubt(fits: list[Fit], european: bool) -> str | None:
    example = fits[0].example
    if fits[0].cast.reading in ORDERS:
        settings = " or ".join(f"`date_format: {fit.cast.reading}`" for fit in fits)
        return f"every date, such as {example!r}, fits more than one order of day and month. Set {settings}."
    if "," in example or (european and "." in example):
        settings = "`decimal: '.'` or `decimal: ','`"
        return f"every number, such as {example!r}, fits both decimal marks. Set {settings}."
    return None
