"""The flow of patients, from the source to the primary analysis."""

import textwrap
from collections.abc import Iterator
from typing import Any

import altair as alt
import pandas as pd

from hdps_duck import formats
from hdps_duck.formats import MASKED
from hdps_duck.report.blocks import Block, Figure
from hdps_duck.report.charts import GREY, ROWS, chart, either
from hdps_duck.report.view import View, part
from hdps_duck.study.study import PRIMARY

BOX, ASIDE, GAP, LINE, PADDING = 330, 250, 16, 16, 14  # pixels
CHARACTERS = 50  # that fit on a line of a box


@part("sample", "attrition")
def flow_diagram(view: View) -> Iterator[Block]:
    rows = view["attrition"].reindex(columns=["analysis", "step", "arm", "patients", "removed"])
    primary = view.main_analyses[-1]
    rows = rows[rows["analysis"].isna() | (rows["analysis"] == primary)]
    rows = rows[rows["arm"].isna() | rows["arm"].isin([view.target, view.comparator])]
    name = "hdPS" if primary == PRIMARY else primary
    steps = [
        (
            step[:1].upper() + step[1:],
            arms.sort_values("arm", key=lambda arm: arm != view.target, kind="stable"),
        )
        for step, arms in rows.groupby("step", sort=False)
    ]
    shapes: list[dict[str, Any]] = []
    top = 0
    for position, (step, arms) in enumerate(steps, 1):
        kept, removed = step, "Removed"
        if arms["analysis"].notna().any():  # an analysis names its steps by whom they remove
            kept, removed = f"In the {name} analysis" if position == len(steps) else "Remaining", step
        top = _add_removed(view, shapes, removed, arms, top) if shapes else 0
        top = _add_box(
            shapes, "box", 0, top, [*textwrap.wrap(kept, CHARACTERS), *_counts(view, arms, "patients")]
        )
    if steps and steps[-1][1]["analysis"].isna().all():
        lines = [f"In the {name} analysis", *_counts(view, steps[-1][1], "patients")]
        top = _add_box(shapes, "box", 0, _add_arrow(shapes, top, top + 2 * GAP), lines)
    if shapes:
        chart = flow_chart(max(shape["x2"] for shape in shapes), top)
        yield Figure("attrition", f"Flow of patients, {view.versus}", chart, pd.DataFrame(shapes))


def _counts(view: View, arms: pd.DataFrame, column: str) -> list[str]:
    """Between two counts that round alike, fewer than `min_count` patients were removed."""
    texts = [view.count(value) for value in arms[column]]
    if column == "removed":
        few = f"<{view.study.report.base}"
        unknown = [MASKED if pd.isna(left) else few for left in arms["patients"]]
        texts = [formats.count(value) or text for value, text in zip(arms[column], unknown, strict=True)]
    return [
        f"{'All' if pd.isna(arm) else arm[:26]}: {text}" for arm, text in zip(arms["arm"], texts, strict=True)
    ]


def _add_box(shapes: list[dict[str, Any]], kind: str, left: int, top: int, lines: list[str]) -> int:
    bottom, width = top + PADDING + LINE * len(lines), BOX if kind == "box" else ASIDE
    shapes.append(
        {"part": kind, "x": left, "y": top, "x2": left + width, "y2": bottom, "text": "\n".join(lines)}
    )
    return bottom


def _add_arrow(shapes: list[dict[str, Any]], top: int, bottom: int) -> int:
    shapes.append({"part": "arrow", "x": BOX // 2, "y": top, "x2": BOX // 2, "y2": bottom - 4})
    return bottom


def _add_removed(view: View, shapes: list[dict[str, Any]], heading: str, arms: pd.DataFrame, top: int) -> int:
    """The box of those whom a step removed, beside the arrow that leads to the step."""
    if (arms["removed"].fillna(1) == 0).all():
        return _add_arrow(shapes, top, top + 2 * GAP)
    lines, middle = (
        [*textwrap.wrap(heading, CHARACTERS * ASIDE // BOX), *_counts(view, arms, "removed")],
        top + GAP,
    )
    _add_box(shapes, "aside", BOX + 2 * GAP, middle - (PADDING + LINE * len(lines)) // 2, lines)
    shapes.append({"part": "arrow", "x": BOX // 2, "y": middle, "x2": BOX + 2 * GAP - 4, "y2": middle})
    return _add_arrow(shapes, top, middle + GAP + 4)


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
