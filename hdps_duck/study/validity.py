"""The checks that tie the validity blocks and the horizons to the rest of a study."""

from __future__ import annotations

from collections.abc import Collection
from typing import TYPE_CHECKING

from hdps_duck.errors import InputError
from hdps_duck.study.design import outcome_kind

if TYPE_CHECKING:
    from hdps_duck.study.study import Study


def check_references(study: Study) -> None:
    """Refuse a setting that names nothing, or that no outcome of the study could use."""
    kinds = {name: outcome_kind(study, name) for name in study.outcomes}
    if controls := study.negative_controls:
        controls.check(kinds, study.sensitivity)
    studied = {name: kinds[name] for name in study.outcomes_of_interest}
    for name, scenario in study.bias_analysis.items():
        for outcome in scenario.outcomes:
            if outcome not in studied:
                raise ValueError(
                    f"bias_analysis.{name}: {outcome!r} is no outcome of interest. "
                    f"Choose from {', '.join(studied)}."
                )
        for outcome in scenario.outcomes or studied:
            if problem := scenario.misfit(continuous=studied[outcome] == "continuous"):
                raise ValueError(
                    f"bias_analysis.{name}: {outcome!r} is {problem}. List the outcomes that this "
                    "scenario concerns under its `outcomes`."
                )
    wants_horizons = any(analysis.horizons for analysis in (study.analysis, *study.sensitivity.values()))
    if wants_horizons and "survival" not in studied.values():
        raise ValueError("`horizons` needs an outcome with follow-up time. Remove it, or give one a `time`.")


def check_targets(study: Study, targets: Collection[str]) -> None:
    """The same for the names of arms, which only the data know."""
    for name, scenario in study.bias_analysis.items():
        for target in scenario.targets:
            if target not in targets:
                raise InputError(
                    f"bias_analysis.{name}: {target!r} is no target arm. Choose from {', '.join(targets)}."
                )
