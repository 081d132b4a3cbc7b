"""The look and the pieces that all charts share.

A chart is an Altair definition that reads the named data `ROWS`, so one serves every comparison and outcome.
Its docstring lists the columns that it reads. Users' text belongs in those rows or in a title, and never in
a Vega expression.

No label is ever cut, so no mark, axis or legend may set a `limit`. A text that can be long goes through
`wording.wrapped`, and a chart with a label beside each row lays them out with `in_rows` and `row_labels`.
"""

import math
from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import cache
from typing import Any

import altair as alt
import numpy as np
import pandas as pd
from altair.utils.schemapi import debug_mode

from hdps_duck.report.blocks import Figure
from hdps_duck.report.wording import wrapped

ROWS = alt.NamedData("rows")
# A figure is printed 16 cm wide. With its axes it has about 700 pixels, which makes its text about 8 points.
WIDTH = 640
TALLEST = 780  # of the rows of one figure, so that a sheet holds them with their caption
LETTER, LINE = 6, 14  # the width of an ordinary letter and the height of a line, in pixels
INK, GREY, LIGHT, GRID = "#1d2733", "#7b8794", "#c3cad3", "#edf0f3"
BLUE, ORANGE, RED, GREEN, PURPLE = "#0b63a8", "#e08a00", "#c8401a", "#00876c", "#8a4f9e"
ARM_COLOURS = (RED, BLUE)  # target, comparator
FONT = "Arial, Liberation Sans, Helvetica, sans-serif"
_TEXT = {"labelFontSize": 12, "titleFontSize": 12, "labelColor": INK, "titleColor": INK}
_TEXT |= {"labelLimit": 0, "titleLimit": 0}  # which means that there is none
CONFIG = {
    "font": FONT,
    "background": "white",
    "lineBreak": "\n",
    "view": {"stroke": None},
    "axis": _TEXT | {"titleFontWeight": "normal", "titlePadding": 8, "gridColor": GRID},
    "legend": _TEXT | {"orient": "top", "title": None, "symbolOpacity": 1, "symbolLimit": 0},
    "header": _TEXT | {"labelFontWeight": "bold", "title": None},
    "text": {"fontSize": 12, "color": INK, "lineHeight": LINE},
}

PANEL = WIDTH // 2 - 30  # the width of each of two panels side by side


def chart(build: Callable[..., Any]) -> Callable[..., dict[str, Any]]:
    """Make a function that returns a chart return its Vega-Lite spec, built once for the same arguments.

    Altair's validation takes longer than the rest of the report, so it is left to the tests.
    """

    @cache
    def spec(*arguments: Hashable) -> dict[str, Any]:
        with debug_mode(False):
            return build(*arguments).to_dict(validate=False) | {"config": CONFIG}

    return spec


ROW = alt.Y("y:Q", scale=None, axis=None)  # places a mark in the row that `in_rows` gave it


