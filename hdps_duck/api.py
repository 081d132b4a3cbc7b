"""Running, selecting for or checking a whole study, from Python."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
from threadpoolctl import threadpool_limits

from hdps_duck.errors import InputError
from hdps_duck.pipeline.study import Run, analyse_study, select_covariates
from hdps_duck.progress import notes, stage, timings
from hdps_duck.registry import on_first_use
from hdps_duck.results.folder import OutputFolder, claim
from hdps_duck.results.result import PatientKey, Result
from hdps_duck.results.storage import MATRIX_FORMATS, ResultWriter, describe_run, write_manifest
from hdps_duck.sources.inputs import inputs
from hdps_duck.sources.paths import resolve
from hdps_duck.stopping import unwinding_on_termination
from hdps_duck.study import design
from hdps_duck.study.loading import StudyLike, load_study
from hdps_duck.study.study import Study
from hdps_duck.warehouse.build import build

PathArgument = str | PathLike[str]

_read_result = on_first_use("hdps_duck.results.opening:read_result")
_write_report = on_first_use("hdps_duck.report.page:write_report")
_write_bundle = on_first_use("hdps_duck.report.export:write_bundle")
_charts = on_first_use("hdps_duck.report.notebook:charts")
_summary_html = on_first_use("hdps_duck.report.notebook:summary_html")


class StudyResult(Result):
    """A result that can draw itself."""

    def report(self, path: PathArgument) -> None:
        """Write the report, as one HTML file. It replaces no file but an unedited report."""
        _write_report(self, Path(path))

    def export(
        self,
        path: PathArgument,
        *,
        figures: Sequence[str] = ("svg", "png", "pdf"),
        site: str | None = None,
        documents: bool = True,
    ) -> None:
        """Write the report, the manuscript, the masked tables and the figures into a new folder or .zip file.

        `site` is what `pool` calls these data. By default it takes the bundle's name. `documents=False` skips
        the Word files and the workbook.
        """
        _write_bundle(self, Path(path), figures, site, documents)

    def figures(self) -> dict[str, Any]:
        """The report's figures as Altair charts, by the names of their exported files."""
        return _charts(self)

    def _repr_html_(self) -> str | None:
        return _summary_html(self) if "estimates" in self.tables else None


def run(
    study: StudyLike, out: PathArgument | None = None, *, report: bool = True, blind: bool = False
) -> StudyResult:
    """Run a study, given as a path, a dict or a `Study`, and store it in the folder `out` if there is one.

    `report=False` skips the page and the tables that only the page needs. `blind` withholds every estimate.
    """
    return execute(load_study(study), out, report=report, blind=blind)


def select(study: StudyLike, out: PathArgument | None = None, *, format: str = "parquet") -> StudyResult:
    """Steps 1 to 5 only: the ranked covariates and the wide matrix, also as `csv` or Stata's `dta`."""
    return execute(load_study(study), out, "select", [select_covariates], report=False, matrix_format=format)


def open_result(folder: PathArgument) -> StudyResult:
    """Reopen the output folder of a run. None of the study's inputs is needed."""
    return StudyResult(**vars(_read_result(Path(folder))))


def execute(
    study: Study,
    out: PathArgument | None,
    command: str = "run",
    steps: Sequence[Callable[[Run], None]] = (analyse_study,),
    *,
    report: bool = True,
    blind: bool = False,
    matrix_format: str = "parquet",
    hold_patients: bool = True,
) -> StudyResult:
    """Build a study's models, take a command's steps on them, and store the result in `out` if there is one.

    Without `hold_patients`, each patient table leaves memory once it is written, and the result lacks it.
    """
    if matrix_format not in MATRIX_FORMATS:
        raise InputError(f"format: {matrix_format!r} is unknown. Choose from {', '.join(MATRIX_FORMATS)}.")
    with timings() as seconds, notes(), workspace(study, out, command) as folder, ExitStack() as stack:
        writer, patients = None, {}
        if folder:
            draft = stack.enter_context(folder.replacing())
            writer = stack.enter_context(ResultWriter(draft, matrix_format, study.resources.threads))

        def save_patients(key: PatientKey, table: pa.Table) -> None:
            if writer:
                writer.write_patients(key, table)
            if hold_patients:
                patients[key] = table

        work = folder.patients.absolute() if folder else None
        with build(study, work, with_designs=command != "select", for_report=report) as warehouse:
            current = Run(warehouse, command, report, blind, work, save_patients)
            for step in steps:
                step(current)
            tables, documents = current.tables(), current.documents()
            record = describe_run(study, warehouse.fingerprints, seconds, blind=blind)
        del current, warehouse  # They hold patients' data, whose memory the report can use.
        result = StudyResult(study, tables, record, patients, documents)
        return _store(result, writer, report=report) if writer else result


def _store(result: StudyResult, writer: ResultWriter, *, report: bool) -> StudyResult:
    with stage("Writing the tables"):
        result = replace(result, run=result.run | writer.write_tables(result))
    if report:
        with stage("Drawing the report"):
            result.report(writer.draft / "report.html")
    write_manifest(result.run, writer.draft)
    return result


@contextmanager
def workspace(study: Study, out: PathArgument | None, command: str = "run") -> Iterator[OutputFolder | None]:
    """Limit the threads, prepare to clean up after a signal, and lock the output folder if there is one."""
    with ExitStack() as stack:
        if out is not None or study.resources.scratch or study.database:  # there may be something to clean up
            stack.enter_context(unwinding_on_termination())
        if study.resources.threads:
            stack.enter_context(threadpool_limits(study.resources.threads))
        if out is None:
            yield None
        else:
            folder = stack.enter_context(claim(Path(out)))
            folder.refuse_losses(command, _named_files(study))
            folder.refuse_open_files()
            yield folder


def _named_files(study: Study) -> list[Path]:
    sources = [item.source for each in (study, *study.designs().values()) for item in inputs(each)]
    given = [place for source in sources for place in source.places]
    given += [
        *study.list_files,
        *(study.omop.cohorts if study.omop else ()),
        study.risk_score and study.risk_score.saved,
    ]
    return [resolve(str(name), study.folder) for name in given if isinstance(name, str | Path)]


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
    with workspace(study, None), notes() as noted:
        while True:
            try:
                with build(study, None, with_designs=not problems) as warehouse:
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
