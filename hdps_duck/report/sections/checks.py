"""Each analysis against each limit."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from hdps_duck.report import formats
from hdps_duck.report.blocks import MASKED, Block, Table, Verdict
from hdps_duck.report.view import View, part

TITLES = {
    "balance": "Largest standardised difference",
    "equipoise": "Patients in equipoise",
    "mdrr": "Minimum detectable relative risk",
    "ease": "Expected systematic error",
    "weights": "Variance from one weight",
}
_SHARES = {"equipoise": 0, "weights": 1}  # shown as percentages, with these decimals
_BOUNDS = {
    "balance": "at most",
    "equipoise": "at least",
    "mdrr": "below",
    "ease": "below",
    "weights": "at most",
}


def _value(row: Any) -> str:
    if row.check in _SHARES:
        return formats.percent(row.value, _SHARES[row.check]) or MASKED
    return formats.number(row.value, 3 if row.check == "balance" else 2) or MASKED


def _limit(row: Any) -> str:
    limit = f"{100 * row.limit:g}%" if row.check in _SHARES else f"{row.limit:g}"
    return f"{_BOUNDS[row.check]} {limit}"


def against_limit(row: Any) -> str:
    if row.result != "not run":
        return f"{_value(row)}; must be {_limit(row)}"
    return "needs negative controls" if row.check == "ease" else ""


@part("sample", "diagnostics")
def limits(view: View) -> Iterator[Block]:
    cells: dict[str, dict[str, str]] = {}
    for row in view["diagnostics"].itertuples():
        text = "" if row.result == "not run" else f"{_value(row)} {row.result}"
        line = cells.setdefault(row.analysis, {"Analysis": formats.analysis_name(row.analysis)})
        line[f"{TITLES[row.check]} ({_limit(row)})"] = Verdict(row.result, text)
    note = (
        "Balance covers the predefined covariates and every candidate, selected or not. Equipoise is a"
        " preference score of 0.3 to 0.7. The detectable risk is at 80% power. Systematic error is estimated"
        " from negative controls. Where one weight causes much of the variance, intervals are too narrow:"
        " truncate, trim or use overlap weights. A check that was not run is no evidence either way."
    )
    yield Table(
        "diagnostics", f"Diagnostics of each analysis, {view.versus}", pd.DataFrame(cells.values()), note
    )
