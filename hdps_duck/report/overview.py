"""The overview on which a report of many outcomes opens: the answer of every outcome and comparison."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import altair as alt
import pandas as pd

from hdps_duck.numerics.intervals import is_ratio
from hdps_duck.report import charts, wording
from hdps_duck.report.blocks import Block, Chapter, Columns, Link, Table, comparison_of, measure_of, tabulate
from hdps_duck.report.charts import BLUE, ROW, ROWS, WIDTH, chart, either, hover, reference, row_labels
from hdps_duck.report.estimates import (
    HOLLOW,
    by_measure,
    chart_rows,
    estimate_axis,
    estimate_text,
    estimate_ticks,
)
from hdps_duck.report.outline import FEW_OUTCOMES

NAME = "overview"
LABELS = 170  # pixels
SIDE_BY_SIDE = 5  # the most comparisons in one figure


def overview(estimates: pd.DataFrame, more: Columns, note: str) -> Iterator[Block]:
    """From the estimates of the analysis that gives the answer. `more` are the table's last columns.

    Each outcome and comparison shows the first measure that it has an estimate of.
    """
    outcomes = {name: place for place, name in enumerate(estimates["outcome"].unique())}
    if len(outcomes) <= FEW_OUTCOMES:
        return
    answered_first = estimates.sort_values("estimate", key=pd.isna, kind="stable")
    rows = answered_first.drop_duplicates(["outcome", "target"]).sort_index()
    rows = rows.sort_values("outcome", key=lambda names: names.map(outcomes), kind="stable")
    columns: Columns = {
        "Outcome": lambda row: Link(row.outcome, row.outcome, row.target),
        "Comparison": comparison_of,
        "Measure": measure_of,
        "Estimate (95% CI)": estimate_text,
    }
    note += (
        " The intervals do not allow for the number of outcomes: where there is no effect, one in twenty will"
        " still suggest one."
    )
    yield Table(NAME, "The answer for every outcome", tabulate(rows, columns | more), note, page_size=15)
    for measure, of_measure in by_measure(rows):
        yield from _figures(measure, of_measure)


def is_overview(block: Block) -> bool:
    return isinstance(block, Table) and block.name == NAME


def has_overview(chapters: list[Chapter]) -> bool:
    return any(is_overview(block) for each in chapters for panel in each.panels for block in panel.blocks)


def _figures(measure: str, rows: pd.DataFrame) -> Iterator[Block]:
    """A line for each outcome and a panel for each comparison, in as many figures as it takes."""
    drawn = chart_rows(rows.assign(label=rows["outcome"])).assign(target=rows["target"])
    drawn = drawn.rename(columns={"label": "outcome"}).dropna(subset="estimate")
    if drawn.empty:
        return
    kind, targets = rows["measure"].iloc[0], rows["target"].unique()
    null = int(is_ratio(kind))
    # A few very wide intervals would squeeze all the others, so the axis need not reach their ends.
    ends = drawn["ci_lower"].quantile(0.05, "lower"), drawn["ci_upper"].quantile(0.95, "higher")
    span = min(ends[0], drawn["estimate"].min(), null), max(ends[1], drawn["estimate"].max(), null)
    ticks = estimate_ticks(kind, pd.DataFrame({"ci_lower": span, "ci_upper": span}))
    is_cut = ((drawn["ci_lower"] < span[0]) | (drawn["ci_upper"] > span[1])).any()
    notes = ["A line that reaches the edge goes on beyond it."] * bool(is_cut) + [HOLLOW] * bool(
        drawn["failed"].any()
    )
    title = f"{measure} of every outcome, against {rows['comparator'].iloc[0]}"
    for start in range(0, len(targets), SIDE_BY_SIDE):
        shown = tuple(targets[start : start + SIDE_BY_SIDE])
        points = drawn[drawn["target"].isin(shown)]
        points = points.assign(panel=points["target"].map(shown.index))
        spec = partial(overview_chart, measure, ticks, span, shown)
        yield from charts.row_figures(
            NAME, title, spec, points, " ".join(notes), label="outcome", width=LABELS
        )


@chart
def overview_chart(
    measure: str, ticks: tuple[float, ...], span: tuple[float, float], targets: tuple[str, ...], height: int
) -> Any:
    """Rows: those of `chart_rows`, with y, lines, outcome, target and panel (0, 1, ...)."""
    width = (WIDTH + 60 - LABELS) // len(targets) - 16
    scale = alt.Scale(type="log" if ticks else "linear", domain=list(span), nice=False, padding=6)
    x = estimate_axis(measure, charts.spaced(ticks, span, width)) | {"scale": scale, "title": None}
    details = hover(outcome="Outcome", target="Arm", text="Estimate (95% CI)", checks="Diagnostics")
    panels = []
    for place, target in enumerate(targets):
        base = alt.Chart(ROWS).transform_filter(f"datum.panel == {place}").encode(y=ROW, tooltip=details)
        layers = [
            reference(x=1 if ticks else 0),
            base.mark_rule(color=BLUE, clip=True).encode(x=alt.X("ci_lower:Q", **x), x2="ci_upper:Q"),
            base.mark_point(shape="square", size=36, opacity=1, stroke=BLUE, cursor="pointer").encode(
                x="estimate:Q", fill=either(alt.FillValue, BLUE, {"datum.failed": "white"})
            ),
        ]
        heading = alt.Title(wording.wrapped(target, width // 7), fontSize=12, frame="group")
        labels = [row_labels()] if place == 0 else []
        panels.append(alt.layer(*layers, *labels).properties(width=width, height=height, title=heading))
    axis = alt.Title(
        f"{measure} (95% CI)", orient="bottom", anchor="middle", fontSize=12, fontWeight="normal"
    )
    return alt.hconcat(*panels, spacing=16, title=axis)
