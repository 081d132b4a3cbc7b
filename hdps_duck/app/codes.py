"""Searching the codes and names that the data hold, even before a study has its arms and outcomes."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic import ValidationError

from hdps_duck import templates
from hdps_duck.app.places import block_at, value_at
from hdps_duck.errors import InputError
from hdps_duck.study.settings import STORED
from hdps_duck.study.study import Study
from hdps_duck.warehouse.build import open_engine
from hdps_duck.warehouse.plan import Plan
from hdps_duck.warehouse.runner import Runner

COLUMNS = ["code", "label", "records"]
_WHERE_DATA_ARE = ("folder", "database", "warehouse", "omop", "resources")
_OF_COVARIATES_ALONE = ("exclude", "exclude_groups", "candidates", "roll_up", "visit", "result")


def reading_settings(settings: Mapping[str, Any], dimension: str) -> dict[str, Any]:
    """A study that reads one dimension alone. Its arms and its outcome are never built."""
    own = block_at(settings, ("dimensions", dimension))
    if not own and not settings.get("omop"):
        raise InputError(f"The study has no records called {dimension!r}.")
    any_list = {"in": dimension, "codes": ["0"]}
    cohort = {"comparator": "a", "arms": {"a": any_list, "b": any_list}}
    return {key: settings[key] for key in _WHERE_DATA_ARE if settings.get(key)} | {
        "cohort": cohort | {"id": value_at(settings, ("cohort", "id")) or "patient_id"},
        "outcomes": {"outcome": any_list},
        "dimensions": {dimension: {key: own[key] for key in own if key not in _OF_COVARIATES_ALONE}},
    }


def reading_study(reading: Mapping[str, Any], folder: Path) -> Study:
    """The study of `reading_settings`, which is not held to the rules of a design."""
    own_folder = folder / str(reading.get("folder", "")).replace("\\", "/")
    try:
        return Study.model_validate({**reading, "folder": own_folder}, context=STORED)
    except ValidationError:
        raise InputError("The settings of these records have a mistake. Mend it, and search again.") from None


def recorded_codes(study: Study) -> pd.DataFrame:
    """Every code of a `reading_study`, with its name and its number of records."""
    [dimension] = study.dimensions
    with open_engine(study, None) as engine:
        runner = Runner(engine, study, {})
        runner.stage()
        # Reversed claims are counted too, since nothing but the codes is read.
        variables = {"dimension": dimension, "empty_models": ["hdps_reversals"]}
        models = _models_read(runner.plan, templates.files("queries")["recorded_codes"], variables)
        return runner.query("recorded_codes", list(dict.fromkeys(models)), **variables).to_pandas()


def _models_read(plan: Plan, path: Path, variables: Mapping[str, Any]) -> Iterator[str]:
    """The models that a file needs, in order. They are computed inline, since their checks need a cohort."""
    for model in dict.fromkeys(plan.render(path, **variables).refs):
        yield from _models_read(plan, plan.files[model], variables)
        yield model


def matching(codes: pd.DataFrame, search: str) -> pd.DataFrame:
    """The codes that hold every word of the search in their code or name. Dots in a code are ignored.

    The very code comes first, then those that begin with the search, and then the most recorded.
    """
    codes = codes.assign(label=codes["label"].astype("string").fillna(""))
    bare = codes["code"].astype("string").str.lower().str.replace(".", "")
    names, words = codes["label"].str.lower(), search.lower().replace("*", " ").split()
    found = pd.Series(True, codes.index)
    for word in words:
        found &= bare.str.contains(word.replace(".", ""), regex=False) | names.str.contains(word, regex=False)
    typed = "".join(words).replace(".", "")
    ranked = codes.assign(is_same=bare == typed, begins=bare.str.startswith(typed))[found]
    order = ["is_same", "begins", "records", "code"]
    return ranked.sort_values(order, ascending=[False, False, False, True])[COLUMNS]
