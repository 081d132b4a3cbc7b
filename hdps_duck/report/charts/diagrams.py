"""Diagrams, drawn as charts so that they export like any other figure."""

from typing import Any

import altair as alt

from hdps_duck.report.charts.base import BLUE, GREY, INK, ROWS, WIDTH, chart, either


@chart
def flow(width: int, height: int) -> Any:
    """Rows, in pixels: part (box, aside or arrow), x, y, x2, y2, text."""
    base = alt.Chart(ROWS).encode(x=alt.X("x:Q", scale=None), y=alt.Y("y:Q", scale=None))
    arrows, boxes = (
        base.transform_filter("datum.part == 'arrow'"),
        base.transform_filter("datum.part != 'arrow'"),
    )
    fill = either(alt.FillValue, "white", {"datum.part == 'box'": "#eaf2f9"})
    head = either(alt.ShapeValue, "triangle-right", {"datum.x == datum.x2": "triangle-down"})
    return alt.layer(
        arrows.mark_rule(color=GREY).encode(x2="x2:Q", y2="y2:Q"),
        arrows.mark_point(filled=True, size=50, color=GREY, opacity=1).encode(
            x=alt.X("x2:Q", scale=None), y=alt.Y("y2:Q", scale=None), shape=head
        ),
        boxes.mark_rect(stroke=GREY, cornerRadius=3).encode(x2="x2:Q", y2="y2:Q", fill=fill),
        boxes.mark_text(align="left", baseline="top", dx=10, dy=8, lineBreak="\n", lineHeight=16).encode(
            text="text:N"
        ),
    ).properties(width=width, height=height)


@chart
def windows() -> Any:
    """Rows: name, start and end (days from the index date), text, before."""
    y = alt.Y("name:N", sort=None, title=None, axis=alt.Axis(ticks=False, domain=False, labelPadding=8))
    base = alt.Chart(ROWS).encode(y=y)
    x = alt.X("start:Q", title="Days from the index date", scale=alt.Scale(nice=False))
    colour = either(alt.ColorValue, GREY, {"datum.before": BLUE})
    text = base.encode(x=alt.XDatum(0), text="text:N")
    return alt.layer(
        base.mark_bar(height=20).encode(x=x.axis(grid=False, tickCount=6), x2="end:Q", color=colour),
        text.transform_filter("datum.before").mark_text(align="left", dx=8),
        text.transform_filter("!datum.before").mark_text(align="right", dx=-8),
        alt.Chart(alt.sequence(0, 1)).mark_rule(color=INK, strokeWidth=1.5).encode(x=alt.XDatum(0)),
    ).properties(width=WIDTH - 140, height=alt.Step(28))
