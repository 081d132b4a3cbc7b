"""A study as the vars that the models read."""

from functools import reduce
from operator import getitem
from typing import Any

from pydantic import BaseModel

from hdps_duck.covariates.outcome_blind import RANKING_MODELS, shares_selection
from hdps_duck.covariates.ranking_table import score_settings
from hdps_duck.errors import InputError
from hdps_duck.registry import on_first_use
from hdps_duck.sources.paths import resolve
from hdps_duck.study import design
from hdps_duck.study.cohort import OutcomeFollowUp
from hdps_duck.study.design_rules import MAX_CODES_IN_ALL
from hdps_duck.study.study import Study

_read_concept_set = on_first_use("hdps_duck.study.concept_sets:read_concept_set")
_write_out_cohorts = on_first_use("hdps_duck.atlas.variables:write_out_cohorts")


def study_variables(study: Study) -> dict[str, Any]:
    """The study as dbt vars: the blocks that the models read, as plain dicts and lists."""
    blocks = _plain(study)
    _write_out_concept_sets(study, blocks)
    if study.omop and study.omop.cohorts:
        _write_out_cohorts(study, blocks)
    for name, outcome in study.outcomes.items():
        if outcome.follow_up:
            merged = _plain(design.follow_up_of(study, name))
            blocks["outcomes"][name]["follow_up"] = {key: merged[key] for key in OutcomeFollowUp.model_fields}
    is_shared = shares_selection(study.analysis) and RANKING_MODELS.isdisjoint(study.models)
    analysis = blocks["analysis"] | score_settings(study.analysis) | {"shared_score": is_shared}
    return blocks | {"analysis": analysis}


def _write_out_concept_sets(study: Study, blocks: dict[str, Any]) -> None:
    """SQL reads no JSON, so each file's items become the `concepts` of its list."""
    room = MAX_CODES_IN_ALL
    for path, _ in design.code_lists(study):
        block, key = reduce(getitem, path, blocks), ".".join(path)
        for part in (block, *block["or"]):
            if part["concept_set"]:
                items = _read_concept_set(resolve(part["concept_set"], study.folder), key)
                part |= {"concept_set": None, "concepts": part["concepts"] + items}
                if (room := room - len(items) * len(part["in"])) < 0:
                    limit = f"more than {MAX_CODES_IN_ALL:,} items in all"
                    raise InputError(
                        f"{key}: the concept sets have {limit}. Use ancestors, or split the study."
                    )


def _plain(value: Any) -> Any:
    """Like `model_dump`, but a table given from Python is passed along untouched."""
    if isinstance(value, BaseModel):
        return {
            field.alias or name: _plain(getattr(value, name))
            for name, field in type(value).model_fields.items()
        }
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    return [_plain(item) for item in value] if isinstance(value, list | tuple) else value
