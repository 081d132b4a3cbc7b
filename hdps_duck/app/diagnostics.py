"""The diagnostics of one analysis, each with its value and its limit."""

from typing import Any

import pandas as pd

from hdps_duck.topics.balance.tables import finding
from hdps_duck.topics.checks.values import limit_of, value_of

# The heading of each check, and the words around its value.
_CHECKS = {
    "balance": ("Balance", "largest standardised difference {}"),
    "equipoise": ("Equipoise", "{} could have had either"),
    "mdrr": ("Power", "detects a relative risk of {}"),
    "ease": ("Negative controls", "systematic error {}"),
    "weights": ("Weights", "one patient gives {} of the variance"),
    "censoring": ("Loss to follow-up", "shifts the log risk by {}"),
}


def diagnostics(checks: pd.DataFrame, balance_tests: pd.DataFrame) -> dict[str, dict[str, str]]:
    """By heading, the `result` and the `grounds` of each check that was run."""
    return {
        _CHECKS[row.check][0]: {"result": row.result, "grounds": _grounds(row, balance_tests)}
        for row in checks.itertuples()
        if row.result != "not run"
    }


def _grounds(row: Any, balance_tests: pd.DataFrame) -> str:
    value = _CHECKS[row.check][1].format(value_of(row))
    if pd.notna(row.limit):
        return f"{value} ({limit_of(row)})"
    # Balance then has no one limit, and is decided by its tests.
    failed = [finding(test) for test in balance_tests.itertuples() if test.result == "fail"]
    return "; ".join(failed[-2:]) or f"its tests found no imbalance; of all candidates, {value}"
