"""How the report words estimates, names, settings and the notes under its tables.

As in `hdps_duck.formats`, which prints the plain numbers, a missing value gives None.
"""

import math
import textwrap
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
from pydantic import BaseModel

from hdps_duck import formats
from hdps_duck.study.study import CENSORING_WEIGHTED, CRUDE, PREDEFINED, PRIMARY, RISK

NOTHING, ABOUT = "\N{EN DASH}", "\N{ALMOST EQUAL TO}"
ANALYSIS_LABELS = {
    CRUDE: "Crude",
    PREDEFINED: "Predefined",
    PRIMARY: "hdPS",
    RISK: "Risk score",
    CENSORING_WEIGHTED: "Censoring-weighted",
}


def analysis_name(name: str) -> str:
    """The label of an analysis. One that the study file names keeps that name."""
    return ANALYSIS_LABELS.get(name, name)


def measure_name(measure: str, horizon_days: Any = None) -> str:
    """Such as `Risk ratio at day 365`."""
    name = measure.replace("_", " ").capitalize()
    return name if pd.isna(horizon_days) else f"{name} at day {horizon_days:,g}"


def value_range(ends: Iterable[float], style: str = ",.0f") -> str:
    """Such as `120 to 340`, or `120` if both ends print alike. `style` is a format specification."""
    return " to ".join(dict.fromkeys(format(end, style) for end in ends))


def setting_text(value: Any) -> str:
    """A value as the study file would give it. An object from Python is named by its type alone."""
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(setting_text, value))}]"
    if isinstance(value, dict | BaseModel):
        return "{" + ", ".join(f"{key}: {setting_text(item)}" for key, item in dict(value).items()) + "}"
    if value is None or isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return f"{value:g}"
    return str(value) if isinstance(value, str | int) else type(value).__name__


@lru_cache(10_000)
def wrapped(text: str, width: int) -> str:
    """The whole text, in lines that are about as wide as `width` ordinary letters, for a label in a chart.

    A word that is longer than a line is broken. A text of wide letters, such as capitals, gets shorter lines.
    """
    room = width * len(text) / (sum(map(_letter_width, text)) or 1)
    return "\n".join(textwrap.wrap(text, max(int(room), 1)))


def _letter_width(letter: str) -> float:
    if unicodedata.east_asian_width(letter) in "WF":
        return 2
    return 1.4 if letter.isupper() else 1


# The cells of tables


def pair(first: str | None, second: str | None) -> str | None:
    """Such as `12 (3.4%)`."""
    return None if first is None else first if second is None else f"{first} ({second})"


def span(lower: str | None, upper: str | None) -> str | None:
    return None if lower is None or upper is None else f"{lower} to {upper}"


def yes_or_no(flag: Any) -> str | None:
    return None if pd.isna(flag) else "yes" if flag else "no"


def digits(value: Any, kept: int = 3) -> str | None:
    """A number to `kept` significant digits, such as `0.0123` or `16.2`. Its whole part is never cut."""
    if pd.isna(value) or not 0 < abs(value) < math.inf:
        return formats.count(value)
    return formats.number(value, min(max(kept - 1 - math.floor(math.log10(abs(value))), 0), 10))


def p_value(value: Any) -> str | None:
    return "<0.001" if value < 0.001 else formats.beside(value, 0.05, 2 if value >= 0.1 else 3)


def percent_beside(share: Any, limit: float, decimals: int = 1) -> str | None:
    """A percentage with enough decimals to show on which side of a limit it lies."""
    return None if pd.isna(share) else f"{formats.beside(100 * share, 100 * limit, decimals)}%"


def mean_and_sd(mean: float, sd: float) -> str | None:
    """Such as `64.8 (12.2)`. Figures that masking has rounded further are not padded with zeros."""
    if pd.isna(mean):
        return None
    known = [value for value in (mean, sd) if pd.notna(value)]
    usual = 1 if abs(mean) >= 10 else 2 if abs(mean) >= 0.1 else 4
    # Whole numbers, as in 65.0 (9.0), may be chance. Only multiples of 5 are taken as rounded that far.
    least = int(any(value % 5 for value in known))
    decimals = next((fewer for fewer in range(least, usual) if formats.are_rounded_to(known, fewer)), usual)
    shown = pair(formats.number(mean, decimals), formats.number(sd, decimals))
    return shown.replace(",", "") if shown and abs(mean) < 10_000 else shown  # a year takes no comma


def interval(value: Any, lower: Any, upper: Any, null: float) -> str | None:
    """Such as `0.900 (0.812 to 0.997)`, where two decimals would hide that the interval excludes `null`."""
    decimals = max(2 if pd.isna(end) else formats.decimals_beside(end, null, 2) for end in (lower, upper))
    return pair(formats.number(value, decimals), _limits(lower, upper, decimals))


def effect(row: Any) -> str | None:
    """Such as `0.90 (0.82 to 0.98)`, for a row with measure, estimate, ci_lower and ci_upper."""
    return pair(*effect_parts(row))


def effect_parts(row: Any) -> tuple[str | None, str | None]:
    """The estimate and the interval of such a row, apart."""
    decimals = formats.effect_decimals(row.measure, row.estimate, row.ci_lower, row.ci_upper)
    estimate = formats.number(row.estimate, decimals)
    if estimate and getattr(row, "approximate", False) is True:
        estimate = ABOUT + estimate
    return estimate, _limits(row.ci_lower, row.ci_upper, decimals)


def _limits(lower: Any, upper: Any, decimals: int) -> str | None:
    return span(formats.number(lower, decimals), formats.number(upper, decimals))


# Sentences that end a note. Each is empty if it does not apply, and begins with a space if it does.


def first_of(shown: int, total: int) -> str:
    """Says that a table or a figure had no room for all its rows."""
    return f" {shown:,} of {total:,} are shown; the CSV file has all." if shown < total else ""


def elsewhere(shown: int, total: int, table: str) -> str:
    """Where the reader who searches a table in vain finds the rows for which it had no room."""
    return f"Another {total - shown:,} rows are only in {table}.csv." if shown < total else ""


def left_out(total: int, unmasked: int, shown: int) -> str:
    """Says how many rows were masked, and how many of the others there was room for."""
    masked = f" Left out for small counts: {total - unmasked:,} of {total:,}." if unmasked < total else ""
    return masked + first_of(shown, unmasked)


def masked_selection(selected: Any) -> str:
    """Says for how many candidates the column `selected` is masked."""
    masked = int(np.sum(pd.isna(np.asarray(selected, object))))
    if not masked:
        return ""
    candidates = formats.several(masked, "candidate")
    return f" Selection is masked for {candidates}; the run's covariates.csv has it."
