"""Numbers and lists as a journal prints them, for methods text, masking, the terminal and the report.

A function that prints a number returns None if the number is missing.
"""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from hdps_duck.numerics.arrays import Floats
from hdps_duck.numerics.intervals import is_ratio

MASKED = "masked"
MINUS = "\N{MINUS SIGN}"
MOST_DECIMALS = 8


def listed(items: Any, most: int = 40) -> str:
    """Such as `a, b and c`. The items after the first `most` are only counted.

    Items that have commas of their own are parted by semicolons.
    """
    words = [str(item) for item in items]
    if len(words) > most:
        words = [*words[:most], f"{len(words) - most:,} more"]
    if len(words) > 2 and any(", " in word for word in words):
        return f"{'; '.join(words[:-1])}; and {words[-1]}"
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def several(total: int, noun: str) -> str:
    """Such as `1 day` or `365 days`."""
    return f"{total:,} {noun}{'s' * (total != 1)}"


def number(value: Any, decimals: int = 2) -> str | None:
    if pd.isna(value):
        return None
    if abs(value) >= 1e12:
        return f"{MINUS if value < 0 else ''}\N{INFINITY}"
    return f"{value:z,.{decimals}f}".replace("-", MINUS)


def count(value: Any) -> str | None:
    return number(value, 0)


def percent(share: Any, decimals: int = 1) -> str | None:
    return None if pd.isna(share) else f"{number(100 * share, decimals)}%"


def beside(value: Any, limit: float, decimals: int = 2) -> str | None:
    """A value that is judged against a limit, such as `0.1003` where `0.10` would seem to meet 0.1."""
    return None if pd.isna(value) else number(value, decimals_beside(float(value), limit, decimals))


def decimals_beside(value: float, limit: float, decimals: int) -> int:
    """The fewest decimals, from `decimals` up, that show on which side of a limit a value lies."""
    while decimals < MOST_DECIMALS and abs(value - limit) > 1e-12:
        if (round(value, decimals) - limit) * (value - limit) > 1e-13 * abs(value - limit):
            break
        decimals += 1
    return decimals


def effect_decimals(measure: str, estimate: float, lower: float, upper: float) -> int:
    """An effect gets two decimals, or more for a small ratio, a narrow interval or a limit near no effect."""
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


def significant(values: Any, digits: int) -> Floats:
    """The values, rounded to this many significant digits."""
    values = pd.Series(values).to_numpy(dtype=float, na_value=np.nan)
    usable = np.isfinite(values) & (np.abs(values) > 1e-290)
    places = digits - 1 - np.floor(np.log10(np.abs(np.where(usable, values, 1))))
    up, down = 10 ** np.maximum(places, 0), 10 ** np.maximum(-places, 0)
    return np.round(values * up / down) * down / up
