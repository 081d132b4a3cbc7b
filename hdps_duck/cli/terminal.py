"""Progress and results in a terminal. Users' text is printed as it is, never read as markup."""

from __future__ import annotations

import logging
import math
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from hdps_duck.progress import log
from hdps_duck.registry import on_first_use

if TYPE_CHECKING:
    import pandas as pd

    from hdps_duck.results.result import Result


LOG_INTERVAL = 2.0  # the shortest time, in seconds, between two lines of progress that go to a file
WIDE = 110  # a terminal of at least this many columns has room for the counts of patients and events
VERDICTS = {"pass": ("pass", "green"), "fail": ("fail", "bold red"), "not run": ("-", "dim")}
LEGEND = """Each diagnostic passes, fails, or is not run (-); diagnostics.csv has its value and limit.
  balance    whether recorded covariates are left unbalanced; balance_tests.csv has its tests
  equipoise  the share of patients who might have had either treatment
  mdrr       the minimum detectable relative risk
  ease       the expected systematic error, from negative controls
  weights    the share of the variance that one patient causes
  censoring  whether those lost to follow-up differ in their risk; if so, see `censoring_weights`"""

_balance_finding = on_first_use("hdps_duck.topics.balance.tables:finding")


class _Progress(logging.Handler):
    """Shows the current stage beside a spinner, or as an occasional line. Warnings always get a line."""

    def __init__(self, console: Console) -> None:
        super().__init__()
        self.console, self.status = console, console.status("Starting")
        self.started = self.printed = time.monotonic()

    def emit(self, record: logging.LogRecord) -> None:
        now = time.monotonic()
        line = Text(f"[{now - self.started:4.0f} s] {record.getMessage()}")
        if record.levelno >= logging.WARNING:
            self.console.print(Text(f"Note: {record.getMessage()}", "yellow"), soft_wrap=True)
        elif self.console.is_terminal:
            self.status.update(line)
        elif now - self.printed >= LOG_INTERVAL:
            self.console.print(line, soft_wrap=True)
            self.printed = now


@contextmanager
def progress() -> Iterator[None]:
    """Show the stages of the work inside the block on standard error."""
    handler, level = _Progress(Console(stderr=True)), log.level
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        with handler.status:
            yield
    finally:
        log.removeHandler(handler)
        log.setLevel(level)


def make_console() -> Console:
    """A console on standard output. Output to a file or a pipe is made wide enough for every table."""
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = 150
    return console


def print_estimates(result: Result, truth: Mapping[tuple[str, str, str], float] | None = None) -> None:
    """A table for each comparison, outcome and measure. `truth` is keyed by target, outcome and measure."""
    console = make_console()
    for (target, comparator, outcome), rows in by_sample(result.estimates):
        for _, of_measure in rows.groupby(["measure", "horizon_days"], sort=False, dropna=False):
            first, *_ = records = of_measure.to_dict("records")
            title = f"{target} against {comparator}: {outcome}, {measure_text(first)}"
            known = (truth or {}).get((target, outcome, first["measure"]))
            console.print(_estimate_table(title, records, known, wide=console.width >= WIDE), "")
        for status, stopped in rows[rows["status"] != "ok"].groupby("status", sort=False):
            console.print(
                Text(f"{', '.join(stopped['analysis'].unique())}: {status}\n", "yellow"), soft_wrap=True
            )
        for line in _balance_failures(result, target, outcome):
            console.print(line, soft_wrap=True)
    if console.width >= WIDE:
        console.print("Counts are target / comparator.")
    console.print(LEGEND, end="\n\n")
    print_selection(result)


def _balance_failures(result: Result, target: str, outcome: str) -> list[str]:
    """A line on why each adjusted analysis fails balance, and then a blank one."""
    from hdps_duck.fit import role_of

    if (tests := result.tables.get("balance_tests")) is None:
        return []
    is_adjusted = tests["analysis"].map(role_of) != "crude"
    own = (tests["target"] == target) & (tests["outcome"] == outcome) & is_adjusted
    failed = tests[own & (tests["result"] == "fail")].groupby("analysis", sort=False)
    lines = [
        f"{name} fails balance: {'; '.join(map(_balance_finding, rows.head(3).itertuples()))}."
        for name, rows in failed
    ]
    return [*lines, ""] if lines else []


def _estimate_table(title: str, rows: list[dict[str, Any]], truth: float | None, *, wide: bool) -> Table:
    checks = [key for key in rows[0] if key.startswith("check_")]
    counts = {"Patients": "n", "Events": "events"} if wide else {}
    known = {} if truth is None else {"Truth": number_text(truth)}
    headings = [
        "Analysis",
        "Estimate (95% CI)",
        *known,
        *counts,
        *(key.removeprefix("check_") for key in checks),
    ]
    table = titled_table(title, headings)
    if not wide:
        table.padding, table.show_edge = 0, False
    for row in rows:
        verdicts = (Text(*VERDICTS[row[key]]) for key in checks)
        table.add_row(
            row["analysis"],
            _interval(row),
            *known.values(),
            *(_by_arm(row, n) for n in counts.values()),
            *verdicts,
        )
    return table


def print_selection(result: Result) -> None:
    console = make_console()
    for (target, comparator, outcome), rows in by_sample(result.covariates):
        selected = f"{rows['selected'].sum():,} of {len(rows):,} candidate covariates selected"
        console.print(f"{target} against {comparator}, {outcome}: {selected}.", soft_wrap=True)


def titled_table(title: str, headings: list[str]) -> Table:
    columns = [Column(heading, overflow="fold") for heading in headings]
    return Table(
        *columns, title=Text(title, "bold"), title_justify="left", box=box.SIMPLE_HEAD, collapse_padding=True
    )


def by_sample(table: pd.DataFrame) -> Any:
    """The rows of a result table, grouped by comparison and outcome."""
    return table.groupby(["target", "comparator", "outcome"], sort=False)


def measure_text(row: dict[str, Any]) -> str:
    horizon = "" if math.isnan(row["horizon_days"]) else f", day {row['horizon_days']:g}"
    return row["measure"].replace("_", " ") + horizon


def number_text(value: float) -> str:
    if math.isnan(value):
        return ""
    return f"{value:.4f}" if abs(value) < 0.1 else f"{value:,.3f}"


def _interval(row: dict[str, Any]) -> str:
    if math.isnan(row["estimate"]):
        return "withheld" if row["status"].startswith("withheld") else "none"
    estimate, lower, upper = (number_text(row[key]) for key in ("estimate", "ci_lower", "ci_upper"))
    return f"{estimate} ({lower} to {upper})"


def _by_arm(row: dict[str, Any], count: str) -> str:
    values = row[f"{count}_target"], row[f"{count}_comparator"]
    return "" if values[0] is None else f"{values[0]:,} / {values[1]:,}"
