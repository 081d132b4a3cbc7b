"""The commands `run` and `select`, and the options that other commands share with them."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import hdps_duck

if TYPE_CHECKING:
    from hdps_duck.study.study import Study


StudyFile = Annotated[Path, typer.Argument(metavar="STUDY", help="The study file.")]
Out = Annotated[Path, typer.Option(metavar="DIR", help="The output folder.")]
Report = Annotated[bool, typer.Option(help="Draw report.html.")]
Blind = Annotated[bool, typer.Option("--blind", help="Show diagnostics and withhold every estimate.")]
Threads = Annotated[int | None, typer.Option(help="Threads to use. By default, one for each core.")]
MemoryLimit = Annotated[
    str | None, typer.Option(metavar="SIZE", help="DuckDB spills past this, such as 2GB.")
]
Scratch = Annotated[
    Path | None, typer.Option(metavar="DIR", help="Where spilled data and working copies go.")
]
Keep = Annotated[
    str | None,
    typer.Option(metavar="WHAT", help="What patients/models.duckdb holds: counts, models (all) or nothing."),
]


def run(
    study: StudyFile,
    out: Out,
    report: Report = True,
    blind: Blind = False,
    threads: Threads = None,
    memory_limit: MemoryLimit = None,
    scratch: Scratch = None,
    keep: Keep = None,
) -> None:
    """Run a whole study."""
    settings = load_with(study, threads=threads, memory_limit=memory_limit, scratch=scratch, keep=keep)
    run_and_print(settings, out, report=report, blind=blind)


def run_and_print(settings: "Study", out: Path, *, report: bool, blind: bool) -> None:
    from hdps_duck.api import execute
    from hdps_duck.cli.terminal import print_estimates, progress

    with progress():
        result = execute(settings, out, report=report, blind=blind, hold_patients=False)
    print_estimates(result)
    print(f"Results are in {out}.{report_hint(out, report)}")


def report_hint(out: Path, report: bool) -> str:
    """The sentence that points to the report, if one was drawn."""
    return f" Open {out / 'report.html'}." if report else ""


def select(
    study: StudyFile,
    out: Out,
    format: Annotated[
        str, typer.Option(help="Also write the wide matrix as csv or dta (Stata).")
    ] = "parquet",
    threads: Threads = None,
    memory_limit: MemoryLimit = None,
    scratch: Scratch = None,
    keep: Keep = None,
) -> None:
    """Rank covariates and write the wide matrix, for R, SAS or Stata."""
    from hdps_duck.api import execute
    from hdps_duck.cli.terminal import print_selection, progress
    from hdps_duck.pipeline.study import select_covariates

    settings = load_with(study, threads=threads, memory_limit=memory_limit, scratch=scratch, keep=keep)
    with progress():
        result = execute(
            settings,
            out,
            "select",
            [select_covariates],
            report=False,
            matrix_format=format,
            hold_patients=False,
        )
    print_selection(result)
    print(f"The ranking is {out / 'covariates.csv'}, and the wide matrix is in {out / 'patients'}.")


def load_with(path: Path, **resources: int | str | Path | None) -> "Study":
    """The study, with the resources that the command line sets."""
    study = hdps_duck.load_study(path)
    changes = {
        key: value.resolve() if isinstance(value, Path) else value
        for key, value in resources.items()
        if value is not None
    }
    if not changes:
        return study
    given = study.as_given()
    return hdps_duck.load_study(
        given | {"resources": study.resources.model_dump(exclude_unset=True) | changes}
    )
