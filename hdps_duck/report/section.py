"""How a topic declares its section of the report. The least that it can write is one line:

    SECTION = Section("Visits", [plain_table("visits")])

A part of its own is a function that reads a `View` and yields blocks, under the decorator `part`.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import pandas as pd

from hdps_duck import formats
from hdps_duck.report import wording
from hdps_duck.report.blocks import Block, Table, cell
from hdps_duck.report.view import View
from hdps_duck.tables import declared_tables

# A part is built once for the study, for each outcome, or for each sample (a comparison and an outcome).
Scope = Literal["study", "outcome", "sample"]
Build = Callable[[View], Iterable[Block]]


@dataclass(frozen=True)
class Part:
    """A piece of a section. It is skipped wherever one of the tables that it `needs` has no rows."""

    build: Build
    scope: Scope | None  # None follows the key columns of the first table that it needs
    needs: tuple[str, ...] = ()

    def views(self, study: View) -> list[View]:
        """The views for which this part is built."""
        scope = self.scope or _scope_of(study[self.needs[0]])
        views = [study]
        if scope != "study":
            views = [study.only("outcome", outcome) for outcome in study.outcomes]
        if scope == "sample":
            views = [view.only("target", target) for view in views for target in view.targets]
        return [view for view in views if all(len(view[name]) for name in self.needs)]


@dataclass(frozen=True)
class Section:
    """What the module that `Topic.section` names must hold, as `SECTION`."""

    title: str
    parts: Sequence[Part]
    in_notebook: Sequence[Part] = ()  # the parts whose tables a notebook shows for a result
    last: bool = False  # whether it stays behind the topics that are registered later


def part(scope: Scope, *needs: str) -> Callable[[Build], Part]:
    """Make a `Part` of a function that yields blocks, for each view of this scope that has these tables."""
    return lambda build: Part(build, scope, needs)


def plain_table(name: str, title: str = "") -> Part:
    """A part that shows a declared table as it is shared, with masked cells marked and its description."""

    def build(view: View) -> Iterator[Block]:
        rows = view[name]
        # The page's switches already say which outcome and comparison are shown.
        implied = ["masked", *["outcome"] * bool(view.outcome), *["target", "comparator"] * bool(view.target)]
        shown = rows.head(view.room)
        cells = {
            _heading(column): [
                cell(row, _plain_text(column, value))
                for row, value in zip(shown.itertuples(), shown[column], strict=True)
            ]
            for column in rows.columns.drop(implied, errors="ignore")
        }
        caption = (title or _heading(name)) + f", {view.versus}" * bool(view.target)
        note = declared_tables()[name].description + wording.first_of(len(shown), len(rows))
        yield Table(
            name,
            caption,
            pd.DataFrame(cells, dtype=object),
            note,
            page_size=20,
            elsewhere=wording.elsewhere(len(shown), len(rows), name),
        )

    return Part(build, None, (name,))


def _scope_of(table: pd.DataFrame) -> Scope:
    if "outcome" not in table:
        return "study"
    return "sample" if "target" in table else "outcome"


def _heading(name: str) -> str:
    return name[:1].upper() + name[1:].replace("_", " ")


def _plain_text(column: str, value: Any) -> str | None:
    """A value of any type as text. A number keeps four significant digits, and is not padded with zeros."""
    if pd.isna(value):
        return None
    if column == "analysis":
        return wording.analysis_name(value)
    if pd.api.types.is_bool(value):
        return wording.yes_or_no(value)
    if not pd.api.types.is_number(value):
        return str(value)
    # Thousands are separated from 10,000 on, so that a year takes no comma.
    return formats.count(value) if abs(value) >= 9999.5 else f"{value:z.4g}".replace("-", formats.MINUS)
