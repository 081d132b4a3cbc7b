"""Finding the notation in which a column is written, from all its values.

A notation is chosen only if it fits every value. Where none does, or several do and give different values,
the run stops with an example and the setting that settles it. Dates are left to date_notations.py.
"""

from dataclasses import dataclass, replace
from itertools import compress
from typing import Any
from unicodedata import normalize

import duckdb

from hdps_duck.errors import InputError
from hdps_duck.registry import on_first_use
from hdps_duck.sources.conversions import FLOATS, UNDECIDED, Conversion
from hdps_duck.sources.lost_digits import FRACTION, SCIENTIFIC, SCIENTIFIC_PATTERN
from hdps_duck.sources.reader import RawTable, Request
from hdps_duck.study.source import ORDERS
from hdps_duck.templates import call

MISSING = ("NA", "N/A", "n/a", "#N/A", "NaN", "nan", "<NA>", "NaT", "NULL", "null", "\\N", ".")
# The placeholders for dates that no calendar has.
NO_DATES = (
    *("0", "000000", "00000000", "0000-00-00", "00/00/0000"),
    *("999999", "99999999", "9999-99-99", "99/99/9999"),
)
# The cheap conversions that are tried for a notation, besides a plain cast with or without trimming.
_SHORTCUTS = {
    "decimal_comma": ("comma",),
    "plain_date": ("%Y%m%d", "%d%b%Y", "%d-%b-%Y", "%d%b%y", "%d-%b-%y"),
    "day_first": ("%d/%m/%Y", "%d.%m.%Y", "%d-%m-%Y", "%d/%m/%y", "%d.%m.%y"),
    "month_first": ("%m/%d/%Y", "%m-%d-%Y", "%m/%d/%y"),
}
_DECIMAL_MARKS = {".": "decimal_point", ",": "decimal_comma"}
_STRAIGHTENED = str.maketrans("\u2018\u2019\u201c\u201d\u2013\u2014", "''\"\"--")
# A column with more distinct numbers than this, bare or with a unit, is a measurement with faults.
_MOST_CATEGORIES = 10

_date_notations = on_first_use("hdps_duck.sources.date_notations:date_notations")


@dataclass(frozen=True)
class Trial:
    """How one notation does on a column's distinct values."""

    conversion: Conversion
    fitting: int
    misfits: int
    misfit: str  # one value that it cannot read
    example: str  # one that it can, with a comma or point if any has

    @property
    def fits(self) -> bool:
        return not self.misfits


class ColumnValues:
    """The distinct values of one column, which DuckDB holds until those of the next are collected."""

    def __init__(self, request: Request, raw: RawTable, conversion: Conversion) -> None:
        self.request, self.raw = request, raw
        self.column, self.kind = conversion.column, request.columns[conversion.column]
        request.run("column_values.collect", relation=raw.relation, conversion=conversion)
        met = request.run("column_values.values_among", spellings=self._missing_spellings(self.kind))
        self.conversion = replace(conversion, missing=tuple(value for (value,) in met))

    def _missing_spellings(self, kind: str) -> list[str]:
        """In a typed source, which has nulls of its own, a code, arm or level such as `NA` is a value."""
        source = self.request.source
        is_name = kind in {"id", "text", "code", "arm", "group", "category"}
        is_literal = kind == "label" or (is_name and not self.raw.is_printed)
        usual = () if is_literal or source.missing_spellings is not None else MISSING
        no_dates = NO_DATES if kind == "date" and "placeholders" in source.missing_dates else ()
        return [*usual, *no_dates, *(source.missing or ())]

    def take_as_categories(self) -> None:
        """A covariate has turned out to hold no numbers, so its spellings of missing are a category's."""
        spellings = self._missing_spellings("category")
        kept = tuple(value for value in self.conversion.missing if value in spellings)
        self.conversion = replace(self.conversion, missing=kept)

    def attempt(self, notation: str, **details: Any) -> Trial:
        """Try one notation on every value. `details` are other fields of the conversion."""
        conversion = replace(self.conversion, notation=notation, **details)
        try:
            return Trial(
                conversion, *self.request.run("column_values.try_notation", conversion=conversion)[0]
            )
        except duckdb.InvalidInputException as error:
            text = f"`date_format: {conversion.pattern}` is not a pattern of strptime ({error})."
            raise self.request.problem(self.raw.origin, text) from None

    def first(self) -> list[str]:
        """The values in order, up to a number that no set of categories reaches."""
        rows = self.request.run("column_values.first_values")
        return [value for (value,) in rows if value not in self.conversion.missing]

    def with_shortcut(self, trial: Trial) -> Trial:
        """The trial with the cheapest conversion that agrees with it on every value, if any does."""
        names = ("cast", *_SHORTCUTS.get(trial.conversion.notation or "", ()), "trim")
        (agree,) = self.request.run("column_values.try_shortcuts", conversion=trial.conversion, names=names)
        return changed(trial, shortcut=next(compress(names, agree), None))

    def problem(self, value: str, text: str) -> InputError:
        """An error about a value, at the line where it first stands."""
        place = self.raw.find(self.column, value) or self.raw.origin
        return self.request.problem(place, f"column {self.column!r} holds {value!r:.80}, {text}")


