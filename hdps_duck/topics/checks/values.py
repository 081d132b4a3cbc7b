"""How the value and the limit of a row of `diagnostics` are worded."""

from typing import Any

import pandas as pd

from hdps_duck import formats
from hdps_duck.formats import MASKED
from hdps_duck.report import wording

# The title of each check, and the side of its limit on which a value passes.
CHECKS = {
    "balance": ("Largest standardised difference", "at most"),
    "equipoise": ("Patients in equipoise", "at least"),
    "mdrr": ("Minimum detectable relative risk", "below"),
    "ease": ("Expected systematic error", "below"),
    "weights": ("Variance from one weight", "at most"),
    "censoring": ("Shift in risk from censoring", "at most"),
}
PERCENT_DECIMALS = {"equipoise": 0, "weights": 1}  # of the checks that are shown as percentages


def value_of(row: Any) -> str:
    if row.check in PERCENT_DECIMALS:
        return wording.percent_beside(row.value, row.limit, PERCENT_DECIMALS[row.check]) or MASKED
    if pd.isna(row.limit):
        return formats.number(row.value, 3) or MASKED
    return formats.beside(row.value, row.limit, 3 if row.check == "balance" else 2) or MASKED


def limit_of(row: Any) -> str:
    limit = f"{100 * row.limit:g}%" if row.check in PERCENT_DECIMALS else f"{row.limit:g}"
    _, side = CHECKS[row.check]
    return f"{side} {limit}"


def value_and_limit_of(row: Any) -> str:
    return f"{value_of(row)}; must be {limit_of(row)}"
