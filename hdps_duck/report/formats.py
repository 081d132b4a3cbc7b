"""Numbers and names as a journal prints them. A missing number gives None."""

import math
from typing import Any

import numpy as np
import pandas as pd

from hdps_duck.arrays import Floats
from hdps_duck.effects.intervals import is_ratio
from hdps_duck.study.study import CRUDE, PREDEFINED, PRIMARY, RISK

ANALYSES = {CRUDE: "Crude", PREDEFINED: "Predefined", PRIMARY: "hdPS", RISK: "Risk score"}
MINUS = "\N{MINUS SIGN}"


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


def decimals_of_a_mean(mean: float) -> int:
    return 1 if abs(mean) >= 10 else 2 if abs(mean) >= 0.1 else 4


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
    return "<0.001" if value < 0.001 else number(value, 2 if value >= 0.1 else 3)


def pair(first: str | None, second: str | None) -> str | None:
    """Such as `12 (3.4%)`."""
    return None if first is None else first if second is None else f"{first} ({second})"


def span(lower: str | None, upper: str | None) -> str | None:
    return None if lower is None or upper is None else f"{lower} to {upper}"


def effect_parts(row: Any) -> tuple[str | None, str | None]:
    """The estimate and the interval of a row with measure, estimate, ci_lower and ci_upper."""
    width = row.ci_upper - row.ci_lower
    scale = min(row.estimate, 1) if is_ratio(row.measure) else width / 2
    decimals = min(max(2, 1 - math.floor(math.log10(scale))), 6) if 0 < scale < math.inf else 2
    return number(row.estimate, decimals), span(
        number(row.ci_lower, decimals), number(row.ci_upper, decimals)
    )


def effect(row: Any) -> str | None:
    """Such as `0.90 (0.82 to 0.98)`."""
    return pair(*effect_parts(row))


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
