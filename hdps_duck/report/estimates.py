"""Estimates as the sections show them: by measure, with their diagnostics, and as forest plots."""

import math
from collections.abc import Iterator
from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from hdps_duck import formats
from hdps_duck.fit import role_of
from hdps_duck.formats import MASKED
from hdps_duck.numerics.intervals import is_ratio
from hdps_duck.report import wording
from hdps_duck.report.blocks import Figure, Text, Verdict, measure_of
from hdps_duck.report.charts import (
    BLUE,
    INK,
    ROW,
    ROWS,
    WIDTH,
    axis_at,
    chart,
    either,
    hover,
    in_rows,
    reference,
    row_labels,
)
from hdps_duck.report.view import View

CHECK_NAMES = {
    "balance": "balance",
    "equipoise": "equipoise",
    "mdrr": "power",
    "ease": "systematic error",
    "weights": "weights",
    "censoring": "censoring",
}
ESTIMATED = ("ok", MASKED)  # how the status begins where the analysis gave an estimate
HOLLOW = "A hollow square marks an analysis that failed a diagnostic."
FOREST_LABELS = 220  # pixels
PRIMARY_COLOUR = {"datum.primary": BLUE}
ESTIMATE_DETAILS = {"label": "Analysis", "text": "Estimate (95% CI)", "checks": "Diagnostics"}


