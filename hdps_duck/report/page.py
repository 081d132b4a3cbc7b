"""The report: one HTML file that needs nothing else."""

import os
import re
import subprocess
import sys
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from hashlib import sha256
from html import escape
from pathlib import Path

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from hdps_duck.errors import InputError
from hdps_duck.folders import replace_text
from hdps_duck.formats import MASKED
from hdps_duck.report.blocks import Verdict
from hdps_duck.report.contents import Chapter, contents, view_of
from hdps_duck.report.embedding import Embedded
from hdps_duck.report.view import View
from hdps_duck.results.folder import OutputFolder
from hdps_duck.results.result import Result

BUNDLE = (
    "import sys, vl_convert as v; sys.stdout.buffer.write(v.javascript_bundle('window.vegaEmbed ="
    " vegaEmbed').encode())"
)
# The last line of a report, with a digest of the rest, by which an unedited one is known.
STAMP = "<!-- Drawn by hdps-duck: {} -->\n"
NUMERIC = re.compile(r"(?:[\W\d]|to|of|pass|fail|masked|withheld|reference|not estimable|not run)*")


def write_report(result: Result, path: Path) -> None:
    """Draw a result from its tables alone, with small counts masked."""
    if os.path.lexists(path) and not _may_replace(path, result):
        raise InputError(
            f"{path} exists, and is not a report that may be replaced: it is another kind of file, "
            "was edited, or belongs to another run. It is left alone. Choose another name with --out."
        )
    _vega()
    view = view_of(result)
    replace_text(path, _stamped(render_page(view, contents(view)) + "\n"))


def _may_replace(path: Path, result: Result) -> bool:
    """Whether a file is the report in this result's own folder, or an unedited one that is in no run's."""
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


def render_page(view: View, chapters: list[Chapter]) -> str:
    page = templates().get_template("page.html")
    return page.render(view=view, chapters=chapters, charts=Embedded(), asset=_asset, vega=_vega().result)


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
    environment.filters |= {"kind": lambda block: type(block).__name__, "worded": _worded, "body": _body}
    return environment


def _worded(cells: pd.DataFrame) -> list[bool]:
    """Which columns hold words, by their first rows; the others are aligned and sorted as numbers."""
    return [
        heading in ("Code", "Diagnostics") or not all(NUMERIC.fullmatch(text) for text in column)
        for heading, column in zip(cells.columns, cells.head(50).to_numpy().T, strict=True)
    ]


def _body(cells: pd.DataFrame, worded: list[bool]) -> Markup:
    """The rows of a table, without the end tags that HTML lets go."""
    starts = ["<td class=t>" if words else "<td>" for words in worded]
    rows = ("".join(map(_cell, starts, row)) for row in cells.to_numpy())
    return Markup("".join(f"\n<tr>{row}" for row in rows))


def _cell(start: str, text: str) -> str:
    if isinstance(text, Verdict):
        return f'{start}<span class="verdict {escape(text.result.replace(" ", "-"))}">{escape(text)}</span>'
    return f"<td class=m>{text}" if text == MASKED and start == "<td>" else start + escape(text)


def _asset(name: str) -> Markup:
    return Markup((Path(__file__).parent / "templates" / name).read_text(encoding="utf-8"))


@cache
def _vega() -> Future[Markup]:
    """Vega, Vega-Lite and Vega-Embed, as vl-convert carries them.

    It takes seconds to bundle them and holds the interpreter meanwhile, so another process does that.
    """
    command = [sys.executable, "-P", "-c", BUNDLE]
    errors = subprocess.PIPE  # they are kept from the terminal, since Ctrl-C reaches that process too
    return ThreadPoolExecutor(1).submit(
        lambda: Markup(subprocess.check_output(command, stderr=errors).decode())
    )
