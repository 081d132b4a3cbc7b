"""Estimates as the sections show them: by measure, with their diagnostics, and as forest plots."""

import math
from collections.abc import Iterator
from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from hdps_duck import formats
from hdps_duck.formats import MASKED
from hdps_duck.numerics.intervals import is_ratio
from hdps_duck.report.blocks import Columns, Figure, Text, Verdict
from hdps_duck.report.charts import BLUE, INK, ROWS, WIDTH, axis_at, chart, either, hover, reference
from hdps_duck.report.view import View
from hdps_duck.study.study import PRIMARY

CHECK_NAMES = {
    "balance": "balance",
    "equipoise": "equipoise",
    "mdrr": "power",
    "ease": "systematic error",
    "weights": "weights",
}
HOLLOW = "A hollow square marks an analysis that failed a diagnostic."

WHICH: Columns = {
    "Comparison": lambda row: f"{row.target} vs {row.comparator}",
    "Analysis": lambda row: formats.analysis_name(row.analysis),
    "Measure": lambda row: formats.measure_name(row.measure, row.horizon_days),
}

PRIMARY_COLOUR = {"datum.primary": BLUE}
ESTIMATE_DETAILS = {"label": "Analysis", "text": "Estimate (95% CI)", "checks": "Diagnostics"}


def by_measure(estimates: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    """The rows of each measure and horizon, under a name such as `Risk ratio at day 365`."""
    horizons = estimates.get("horizon_days", pd.Series(np.nan, estimates.index))
    names = [formats.measure_name(*key) for key in zip(estimates["measure"], horizons, strict=True)]
    groups = estimates.groupby(np.array(names, object), sort=False)
    yield from sorted(groups, key=lambda group: _lacks_the_primary_estimate(group[1]))


def _lacks_the_primary_estimate(rows: pd.DataFrame) -> bool:
    """As the hazard ratio does under a doubly robust estimator."""
    return "analysis" in rows and rows.loc[rows["analysis"] == PRIMARY, "estimate"].isna().all()


def estimate_text(row: Any) -> str:
    """The estimate and its interval, or why there is none."""
    status = getattr(row, "status", "ok")
    withheld = "withheld" if status.startswith("withheld") else "not estimable"
    return formats.effect(row) or (
        MASKED if getattr(row, "masked", False) and status.startswith(("ok", MASKED)) else withheld
    )


def verdict(row: Any) -> Verdict:
    """One cell for all the checks of a row of `estimates`."""
    results = {name: getattr(row, f"check_{check}", "not run") for check, name in CHECK_NAMES.items()}
    if failed := [name for name, result in results.items() if result == "fail"]:
        return Verdict("fail", f"fails {formats.listed(failed)}")
    passed = list(results.values()).count("pass")
    if not passed:
        return Verdict("not run")
    return Verdict("pass", f"{passed} pass, {len(results) - passed} not run" if passed < len(results) else "")


def drawable(rows: pd.DataFrame) -> pd.DataFrame:
    """The columns that the charts of estimates read. The rows need a `label`."""
    records = list(rows.itertuples(index=False))
    verdicts = [verdict(row) for row in records]
    numbers = rows[["estimate", "ci_lower", "ci_upper"]].astype(float)
    floor = 0 if is_ratio(records[0].measure) else -np.inf
    numbers = numbers.where((np.isfinite(numbers) & (numbers > floor)).all(axis=1), axis=0)
    return numbers.assign(
        label=rows["label"],
        text=[estimate_text(row) for row in records],
        checks=[str(each) for each in verdicts],
        failed=[each.result == "fail" for each in verdicts],
    )


def ticks(measure: str, rows: pd.DataFrame) -> tuple[float, ...]:
    """Round values for the log axis of a ratio. A difference needs none."""
    if not is_ratio(measure):
        return ()
    spread = math.log(max(rows["ci_upper"].max(), 1) / min(rows["ci_lower"].min(), 1))
    if spread < 0.3:
        return tuple(round(step / 20, 2) for step in range(14, 28))
    if spread < 1:
        return (0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1, 1.1, 1.2, 1.4, 1.6, 1.8, 2, 2.5)
    if spread < 2.2:
        return (0.1, 0.2, 0.3, 0.5, 0.7, 1, 1.5, 2, 3, 5, 7)
    return tuple(
        float(f"{lead}e{power}") for power in range(-4, 5) for lead in ((1, 2, 5) if spread < 6 else (1,))
    )


def forest(name: str, title: str, measure: str, rows: pd.DataFrame, note: str = "") -> Iterator[Figure]:
    """A forest plot of one measure, unless no row has an estimate.

    The rows are those of `estimates` with a `label`, and optionally a `heading` and a flag `primary`.
    """
    drawn = drawable(rows).assign(primary=rows.get("primary", False), heading=False)
    if drawn["estimate"].isna().all():
        return
    lines: list[dict[str, Any]] = []
    for heading, group in drawn.groupby(rows.get("heading", pd.Series("", rows.index)), sort=False):
        lines += [{"label": heading, "heading": True, "text": ""}] if heading else []
        lines += group.to_dict("records")
    note = " ".join(filter(None, [note, HOLLOW if drawn["failed"].any() else ""]))
    chart = forest_chart(measure, ticks(rows["measure"].iloc[0], drawn))
    yield Figure(name, title, chart, pd.DataFrame(lines).reset_index(names="line"), note)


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


def estimate_axis(measure: str, ticks: tuple[float, ...]) -> dict[str, Any]:
    if ticks:
        scale = alt.Scale(type="log", nice=False, padding=14)
        axis = axis_at(ticks, format="~g")
    else:
        scale, axis = alt.Scale(nice=False, zero=False, padding=14), alt.Axis(tickCount=6)
    return {"title": f"{measure} (95% CI)", "scale": scale, "axis": axis}


@chart
def forest_chart(measure: str, ticks: tuple[float, ...]) -> Any:
    """Rows: line (0, 1, ...), label, heading, estimate, ci_lower, ci_upper, text, checks, failed, primary.

    A ratio comes with its `ticks` and is drawn on the log scale.
    """
    width = WIDTH - 330
    base = alt.Chart(ROWS).encode(y=alt.Y("line:O", axis=None))
    colour = either(alt.ColorValue, INK, PRIMARY_COLOUR)
    drawn = base.transform_filter("isValid(datum.estimate)").encode(tooltip=hover(**ESTIMATE_DETAILS))
    label = base.encode(text="label:N")
    return alt.layer(
        reference(x=1 if ticks else 0),
        drawn.mark_rule(strokeWidth=1.5).encode(
            x=alt.X("ci_lower:Q", **estimate_axis(measure, ticks)), x2="ci_upper:Q", color=colour
        ),
        drawn.mark_point(shape="square", size=60, opacity=1).encode(
            x="estimate:Q",
            stroke=either(alt.StrokeValue, INK, PRIMARY_COLOUR),
            fill=either(alt.FillValue, INK, {"datum.failed": "white"} | PRIMARY_COLOUR),
        ),
        label.transform_filter("datum.heading").mark_text(align="left", fontWeight="bold", limit=330, x=-180),
        label.transform_filter("!datum.heading").mark_text(align="left", limit=160, x=-168),
        base.mark_text(align="left", x=width + 14).encode(text="text:N", color=colour),
    ).properties(width=width, height=alt.Step(22))
