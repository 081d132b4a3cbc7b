"""What the sections on subgroups, controls, hidden bias and missing data share."""

from collections.abc import Iterator

import pandas as pd

from hdps_duck.report import formats
from hdps_duck.report.blocks import MASKED, Columns, Text
from hdps_duck.report.estimates import by_measure
from hdps_duck.report.view import View

WHICH: Columns = {
    "Comparison": lambda row: f"{row.target} vs {row.comparator}",
    "Analysis": lambda row: formats.analysis_name(row.analysis),
    "Measure": lambda row: formats.measure_name(row.measure, row.horizon_days),
}


def primary_rows(view: View, table: str) -> pd.DataFrame:
    return view[table][view[table]["analysis"] == view.main_analyses[-1]]


def of_measure(table: pd.DataFrame, name: str) -> pd.DataFrame:
    """The rows of one of the measures that `by_measure` names."""
    return table.loc[[WHICH["Measure"](row) == name for row in table.itertuples()]]


def leading_estimate(view: View, table: pd.DataFrame) -> tuple[str, pd.DataFrame, pd.DataFrame] | None:
    """The first measure that has a primary estimate and rows in a table: its name, that row, those rows."""
    for measure, rows in by_measure(view["estimates"]):
        primary = rows[rows["analysis"] == view.main_analyses[-1]].dropna(subset="estimate")
        if len(primary) and len(found := of_measure(table, measure)):
            return measure, primary, found
    return None


def reasons(rows: pd.DataFrame) -> Iterator[Text]:
    """Why some rows are empty, once for each cause."""
    stopped = rows[~rows["status"].str.startswith(("ok", MASKED))]
    for status, names in stopped.groupby("status", sort=False)["analysis"]:
        yield Text(f"{formats.listed(map(formats.analysis_name, names.unique()))}: {status}.", warning=True)
