"""The commands with which a study file is written and tried: `init`, `check` and `app`."""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import hdps_duck
from hdps_duck.cli.run import Blind, MemoryLimit, Scratch, StudyFile, Threads, load_with
from hdps_duck.errors import InputError

if TYPE_CHECKING:
    import pandas as pd
    from rich.table import Table

_RECORD_COUNTS = {
    "matched": "Matched",
    "undated": "Undated",
    "in_window": "In window",
    "excluded": "Excluded",
    "unmapped": "Unmapped",
}


def init(
    path: Annotated[
        Path, typer.Argument(metavar="PATH", help="A folder of claims files, an OMOP CDM or a DuckDB file.")
    ],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The study file to write.")] = Path("study.yml"),
    encoding: Annotated[
        str | None, typer.Option(metavar="NAME", help="That of the files that are not UTF-8, such as cp1252.")
    ] = None,
) -> None:
    """Draft a commented study file from data."""
    from hdps_duck.cli.terminal import progress
    from hdps_duck.drafting.study_file import draft_study

    with progress():
        draft_study(path, out, encoding)
    print(f"Wrote {out}. Settle its lines marked TODO, then run: hdps-duck check {out}")


def check(
    study: StudyFile, threads: Threads = None, memory_limit: MemoryLimit = None, scratch: Scratch = None
) -> None:
    """Validate a study and its data, without fitting."""
    from hdps_duck.cli.terminal import make_console, progress

    settings = load_with(study, threads=threads, memory_limit=memory_limit, scratch=scratch)
    with progress():
        found = hdps_duck.check(settings)
    if found.attrition is not None:
        make_console().print(_attrition_table(found.attrition))
    if found.records is not None and len(found.records):
        make_console().print(_records_table(found.records))
        print(
            "Matched records are those of the arm's patients. Excluded and unmapped ones are in the window.\n"
        )
    if found.problems:
        heading = f"{len(found.problems)} problem{'s' * (len(found.problems) > 1)} in {study}:"
        raise InputError("\n- ".join([heading, *found.problems]))
    notes = f"Nothing stops the run, but read the note{'s' * (len(found.notes) > 1)} above"
    print(f"{notes if found.notes else 'No problem found'}. Next: hdps-duck run {study} --out results")


def _attrition_table(attrition: "pd.DataFrame") -> "Table":
    """A row for each step in building the cohort, and a column for each arm."""
    from hdps_duck.app.attrition import attrition_by_step
    from hdps_duck.cli.terminal import titled_table

    arms, steps = attrition_by_step(attrition)
    table = titled_table("Patients who remain", ["Step", *arms])
    for column in table.columns[1:]:
        column.justify = "right"
    for step, patients in steps:
        table.add_row(step, *patients)
    return table


def _records_table(records: "pd.DataFrame") -> "Table":
    """A row for each dimension and arm. What belongs to the whole dimension is on its first row only."""
    from hdps_duck.cli.terminal import titled_table

    table = titled_table("Records", ["Dimension", "Read", "Arm", *_RECORD_COUNTS.values(), "Dates"])
    for column in (table.columns[1], *table.columns[3:-1]):
        column.justify = "right"
    dates = records[["first_date", "last_date"]].astype("string")
    spans = (dates["first_date"] + " to " + dates["last_date"]).fillna("")
    for row, repeated, span in zip(
        records.to_dict("records"), records["dimension"].duplicated(), spans, strict=True
    ):
        whole = ("", "") if repeated else (row["dimension"], f"{row['read']:,}")
        table.add_row(*whole, row["arm"], *(f"{row[count]:,}" for count in _RECORD_COUNTS), span)
    return table


def app(
    study: Annotated[
        Path | None,
        typer.Argument(metavar="[PATH]", help="A study file, or a folder of data or of studies."),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", help="The output folder. By default STUDY_app_results, beside the study."
        ),
    ] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="The port. By default, any free one.")] = 0,
    browser: Annotated[bool, typer.Option(help="Open the app in the web browser.")] = True,
    blind: Blind = False,
) -> None:
    """Draft, change, run and export a study in the web browser."""
    from hdps_duck.app.server import serving
    from hdps_duck.app.state import AppState

    is_folder = study is not None and study.is_dir()
    state = AppState(study.absolute() if study and is_folder else Path.cwd(), out, blind)
    if study and not is_folder:
        state.open(str(study))
    with serving(state, port, browser=browser) as address:
        print(f"The app is at {address}\nPress Ctrl+C to close it.", flush=True)
        while True:
            time.sleep(3600)
