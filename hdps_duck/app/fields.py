"""The form's fields, made from the study's own models so that every setting keeps its description."""

import csv
import io
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

from hdps_duck.study.base import accepted_values
from hdps_duck.study.design import candidate_dimensions
from hdps_duck.study.dimension import Dimension
from hdps_duck.study.saving import as_text
from hdps_duck.study.study import Study
from hdps_duck.study.yaml_text import Location

_MAIN = (
    "k",
    "top_codes",
    "ranking",
    "drop_instruments",
    "propensity",
    "adjustment",
    "estimand",
    "truncate_percentile",
)
_COHORT = ("comparator", "targets", "covariates", "categorical", "subgroups")
_BUILT_COHORT = ("washout_days", "min_age", "max_age")
_DIMENSION = ("lookback_days", "truncate", "exclude", "exclude_groups")
_LABELS = {
    "k": "Covariates to select (k)",
    "top_codes": "Codes per dimension",
    "propensity": "Propensity model",
    "drop_instruments": "Drop instrument-like covariates",
    "truncate_percentile": "Cap weights at percentile",
    "targets": "Target arms",
    "covariates": "Predefined covariates",
    "truncate": "Leading characters of a code",
    "exclude": "Excluded codes",
    "exclude_groups": "Excluded covariates",
}


@dataclass(frozen=True)
class Field:
    """One setting. Its value is what the study file gives, and blank where the default holds."""

    at: Location
    label: str
    help: str
    value: str
    default: str
    choices: tuple[str, ...]
    is_list: bool

    @property
    def name(self) -> str:
        return json.dumps(self.at)


@dataclass(frozen=True)
class Group:
    """Fields under one heading."""

    title: str
    fields: list[Field]
    is_open: bool = False


def groups_of(study: Study, settings: Mapping[str, Any]) -> list[Group]:
    """The form of a study whose file holds `settings`."""
    further = [key for key in accepted_values(type(study.analysis)) if key not in _MAIN]
    cohort = _COHORT + (_BUILT_COHORT if study.cohort.arms else ())
    groups = [
        Group("Analysis", _fields(study.analysis, ("analysis",), _MAIN, settings), is_open=True),
        Group("Further analysis settings", _fields(study.analysis, ("analysis",), further, settings)),
        Group("Cohort", _fields(study.cohort, ("cohort",), cohort, settings)),
    ]
    for name, dimension in candidate_dimensions(study).items():
        groups.append(
            Group(f"Dimension: {name}", _fields(dimension, ("dimensions", name), _DIMENSION, settings))
        )
    for name, analysis in study.sensitivity.items():
        own = _fields(
            analysis, ("sensitivity", name), settings["sensitivity"][name], settings, study.analysis
        )
        groups.append(Group(f"Sensitivity: {name}", own))
    return groups


def owner_of(reported: str, dimensions: Mapping[str, Dimension]) -> str | None:
    """The study's dimension behind one of the results, which may be a part such as `conditions_inpatient`."""
    return next((name for name, own in dimensions.items() if reported in own.reported_names(name)), None)


def changes_in(form: Mapping[str, str], groups: Iterable[Group]) -> dict[Location, Any]:
    """The new value of each field that the user altered: None where it was emptied."""
    changes: dict[Location, Any] = {}
    for field in (field for group in groups for field in group.fields):
        typed = form.get(field.name, field.value).strip()
        if typed != field.value.strip():
            changes[field.at] = (_split(typed) if field.is_list else typed) or None
    return changes


def _fields(
    block: BaseModel, at: Location, keys: Iterable[str], settings: Any, inherits: BaseModel | None = None
) -> list[Field]:
    for key in at:
        settings = settings.get(key) or {}
    fields = []
    for key in keys:
        facts, accepted = type(block).model_fields[key], accepted_values(type(block))[key]
        default = getattr(inherits, key) if inherits else None if facts.is_required() else facts.default
        fields.append(
            Field(
                at=(*at, key),
                label=_LABELS.get(key, key.replace("_", " ").capitalize()),
                help=(facts.description or "").replace("`", ""),
                value=_shown(getattr(block, key)) if key in settings else "",
                default="" if facts.is_required() or default == [] else _shown(default),
                choices=_choices(accepted),
                is_list=list in accepted,
            )
        )
    return fields


def _choices(accepted: tuple[Any, ...]) -> tuple[str, ...]:
    if accepted[0] is bool:
        return "true", "false"
    if {int, float, str, list} & set(accepted):
        return ()
    words = [option for option in accepted if isinstance(option, str)]
    return (*words, "none") if type(None) in accepted else tuple(words)


def _shown(value: Any) -> str:
    text = as_text(value)
    if not isinstance(text, list):
        return "none" if text is None else str(text)
    return ", ".join(_quoted(item) if "," in item or '"' in item else item for item in text)


def _quoted(item: str) -> str:
    return '"' + item.replace('"', '""') + '"'


def _split(typed: str) -> list[str]:
    rows = csv.reader(io.StringIO(typed, newline=None), skipinitialspace=True)
    return [item.strip() for row in rows for item in row if item.strip()]
