"""Running a whole study, or its selection, from Python."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd
from threadpoolctl import threadpool_limits

from hdps_duck.disclosure.blinding import blinded
from hdps_duck.errors import InputError
from hdps_duck.pipeline.study import analyse_study, select_study
from hdps_duck.progress import notes, stage, timings
from hdps_duck.results.folder import OutputFolder, claim
from hdps_duck.results.result import Result
from hdps_duck.results.storage import MATRIX_FORMATS, describe_run, read_result, write_manifest, write_tables
from hdps_duck.sources.inputs import inputs
from hdps_duck.sources.paths import resolve
from hdps_duck.stopping import unwinding_on_termination
from hdps_duck.study import design
from hdps_duck.study.loading import StudyLike, load_study
from hdps_duck.study.study import Study
from hdps_duck.topics.controls.tables import control_tables
from hdps_duck.topics.estimates.tables import with_diagnostics
from hdps_duck.warehouse.build import build
from hdps_duck.warehouse.samples import Warehouse

PathArgument = str | PathLike[str]
# Its path is the private work folder, which a run without an output folder lacks.
FurtherWork = Callable[[Warehouse, Path | None], dict[str, pd.DataFrame]]


class StudyResult(Result):
    """A result that can draw itself."""

    def report(self, path: PathArgument) -> None:
        """Write the report, as one HTML file. It replaces no file but an unedited report."""
        from hdps_duck.report.page import write_report

        write_report(self, Path(path))

    def export(self, path: PathArgument, *, figures: Sequence[str] = ("svg", "png", "pdf")) -> None:
        """Write the report, the masked tables and the figures into a new folder or .zip file."""
        from hdps_duck.report.export import write_bundle

        write_bundle(self, Path(path), figures)

    def figures(self) -> dict[str, Any]:
        """The report's figures as Altair charts, by the names of their exported files."""
        from hdps_duck.report.notebook import charts

        return charts(self)

    def _repr_html_(self) -> str | None:
        from hdps_duck.report.notebook import summary_html

        return summary_html(self) if "estimates" in self.tables else None


def run(
    study: StudyLike, out: PathArgument | None = None, *, report: bool = True, blind: bool = False
) -> StudyResult:
    """Run a study, given as a path, a dict or a `Study`, and store it in the folder `out` if there is one.

    `report=False` skips the page and the tables that only the page needs. `blind` withholds every estimate.
    """
    return run_study(load_study(study), out, report=report, blind=blind)


def run_study(
    study: Study, out: PathArgument | None, *, report: bool, blind: bool, further: FurtherWork | None = None
) -> StudyResult:
    """`run`, with further work on the open warehouse, whose tables join the result as they are."""
    command = "plasmode" if further else "run"
    with timings() as seconds, notes(), workspace(study, out, command) as (folder, work):
        with build(study, work, keep=folder is not None) as warehouse:
            findings = analyse_study(
                warehouse, study, work, report=report, blind=blind, keep=folder is not None
            )
            tables = findings.tables()
            tables |= control_tables(tables, warehouse, study)
            added = further(warehouse, work) if further else {}
            record = describe_run(study, warehouse.fingerprints, seconds, blind=blind)
        tables["estimates"] = with_diagnostics(tables["estimates"], tables["diagnostics"])
        result = StudyResult(
            study,
            (blinded(tables) if blind else tables) | added,
            record,
            findings.patients,
            findings.documents,
        )
        return _store(result, folder, report=report) if folder else result


def select(study: StudyLike, out: PathArgument | None = None, *, format: str = "parquet") -> StudyResult:
    """Steps 1 to 5 only: the ranked covariates and the wide matrix, also as `csv` or Stata's `dta`."""
    if format not in MATRIX_FORMATS:
        raise InputError(f"format: {format!r} is unknown. Choose from {', '.join(MATRIX_FORMATS)}.")
    study = load_study(study)
    with timings() as seconds, notes(), workspace(study, out, "select") as (folder, work):
        with build(study, work, keep=folder is not None) as warehouse:
            findings = select_study(warehouse, study)
            record = describe_run(study, warehouse.fingerprints, seconds, blind=False)
        result = StudyResult(study, findings.tables(), record, findings.patients)
        return _store(result, folder, report=False, matrix_format=format) if folder else result


def open_result(folder: PathArgument) -> StudyResult:
    """Reopen the output folder of a run. None of the study's inputs is needed."""
    return StudyResult(**vars(read_result(Path(folder))))


@contextmanager
def workspace(
    study: Study, out: PathArgument | None, command: str = "run"
) -> Iterator[tuple[OutputFolder | None, Path | None]]:
    """The locked output folder and its private folder for patient-level work, if there is an `out`."""
    with ExitStack() as stack:
        if out is not None or study.resources.scratch or study.database:  # there may be something to clean up
            stack.enter_context(unwinding_on_termination())
        if study.resources.threads:
            stack.enter_context(threadpool_limits(study.resources.threads))
        if out is None:
            yield None, None
        else:
            folder = stack.enter_context(claim(Path(out)))
            folder.refuse_losses(command, _named_files(study))
            folder.refuse_open_files()
            yield folder, folder.patients.absolute()


def _named_files(study: Study) -> list[Path]:
    given = [item.source.from_ for item in inputs(study)] + [study.risk_score and study.risk_score.saved]
    return [resolve(str(name), study.folder) for name in given if isinstance(name, str | Path)]


def _store(
    result: StudyResult, folder: OutputFolder, *, report: bool, matrix_format: str = "parquet"
) -> StudyResult:
    with folder.replacing() as new:
        with stage("Writing the tables"):
            result = replace(result, run=result.run | write_tables(result, new, matrix_format))
        if report:
            with stage("Drawing the report"):
                result.report(new / "report.html")
        write_manifest(result.run, new)
    return result


@dataclass(frozen=True)
class Check:
    """A study's problems and notes, and what could be counted in spite of them."""

    problems: list[str]
    notes: list[str]
    attrition: pd.DataFrame | None = None
    records: pd.DataFrame | None = None


def check(study: StudyLike) -> Check:
    """Build the cohort and count the records. A faulty dimension is set aside, and the rest checked."""
    study = load_study(study)
    problems: list[str] = []
    with workspace(study, None) as (_, work), notes() as noted:
        while True:
            try:
                with build(study, work, keep=False) as warehouse:
                    for target in warehouse.targets:  # reading a sample checks its covariates
                        warehouse.sample(target, next(iter(study.outcomes)))
                    return Check(problems, noted, warehouse.attrition(), warehouse.record_counts())
            except InputError as error:
                problems = list(dict.fromkeys(problems + str(error).splitlines()))
            sound = {
                name: own for name, own in study.dimensions.items() if not _can_go(name, study, problems)
            }
            if len(sound) == len(study.dimensions):
                return Check(problems, noted)
            study = study.model_copy(update={"dimensions": sound})


def _can_go(name: str, study: Study, problems: list[str]) -> bool:
    """Whether a dimension has a problem, and no code list needs it."""
    needed = {own for _, codes in design.code_lists(study) for part in codes.parts() for own in part.in_}
    starts = tuple(f"dimensions.{name}{mark}" for mark in ":. ")
    return name not in needed and any(problem.startswith(starts) for problem in problems)
