"""Asking DuckDB which readings fit every value of a column."""

from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

import duckdb

from hdps_duck.errors import InputError
from hdps_duck.sources.conversions import Cast
from hdps_duck.sources.reader import RawTable, Request

MISSING = ("NA", "N/A", "n/a", "#N/A", "NaN", "nan", "<NA>", "NaT", "NULL", "null", "\\N", ".")
# The placeholders that no calendar has.
NO_DATES = (
    "0",
    "000000",
    "00000000",
    "0000-00-00",
    "00/00/0000",
    "999999",
    "99999999",
    "9999-99-99",
    "99/99/9999",
)
VALUES_TABLE = "hdps_values"
_SHORTCUTS = {
    "decimal_comma": ("comma",),
    "plain_date": ("%Y%m%d", "%d%b%Y", "%d-%b-%Y", "%d%b%y", "%d-%b-%y"),
    "day_first": ("%d/%m/%Y", "%d.%m.%Y", "%d-%m-%Y", "%d/%m/%y", "%d.%m.%y"),
    "month_first": ("%m/%d/%Y", "%m-%d-%Y", "%m/%d/%y"),
}


@dataclass(frozen=True)
class Fit:
    """How one reading does on a column's distinct values."""

    cast: Cast
    fitting: int
    misfits: int
    misfit: str  # one value that it cannot read
    example: str  # one that it can, with a comma or point if any has


class Survey:
    """The distinct values of one column, held in DuckDB until the next column is surveyed."""

    def __init__(self, request: Request, raw: RawTable, cast: Cast) -> None:
        self.request, self.raw, self.kind = request, raw, request.columns[cast.column]
        request.run("distinct_values", name=VALUES_TABLE, relation=raw.relation, cast=cast)
        source = request.source
        is_text = self.kind == "label" or (
            self.kind in {"id", "text", "code", "arm", "group"} and not raw.printed
        )
        usual = () if is_text or source.missing_spellings is not None else MISSING
        no_dates = NO_DATES if self.kind == "date" and "placeholders" in source.missing_dates else ()
        seen = request.values(
            "spellings", name=VALUES_TABLE, spellings=[*usual, *no_dates, *(source.missing or ())]
        )
        self.cast = replace(cast, missing=tuple(seen))

    def fit(self, reading: str, **details: Any) -> Fit:
        """Try one reading, with other fields of its cast."""
        cast = replace(self.cast, reading=reading, **details)
        try:
            return Fit(cast, *self.request.run("fit", name=VALUES_TABLE, cast=cast)[0])
        except duckdb.InvalidInputException as error:
            text = f"`date_format: {cast.pattern}` is not a pattern of strptime ({error})."
            raise self.request.problem(self.raw.origin, text) from None

    def first_values(self) -> list[str]:
        """The values in order, up to more than any set of categories has."""
        rows = self.request.run("first_values", name=VALUES_TABLE)
        return [value for (value,) in rows if value not in self.cast.missing]

    def with_shortcut(self, fit: Fit) -> Fit:
        """The fit with the cheapest conversion that agrees with it on every value, if any does."""
        names = ("cast", *_SHORTCUTS.get(fit.cast.reading, ()), "trim")
        agree = self.request.run("shortcuts", table=VALUES_TABLE, cast=fit.cast, shortcuts=names)[0]
        return replace(fit, cast=replace(fit.cast, shortcut=next(compress(names, agree), None)))

    def problem(self, value: str, text: str) -> InputError:
        """An error about a value, at the line where it first stands."""
        place = self.raw.find(self.cast.column, value) or self.raw.origin
        return self.request.problem(place, f"column {self.cast.column!r} holds {value!r:.80}, {text}")
