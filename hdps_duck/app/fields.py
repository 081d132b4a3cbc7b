"""One setting as a field of the form. It shows the file's own text, so a wrong value keeps its field."""

import csv
import io
import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from hashlib import sha256
from typing import Any

from hdps_duck.app import words
from hdps_duck.app.places import block_at, declared, value_at, with_value
from hdps_duck.methods.strata import strata_count
from hdps_duck.methods.trimming import DEFAULT_LIMITS
from hdps_duck.registry import METHODS
from hdps_duck.study.analysis import Analysis
from hdps_duck.study.cohort import Cohort
from hdps_duck.study.design import with_ready_parts
from hdps_duck.study.saving import as_text
from hdps_duck.study.sensitivity import DESIGN_BLOCKS
from hdps_duck.study.settings import Location, as_choice

# The settings of an analysis whose default follows from its other settings.
_SETTLED_LATER: dict[str, Callable[[Analysis], Any]] = {
    "estimand": lambda analysis: METHODS[analysis.adjustment].estimands[0],
    "strata": strata_count,
    "trim_at": lambda analysis: DEFAULT_LIMITS.get(str(analysis.trim)),
}
_CHOOSERS = ("adjustment", "estimand", "trim", "balance_on")
_LISTS_OF_NUMBERS = ("horizons", "learner_k", "age_groups")
# A comma before exactly three digits may mark thousands. It is left in its number, which is then refused.
_BETWEEN_NUMBERS = re.compile(r"[\s;]+|,(?!\d{3}(?!\d))")


@dataclass(frozen=True)
class Field:
    """One setting. Its value is what the study file gives, and blank where the default holds.

    `choices` are all that it takes, and `suggestions` are names from the data that it might take.
    """

    at: Location
    label: str
    help: str
    value: str
    default: str
    choices: tuple[str, ...]
    is_list: bool
    is_editable: bool
    default_by_adjustment: Mapping[str, str]  # what the page shows as soon as another adjustment is chosen
    suggestions: tuple[str, ...] = ()
    searches: Mapping[str, str] | None = None  # for codes: their `dimension`, or the `field` that names it

    @property
    def name(self) -> str:
        return json.dumps(self.at)

    @property
    def id(self) -> str:
        return anchor(self.at)

    def read(self, typed: str) -> Any:
        """The setting's value for what was typed, which is None for nothing."""
        if self.at[-1] in _LISTS_OF_NUMBERS:
            return [item for item in _BETWEEN_NUMBERS.split(typed) if item] or None
        return (_split(typed) if self.is_list else typed.strip()) or None


def anchor(at: Location) -> str:
    """The id by which a page's field or heading is linked to."""
    return "at-" + sha256(json.dumps(at).encode()).hexdigest()[:10]


def field_at(settings: Mapping[str, Any], at: Location) -> Field:
    """The field of a setting. One that the file gives as a block, such as a file of codes, is only shown."""
    facts, accepted = declared(at)
    value = value_at(settings, at)
    items = value if isinstance(value, list) else [value or ""]
    is_editable = all(isinstance(item, str) and "\n" not in item for item in items)
    is_list = list in accepted or isinstance(value, list)
    return Field(
        at=at,
        label=words.setting_name(at),
        help="" if at[0] == "labels" else words.in_plain_words(facts.description or ""),
        value=_shown(value, at) if is_editable else words.value_text(value),
        default=_shown(_default(settings, at), at),
        choices=() if is_list else _choices(accepted),
        is_list=is_list,
        is_editable=is_editable,
        default_by_adjustment=_estimands(settings, at) if at[-1] == "estimand" else {},
    )


def typed_changes(form: Mapping[str, str], settings: Mapping[str, Any]) -> dict[Location, Any]:
    """The new value of each field that the user altered on a page that was drawn from these settings."""
    fields = (field_at(settings, tuple(json.loads(name))) for name in form if name.startswith("["))
    return {
        field.at: field.read(form[field.name])
        for field in fields
        if field.read(form[field.name]) != field.read(field.value)
    }


def unchecked_analysis(given: Mapping[str, Any]) -> Analysis:
    """An analysis with its values as they were typed, so that one wrong value does not hide what follows."""
    own = {key: value for key, value in given.items() if key in Analysis.model_fields and value is not None}
    own |= {key: as_choice(str(own[key])) for key in _CHOOSERS if key in own}
    if own.get("adjustment") not in METHODS:
        own.pop("adjustment", None)
    return Analysis.model_construct(**own)


def _default(settings: Mapping[str, Any], at: Location) -> Any:
    """The value that runs if the field is empty, which may follow from other settings."""
    key = at[-1]
    if at[0] == "sensitivity" and at[2] in DESIGN_BLOCKS:
        return value_at(settings, at[2:]) or _default(settings, at[2:])
    if at[0] in ("analysis", "sensitivity"):
        without = with_value(settings, at, None)
        analysis = unchecked_analysis(block_at(without, ("analysis",)))
        if at[0] == "sensitivity":
            analysis = unchecked_analysis(analysis.with_changes(block_at(without, at[:2])))
        is_open = key in _SETTLED_LATER and key not in analysis.model_fields_set
        default = _SETTLED_LATER[key](analysis) if is_open else getattr(analysis, key)
        return "none" if default is None else default
    if at == ("cohort", "washout_days"):
        return Cohort.model_construct(comparator="", arms=block_at(settings, ("cohort", "arms"))).washout
    if at == ("cohort", "covariates"):
        return value_at(with_ready_parts(with_value(settings, at, None)), at)
    facts, _ = declared(at)
    is_plain = isinstance(facts.default, str | int | float | list)
    return facts.default if is_plain else None


def _estimands(settings: Mapping[str, Any], at: Location) -> dict[str, str]:
    """The default estimand of an analysis under each adjustment, and under none."""
    chosen = {name: with_value(settings, (*at[:-1], "adjustment"), name or None) for name in ("", *METHODS)}
    return {name: words.choice_name(_default(own, at)) for name, own in chosen.items()}


def _choices(accepted: tuple[Any, ...]) -> tuple[str, ...]:
    """The entries of a drop-down list. A setting that takes numbers or free text has none, and is typed."""
    if not all(isinstance(option, str) or option in (bool, type(None)) for option in accepted):
        return ()
    options = [option for option in accepted if isinstance(option, str)]
    return (*options, *(("true", "false") if bool in accepted else ()), *["none"] * (type(None) in accepted))


def _shown(value: Any, at: Location) -> str:
    """A value as the user would type it. A list is written as a row of CSV, which `_split` reads back."""
    text = as_text(value)
    if not isinstance(text, list):
        return text or ""
    is_plain = at[-1] in _LISTS_OF_NUMBERS
    return ", ".join(item if is_plain or not re.search('[,"]', item) else _quoted(item) for item in text)


def _quoted(item: str) -> str:
    return '"' + item.replace('"', '""') + '"'


def _split(typed: str) -> list[str]:
    rows = csv.reader(io.StringIO(typed, newline=None), skipinitialspace=True)
    return [item.strip() for row in rows for item in row if item.strip()]