def changed(trial: Trial, **details: Any) -> Trial:
    """The trial with these fields of its conversion replaced."""
    return replace(trial, conversion=replace(trial.conversion, **details))


def choose_notations(request: Request, raw: RawTable, conversions: list[Conversion]) -> list[Conversion]:
    """The conversions with every notation decided. The problems of all columns are raised together."""
    possible, problems = {}, []
    for conversion in conversions:
        if conversion.notation == UNDECIDED:
            try:
                values = ColumnValues(request, raw, conversion)
                possible[conversion.column] = [values.with_shortcut(trial) for trial in _fitting(values)]
            except InputError as error:
                problems.append(str(error))
    settled = {trials[0].conversion.notation for trials in possible.values() if len(trials) == 1}
    chosen = {}
    for column, trials in possible.items():
        left = _like_other_columns(trials, settled, raw)
        chosen[column] = left[0].conversion
        if len(left) > 1 and (text := _ambiguity(left, raw.has_semicolons or "decimal_comma" in settled)):
            problems.append(str(request.problem(raw.origin, f"in column {column!r}, {text}")))
    if problems:
        raise InputError("\n".join(problems))
    return [chosen.get(conversion.column, conversion) for conversion in conversions]


def _like_other_columns(trials: list[Trial], settled: set[str | None], raw: RawTable) -> list[Trial]:
    """One column may settle another's order of day and month, or its decimal mark.

    But 1.234 is taken for a thousand only where semicolons mark the file as a European export.
    """
    if "decimal_comma" in settled and "." in trials[0].example and not raw.has_semicolons:
        return trials
    return [trial for trial in trials if trial.conversion.notation in settled] or trials


def _ambiguity(trials: list[Trial], is_european: bool) -> str | None:
    """What to say where several notations fit every value, or None if the first can be taken."""
    example = trials[0].example
    if trials[0].conversion.notation in ORDERS:
        settings = " or ".join(f"`date_format: {trial.conversion.notation}`" for trial in trials)
        return f"every date, such as {example!r}, fits more than one order of day and month. Set {settings}."
    if "," in example or (is_european and "." in example):
        settings = "`decimal: '.'` or `decimal: ','`"
        return f"every number, such as {example!r}, fits both decimal marks. Set {settings}."
    return None


def _fitting(values: ColumnValues) -> list[Trial]:
    """The notations that fit every value of a column. There is at least one, or else an error."""
    if values.kind == "date":
        return _date_notations(values)
    if values.kind in {"number", "auto"}:
        return _as_numbers(values)
    if values.kind in {"id", "integer"}:
        return [_as_integers(values)]
    if values.kind == "category" and (trial := values.attempt("integer")).fits:
        return [trial]
    if values.kind == "arm" and (trial := values.attempt("formatted_integer")).fits and "," in trial.example:
        return [trial]  # 1,0 is the arm 1
    return [_as_text(values)]


def _as_numbers(values: ColumnValues) -> list[Trial]:
    """A column of the kind `auto` may turn out to hold categories, and is then text."""
    if (whole := values.attempt("whole_number")).fits:
        return [whole]
    mark = values.request.source.decimal
    tried = [values.attempt(each) for each in ([_DECIMAL_MARKS[mark]] if mark else _DECIMAL_MARKS.values())]
    if fitting := [trial for trial in tried if trial.fits]:
        return fitting
    if (words := values.attempt("true_or_false" if values.kind == "auto" else "yes_or_no")).fits:
        return [words]
    best = min(tried, key=lambda trial: trial.misfits)
    remedy = "Correct it, or list it under `missing`."
    if values.kind == "number":
        raise values.problem(best.misfit, f"which is not a number written like the others. {remedy}")
    if max(best.fitting, values.attempt("with_unit").fitting) > _MOST_CATEGORIES:
        raise values.problem(
            best.misfit,
            f"which is not a plain number. {remedy} "
            "If the values are categories, list the column under `categorical`.",
        )
    values.take_as_categories()
    return [_as_text(values)]


