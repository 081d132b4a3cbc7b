"""The report: one HTML file that needs nothing else."""

import os
import re
import subprocess
import sys
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from hashlib import sha256
from html import escape
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from hdps_duck.errors import InputError
from hdps_duck.folders import replace_text
from hdps_duck.formats import MASKED
from hdps_duck.report.blocks import Figure, Verdict
from hdps_duck.report.contents import Chapter, contents, view_of
from hdps_duck.report.view import View
from hdps_duck.report.wording import ABOUT
from hdps_duck.results.folder import OutputFolder
from hdps_duck.results.result import Result

PRINT_VEGA = (
    "import sys, vl_convert as v; sys.stdout.buffer.write(v.javascript_bundle('window.vegaEmbed ="
    " vegaEmbed').encode())"
)
# The last line of a report holds a digest of the rest, which shows whether the report was edited.
STAMP = "<!-- Drawn by hdps-duck: {} -->\n"
# What a cell may hold in a column of numbers.
NUMERIC = re.compile(r"(?:[\W\d]|to|of|pass|fail|masked|withheld|reference|not estimable|not run)*")


def write_report(result: Result, path: Path) -> None:
    """Draw a result from its tables alone, with small counts masked."""
    if os.path.lexists(path) and not _may_replace(path, result):
        raise InputError(
            f"{path} exists, and is not a report that may be replaced: it is another kind of file, "
            "was edited, or belongs to another run. It is left alone. Choose another name with --out."
        )
    _vega_bundle()  # starts it, so that it is made while the sections are
    view = view_of(result)
    replace_text(path, _stamped(render_page(view, contents(view)) + "\n"))


def _may_replace(path: Path, result: Result) -> bool:
    """Whether a file is a report that nobody would miss.

    Among a run's own files, only the report of this same run is. Any other file must be an unedited report.
    """
    folder = OutputFolder(path.parent)
    if path.name in folder.own_files():
        run = folder.read_manifest() or {}
        is_same_run = all(run.get(key) == result.run[key] for key in ("finished", "blind", "study"))
        return is_same_run and path.name == "report.html"
    if path.is_symlink() or not path.is_file():
        return False
    try:
        with path.open(encoding="utf-8") as file:
            start = file.read(100)
            text = start + file.read() if "<!doctype html>" in start else ""  # a data file is not read on
    except (OSError, UnicodeError):
        return False
    return text == _stamped(text[: -len(_stamped(""))])


def _stamped(page: str) -> str:
    return page + STAMP.format(sha256(page.encode()).hexdigest())


@dataclass(frozen=True)
class Page:
    """What a page has beside its chapters: its heading, and the choices of its switches."""

    title: str
    note: str
    cautions: list[str]
    targets: list[str]
    comparator: str
    outcomes: list[str]

    def render(self, chapters: list[Chapter]) -> str:
        template, figures = templates().get_template("page.html"), EmbeddedFigures()
        return template.render(
            page=self, chapters=chapters, charts=figures, asset=_asset, vega=_vega_bundle().result
        )


def render_page(view: View, chapters: list[Chapter]) -> str:
    note = f"Run on {view.run['finished'][:10]} with hdps-duck {view.run['versions']['hdps-duck']}."
    if view.rounded:
        note += (
            f" Counts are rounded to a multiple of {view.rounded_to}, and those below {view.least_shown} are"
            f" masked. An estimate marked {ABOUT} follows the rounded counts; Methods says what else does."
        )
    cautions = ["Small counts are not masked."] * (not view.rounded)
    cautions += ["Blind: every estimate is withheld."] * view.blind
    return Page(view.study.name, note, cautions, view.targets, view.comparator, view.outcomes).render(
        chapters
    )


@cache
def templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("hdps_duck.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    environment.filters |= {
        "kind": lambda block: type(block).__name__,
        "text_columns": _text_columns,
        "body": _body,
    }
    return environment


def _text_columns(cells: pd.DataFrame) -> list[bool]:
    """Which columns hold words, by their first rows. The others are aligned and sorted as numbers."""
    return [
        heading in ("Code", "Diagnostics") or not all(NUMERIC.fullmatch(text) for text in column)
        for heading, column in zip(cells.columns, cells.head(50).to_numpy().T, strict=True)
    ]


def _body(cells: pd.DataFrame, is_text: list[bool]) -> Markup:
    """The rows of a table. The end tags that HTML makes optional are left out, to keep the page small."""
    starts = ["<td class=t>" if words else "<td>" for words in is_text]
    rows = ("".join(map(_cell, starts, row)) for row in cells.to_numpy())
    return Markup("".join(f"\n<tr>{row}" for row in rows))


def _cell(start: str, text: str) -> str:
    if isinstance(text, Verdict):
        return f'{start}<span class="verdict {escape(text.result.replace(" ", "-"))}">{escape(text)}</span>'
    return f"<td class=m>{text}" if text == MASKED and start == "<td>" else start + escape(text)


def _asset(name: str) -> Markup:
    return Markup((Path(__file__).parent / "templates" / name).read_text(encoding="utf-8"))


@cache
def _vega_bundle() -> Future[Markup]:
    """Vega, Vega-Lite and Vega-Embed, as vl-convert carries them.

    Bundling them takes seconds and blocks every Python thread meanwhile, so another process does it.
    """
    command = [sys.executable, "-P", "-c", PRINT_VEGA]
    errors = subprocess.PIPE  # Ctrl-C reaches that process too, and its traceback is not for the terminal
    return ThreadPoolExecutor(1).submit(
        lambda: Markup(subprocess.check_output(command, stderr=errors).decode())
    )


class EmbeddedFigures:
    """The specs and data of the figures that the template has placed. `page.js` puts them together again.

    Comparisons and outcomes repeat most of these, so each spec, column and text is stored once. They are not
    compressed, since whoever checks a page for disclosure must be able to search it.
    """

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
        """Store a column, and return its number. One of text is stored as positions in `texts`."""
        column: Any = values
        if all(isinstance(value, str | None) for value in values):
            column = {"texts": [self._texts.setdefault(value, len(self._texts)) for value in values]}
        return self._columns.setdefault(repr(column), (len(self._columns), column))[0]
