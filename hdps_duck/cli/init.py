"""`init`."""

from pathlib import Path
from typing import Annotated

import typer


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
