"""How a topic declares its section of the report. The least that it can write is one line:

    SECTION = Section("Visits", [plain_table("visits")])

A part of its own is a function that reads a `View` and yields blocks, under the decorator `part`.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import pandas as pd

from hdps_duck import formats
from hdps_duck.report import wording
from hdps_duck.report.blocks import Block, Panel, Table, cell
from hdps_duck.report.view import View
from hdps_duck.tables import declared_tables, same_rows

# A part is built once for the study, for each outcome, or for each sample (a comparison and an outcome).
Scope = Literal["study", "outcome", "sample"]
Build = Callable[[View], Iterable[Block]]
ANALYSES_AND_ARMS = ("target", "comparator", "analysis", "n_target", "n_comparator")  # of `estimates`


@dataclass(frozen=True)
class Part:
    """A piece of a section. It is skipped wherever one of the tables that it `needs` has no rows."""

    build: Build
    scope: Scope | None  # None follows the key columns of the first table that it needs
    needs: tuple[str, ...] = ()
    reads: Mapping[str, Sequence[str]] | None = None  # what `reads_no_outcome` declared

    def panels(self, study: View) -> Iterator[Panel]:
        """The blocks of each view. An outcome that repeats the one before it gets the very same blocks."""
        last: dict[str, tuple[View, list[Block]]] = {}  # for each target
        for view in self._views(study):
            if not all(len(view[name]) for name in self.needs):
                continue
            if self.reads is None:
                blocks = list(self.build(view))
            else:
                if view.target not in last or not self._reads_the_same(last[view.target][0], view):
                    last[view.target] = view, list(self.build(self._without_outcome(view)))
                blocks = last[view.target][1]
            if blocks:
                yield Panel(view.outcome, view.target, blocks)

    def _views(self, study: View) -> Iterable[View]:
        scope = self.scope or _scope_of(study[self.needs[0]])
        if scope == "outcome":
            return (study.only("outcome", outcome) for outcome in study.outcomes)
        return study.samples if scope == "sample" else [study]

    def _declared(self, view: View) -> Iterator[tuple[str, pd.DataFrame, Sequence[str]]]:
        """Each table that it reads, with its rows and the columns that it reads."""
        for name, columns in (self.reads or {}).items():
            rows = view[name]
            yield name, rows, [each for each in columns or rows.columns if each in rows and each != "outcome"]

    def _reads_the_same(self, first: View, second: View) -> bool:
        return all(same_rows(rows, second[name], columns) for name, rows, columns in self._declared(first))

    def _without_outcome(self, view: View) -> View:
        """A view that has only what was declared, so that nothing of one outcome can show under another."""
        tables = {name: rows[list(columns)] for name, rows, columns in self._declared(view)}
        return replace(view, tables=tables, outcome="")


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


def reads_no_outcome(*tables: str, **columns: Sequence[str]) -> Callable[[Part], Part]:
    """Build a part once for all the outcomes in which what it reads is the same, as under a shared score.

    It may read the tables that it needs, these other `tables`, and of any table only the `columns` given.
    """

    def declare(built: Part) -> Part:
        whole = dict.fromkeys((*tables, *built.needs), ())
        return replace(built, reads={"estimates": ANALYSES_AND_ARMS, **whole, **columns})

    return declare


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