def in_rows(rows: pd.DataFrame, label: str, width: int, gap: int = 8) -> tuple[pd.DataFrame, int]:
    """Lays rows out from the top down, each as high as its label needs when that is `width` pixels wide.

    Returns the rows with `lines` (the wrapped label) and `y` (the middle of the row), and the chart's height.
    """
    lines = [wrapped(text, width // LETTER) for text in rows[label]]
    heights = np.array([LINE * (text.count("\n") + 1) + gap for text in lines], int)
    return rows.assign(lines=lines, y=heights.cumsum() - heights // 2), int(heights.sum())


def row_figures(
    name: str,
    title: str,
    chart_of_height: Callable[[int], dict[str, Any]],
    points: pd.DataFrame,
    note: str,
    *,
    label: str,
    width: int,
    gap: int = 3,
) -> Iterator[Figure]:
    """A figure in which the points with the same `label` share a row, in parts if no sheet would hold it."""
    labels, height = in_rows(points[[label]].drop_duplicates(), label, width, gap)
    total = math.ceil(height / TALLEST)
    sheets = (labels["y"] * total // height).to_numpy()
    for sheet in np.unique(sheets):
        own, height = in_rows(labels[sheets == sheet], label, width, gap)
        placed = points.merge(own, on=label)
        placed["lines"] = placed["lines"].mask(placed[label].duplicated())  # so that it is written once
        part = f" (part {sheet + 1} of {total})" * (total > 1)
        yield Figure(name, title + part, chart_of_height(height), placed, note)


def row_labels(**mark: Any) -> alt.Chart:
    """The labels of the rows that `in_rows` laid out. By default they end just left of the chart."""
    centred = alt.ExprRef(f"(1 - length(split(datum.lines, '\\n'))) * {LINE / 2}")
    settings: dict[str, Any] = {"align": "right", "x": -8} | mark
    labels = alt.Chart(ROWS).mark_text(**settings, dy=centred)
    return labels.transform_filter("datum.lines").encode(y=ROW, text="lines:N")


def legend_text(names: Iterable[str]) -> list[str]:
    """Names that are wrapped for a legend of two columns, or for the heading of one of two panels."""
    return [wrapped(name, 42) for name in names]


def legend_of(names: tuple[str, ...]) -> alt.Legend:
    """A legend with as many columns of these wrapped names as the chart has room for."""
    longest = max(len(line) for name in names for line in name.split("\n"))
    return alt.Legend(columns=WIDTH // (LETTER * longest + 40), symbolType="circle")


def spaced(ticks: tuple[float, ...], span: tuple[float, float], width: int) -> tuple[float, ...]:
    """The ticks of a narrow log axis that have room for a label. That at 1 comes first, then the others."""
    kept: list[float] = []
    for tick in sorted(ticks, key=lambda tick: tick != 1):
        least = 26 * math.log(span[1] / span[0]) / width
        if span[0] <= tick <= span[1] and all(abs(math.log(tick / other)) > least for other in kept):
            kept.append(tick)
    return tuple(sorted(kept))


def reference(*, dashed: bool = False, **position: float) -> alt.Chart:
    """A line at `x` or `y`, or from (x, y) to (x2, y2)."""
    line = alt.Chart(alt.sequence(0, 1)).mark_rule(color=GREY, strokeDash=[4, 3] if dashed else [1, 0])
    channels = {"x": alt.XDatum, "y": alt.YDatum, "x2": alt.X2Datum, "y2": alt.Y2Datum}
    return line.encode(*(channels[name](value) for name, value in position.items()))


def either(channel: Any, otherwise: str, cases: dict[str, str]) -> Any:
    """A channel, such as `alt.ColorValue`, with the value of the first case whose expression holds.

    `alt.when` does the same, but is many times slower.
    """
    return channel(otherwise, condition=[{"test": test, "value": value} for test, value in cases.items()])


def axis_at(values: tuple[float, ...], **more: Any) -> alt.Axis:
    """An axis with these ticks, less the labels that would overlap."""
    return alt.Axis(values=list(values), labelOverlap="greedy", labelSeparation=6, **more)


def arm_colour() -> alt.Color:
    """Colours by the column `arm`. The rows must give the target first, and wrap it with `legend_text`."""
    return alt.Color("arm:N", sort=None, scale=alt.Scale(range=list(ARM_COLOURS)))


def styles(field: str, looks: dict[str, tuple[str, str]]) -> dict[str, Any]:
    """A colour and a shape for each value of a field, so that a figure also reads in black and white."""
    colours, shapes = zip(*looks.values(), strict=True)
    return {
        "color": alt.Color(f"{field}:N", scale=alt.Scale(domain=list(looks), range=list(colours))),
        "shape": alt.Shape(f"{field}:N", scale=alt.Scale(domain=list(looks), range=list(shapes))),
    }


def hover(**titles: str) -> list[alt.Tooltip]:
    """The details shown on hover: a title for each column."""
    return [alt.Tooltip(f"{column}:N", title=title) for column, title in titles.items()]


def two_column_panels(layers: Any, field: str, height: int, order: tuple[str, ...] = ()) -> Any:
    """Repeats a chart for each value of a field, two to a row."""
    facet = alt.Facet(f"{field}:N", sort=list(order) or None, title=None)
    panels = layers.properties(width=PANEL, height=height).facet(facet, data=ROWS, columns=2, spacing=28)
    return panels.resolve_axis(x="independent")


def log_axis(field: str, title: str, ticks: tuple[float, ...], **scale: Any) -> dict[str, Any]:
    """The arguments of `alt.X` or `alt.Y` for a ratio on the log scale."""
    axis = axis_at(ticks, format="~g")
    return {
        "shorthand": f"{field}:Q",
        "title": title,
        "axis": axis,
        "scale": alt.Scale(type="log", nice=False, **scale),
    }


@chart
def calibration_chart(predicted: str, observed: str) -> Any:
    """Observed against predicted values. Rows: analysis (the panel), predicted, observed."""
    base = alt.Chart().encode(x=alt.X("predicted:Q", title=predicted, axis=alt.Axis(tickCount=5)))
    y = alt.Y("observed:Q", title=observed, axis=alt.Axis(tickCount=5))
    points = base.mark_point(filled=True, size=55, opacity=1, color=BLUE)
    ideal = base.mark_line(color=GREY, strokeDash=[4, 3], strokeWidth=1).encode(y="predicted:Q")
    details = hover(predicted="Predicted", observed="Observed")
    return two_column_panels(alt.layer(points.encode(y=y, tooltip=details), ideal), "analysis", 240)
