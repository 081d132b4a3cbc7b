"""The report: one HTML file that needs nothing else."""

import os
import subprocess
import sys
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from hashlib import sha256
from html import escape
from pathlib import Path
from urllib.parse import quote, urlencode

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from hdps_duck.errors import InputError
from hdps_duck.folders import replace_text
from hdps_duck.formats import MASKED
from hdps_duck.report.blocks import Block, Chapter, Link, Verdict
from hdps_duck.report.contents import contents, view_of
from hdps_duck.report.documents.captions import opening_notes
from hdps_duck.report.embedding import EmbeddedFigures, EmbeddedPanels
from hdps_duck.report.overview import has_overview
from hdps_duck.report.view import View
from hdps_duck.results.folder import OutputFolder
from hdps_duck.results.result import Result

PRINT_VEGA = (
    "import sys, vl_convert as v; sys.stdout.buffer.write(v.javascript_bundle('window.vegaEmbed ="
    " vegaEmbed').encode())"
)
# The last line of a report holds a digest of the rest, which shows whether the report was edited.
STAMP = "<!-- Drawn by hdps-duck: {} -->\n"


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
        macros, figures = templates().get_template("blocks.html").module, EmbeddedFigures()

        def draw(block: Block) -> str:
            return vars(macros)["any"](block, figures)

        # The first choice of outcome is then the overview, which has no outcome's name.
        outcomes = [""] * has_overview(chapters) + self.outcomes
        panels = EmbeddedPanels(chapters, outcomes, self.targets, draw)
        return (
            templates()
            .get_template("page.html")
            .render(page=self, panels=panels, figures=figures, asset=_asset, vega=_vega_bundle().result)
        )


def render_page(view: View, chapters: list[Chapter]) -> str:
    page = Page(view.study.name, *opening_notes(view), view.targets, view.comparator, view.outcomes)
    return page.render(chapters)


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
        "link": _link,
        "body": _body,
    }
    return environment


def _body(cells: pd.DataFrame, is_text: list[bool]) -> Markup:
    """The rows of a table. The end tags that HTML makes optional are left out, to keep the page small."""
    starts = ["<td class=t>" if words else "<td>" for words in is_text]
    rows = ("".join(map(_cell, starts, row)) for row in cells.to_numpy())
    return Markup("".join(f"\n<tr>{row}" for row in rows))


def _cell(start: str, text: str) -> str:
    if isinstance(text, Verdict):
        return f'{start}<span class="verdict {escape(text.result.replace(" ", "-"))}">{escape(text)}</span>'
    if isinstance(text, Link):
        return f"{start}{_link(text)}"
    return f"<td class=m>{text}" if text == MASKED and start == "<td>" else start + escape(text)


def _link(link: Link) -> Markup:
    view = urlencode({"target": link.target, "outcome": link.outcome})
    return Markup('<a href="{}">{}</a>').format(f"#{quote(link.table)}" if link.table else f"?{view}", link)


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
