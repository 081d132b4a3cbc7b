"""What a report is made of: paragraphs, tables, figures and the headline, in panels and chapters.

Blocks know nothing of HTML. Every string is plain text, which whatever draws them must escape.
"""

import json
import math
import re
from collections import namedtuple
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import pandas as pd

from hdps_duck.formats import MASKED
from hdps_duck.report.wording import NOTHING, analysis_name, measure_name

# What a cell may hold in a column of numbers.
NUMERIC = re.compile(r"(?:[\W\d]|to|of|pass|fail|masked|withheld|reference|not estimable|not run)*")
# What `reference` writes. Unicode reserves these characters for a program's own use.
REFERENCE = re.compile("\ufdd0(.*?)\ufdd1(.*?)\ufdd2")


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Text:
    text: str
    warning: bool = False


@dataclass(frozen=True)
class Table:
    name: str  # names its file in the export
    title: str
    cells: pd.DataFrame  # holds text only, as `tabulate` makes it
    note: str = ""
    page_size: int = 0  # how many rows show at first; 0 for all
    label: str = ""  # such as `Table S2`, which `outline.numbered` fills in
    elsewhere: str = ""  # if there was no room for every row, a sentence that says where the others are
    ranked_by: tuple[str, ...] = ()  # the columns whose unrounded scores put the rows in their order

    @property
    def text_columns(self) -> list[bool]:
        """Which columns hold words, by their first rows. The others are aligned and sorted as numbers."""
        return [
            heading in ("Code", "Diagnostics") or not NUMERIC.fullmatch(" ".join(column))
            for heading, column in zip(self.cells.columns, self.cells.to_numpy()[:50].T, strict=True)
        ]


@dataclass(frozen=True)
class Figure:
    name: str  # names its files in the export
    title: str
    chart: dict[str, Any]  # what a function decorated with `charts.chart` returns
    rows: pd.DataFrame  # the page embeds all of it, so keep only the columns that the chart reads
    note: str = ""
    label: str = ""  # such as `Figure 1`, which `outline.numbered` fills in

    def columns(self) -> dict[str, list[Any]]:
        """The values of each column, as JSON can hold them."""
        return {str(name): _json_values(column) for name, column in self.rows.items()}

    def spec(self) -> dict[str, Any]:
        """The whole Vega-Lite spec, data included."""
        columns = self.columns()
        records = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
        return self.chart | {"datasets": {"rows": records}}


def _json_values(column: pd.Series) -> list[Any]:
    """Numbers keep four significant digits. A value that is missing or infinite is None."""
    if column.dtype.kind != "f":
        return json.loads(column.to_json(orient="values"))
    return [
        float(f"{value:.4g}") if math.isfinite(value) else None for value in column.astype(float).tolist()
    ]


class Link(str):
    """A text that leads to the view of an outcome and a target, or to a table of the view that is shown.

    In that table it leads to the row that has the same text in a cell, if there is one.
    """

    outcome: str
    target: str
    table: str

    def __new__(cls, text: str, outcome: str = "", target: str = "", table: str = "") -> "Link":
        link = super().__new__(cls, text)
        link.outcome, link.target, link.table = outcome, target, table
        return link


class Verdict(str):
    """A cell that is coloured by the result of a check: pass, fail or not run."""

    result: str

    def __new__(cls, result: str, text: str = "") -> "Verdict":
        verdict = super().__new__(cls, text or result)
        verdict.result = result
        return verdict


@dataclass(frozen=True)
class Failure:
    """Why a check failed, and what to do about it."""

    check: str
    cause: str  # ends where the links begin
    links: tuple[Link, ...]  # to the covariates behind it, or to the table that has the evidence
    remedy: str


@dataclass(frozen=True)
class Headline:
    """The answer of one comparison and outcome."""

    question: str
    answers: tuple[tuple[str, str, str], ...]  # measure, estimate, interval
    remark: str
    checks: tuple[tuple[str, Verdict, str], ...]  # name, result, value against limit
    failures: tuple[Failure, ...] = ()


Columns = dict[str, Callable[..., str | None]]  # each heading, and what it shows of a row
Block = Heading | Text | Table | Figure | Headline


@dataclass(frozen=True)
class Panel:
    """Blocks that show while the page's switches are on this outcome and target. An empty one matches any."""

    outcome: str
    target: str
    blocks: list[Block]


@dataclass(frozen=True)
class Chapter:
    """A section, as it was built for one result."""

    title: str
    panels: list[Panel]


def reference(name: str, otherwise: str = "not drawn for this run") -> str:
    """Stands for the labels of the tables and figures of this name, in which `*` matches any text.

    It may be used in a paragraph, in a note, and in the cells of a table of the whole study.
    """
    return f"\ufdd0{name}\ufdd1{otherwise}\ufdd2"


def tabulate(rows: pd.DataFrame, columns: Mapping[str, Callable[..., str | None]]) -> pd.DataFrame:
    """The cells of a table. Each heading comes with a function that gives its text for a row."""
    records = map(_row_type(tuple(rows.columns))._make, rows.to_numpy(object).tolist())
    cells = [[cell(row, show(row)) for show in columns.values()] for row in records]
    return pd.DataFrame(cells, columns=list(columns), dtype=object)


@lru_cache(1000)
def _row_type(columns: tuple[str, ...]) -> Any:
    """`itertuples` would make this type again for each table, which takes longer than a short table does."""
    return namedtuple("Row", columns, rename=True)


def cell(row: Any, text: str | None) -> str:
    """A cell without text says `masked` if its row lost a value to masking, and has a dash otherwise."""
    if isinstance(text, str):
        return text
    return MASKED if getattr(row, "masked", False) else NOTHING


# Columns that many tables have


def comparison_of(row: Any) -> str:
    return f"{row.target} vs {row.comparator}"


def analysis_of(row: Any) -> str:
    return analysis_name(row.analysis)


def measure_of(row: Any) -> str:
    return measure_name(row.measure, row.horizon_days)


def label_of(row: Any) -> str:
    """The label of a code, which is blank if the study gave it none."""
    return row.label if isinstance(row.label, str) else ""


KEY_COLUMNS: Columns = {"Comparison": comparison_of, "Analysis": analysis_of, "Measure": measure_of}
