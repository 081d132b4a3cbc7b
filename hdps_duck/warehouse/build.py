"""Steps 1 to 5: from a study's tables to the models that every analysis of it reads."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from hdps_duck.progress import stage
from hdps_duck.study.study import Study
from hdps_duck.warehouse import ranking, sources
from hdps_duck.warehouse.engines.duckdb import DuckDB
from hdps_duck.warehouse.runner import Runner
from hdps_duck.warehouse.warehouse import Warehouse

__all__ = ["Warehouse", "build"]

COHORT_MODELS = ("hdps_cohort", "hdps_predefined", "hdps_outcomes", "hdps_attrition", "hdps_samples")
COUNT_MODELS = ("hdps_histogram", "hdps_case_histogram")


@contextmanager
def build(study: Study, work_folder: Path) -> Iterator[Warehouse]:
    """Check the data and scan the events. `work_folder` is private: patient data spill into it."""
    fingerprints = sources.fingerprints(study)
    scratch = study.folder / study.resources.scratch if study.resources.scratch else work_folder
    scratch.mkdir(parents=True, exist_ok=True)
    with (
        TemporaryDirectory(prefix="hdps-spill-", dir=scratch) as spill,
        closing(DuckDB(study.resources, Path(spill))) as engine,
    ):
        with stage("Reading the data"):
            variables = sources.stage(study, engine)
        variables["analysis"]["ranking"] = ranking.score_settings(study.analysis)["ranking"]
        runner = Runner(engine, variables, {item.key: item.origin for item in sources.inputs(study)})
        with stage("Building the cohort"):
            runner.build(*COHORT_MODELS)
        with stage("Counting codes"):
            runner.build(*COUNT_MODELS)
        yield Warehouse(study, runner, fingerprints)
