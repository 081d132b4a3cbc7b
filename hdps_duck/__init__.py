"""High-dimensional propensity score studies, from claims files to the report."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hdps_duck.api import StudyResult, check, open_result, run, select
    from hdps_duck.atlas.cohort_table import cohorts
    from hdps_duck.errors import InputError, NotEstimable
    from hdps_duck.network.pooling import pool
    from hdps_duck.simulation.plasmode.study import plasmode
    from hdps_duck.stepwise import steps
    from hdps_duck.study.loading import load_study
    from hdps_duck.study.saving import save_study
    from hdps_duck.study.study import Study


__all__ = [
    "InputError",
    "NotEstimable",
    "Study",
    "StudyResult",
    "check",
    "cohorts",
    "load_study",
    "open_result",
    "plasmode",
    "pool",
    "run",
    "save_study",
    "select",
    "steps",
]

# Each name is imported on first use, so that `hdps-duck --help` loads none of the numerical libraries.
_MODULES = {
    "InputError": "errors",
    "NotEstimable": "errors",
    "Study": "study.study",
    "StudyResult": "api",
    "check": "api",
    "cohorts": "atlas.cohort_table",
    "load_study": "study.loading",
    "open_result": "api",
    "plasmode": "simulation.plasmode.study",
    "pool": "network.pooling",
    "run": "api",
    "save_study": "study.saving",
    "select": "api",
    "steps": "stepwise",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'hdps_duck' has no attribute {name!r}")
    return getattr(import_module(f"hdps_duck.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
