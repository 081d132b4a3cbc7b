"""The form's fields, made from the study's own models so that every setting keeps its description."""

import csv
import io
import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from pydantic import BaseModel, ValidationError

from hdps_duck.methods.strata import strata_count
from hdps_duck.methods.trimming import DEFAULT_LIMITS
from hdps_duck.registry import METHODS
from hdps_duck.study.analysis import Analysis
from hdps_duck.study.cohort import Cohort
from hdps_duck.study.design import candidate_dimensions, with_ready_parts
from hdps_duck.study.dimension import Dimension
from hdps_duck.study.saving import as_text
from hdps_duck.study.sensitivity import DESIGN_BLOCKS, Sensitivity
from hdps_duck.study.settings import Location, accepted_values
from hdps_duck.study.study import Study

# The settings of the analysis that are shown at once, and then those that the form has of other blocks.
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
# The settings that are empty by default, and the value that a run then gives each.
_SETTLED_LATER: dict[str, Callable[[Any], Any]] = {
    "strata": strata_count,
    "trim_at": lambda analysis: DEFAULT_LIMITS.get(analysis.trim),
    "washout_days": lambda cohort: cohort.washout,
}
Remake = Callable[[dict[str, Any]], BaseModel]  # builds a block of the study again, from other settings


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

    @property
    def default_by_adjustment(self) -> dict[str, str]:
        """What the page shows as the default as soon as another adjustment is chosen."""
        is_estimand = self.at == ("analysis", "estimand")
        return {name: method.estimands[0] for name, method in METHODS.items()} if is_estimand else {}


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
    primary = partial(_fields, study.analysis, ("analysis",), settings, Analysis.model_validate)
    groups = [
        Group("Analysis", primary(_MAIN), is_open=True),
        Group("Further analysis settings", primary(further)),
        Group(
            "Cohort", _fields(study.cohort, ("cohort",), settings, partial(_cohort_from, settings), cohort)
        ),
    ]
    for name, dimension in candidate_dimensions(study).items():
        remake: Remake = partial(_dimension_from, settings, name)
        groups.append(
            Group(
                f"Dimension: {name}", _fields(dimension, ("dimensions", name), settings, remake, _DIMENSION)
            )
        )
    for name, analysis in study.sensitivity.items():
        remake = partial(_sensitivity_from, study)
        keys = [key for key in settings["sensitivity"][name] or () if key not in DESIGN_BLOCKS]
        own = _fields(analysis, ("sensitivity", name), settings, remake, keys)
        groups.append(Group(f"Sensitivity: {name}", own))
    return groups


def _cohort_from(settings: Mapping[str, Any], own: dict[str, Any]) -> Cohort:
    """The cohort with the settings `own`, and the default covariates that the rest of the study supplies."""
    return Cohort.model_validate(with_ready_parts({**settings, "cohort": own})["cohort"])


def _dimension_from(settings: Mapping[str, Any], name: str, own: dict[str, Any]) -> Dimension:
    """The dimension with the settings `own`, and those that a CDM supplies."""
    whole = with_ready_parts({**settings, "dimensions": settings["dimensions"] | {name: own}})
    return Dimension.model_validate(whole["dimensions"][name])


def _sensitivity_from(study: Study, own: dict[str, Any]) -> Analysis:
    return Sensitivity.model_validate(study.analysis.with_changes(own))


def owner_of(reported: str, dimensions: Mapping[str, Dimension]) -> str | None:
    """The study's dimension that a result's dimension comes from, as `conditions` for `conditions_ever`."""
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
    block: BaseModel, at: Location, settings: Any, remake: Remake, keys: Iterable[str]
) -> list[Field]:
    """The fields for some keys of a block. `at` is the block's place in the file's `settings`."""
    for key in at:
        settings = settings.get(key) or {}
    fields = []
    for key in keys:
        facts, accepted = type(block).model_fields[key], accepted_values(type(block))[key]
        default = None if facts.is_required() else _default(block, key, settings, remake)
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


def _default(block: BaseModel, key: str, given: Mapping[str, Any], remake: Remake) -> Any:
    """The value that runs if the field is empty, which may follow from the block's other settings."""
    if key in given:
        try:
            block = remake({name: value for name, value in given.items() if name != key})
        except ValidationError:  # another setting needs this one
            return type(block).model_fields[key].default
    return _SETTLED_LATER[key](block) if key in _SETTLED_LATER else getattr(block, key)


def _choices(accepted: tuple[Any, ...]) -> tuple[str, ...]:
    """The entries of a drop-down list. A setting that takes numbers or free text has none, and is typed."""
    if {int, float, str, list} & set(accepted):
        return ()
    words = [option for option in accepted if isinstance(option, str)]
    if bool in accepted:
        words += ["true", "false"]
    return (*words, "none") if type(None) in accepted else tuple(words)


def _shown(value: Any) -> str:
    """A value as the user would type it. A list is written as a row of CSV, which `_split` reads back."""
    text = as_text(value)
    if not isinstance(text, list):
        return "none" if text is None else str(text)
    return ", ".join(_quoted(item) if "," in item or '"' in item else item for item in text)


def _quoted(item: str) -> str:
    return '"' + item.replace('"', '""') + '"'


def _split(typed: str) -> list[str]:
    rows = csv.reader(io.StringIO(typed, newline=None), skipinitialspace=True)
    return [item.strip() for row in rows for item in row if item.strip()]
