"""Numbers and names as a journal prints them. A missing number gives None."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from hdps_duck.numerics.arrays import Floats
from hdps_duck.numerics.intervals import is_ratio
from hdps_duck.study.study import CRUDE, PREDEFINED, PRIMARY, RISK

ANALYSES = {CRUDE: "Crude", PREDEFINED: "Predefined", PRIMARY: "hdPS", RISK: "Risk score"}
MINUS, ABOUT = "\N{MINUS SIGN}", "\N{ALMOST EQUAL TO}"
MOST_DECIMALS = 8

MASKED, NOTHING = "masked", "\N{EN DASH}"


def significant(values: Any, digits: int) -> Floats:
    values = pd.Series(values).to_numpy(dtype=float, na_value=np.nan)
    usable = np.isfinite(values) & (np.abs(values) > 1e-290)
    places = digits - 1 - np.floor(np.log10(np.abs(np.where(usable, values, 1))))
    up, down = 10 ** np.maximum(places, 0), 10 ** np.maximum(-places, 0)
    return np.round(values * up / down) * down / up


def number(value: Any, decimals: int = 2) -> str | None:
    if pd.isna(value):
        return None
    if abs(value) >= 1e12:
        return f"{MINUS if value < 0 else ''}\N{INFINITY}"
    return f"{value:z,.{decimals}f}".replace("-", MINUS)


def digits(value: Any, kept: int = 3) -> str | None:
    """To some significant digits, such as `0.0123`, `16.2` or `1,230`."""
    if pd.isna(value) or not 0 < abs(value) < math.inf:
        return number(value, 0)
    return number(value, min(max(kept - 1 - math.floor(math.log10(abs(value))), 0), 10))


def count(value: Any) -> str | None:
    return number(value, 0)


def percent(share: Any, decimals: int = 1) -> str | None:
    return None if pd.isna(share) else f"{number(100 * share, decimals)}%"


def p_value(value: Any) -> str | None:
    return "<0.001" if value < 0.001 else beside(value, 0.05, 2 if value >= 0.1 else 3)


def pair(first: str | None, second: str | None) -> str | None:
    """Such as `12 (3.4%)`."""
    return None if first is None else first if second is None else f"{first} ({second})"


def span(lower: str | None, upper: str | None) -> str | None:
    return None if lower is None or upper is None else f"{lower} to {upper}"


def decimals_beside(value: float, limit: float, decimals: int) -> int:
    """As many more decimals as it takes to show on which side of a limit a value lies."""
    while decimals < MOST_DECIMALS and abs(value - limit) > 1e-12:
        if (round(value, decimals) - limit) * (value - limit) > 1e-13 * abs(value - limit):
            break
        decimals += 1
    return decimals


def beside(value: Any, limit: float, decimals: int = 2) -> str | None:
    """A value that is judged against a limit, such as `0.1003` beside 0.1."""
    return None if pd.isna(value) else number(value, decimals_beside(float(value), limit, decimals))


def percent_beside(share: Any, limit: float, decimals: int = 1) -> str | None:
    return None if pd.isna(share) else f"{beside(100 * share, 100 * limit, decimals)}%"


def interval(value: Any, lower: Any, upper: Any, null: float) -> str | None:
    """Such as `0.900 (0.812 to 0.997)`, where two decimals would hide that the interval excludes `null`."""
    decimals = max(2 if pd.isna(limit) else decimals_beside(limit, null, 2) for limit in (lower, upper))
    return pair(number(value, decimals), span(number(lower, decimals), number(upper, decimals)))


def effect_decimals(measure: str, estimate: float, lower: float, upper: float) -> int:
    """Two decimals, or more for a small ratio, a narrow difference, or a limit close to no effect."""
    if pd.isna([estimate, lower, upper]).any():
        return 2
    scale = min(estimate, 1) if is_ratio(measure) else (upper - lower) / 2
    decimals = min(max(2, 1 - math.floor(math.log10(scale))), 6) if 0 < scale < math.inf else 2
    decimals = max(decimals_beside(limit, int(is_ratio(measure)), decimals) for limit in (lower, upper))
    # Figures that were already rounded, to one more decimal, are not rounded a second time.
    points = (estimate, lower, upper)
    return decimals + (are_rounded_to(points, decimals + 1) and not are_rounded_to(points, decimals))


def are_rounded_to(values: Iterable[float], decimals: int) -> bool:
    return all(math.isclose(round(value, decimals), value, rel_tol=1e-12) for value in values)


def effect_parts(row: Any) -> tuple[str | None, str | None]:
    """The estimate and the interval of a row with measure, estimate, ci_lower and ci_upper."""
    decimals = effect_decimals(row.measure, row.estimate, row.ci_lower, row.ci_upper)
    estimate = number(row.estimate, decimals)
    if estimate and getattr(row, "approximate", False) is True:
        estimate = ABOUT + estimate
    return estimate, span(number(row.ci_lower, decimals), number(row.ci_upper, decimals))


def effect(row: Any) -> str | None:
    """Such as `0.90 (0.82 to 0.98)`."""
    return pair(*effect_parts(row))


def mean_and_sd(mean: float, sd: float) -> str | None:
    """Such as `64.8 (12.2)`. Figures that were rounded further are not padded with zeros."""
    if pd.isna(mean):
        return None
    known = [value for value in (mean, sd) if pd.notna(value)]
    usual = 1 if abs(mean) >= 10 else 2 if abs(mean) >= 0.1 else 4
    least = int(any(value % 5 for value in known))  # whole numbers alone, as in 65.0 (9.0), may be chance
    decimals = next((fewer for fewer in range(least, usual) if are_rounded_to(known, fewer)), usual)
    shown = pair(number(mean, decimals), number(sd, decimals))
    return shown.replace(",", "") if shown and abs(mean) < 10_000 else shown  # a year takes no comma


def measure_name(measure: str, horizon_days: Any = None) -> str:
    name = measure.replace("_", " ").capitalize()
    return name if pd.isna(horizon_days) else f"{name} at day {horizon_days:,g}"


def analysis_name(name: str) -> str:
    return ANALYSES.get(name, name)


def listed(items: Any, most: int = 40) -> str:
    """Such as `a, b and c`."""
    words = [str(item) for item in items]
    if len(words) > most:
        words = [*words[:most], f"{len(words) - most:,} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def several(total: int, noun: str) -> str:
    return f"{total:,} {noun}{'s' * (total != 1)}"


def first_of(shown: int, total: int) -> str:
    """A sentence for a note, if a table or figure had no room for all its rows."""
    return f" {shown:,} of {total:,} are shown; the CSV file has all." if shown < total else ""


def left_out(total: int, unmasked: int, shown: int) -> str:
    """Sentences for a note, on the rows that were masked and those that had no room."""
    masked = f" Left out for small counts: {total - unmasked:,} of {total:,}." if unmasked < total else ""
    return masked + first_of(shown, unmasked)


def yes_or_no(flag: Any) -> str | None:
    return None if pd.isna(flag) else "yes" if flag else "no"


def withheld(selected: Any) -> str:
    """A sentence on the candidates whose selection is masked, if there are any."""
    count = int(np.sum(pd.isna(np.asarray(selected, object))))
    if not count:
        return ""
    return f" Selection is masked for {several(count, 'candidate')}; the run's covariates.csv has it."
