"""The section Incidence rates: each arm's rate before and after adjustment, and how the two compare."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from hdps_duck import formats
from hdps_duck.report import wording
from hdps_duck.report.blocks import Block, Table, analysis_of
from hdps_duck.report.estimates import estimate_text
from hdps_duck.report.section import Section, part
from hdps_duck.report.view import View


@part("sample", "rates")
def rates(view: View) -> Iterator[Block]:
    lines: dict[str, dict[str, str]] = {}
    for row in view["rates"].itertuples():
        heading = row.arm if row.measure == "rate" else wording.measure_name(row.measure)
        lines.setdefault(row.analysis, {"Analysis": analysis_of(row)})[heading] = _text(row)
    note = (
        "Events for 1,000 person-years, with 95% intervals. Adjusted rates are weighted events over "
        "weighted person-years, with a robust variance. A rate averages over follow-up, so a ratio of "
        "rates differs from the hazard ratio where risk changes with time and the arms are not followed "
        "equally long."
    )
    title = f"Incidence rates of {view.outcome}, {view.versus}"
    yield Table("rates", title, pd.DataFrame(lines.values()), note, page_size=20)


def _text(row: Any) -> str:
    """Three digits, as the shared table has them."""
    if pd.isna(row.estimate):
        return estimate_text(row)
    if pd.isna(row.ci_lower):
        return formats.number(row.estimate, 1) or ""
    about = wording.ABOUT * (getattr(row, "approximate", False) is True)
    estimate, lower, upper = map(wording.digits, (row.estimate, row.ci_lower, row.ci_upper))
    return f"{about}{estimate} ({lower} to {upper})"


SECTION = Section("Incidence rates", [rates])
