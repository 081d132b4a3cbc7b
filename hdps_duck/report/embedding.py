"""How one page holds hundreds of views: whatever they repeat is stored once, and scripts put it together.

Nothing is compressed, since whoever checks a page for disclosure must be able to search it as plain text.
"""

import json
import re
from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import groupby
from typing import Any

from markupsafe import Markup

from hdps_duck.report.blocks import Block, Chapter, Figure, Panel
from hdps_duck.report.charts import CONFIG
from hdps_duck.report.overview import is_overview

ANY = -1  # in place of the number of an outcome or a target, for a panel that shows with every one


class _Numbered(dict[Any, int]):
    """Gives each distinct value a number, in the order in which they come."""

    def number(self, value: Hashable) -> int:
        return self.setdefault(value, len(self))


class EmbeddedPanels:
    """The panels of every view, which `views.js` shows in turn.

    Those of the first view stand in the page as they are, so that it reads without scripts. Of the others,
    each distinct line of HTML, such as a row of a table or a note, is stored once.
    """

    def __init__(
        self, chapters: list[Chapter], outcomes: list[str], targets: list[str], draw: Callable[[Block], str]
    ) -> None:
        self.outcomes = outcomes
        self._targets, self._draw = targets, draw
        self._drawn: dict[int, str] = {}  # by the block's identity, since panels may share one
        self._lines, self._blocks = _Numbered(), _Numbered()
        self._stored: list[list[Any]] = []
        # The title of each chapter, with the place and the HTML of each panel of the first view.
        self.first_view = [(chapter.title, self._add(chapter)) for chapter in chapters]

    def _add(self, chapter: Chapter) -> list[tuple[int, Markup]]:
        stored, first = [], []
        for place, panel in enumerate(chapter.panels):
            view, blocks = self._view_of(panel), list(map(self._html, panel.blocks))
            if max(view) <= 0 and (self.outcomes[0] or view[1] == ANY):
                first.append((place, Markup("\n".join(blocks))))
                blocks = []
            stored.append([*view, *map(self._block_number, blocks)])
        self._stored.append(stored)
        return first

    def _view_of(self, panel: Panel) -> tuple[int, int]:
        has_outcome = panel.outcome or any(map(is_overview, panel.blocks))
        return (
            self.outcomes.index(panel.outcome) if has_outcome else ANY,
            self._targets.index(panel.target) if panel.target else ANY,
        )

    def _html(self, block: Block) -> str:
        if id(block) not in self._drawn:
            self._drawn[id(block)] = str(self._draw(block)).strip()
        return self._drawn[id(block)]

    def _block_number(self, html: str) -> int:
        """A browser reads a carriage return as the end of a line too."""
        return self._blocks.number(tuple(map(self._lines.number, re.split(r"\r\n?|\n", html))))

    def lines(self) -> Markup:
        """The lines, in which a tab starts a cell of numbers and a bar one of words.

        Users' text is escaped in them, so it cannot end the element that holds them.
        """
        text = "\n".join(self._lines).replace("\t", "&#9;").replace("|", "&#124;")
        return Markup(text.replace("<td>", "\t").replace("<td class=t>", "|"))

    def data(self) -> dict[str, Any]:
        """For each chapter its panels, as an outcome, a target and blocks; and for each block its lines."""
        return {"chapters": self._stored, "blocks": list(map(_as_steps, self._blocks))}


def _as_steps(numbers: Sequence[int]) -> list[int]:
    """The first number, and then the step to each next one, which mostly takes a single digit."""
    return [after - before for before, after in zip((0, *numbers), numbers, strict=False)]


class EmbeddedFigures:
    """The specs and data of the figures, for `figures.js`. Each spec, column and text is stored once."""

    def __init__(self) -> None:
        self._specs, self._texts, self._columns, self._layouts, self._figures = (
            _Numbered() for _ in range(5)
        )
        self._spec_texts: dict[int, tuple[str, dict[str, Any]]] = {}  # by identity, with the chart kept alive

    def add(self, figure: Figure) -> int:
        """Store a figure, and return its number."""
        columns = figure.columns()
        parts = self._spec(figure.chart), self._layouts.number(tuple(columns))
        return self._figures.number((*parts, *map(self._column, columns.values())))

    def data(self) -> dict[str, Any]:
        """A figure is the number of its spec, that of its columns' names, and that of each column."""
        return {
            "config": CONFIG,
            "specs": list(map(json.loads, self._specs)),
            "layouts": list(self._layouts),
            "texts": list(self._texts),
            "columns": list(map(json.loads, self._columns)),
            "figures": list(self._figures),
        }

    def _spec(self, chart: dict[str, Any]) -> int:
        if id(chart) not in self._spec_texts:
            own = {key: value for key, value in chart.items() if value is not CONFIG}
            self._spec_texts[id(chart)] = json.dumps(own), chart
        return self._specs.number(self._spec_texts[id(chart)][0])

    def _column(self, values: list[Any]) -> int:
        """A column of text is stored as positions in `texts`."""
        if all(isinstance(value, str | None) for value in values):
            return self._columns.number(json.dumps({"texts": _in_runs(map(self._texts.number, values))}))
        return self._columns.number(json.dumps(_in_runs(values)))


def _in_runs(values: Iterable[Any]) -> list[Any]:
    """The values, with a pair of a value and its count in place of three or more in a row."""
    runs = (list(run) for _, run in groupby(values, key=repr))
    return [each for run in runs for each in (run if len(run) < 3 else [[run[0], len(run)]])]
