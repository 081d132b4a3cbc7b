"""Charts of scores and weights."""

from typing import Any

import altair as alt

from hdps_duck.diagnostics.overlap import EQUIPOISE
from hdps_duck.report.charts.base import BLUE, GREY, ROWS, WIDTH, arm_colour, chart, hover, reference

PANEL = WIDTH // 2 - 30


def _panels(layers: Any, field: str, height: int, order: tuple[str, ...] = ()) -> Any:
    facet = alt.Facet(f"{field}:N", sort=list(order) or None, title=None)
    panels = layers.properties(width=PANEL, height=height).facet(facet, data=ROWS, columns=2, spacing=28)
    return panels.resolve_axis(x="independent")


@chart
def overlap(scale: str) -> Any:
    """Rows: analysis, arm, lower, upper, share."""
    x = alt.X("lower:Q", title=f"{scale.capitalize()} score", scale=alt.Scale(domain=[0, 1]))
    bars = (
        alt.Chart()
        .mark_rect(opacity=0.5)
        .encode(
            x=x.axis(tickCount=5, grid=False),
            x2="upper:Q",
            y=alt.Y("share:Q", title="Share of the arm", axis=alt.Axis(format="~%", tickCount=5)),
            y2=alt.Y2Datum(0),
            color=arm_colour(),
            tooltip=[
                *hover(arm="Arm", lower="From", upper="To"),
                alt.Tooltip("share:Q", title="Share", format=".1%"),
            ],
        )
    )
    bounds = [reference(x=bound, dashed=True) for bound in EQUIPOISE if scale == "preference"]
    return _panels(alt.layer(bars, *bounds), "analysis", 200)


@chart
def calibration(predicted: str, observed: str) -> Any:
    """Rows: analysis (the panel), predicted, observed."""
    base = alt.Chart().encode(x=alt.X("predicted:Q", title=predicted, axis=alt.Axis(tickCount=5)))
    y = alt.Y("observed:Q", title=observed, axis=alt.Axis(tickCount=5))
    points = base.mark_point(filled=True, size=55, opacity=1, color=BLUE)
    ideal = base.mark_line(color=GREY, strokeDash=[4, 3], strokeWidth=1).encode(y="predicted:Q")
    details = hover(predicted="Predicted", observed="Observed")
    return _panels(alt.layer(points.encode(y=y, tooltip=details), ideal), "analysis", 240)


@chart
def heaviest(stages: tuple[str, ...]) -> Any:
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
    return _panels(line, "weights", 200, stages)
