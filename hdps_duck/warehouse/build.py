"""Steps 1 to 5: from a study's tables to the models that every analysis of it reads."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from hdps_duck.progress import log, stage
from hdps_duck.study.study import Study
from hdps_duck.warehouse import sources
from hdps_duck.warehouse.engines.duckdb import open_duckdb, private_folder
from hdps_duck.warehouse.kept import KeptDatabase
from hdps_duck.warehouse.runner import Runner
from hdps_duck.warehouse.warehouse import Warehouse

__all__ = ["Warehouse", "build"]

COHORT_MODELS = ("hdps_cohort", "hdps_predefined", "hdps_outcomes", "hdps_attrition", "hdps_samples")
COUNT_MODELS = ("hdps_histogram", "hdps_case_histogram")


@contextmanager
def build(study: Study, work_folder: Path, *, keep: bool = True) -> Iterator[Warehouse]:
    """Check the data and scan the events, unless the last run's models are still current.

    Patient data spill into `work_folder`, and stay there if `keep`. It is private, and this run's alone.
    """
    fingerprints = sources.fingerprints(study)
    level = study.resources.keep if keep else "nothing"
    kept = KeptDatabase(work_folder, study, fingerprints)
    with private_folder(work_folder) as private, open_duckdb(study, private) as engine:
        runner = Runner(engine, sources.StagedVariables(study, engine), sources.origins(study))
        restored = kept.restore(engine) if level == "counts" else []
        if restored:
            log.info("Reusing the counts of the last run")
            runner.built.update(restored)
        else:
            kept.discard()
            build_models(runner)
        reusable = runner.built - runner.views
        if level == "models":
            runner.build_all()
        if level != "nothing" and not restored:
            with stage("Keeping the models"):
                kept.save(engine, runner.built if level == "models" else reusable, reusable, private)
        yield Warehouse(study, runner, fingerprints)


def build_models(runner: Runner) -> None:
    """Build and check the models that are the same for every analysis."""
    with stage("Reading the data"):
        dict(runner.variables)
    with stage("Building the cohort"):
        runner.build(*COHORT_MODELS)
    with stage("Counting codes"):
        runner.build(*COUNT_MODELS, *(["hdps_omop_unmapped"] if runner.variables.get("omop") else []))
