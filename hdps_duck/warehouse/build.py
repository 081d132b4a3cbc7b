"""Steps 1 to 5: from a study's tables to the models that every analysis of it reads."""

import shutil
from collections.abc import Iterator, Mapping, Sequence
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
from hdps_duck.warehouse.plan import COHORT_MODELS, COUNT_MODELS, REPORT_MODELS
from hdps_duck.warehouse.runner import Runner
from hdps_duck.warehouse.samples import Warehouse, about_design

_built_elsewhere = on_first_use("hdps_duck.warehouse.built_elsewhere:open_warehouse")
_own_models = on_first_use("hdps_duck.warehouse.own_models:own_models")


@contextmanager
def build(
    study: Study,
    work_folder: Path | None,
    *,
    keep: bool = True,
    with_designs: bool = False,
    for_report: bool = False,
) -> Iterator[Warehouse]:
    """Check the data and scan the events, unless the last run's models are still current.

    Patient data spill into `work_folder`, and stay there if `keep`. It is private, and this run's alone.
    With neither that nor `resources.scratch`, nothing is written to disk. `with_designs` adds the models of
    each sensitivity analysis that changes the design, and `for_report` those that only the report reads.
    """
    _refuse_unclear_place(study)
    designs = study.designs() if with_designs else {}
    with ExitStack() as stack:
        is_copied = study.warehouse.is_copied
        engine = stack.enter_context(
            open_engine(_on_this_machine(study) if is_copied else study, work_folder)
        )
        if study.warehouse.built_in or is_copied:
            warehouse = stack.enter_context(_built_elsewhere(study, designs, engine))
        else:
            kept, also = study.resources.keep if keep else "nothing", REPORT_MODELS if for_report else ()
            warehouse = _built_here(study, designs, engine, work_folder, kept, also)
        if excess := excess_of_work(study, len(warehouse.targets)):  # the data may hold any number of arms
            raise InputError(excess)
        yield warehouse


@contextmanager
def open_engine(study: Study, work_folder: Path | None) -> Iterator[Engine]:
    """The engine that the study's `database` names, with a private folder for whatever it writes."""
    with (
        _temporary_folder(study, work_folder) as private,
        ENGINES[engine_of(study.database)].open(study, work_folder, private) as engine,
    ):
        yield engine


def _refuse_unclear_place(study: Study) -> None:
    """Refuse settings that do not say where a build from elsewhere is."""
    given = study.warehouse
    if given.connection and given.exported_to:
        raise InputError("warehouse: give `connection` (--connection) or `exported_to` (--tables), not both.")
    if given.connection and not given.built_in:
        raise InputError(
            "warehouse.connection: name the schema of the built tables as `built_in` (--schema)."
        )
    if given.built_in and not (study.database or given.is_copied):
        raise InputError("warehouse.built_in names a schema of `database`, but the study has none. Add it.")


def _on_this_machine(study: Study) -> Study:
    """The study without its server, so that it opens DuckDB."""
    without_settings = study.warehouse.model_copy(update={"settings": {}})
    return study.model_copy(update={"database": None, "warehouse": without_settings})


def _built_here(
    study: Study,
    designs: Mapping[str, Study],
    engine: Engine,
    work_folder: Path | None,
    keep: str,
    also: Sequence[str],
) -> Warehouse:
    """`keep` is as in `resources`: nothing, the counts that a rerun can reuse, or all the models.

    The models in `also` are built with those that every analysis reads, and so are kept with them.
    """
    fingerprints = inputs.fingerprints(study)
    runner = Runner(engine, study, _own_models(study) if study.models else {})
    cache = None
    if work_folder and isinstance(engine, SavingEngine):
        cache = ModelCache(engine, work_folder, study, fingerprints)
    is_reused = bool(cache and keep == "counts" and _reuse(cache, runner))
    if cache and not is_reused:
        cache.discard()
    with notes() as warnings, stage("Reading the data"):
        if designs or not is_reused:
            runner.stage()
    further = _staged_designs(runner, designs)
    with engine.snapshot():
        if not is_reused:
            with notes() as later_warnings:
                build_models(runner)
                with stage("Counting codes"):
                    runner.build(*also)
            if cache and keep != "nothing":
                _save(cache, runner, keep, warnings + later_warnings)
        for name, own in further.items():
            with about_design(name):
                build_models(own)
    warehouse = Warehouse(study, runner, fingerprints | engine.fingerprints())
    for name, own in further.items():
        warehouse.add_design(name, designs[name], own, inputs.fingerprints(designs[name]))
    return warehouse


def _staged_designs(first: Runner, designs: Mapping[str, Study]) -> dict[str, Runner]:
    """A runner for each changed design, with any further inputs staged."""
    runners: dict[str, Runner] = {}
    for name, design in designs.items():
        with about_design(name), stage("Reading the data", name):
            runners[name] = Runner(first.engine, design, first.own, [first, *runners.values()])
            runners[name].stage()
    return runners


def build_models(runner: Runner) -> None:
    """Build and check the models that are the same for every analysis of a design."""
    with stage("Building the cohort"):
        runner.build(*COHORT_MODELS)
    with stage("Counting codes"):
        runner.build(*COUNT_MODELS, *runner.own)
    if runner.engine.keeps_models:
        runner.build_all()


def _reuse(cache: ModelCache, runner: Runner) -> bool:
    """Start from the models of the last run, if they are current."""
    if saved := cache.restore():
        log.info("Reusing the counts of the last run")
        for note in saved.notes:
            log.warning("%s", note)
        runner.reuse(saved.models, saved.variables)
    return saved is not None


def _save(cache: ModelCache, runner: Runner, keep: str, warnings: list[str]) -> None:
    wanted = reusable = [model.name for model in runner.created if not model.rendered.is_view]
    if keep == "models":
        runner.build_all()
        wanted = [model.name for model in runner.created if model.rendered.meta.get("is_kept", True)]
    with stage("Keeping the models"):
        cache.save(wanted, SavedBuild(reusable, runner.plan.variables, warnings))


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
