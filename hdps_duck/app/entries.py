"""The changes that add or remove a named entry of a study, or that exclude a covariate."""

from collections.abc import Mapping
from typing import Any

from hdps_duck.app import words
from hdps_duck.app.places import block_at, value_at
from hdps_duck.errors import InputError
from hdps_duck.study.design import candidate_dimensions
from hdps_duck.study.dimension import Dimension
from hdps_duck.study.settings import Location, as_list, none_if_spelt
from hdps_duck.study.source import DOMAINS, Omop
from hdps_duck.study.study import Study

# The block of `labels` that names the entries of each block.
LABELS_OF: dict[Location, str] = {
    ("cohort", "arms"): "arms",
    ("outcomes",): "outcomes",
    ("sensitivity",): "analyses",
    **{("cohort", key): "covariates" for key in ("include", "exclude", "histories")},
}
# The lists that may name the entries of each block.
_LISTED_IN: dict[Location, Location] = {
    ("cohort", "arms"): ("cohort", "targets"),
    ("outcomes",): ("negative_controls", "outcomes"),
    ("sensitivity",): ("negative_controls", "sensitivity"),
}


def record_names(settings: Mapping[str, Any]) -> list[str]:
    """The records in which a code list can look."""
    ready = DOMAINS if none_if_spelt(settings.get("omop")) else ()
    return list(dict.fromkeys([*ready, *block_at(settings, ("dimensions",))]))


def candidate_names(settings: Mapping[str, Any]) -> list[str]:
    """The records that have settings of their own, and those of a CDM that yield covariates."""
    ready = value_at(settings, ("omop", "dimensions"))
    if ready is None and none_if_spelt(settings.get("omop")):
        ready = Omop.model_fields["dimensions"].default
    names = [name for name in as_list(ready) or () if isinstance(name, str)]
    return list(dict.fromkeys([*names, *block_at(settings, ("dimensions",))]))


def adding(settings: Mapping[str, Any], block: Location, name: str) -> dict[Location, Any]:
    """A new code list starts in the records of the last arm or outcome, since that is usually right."""
    if name in block_at(settings, block):
        raise InputError(f"The study already has the {words.ENTRIES[block]} {name!r}. Choose another name.")
    alike = block if block == ("cohort", "arms") else ("outcomes",)
    places = [value_at(settings, (*alike, other, "in")) for other in block_at(settings, alike)]
    records = next(filter(None, reversed(places)), None)
    return {
        (*block, name): {"in": records}
        if records and block not in (("sensitivity",), ("dimensions",))
        else {}
    }


def removing(settings: Mapping[str, Any], at: Location) -> dict[Location, Any]:
    """An entry goes with its label, its place in any list, and the changes that other analyses make to it."""
    block, name = at[:-1], at[-1]
    changes: dict[Location, Any] = {at: None}
    if block in LABELS_OF:
        changes["labels", LABELS_OF[block], name] = None
    changes |= {("sensitivity", other, *at): None for other in block_at(settings, ("sensitivity",))}
    if block in _LISTED_IN and name in (listed := as_list(value_at(settings, _LISTED_IN[block])) or []):
        changes[_LISTED_IN[block]] = [other for other in listed if other != name] or None
    return changes


def owner_of(reported: str, dimensions: Mapping[str, Dimension]) -> str | None:
    """The study's dimension that a result's dimension comes from, as `conditions` for `conditions_ever`."""
    names = (name for name, own in dimensions.items() if reported in (name, *own.reported_names(name)))
    return next(names, None)


def excluding(study: Study, dimension: str, code: str, *, excluded: bool) -> dict[Location, Any]:
    """Leave a covariate's code out of its dimension, or let it back in."""
    dimensions = candidate_dimensions(study)
    name = owner_of(dimension, dimensions)
    if name is None:
        raise InputError(f"The study no longer has the records {dimension!r}. Run it again.")
    codes = [own for own in dimensions[name].exclude_groups if own != code] + [code] * excluded
    return {("dimensions", name, "exclude_groups"): codes or None}