def by_measure(estimates: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    """The rows of each measure and horizon, under a name such as `Risk ratio at day 365`.

    A measure comes last if the primary analysis has no estimate of it, as a doubly robust estimator has
    no hazard ratio.
    """
    horizons = estimates.get("horizon_days", pd.Series(np.nan, estimates.index))
    names = [wording.measure_name(*key) for key in zip(estimates["measure"], horizons, strict=True)]
    groups = estimates.groupby(np.array(names, object), sort=False)
    yield from sorted(groups, key=lambda group: _lacks_the_primary_estimate(group[1]))


def _lacks_the_primary_estimate(rows: pd.DataFrame) -> bool:
    return (
        "analysis" in rows and rows.loc[rows["analysis"].map(role_of) == "primary", "estimate"].isna().all()
    )


def of_measure(table: pd.DataFrame, name: str) -> pd.DataFrame:
    """The rows of one of the measures that `by_measure` names."""
    return table.loc[[measure_of(row) == name for row in table.itertuples()]]


def leading_estimate(view: View, table: pd.DataFrame) -> tuple[str, pd.DataFrame, pd.DataFrame] | None:
    """Finds the first measure that both the answer and another table have an estimate of.

    Returns the measure's name, the answer's row of `estimates`, and the other table's rows.
    """
    for measure, rows in by_measure(view["estimates"]):
        answer = rows[rows["analysis"] == view.answer].dropna(subset="estimate")
        if len(answer) and len(found := of_measure(table, measure)):
            return measure, answer, found
    return None


def estimate_text(row: Any) -> str:
    """The estimate and its interval, or why there is none."""
    if text := wording.effect(row):
        return text
    status = getattr(row, "status", "ok")
    if getattr(row, "masked", False) and status.startswith(ESTIMATED):
        return MASKED
    return "withheld" if status.startswith("withheld") else "not estimable"


def stopped_analyses(rows: pd.DataFrame) -> dict[str, str]:
    """Each reason why a row has no estimate, with the list of the analyses that it stopped."""
    stopped = rows[~rows["status"].str.startswith(ESTIMATED)]
    return {
        status: formats.listed(map(wording.analysis_name, names.unique()))
        for status, names in stopped.groupby("status", sort=False)["analysis"]
    }


def stop_warnings(rows: pd.DataFrame) -> Iterator[Text]:
    for reason, analyses in stopped_analyses(rows).items():
        yield Text(f"{analyses}: {reason}.", warning=True)


def verdict(row: Any) -> Verdict:
    """One cell for all the checks of a row of `estimates`."""
    results = {name: getattr(row, f"check_{check}", "not run") for check, name in CHECK_NAMES.items()}
    if not hasattr(row, "check_censoring"):  # a result of an earlier release has no such check
        del results["censoring"]
    if failed := [name for name, result in results.items() if result == "fail"]:
        return Verdict("fail", f"fails {formats.listed(failed)}")
    passed = list(results.values()).count("pass")
    if not passed:
        return Verdict("not run")
    return Verdict("pass", f"{passed} pass, {len(results) - passed} not run" if passed < len(results) else "")


def forest(name: str, title: str, measure: str, rows: pd.DataFrame) -> Iterator[Figure]:
    """A forest plot of one measure, unless no row has an estimate.

    The rows are those of `estimates` with a `label`, and optionally a `heading` and a flag `primary`.
    """
    drawn = chart_rows(rows).assign(primary=rows.get("primary", False), heading=False)
    if drawn["estimate"].isna().all():
        return
    lines: list[dict[str, Any]] = []
    for heading, group in drawn.groupby(rows.get("heading", pd.Series("", rows.index)), sort=False):
        lines += [{"label": heading, "heading": True, "text": ""}] if heading else []
        lines += group.to_dict("records")
    note = HOLLOW if drawn["failed"].any() else ""
    placed, height = in_rows(pd.DataFrame(lines), "label", FOREST_LABELS)
    chart = forest_chart(measure, estimate_ticks(rows["measure"].iloc[0], drawn), height)
    yield Figure(name, title, chart, placed, note)


def chart_rows(rows: pd.DataFrame) -> pd.DataFrame:
    """The columns that the charts of estimates read, from rows of `estimates` with a `label`.

    An estimate is not drawn if it or one of its limits would fall off the axis, at infinity or a ratio of 0.
    """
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


def estimate_ticks(measure: str, rows: pd.DataFrame) -> tuple[float, ...]:
    """The ticks of an axis that covers the rows' intervals. A difference is on a linear axis and has none."""
    return ratio_ticks(rows["ci_lower"].min(), rows["ci_upper"].max()) if is_ratio(measure) else ()


def ratio_ticks(lower: float, upper: float) -> tuple[float, ...]:
    """Round values for a log axis that covers these two ratios and 1."""
    spread = math.log(max(upper, 1) / min(lower, 1))
    if spread < 0.3:
        return tuple(round(step / 20, 2) for step in range(14, 28))
    if spread < 1:
        return (0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1, 1.1, 1.2, 1.4, 1.6, 1.8, 2, 2.5)
    if spread < 2.2:
        return (0.1, 0.2, 0.3, 0.5, 0.7, 1, 1.5, 2, 3, 5, 7)
    return tuple(
        float(f"{lead}e{power}") for power in range(-4, 5) for lead in ((1, 2, 5) if spread < 6 else (1,))
    )


def estimate_axis(measure: str, ticks: tuple[float, ...]) -> dict[str, Any]:
    """The arguments of `alt.X` or `alt.Y` for an estimate, on the log scale if it has ticks."""
    if ticks:
        scale = alt.Scale(type="log", nice=False, padding=14)
        axis = axis_at(ticks, format="~g")
    else:
        scale, axis = alt.Scale(nice=False, zero=False, padding=14), alt.Axis(tickCount=6)
    return {"title": f"{measure} (95% CI)", "scale": scale, "axis": axis}


@chart
def forest_chart(measure: str, ticks: tuple[float, ...], height: int) -> Any:
    """Rows: y, lines, label, heading, estimate, ci_lower, ci_upper, text, checks, failed, primary.

    A ratio comes with its `ticks` and is drawn on the log scale.
    """
    width, left = WIDTH - FOREST_LABELS - 120, -FOREST_LABELS - 12
    base = alt.Chart(ROWS).encode(y=ROW)
    colour = either(alt.ColorValue, INK, PRIMARY_COLOUR)
    drawn = base.transform_filter("isValid(datum.estimate)").encode(tooltip=hover(**ESTIMATE_DETAILS))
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
        row_labels(align="left", x=left - 12, fontWeight="bold").transform_filter("datum.heading"),
        row_labels(align="left", x=left).transform_filter("!datum.heading"),
        base.mark_text(align="left", x=width + 14).encode(text="text:N", color=colour),
    ).properties(width=width, height=height)
