"""The figures' specs and data as the page embeds them. `page.js` puts them together again.

Comparisons and outcomes repeat most of these, so each spec, column and text is stored once. They are not
compressed, since whoever checks a page for disclosure must be able to search it.
"""

from typing import Any

from hdps_duck.report.blocks import Figure


class Embedded:
    """The figures that the template has placed so far."""

    def __init__(self) -> None:
        self._specs: dict[int, dict[str, Any]] = {}
        self._texts: dict[Any, int] = {}
        self._columns: dict[str, tuple[int, Any]] = {}
        self._figures: list[dict[str, Any]] = []

    def add(self, figure: Figure) -> int:
        """Store a figure, and return its number."""
        self._specs.setdefault(id(figure.chart), figure.chart)
        columns = zip(figure.rows.columns, zip(*figure.values(), strict=True), strict=False)
        self._figures.append(
            {
                "spec": list(self._specs).index(id(figure.chart)),
                "columns": {name: self._column(values) for name, values in columns},
            }
        )
        return len(self._figures) - 1

    def data(self) -> dict[str, Any]:
        return {
            "specs": list(self._specs.values()),
            "texts": list(self._texts),
            "columns": [column for _, column in self._columns.values()],
            "figures": self._figures,
        }

    def _column(self, values: tuple[Any, ...]) -> int:
        """A column of text is stored as places in `texts`, and any other as it is."""
        column: Any = values
        if all(isinstance(value, str | None) for value in values):
            column = {"texts": [self._texts.setdefault(value, len(self._texts)) for value in values]}
        return self._columns.setdefault(repr(column), (len(self._columns), column))[0]
