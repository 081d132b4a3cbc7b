"""Steps 1 to 5: from a study's tables to the models that every analysis of it reads."""

import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from hdps_duck.errors import InputError
from hdps_duck.folders import TEMPORARY_PREFIX, private_folder
from hdps_duck.progress import log, notes, stage
from hdps_duck.registry import ENGINES, on_first_use
from hdps_duck.sources import inputs
from hdps_duck.study.run_settings import engine_of
from hdps_duck.study.study import Study, excess_of_work
from hdps_duck.warehouse.cache import ModelCache, SavedBuild, SavingEngine
from hdps_duck.warehouse.engines.engine import Engine
from hdps_duck.warehouse.plan import COHORT_MODELS, COUNT_MODELS
from hdps_duck.warehouse.runner import Runner
from hdps_duck.warehouse.samples import Warehouse

_built_elsewhere = on_first_use("hdps_duck.warehouse.built_elsewhere:open_warehouse")
_own_models = on_first_use("hdps_duck.warehouse.own_models:own_models")


@contextmanager
def build(study: Study, work_folder: Path | None, *, keep: bool = True) -> Iterator[Warehouse]:
    """Check the data and scan the events, unless the last run's models are still current.

    Patient data spill into `work_folder`, and stay there if `keep`. It is private, and this run's alone.
    With neither that nor `resources.scratch`, nothing is written to disk.
    """
    if study.warehouse.built_in and not study.database:
        raise InputError("warehouse.built_in names a schema of `database`, but the study has none. Add it.")
    with ExitStack() as stack:
        private = stack.enter_context(_temporary_folder(study, work_folder))
        engine = stack.enter_context(ENGINES[engine_of(study.database)].open(study, work_folder, private))
        if study.warehouse.built_in:
            warehouse = stack.enter_context(_built_elsewhere(study, engine))
        else:
            warehouse = _built_here(study, engine, work_folder, keep=keep)
        if excess := excess_of_work(study, len(warehouse.targets)):  # the data may hold any number of arms
            raise InputError(excess)
        yield warehouse


def _built_here(study: Study, engine: Engine, work_folder: Path | None, *, keep: bool) -> Warehouse:
    fingerprints = inputs.fingerprints(study)
    if work_folder and isinstance(engine, SavingEngine):
        cache = ModelCache(engine, work_folder, study, fingerprints)
        runner = _reuse_or_build(study, engine, cache, study.resources.keep if keep else "nothing")
    else:
        runner = _build_afresh(study, engine)
    return Warehouse(study, runner, fingerprints | engine.fingerprints())


def _build_afresh(study: Study, engine: Engine) -> Runner:
    own = _own_models(study) if study.models else {}
    with stage("Reading the data"):
        variables = engine.stage()
    runner = Runner(engine, variables, own, inputs.origins(study))
    with engine.snapshot():
        build_models(runner)
        if engine.keeps_models:
            runner.build_all()
    return runner


def build_models(runner: Runner) -> None:
    """Build and check the models that are the same for every analysis."""
    with stage("Building the cohort"):
        runner.build(*COHORT_MODELS)
    with stage("Counting codes"):
        runner.build(*COUNT_MODELS, *runner.own)


def _reuse_or_build(study: Study, engine: Engine, cache: ModelCache, keep: str) -> Runner:
    """`keep` is as in `resources`: nothing, the counts that a rerun can reuse, or all the models."""
    if keep == "counts" and (saved := cache.restore()):
        log.info("Reusing the counts of the last run")
        for note in saved.notes:
            log.warning("%s", note)
        runner = Runner(engine, saved.variables, {}, inputs.origins(study))
        runner.reuse(saved.models)
        return runner
    cache.discard()
    with notes() as warnings:
        runner = _build_afresh(study, engine)
    reusable = [model.name for model in runner.created if not model.rendered.is_view]
    wanted = reusable
    if keep == "models":
        runner.build_all()
        wanted = [model.name for model in runner.created if model.rendered.meta.get("is_kept", True)]
    if keep != "nothing":
        with stage("Keeping the models"):
            cache.save(wanted, SavedBuild(reusable, runner.plan.variables, warnings))
    return runner


@contextmanager
def _temporary_folder(study: Study, work_folder: Path | None) -> Iterator[Path | None]:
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
