"""The flow of patients from the source to the analysis that gives the answer.

It is drawn as a chart, so that it is exported like any other figure.
"""

import textwrap
from collections.abc import Iterator
from typing import Any

import altair as alt
import pandas as pd

from hdps_duck import formats
from hdps_duck.formats import MASKED
from hdps_duck.report.blocks import Block, Figure
from hdps_duck.report.charts import GREY, ROWS, chart, either
from hdps_duck.report.section import part
from hdps_duck.report.view import View

BOX, ASIDE, GAP, LINE, PADDING = 330, 250, 16, 16, 14  # pixels
CHARACTERS = 50  # how many fit on a line of a box


@part("sample", "attrition")
def flow_diagram(view: View) -> Iterator[Block]:
    if not (steps := _steps(view)):
        return
    analysed = f"In the {'hdPS' if view.has_hdps else view.answer} analysis"
    flow = _Flow()
    for position, (step, arms) in enumerate(steps, 1):
        kept, removed = step, "Removed"
        if arms["analysis"].notna().any():  # an analysis names its steps by whom they remove
            kept, removed = analysed if position == len(steps) else "Remaining", step
        if position > 1 and (arms["removed"].fillna(1) == 0).all():
            flow.add_arrow()
        elif position > 1:
            flow.add_removal([*textwrap.wrap(removed, CHARACTERS * ASIDE // BOX), *_removed(view, arms)])
        flow.add_box([*textwrap.wrap(kept, CHARACTERS), *_remaining(view, arms)])
    _, arms = steps[-1]
    if arms["analysis"].isna().all():  # the analysis removed nobody, and so has no box yet
        flow.add_arrow()
        flow.add_box([analysed, *_remaining(view, arms)])
    drawing = flow_chart(max(shape["x2"] for shape in flow.shapes), flow.bottom)
    yield Figure("attrition", f"Flow of patients, {view.versus}", drawing, pd.DataFrame(flow.shapes))


def _steps(view: View) -> list[tuple[str, pd.DataFrame]]:
    """The steps of the cohort and then those of the answer's analysis, each with its rows, target first."""
    rows = view["attrition"].reindex(columns=["analysis", "step", "arm", "patients", "removed"])
    rows = rows[rows["analysis"].isna() | (rows["analysis"] == view.answer)]
    rows = rows[rows["arm"].isna() | rows["arm"].isin([view.target, view.comparator])]
    steps = []
    for step, arms in rows.groupby("step", sort=False):
        ordered = arms.sort_values("arm", key=lambda arm: arm != view.target, kind="stable")
        steps.append((step[:1].upper() + step[1:], ordered))
    return steps


def _remaining(view: View, arms: pd.DataFrame) -> list[str]:
    return [_line(row.arm, view.count(row.patients)) for row in arms.itertuples()]


def _removed(view: View, arms: pd.DataFrame) -> list[str]:
    """If the counts before and after a step round alike, it removed fewer than they are rounded to."""
    few = f"<{view.rounded_to}"
    return [
        _line(row.arm, formats.count(row.removed) or (MASKED if pd.isna(row.patients) else few))
        for row in arms.itertuples()
    ]


def _line(arm: Any, count: str | None) -> str:
    return f"{'All' if pd.isna(arm) else arm[:26]}: {count}"


class _Flow:
    """The shapes of the diagram, which grows downwards."""

    def __init__(self) -> None:
        self.shapes: list[dict[str, Any]] = []
        self.bottom = 0

    def add_box(self, lines: list[str]) -> None:
        self._add_text("box", 0, self.bottom, BOX, lines)
        self.bottom += _height(lines)

    def add_arrow(self, length: int = 2 * GAP) -> None:
        self._add_line(self.bottom, BOX // 2, self.bottom + length - 4)
        self.bottom += length

    def add_removal(self, lines: list[str]) -> None:
        """An arrow down, with a branch to a box at the side for the patients who were removed."""
        left, middle = BOX + 2 * GAP, self.bottom + GAP
        self._add_text("aside", left, middle - _height(lines) // 2, ASIDE, lines)
        self._add_line(middle, left - 4, middle)
        self.add_arrow(2 * GAP + 4)

    def _add_text(self, kind: str, left: int, top: int, width: int, lines: list[str]) -> None:
        corners = {"x": left, "y": top, "x2": left + width, "y2": top + _height(lines)}
        self.shapes.append({"part": kind, **corners, "text": "\n".join(lines)})

    def _add_line(self, y: int, x2: int, y2: int) -> None:
        self.shapes.append({"part": "arrow", "x": BOX // 2, "y": y, "x2": x2, "y2": y2})


def _height(lines: list[str]) -> int:
    return PADDING + LINE * len(lines)


@chart
def flow_chart(width: int, height: int) -> Any:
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
