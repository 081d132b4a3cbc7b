"""The section Weights: their spread, and how much rests on a few patients."""

from collections.abc import Iterator
from typing import Any

import altair as alt
import pandas as pd

from hdps_duck import formats
from hdps_duck.report import wording
from hdps_duck.report.blocks import Block, Figure, Table, comparison_of, tabulate
from hdps_duck.report.charts import arm_colour, chart, hover, legend_text, two_column_panels
from hdps_duck.report.section import Section, part, reads_no_outcome
from hdps_duck.report.view import View


@reads_no_outcome()
@part("outcome", "weights")
def spread(view: View) -> Iterator[Block]:
    rows = view.rows("weights", view.answer)
    if rows.empty:
        return
    digits = 2 if view.rounded else 3
    columns = {
        "Comparison": comparison_of,
        "Arm": lambda row: row.arm,
        "Weights": lambda row: row.stage,
        "Patients": lambda row: formats.count(row.patients),
        "Minimum": lambda row: wording.digits(row.min),
        "Median": lambda row: wording.digits(row.median, digits),
        "Mean": lambda row: wording.digits(row.mean, digits),
        "99th percentile": lambda row: wording.digits(row.p99, digits),
        "Maximum": lambda row: wording.digits(row.max),
        "Truncated": lambda row: view.count(row.truncated) if row.weights == "used" else "",
        "Effective size": lambda row: formats.count(row.ess),
    }
    if not (rows["weights"] == "untruncated").any():
        del columns["Weights"], columns["Truncated"]
    note = "The effective size is the number of equally weighted patients that would be as precise."
    if rows["p99"].isna().all():
        del columns["99th percentile"]
    if view.rounded:
        del columns["Minimum"], columns["Maximum"]
        note += " The least and the greatest weight are one patient's; the run's weights.csv has them."
    cells = tabulate(rows.assign(stage=_stages(rows)), columns)
    yield Table("weights", "Weights of the primary analysis", cells, note)


@reads_no_outcome()
@part("sample", "heaviest_weights")
def influence(view: View) -> Iterator[Block]:
    rows = view.rows("heaviest_weights", view.answer)
    if rows["mean_weight"].nunique() > 2:
        drawn = rows[["heaviest", "mean_weight", "share"]].assign(
            arm=legend_text(rows["arm"]), weights=_stages(rows)
        )
        note = "An estimate is fragile when a few patients hold much of their arm's weight."
        chart = heaviest_chart(tuple(drawn["weights"].unique()))
        yield Figure("heaviest weights", f"The most influential weights, {view.versus}", chart, drawn, note)


@chart
def heaviest_chart(stages: tuple[str, ...]) -> Any:
    """Rows: weights (the panel), arm, heaviest, mean_weight, share."""
    x = alt.X(
        "heaviest:Q",
        title="Most heavily weighted patients",
        scale=alt.Scale(type="log", nice=False, padding=10),
    )
    line = (
        alt.Chart()
        .mark_line(point=alt.OverlayMarkDef(size=45))
        .encode(
            x=x.axis(values=[1, 2, 5, 10, 20, 50, 100, 200, 500, 1000]),
            y=alt.Y(
                "share:Q", title="Their share of the arm's weight", axis=alt.Axis(format="~%", tickCount=5)
            ),
            color=arm_colour(),
            tooltip=[
                *hover(arm="Arm", heaviest="Patients", mean_weight="Mean weight"),
                alt.Tooltip("share:Q", title="Share", format=".1%"),
            ],
        )
    )
    return two_column_panels(line, "weights", 200, stages)


def _stages(rows: pd.DataFrame) -> pd.Series:
    """Says of each row whether it describes the weights before or after truncation."""
    truncated = (rows["weights"] == "untruncated").any()
    return rows["weights"].map(
        {"untruncated": "Before truncation", "used": "After truncation" if truncated else "As used"}
    )


SECTION = Section("Weights", [spread, influence])
