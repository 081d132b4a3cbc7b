"""What a section is made of. Every string is plain text, which the page escapes."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from hdps_duck.formats import MASKED, NOTHING, significant


@dataclass(frozen=True)
class Text:
    text: str
    warning: bool = False


@dataclass(frozen=True)
class Table:
    name: str  # of its exported file
    title: str
    cells: pd.DataFrame  # text; `tabulate` makes it
    note: str = ""
    page_size: int = 0  # how many rows show at first; 0 for all


@dataclass(frozen=True)
class Figure:
    name: str  # of its exported files
    title: str
    chart: dict[str, Any]  # what a function decorated with `charts.base.chart` returns
    rows: pd.DataFrame  # the chart's data, embedded whole, so keep only the columns that it reads
    note: str = ""

    def values(self) -> list[list[Any]]:
        """The rows, to four significant digits. A number that is missing or infinite is None."""
        short = {name: significant(self.rows[name], 4) for name in self.rows.select_dtypes("floating")}
        return json.loads(self.rows.assign(**short).to_json(orient="values", double_precision=12))

    def spec(self) -> dict[str, Any]:
        """The whole Vega-Lite spec, data included."""
        records = [dict(zip(self.rows.columns, row, strict=True)) for row in self.values()]
        return self.chart | {"datasets": {"rows": records}}


class Verdict(str):
    """A cell that is coloured by the result of a check: pass, fail or not run."""

    result: str

    def __new__(cls, result: str, text: str = "") -> "Verdict":
        verdict = super().__new__(cls, text or result)
        verdict.result = result
        return verdict


@dataclass(frozen=True)
class Headline:
    """The answer of one comparison and outcome."""

    question: str
    answers: tuple[tuple[str, str, str], ...]  # measure, estimate, interval
    remark: str
    checks: tuple[tuple[str, Verdict, str], ...]  # name, result, value against limit


Columns = dict[str, Callable[..., str | None]]  # each heading, and what it shows of a row
Block = Text | Table | Figure | Headline


def tabulate(rows: pd.DataFrame, columns: Mapping[str, Callable[..., str | None]]) -> pd.DataFrame:
    """A column for each heading, from a function of a row. Its None shows as masked, or as a dash."""
    cells = [
        [cell(row, show(row)) for show in columns.values()]
        for row in rows.itertuples(index=False, name="Row")
    ]
    return pd.DataFrame(cells, columns=list(columns), dtype=object)


def cell(row: Any, text: str | None) -> str:
    if isinstance(text, str):
        return text
    return MASKED if getattr(row, "masked", False) else NOTHING
