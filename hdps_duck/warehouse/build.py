"""Steps 1 to 5: from a study's tables to the models that every analysis of it reads."""

import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from hdps_duck.errors import InputError
from hdps_duck.folders import TEMPORARY_PREFIX, private_folder
from hdps_duck.progress import log, notes, stage
from hdps_duck.sources import inputs
from hdps_duck.sources.formats.duckdb_tables import attach
from hdps_duck.sources.server_tables import ServerStager
from hdps_duck.sources.staging import StagedVariables, stage_with
from hdps_duck.study.run_settings import engine_of, refuse_unused_settings
from hdps_duck.study.study import Study, excess_of_work
from hdps_duck.warehouse.built_elsewhere import Prebuilt, open_prebuilt
from hdps_duck.warehouse.cache import ModelCache
from hdps_duck.warehouse.engines.duckdb import open_duckdb
from hdps_duck.warehouse.engines.server import open_server
from hdps_duck.warehouse.own_models import own_models
from hdps_duck.warehouse.runner import Runner
from hdps_duck.warehouse.samples import Warehouse

__all__ = ["Warehouse", "build"]

COHORT_MODELS = ("hdps_cohort", "hdps_predefined", "hdps_outcomes", "hdps_attrition", "hdps_samples")
COUNT_MODELS = ("hdps_histogram", "hdps_case_histogram", "hdps_outside_histogram")


@contextmanager
def build(study: Study, work_folder: Path | None, *, keep: bool = True) -> Iterator[Warehouse]:
    """Check the data and scan the events, unless the last run's models are still current.

    Patient data spill into `work_folder`, and stay there if `keep`. It is private, and this run's alone.
    With neither that nor `resources.scratch`, nothing is written to disk.
    """
    refuse_unused_settings(study.database, study.warehouse)
    if study.warehouse.built_in:
        opened = _prebuilt(study, work_folder, study.warehouse.built_in)
    elif engine_of(study.database) == "duckdb":
        opened = _in_duckdb(study, work_folder, keep=keep)
    else:
        opened = _in_server(study, work_folder)
    with opened as warehouse:
        if excess := excess_of_work(study, len(warehouse.targets)):  # the data may hold any number of arms
            raise InputError(excess)
        yield warehouse


@contextmanager
def _working_folder(study: Study, work_folder: Path | None) -> Iterator[Path | None]:
    """A private folder for this run's temporary files, in place of any that a killed run left."""
    if work_folder:
        work_folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        for leftover in work_folder.glob(f"{TEMPORARY_PREFIX}*"):
            shutil.rmtree(leftover, ignore_errors=True) if leftover.is_dir() else leftover.unlink()
    scratch = study.resources.scratch_from(study.folder)
    with ExitStack() as stack:
        try:
            parent = scratch or work_folder
            private = stack.enter_context(private_folder(parent)) if parent else None
        except OSError as error:
            if not scratch:
                raise
            problem = f"cannot write in {scratch}: {error.strerror}. Choose another folder."
            raise InputError(f"resources.scratch: {problem}") from None
        yield private


@contextmanager
def _in_duckdb(study: Study, work_folder: Path | None, *, keep: bool) -> Iterator[Warehouse]:
    fingerprints = inputs.fingerprints(study)
    level = study.resources.keep if keep else "nothing"
    with _working_folder(study, work_folder) as private, open_duckdb(study, private) as engine:
        runner = Runner(engine, StagedVariables(study, engine), inputs.origins(study), own_models(study))
        if work_folder is None:
            build_models(runner)
            yield Warehouse(study, runner, fingerprints)
            return
        kept = ModelCache(work_folder, study, fingerprints)
        restored = kept.restore(engine) if level == "counts" else []
        if restored:
            log.info("Reusing the counts of the last run")
            runner.built.update(restored)
            for note in kept.notes:
                log.warning("%s", note)
        else:
            kept.discard()
            with notes() as kept.notes:
                build_models(runner)
        reusable = runner.built - runner.views
        if level == "models":
            runner.build_all()
        if level != "nothing" and not restored:
            with stage("Keeping the models"):
                kept.save(engine, runner.built if level == "models" else reusable, reusable)
        yield Warehouse(study, runner, fingerprints)


@contextmanager
def _in_server(study: Study, work_folder: Path | None) -> Iterator[Warehouse]:
    """Nothing is reused, since nothing tells cheaply whether a server's tables have changed."""
    with _working_folder(study, work_folder) as private, open_server(study, work_folder, private) as engine:
        with stage("Reading the data"), open_duckdb(study, private) as local:
            stager = ServerStager(study, engine, local)
            variables = stage_with(study, stager)
        runner = Runner(engine, variables, inputs.origins(study), own_models(study))
        with engine.snapshot():
            build_models(runner)
            if study.resources.keep == "models":
                runner.build_all()
        yield Warehouse(study, runner, inputs.fingerprints(study) | stager.tables)


@contextmanager
def _prebuilt(study: Study, work_folder: Path | None, schema: str) -> Iterator[Warehouse]:
    with _working_folder(study, work_folder) as private, ExitStack() as stack:
        if engine_of(study.database) == "duckdb":
            local = stack.enter_context(open_duckdb(study, private))
            attach(local.connection, study.database or "", study.folder)
            engine = Prebuilt(local, schema, "source_db")
        else:
            engine = Prebuilt(stack.enter_context(open_server(study, work_folder, private)), schema)
        yield stack.enter_context(open_prebuilt(study, engine))


def build_models(runner: Runner) -> None:
    """Build and check the models that are the same for every analysis."""
    with stage("Reading the data"):
        dict(runner.variables)
    with stage("Building the cohort"):
        runner.build(*COHORT_MODELS)
    with stage("Counting codes"):
        runner.build_used(*COUNT_MODELS, "hdps_omop_unmapped")
        runner.build(*runner.own)