def _as_integers(values: ColumnValues) -> Trial:
    """Ids that are not all integers are text."""
    if (trial := values.attempt("integer")).fits:
        return trial
    if (trial := values.attempt("formatted_integer")).fits:
        if not values.request.source.exact_numbers:
            for (value,) in values.request.run("column_values.shortened_number"):
                raise values.problem(value, f"{SCIENTIFIC} If it is exact, set `exact_numbers: true`.")
        return trial
    if values.kind == "id":
        return _as_text(values)
    _refuse_scientific(values)
    raise values.problem(trial.misfit, "which is not a whole number. Correct it, or list it under `missing`.")


def _as_text(values: ColumnValues) -> Trial:
    _refuse_unexplained_na(values)
    if values.kind not in {"label", "auto"}:
        _refuse_scientific(values)
    if values.request.needs_zeros(values.column) and values.conversion.stored in FLOATS:
        _refuse_fractions(values)
    trial = values.attempt("one_line" if values.raw.is_printed and values.kind != "label" else "any_text")
    if not trial.fits:
        raise values.problem(
            trial.misfit,
            "which runs over several lines, so a stray double quote may have swallowed rows. "
            "Correct the cell, or set `quoted: false` for a text file whose quotes are plain characters.",
        )
    if values.kind in {"arm", "auto", "group"}:
        _refuse_two_spellings(values)
    if values.kind == "text" and (kept := values.request.source.filter.get(values.column)):
        _refuse_near_misses(values, kept)
    return changed(trial, type="text")


def _refuse_unexplained_na(values: ColumnValues) -> None:
    could_be_a_value = values.kind in {"text", "code", "arm", "group"}
    if (
        could_be_a_value
        and "NA" in values.conversion.missing
        and values.request.source.missing_spellings is None
    ):
        raise values.problem(
            "NA",
            "which may be a missing value or a code, such as that of sodium. Set `missing: [NA]` "
            "if it is missing, or `missing: []` if it is a value.",
        )


def _refuse_scientific(values: ColumnValues) -> None:
    if not (trial := values.attempt("not_scientific", pattern=SCIENTIFIC_PATTERN)).fits:
        raise values.problem(trial.misfit, SCIENTIFIC)


def _refuse_fractions(values: ColumnValues) -> None:
    if not (trial := values.attempt("whole_number")).fits:
        raise values.problem(trial.misfit, FRACTION)


def _refuse_two_spellings(values: ColumnValues) -> None:
    """Case is not compared among a map's groups, since only the models know whether it matters there."""
    seen: dict[str, str] = {}
    for value in values.first():
        spelling = _plain_spelling(value)
        other = seen.setdefault(spelling if values.kind == "group" else spelling.casefold(), value)
        if other != value:
            remedy = " If they differ, list the column under `categorical`." if values.kind == "auto" else ""
            raise values.problem(value, f"and also {other!r}. Spell each group in one way.{remedy}")


def _refuse_near_misses(values: ColumnValues, kept: list[str]) -> None:
    """A filter would silently drop the rows that spell one of its values in another way."""
    if getattr(values.request.source, "case_sensitive", False):
        return
    wanted = {_plain_spelling(value).casefold(): value for value in kept}
    spellings = call("hdps_spellings", "duckdb", kept)
    for value in values.first():
        if value not in spellings and (near := wanted.get(_plain_spelling(value).casefold())):
            raise values.problem(
                value,
                f"which `filter` leaves out, although it keeps {near!r}. Add it to `filter`, or spell it in "
                "one way. If they differ, set the dimension's `case_sensitive: true`.",
            )


def _plain_spelling(value: str) -> str:
    """A value without what seldom means anything: wide letters, runs of spaces, curly quotes, a full stop."""
    return " ".join(normalize("NFKC", value).translate(_STRAIGHTENED).split()).rstrip(".")
