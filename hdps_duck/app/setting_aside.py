"""Setting aside what a newly chosen method cannot use, until it applies again."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from pydantic import ValidationError

from hdps_duck.app.fields import unchecked_analysis
from hdps_duck.app.places import block_at, value_at, with_values
from hdps_duck.study.analysis import Analysis
from hdps_duck.study.cohort import FollowUp
from hdps_duck.study.saving import as_text
from hdps_duck.study.sensitivity import Sensitivity
from hdps_duck.study.settings import Location

_PRIMARY, _FOLLOW_UP = ("analysis",), ("cohort", "follow_up")
_CHOOSERS = ("adjustment", "propensity", "outcome_model", "learners", "trim")


class Settled(NamedTuple):
    """The changed settings, and the user's own value of each that the app has changed to fit her choice."""

    settings: dict[str, Any]
    set_aside: dict[Location, Any]


def settled(
    settings: Mapping[str, Any], changes: Mapping[Location, Any], aside: Mapping[Location, Any]
) -> Settled:
    """Make the user's changes. `aside` is what her earlier choices have set aside."""
    changed = with_values(settings, changes)
    aside = {at: own for at, own in aside.items() if at not in changes and not _has_gone(changed, at)}
    if any((*_PRIMARY, key) in changes for key in _CHOOSERS):
        own = {at: aside.pop(at) for at in list(aside) if at[:-1] != _FOLLOW_UP}
        wished = with_values(changed, own)
        fitting = _without_unused(with_values(settings, own), wished, changes)
        fitting |= _with_their_old_method(settings, with_values(wished, fitting))
        changed, aside = with_values(wished, fitting), aside | {at: value_at(wished, at) for at in fitting}
    if (*_FOLLOW_UP, "design") in changes:
        wished = with_values(changed, {at: aside.pop(at) for at in list(aside) if at[:-1] == _FOLLOW_UP})
        fitting = _without_other_designs(settings, wished, changes)
        changed, aside = with_values(wished, fitting), aside | {at: value_at(wished, at) for at in fitting}
    return Settled(changed, aside)


def _has_gone(settings: Any, at: Location) -> bool:
    """Whether a setting belongs to a sensitivity analysis that has been removed."""
    return at[0] == "sensitivity" and at[1] not in block_at(settings, at[:1])


def _without_other_designs(before: Any, wished: Any, changes: Mapping[Location, Any]) -> dict[Location, Any]:
    """Follow-up loses the settings that only another design reads, such as a grace period."""
    own = block_at(wished, _FOLLOW_UP)
    old, new = (value_at(each, (*_FOLLOW_UP, "design")) or FollowUp().design for each in (before, wished))
    kept = FollowUp.model_construct(**own | {"design": old}).with_changes({"design": new})
    unread = [(*_FOLLOW_UP, key) for key in own if key in FollowUp.model_fields and key not in kept]
    return dict.fromkeys(at for at in unread if at not in changes)


def _without_unused(before: Any, wished: Any, changes: Mapping[Location, Any]) -> dict[Location, Any]:
    """The primary analysis loses what a sensitivity analysis that made the same choice would not inherit."""
    own, fields = block_at(wished, _PRIMARY), Analysis.model_fields
    chosen = {key: own.get(key, fields[key].default) for key in _CHOOSERS[:2]}
    chosen |= {at[1]: value or fields[at[1]].default for at, value in changes.items() if at[:-1] == _PRIMARY}
    if (*_PRIMARY, "propensity") not in changes:
        del chosen["propensity"]  # A method that needs the default model may then ask for it.
    kept = unchecked_analysis(block_at(before, _PRIMARY)).with_changes(chosen)

    def is_unused(key: str) -> bool:
        default = as_text(fields[key].default)
        return (
            key not in kept if key == "estimand" else own[key] != default == as_text(kept.get(key, default))
        )

    return {(*_PRIMARY, key): None for key in own if key in fields and key not in chosen and is_unused(key)}


def _with_their_old_method(before: Any, after: Any) -> dict[Location, Any]:
    """A sensitivity analysis that the new method cannot do, such as another estimand, keeps the old one."""
    pinned: dict[Location, Any] = {}
    for name in block_at(after, ("sensitivity",)):
        at = ("sensitivity", name)
        for key in _CHOOSERS[:2]:
            old = value_at(before, (*at, key)) or value_at(before, (*_PRIMARY, key))
            change = {(*at, key): old or Analysis.model_fields[key].default}
            if not _is_valid(with_values(after, pinned), at) and _is_valid(with_values(after, change), at):
                pinned |= change
    return pinned


def _is_valid(settings: Any, at: Location) -> bool:
    try:
        primary = Analysis.model_validate(block_at(settings, _PRIMARY))
        Sensitivity.model_validate(primary.with_changes(block_at(settings, at)))
    except ValidationError:
        return False
    return True
