"""An entry of `sensitivity`, and how its changes of design are merged over the study's own blocks."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import Field, model_validator

from hdps_duck.study.analysis import Analysis
from hdps_duck.study.cohort import OutcomeFollowUp
from hdps_duck.study.settings import Settings, accepted_values, none_if_spelt

DESIGN_BLOCKS = ("cohort", "outcomes", "dimensions")
# Every analysis of a study stands in one table, whose rows are the comparisons.
_SAME_IN_EVERY_DESIGN = ("comparator", "targets", "comparator_only")


class Sensitivity(Analysis):
    """The primary analysis with some settings changed. It may change the design too."""

    cohort: dict[str, Any] = Field({}, description="Changes to the study's `cohort`, key by key.")
    outcomes: dict[str, Any] = Field({}, description="Changes to the study's `outcomes`, key by key.")
    dimensions: dict[str, Any] = Field({}, description="Changes to the study's `dimensions`, key by key.")

    @model_validator(mode="after")
    def _refuse_other_comparisons(self) -> Self:
        for key in _SAME_IN_EVERY_DESIGN:
            if key in self.cohort:
                raise ValueError(
                    f"`cohort.{key}` is the same in every analysis of a study. "
                    "To compare other arms, write another study."
                )
        return self

    @property
    def changes_design(self) -> bool:
        return bool(self.cohort or self.outcomes or self.dimensions)

    def analysis_alone(self) -> dict[str, Any]:
        """The settings that were given, without the changes of design."""
        return {key: value for key, value in self.as_given().items() if key not in DESIGN_BLOCKS}


def merged_block(block: Settings, changes: Mapping[str, Any]) -> dict[str, Any]:
    """The settings that a block was given, with some changes. The result is yet to be validated.

    Blocks are merged key by key, and any other value is replaced whole. `none` switches a setting off or,
    if it cannot be off, restores its default.
    """
    fields = {field.alias or name: name for name, field in type(block).model_fields.items()}
    accepted, given = accepted_values(type(block)), block.as_given()
    for key, change in changes.items():
        if key not in fields:
            given[key] = change  # validation names the unknown key
        elif none_if_spelt(change) is None and type(None) not in accepted[key]:
            given.pop(key, None)
        else:
            given[key] = _merged_value(getattr(block, fields[key]), change)
    return given


def merged_entries(entries: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """The same for entries that have names of their own, such as outcomes. `none` removes an entry."""
    merged = dict(entries)
    for name, change in changes.items():
        if none_if_spelt(change) is None:
            merged.pop(name, None)
        else:
            merged[name] = _merged_value(merged.get(name), change)
    return merged


def _merged_value(old: Any, change: Any) -> Any:
    if isinstance(old, OutcomeFollowUp) and isinstance(change, str | Mapping) and none_if_spelt(change):
        return old.with_changes(change)
    if isinstance(old, Settings) and isinstance(change, Mapping):
        return merged_block(old, change)
    if isinstance(old, Mapping) and isinstance(change, Mapping):
        return merged_entries(old, change)
    return change
