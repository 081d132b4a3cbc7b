"""The flow of patients from the source to the analysis that gives the answer.

It is drawn as a chart, so that it is exported like any other figure.
"""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import altair as alt
import pandas as pd

from hdps_duck import formats
from hdps_duck.formats import MASKED
from hdps_duck.report.blocks import Block, Figure
from hdps_duck.report.charts import GREY, LINE, ROWS, chart, either
from hdps_duck.report.section import part, reads_no_outcome
from hdps_duck.report.view import View
from hdps_duck.report.wording import wrapped

BOX, ASIDE, GAP, PADDING, MARGIN = 370, 270, 11, 12, 10  # pixels
WHOLE = BOX + 32 + ASIDE
LETTER = 6.4  # the pixels to allow for a letter, a little more than most take, so that none leaves its box
LONGEST_ARM = 24  # letters. Longer names are written out once, above the boxes.


@reads_no_outcome()
@part("sample", "attrition")
def flow_diagram(view: View) -> Iterator[Block]:
    if not (steps := _steps(view)):
        return
    analysed = f"In the {'hdPS' if view.has_hdps else view.answer} analysis"
    flow, names = _Flow(), {view.target: view.target, view.comparator: view.comparator}
    if max(map(len, names)) > LONGEST_ARM:
        names = {view.target: "Target", view.comparator: "Comparator"}
        flow.add_key([f"{short}: {arm}" for arm, short in names.items()])
    for position, (step, arms) in enumerate(steps, 1):
        kept, removed = step, "Removed"
        if arms["analysis"].notna().any():  # an analysis names its steps by whom they remove
            kept, removed = analysed if position == len(steps) else "Remaining", step
        if position > 1 and (arms["removed"].fillna(1) == 0).all():
            flow.add_arrow()
        elif position > 1:
            flow.add_removal(removed, _removed(view, arms, names))
        flow.add_box(kept, _remaining(view, arms, names))
    _, arms = steps[-1]
    if arms["analysis"].isna().all():  # the analysis removed nobody, and so has no box yet
        flow.add_arrow()
        flow.add_box(analysed, _remaining(view, arms, names))
    shapes = pd.DataFrame(flow.shapes)
    note = f"Counts are rounded to a multiple of {view.rounded_to}." * view.rounded
    drawing = flow_chart(WHOLE, int(shapes["y2"].max()))
    yield Figure("attrition", f"Flow of patients, {view.versus}", drawing, shapes, note)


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


def _remaining(view: View, arms: pd.DataFrame, names: Mapping[str, str]) -> list[str]:
    return _by_arm(arms, map(view.count, arms["patients"]), names)


def _removed(view: View, arms: pd.DataFrame, names: Mapping[str, str]) -> list[str]:
    """If the counts before and after a step round alike, it removed fewer than they are rounded to."""
    few = f"<{view.rounded_to}"
    counts = (
        formats.count(row.removed) or (MASKED if pd.isna(row.patients) else few) for row in arms.itertuples()
    )
    return _by_arm(arms, counts, names)


def _by_arm(arms: pd.DataFrame, counts: Iterable[str | None], names: Mapping[str, str]) -> list[str]:
    return [f"{names.get(arm, 'All')}: {count}" for arm, count in zip(arms["arm"], counts, strict=True)]


class _Flow:
    """The shapes of the diagram, which grows downwards."""

    def __init__(self) -> None:
        self.shapes: list[dict[str, Any]] = []
        self._bottom = 0  # of the last box or arrow
        self._aside_bottom = 0

    def add_key(self, texts: list[str]) -> None:
        self._bottom = self._add_text("key", 0, 0, WHOLE, _lines(texts, WHOLE)) + GAP
        self._aside_bottom = self._bottom

    def add_box(self, title: str, counts: list[str]) -> None:
        self._bottom = self._add_text("box", 0, self._bottom, BOX, _titled(title, counts, BOX))

    def add_arrow(self, length: int = 2 * GAP) -> None:
        self._add_line(self._bottom, BOX // 2, self._bottom + length - 4)
        self._bottom += length

    def add_removal(self, title: str, counts: list[str]) -> None:
        """An arrow down, with a branch to a box at the side. The arrow grows if that box needs the room."""
        left, lines = WHOLE - ASIDE, _titled(title, counts, ASIDE)
        half = _height(lines) // 2
        middle = max(self._bottom + GAP - 2, self._aside_bottom + 6 + half)
        self._aside_bottom = self._add_text("aside", left, middle - half, ASIDE, lines)
        self._add_line(middle, left - 4, middle)
        self.add_arrow(middle - self._bottom + GAP + 2)

    def _add_text(self, kind: str, left: int, top: int, width: int, lines: list[str]) -> int:
        """Returns the bottom of the shape."""
        corners = {"x": left, "y": top, "x2": left + width, "y2": top + _height(lines)}
        self.shapes.append({"part": kind, **corners, "text": "\n".join(lines)})
        return corners["y2"]

    def _add_line(self, y: int, x2: int, y2: int) -> None:
        self.shapes.append({"part": "arrow", "x": BOX // 2, "y": y, "x2": x2, "y2": y2})


def _lines(texts: list[str], width: int) -> list[str]:
    return [line for text in texts for line in wrapped(text, int((width - 2 * MARGIN) / LETTER)).split("\n")]


def _titled(title: str, counts: list[str], width: int) -> list[str]:
    """The counts of both arms share a line if they fit, which keeps a long flow within one page."""
    together = _lines(["; ".join(counts)], width)
    return _lines([title], width) + (together if len(together) == 1 else _lines(counts, width))


def _height(lines: list[str]) -> int:
    return PADDING + LINE * len(lines)


@chart
def flow_chart(width: int, height: int) -> Any:
    """Rows, in pixels: part (key, box, aside or arrow), x, y, x2, y2, text."""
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
        boxes.mark_text(align="left", baseline="top", dx=MARGIN, dy=PADDING // 2 + 1).encode(text="text:N"),
    ).properties(width=width, height=height)
