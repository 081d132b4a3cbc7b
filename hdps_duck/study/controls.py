"""The `negative_controls` block: outcomes that treatment is believed not to affect."""

from collections.abc import Collection, Mapping
from typing import Annotated, Any

from pydantic import Field, model_validator

from hdps_duck.study.base import OneOrMore, Settings


class NegativeControls(Settings):
    """Outcomes whose estimates measure systematic error. A bare list is read as `outcomes`."""

    outcomes: OneOrMore[str] = Field(
        min_length=1, description="Which of the study's outcomes are controls. A trailing * matches a prefix."
    )
    min_controls: int = Field(
        10, ge=3, description="With fewer controls that have an estimate, calibration is not run."
    )
    positive_controls: OneOrMore[Annotated[float, Field(gt=1, le=10)]] = Field(
        [], max_length=10, description="True ratios to inject into each control, such as [1.5, 2, 4]."
    )
    sensitivity: OneOrMore[str] = Field(
        [], description="Sensitivity analyses to calibrate, besides the crude, predefined and primary ones."
    )

    @model_validator(mode="before")
    @classmethod
    def _from_a_list(cls, given: Any) -> Any:
        return {"outcomes": given} if isinstance(given, str | list) else given

    def among(self, outcomes: Collection[str]) -> list[str]:
        """The names of the controls, in the order of the study's outcomes."""
        return [name for name in outcomes if any(_matches(name, pattern) for pattern in self.outcomes)]

    def check(self, outcomes: Mapping[str, str], sensitivity: Collection[str]) -> None:
        """`outcomes` holds the kind of each."""
        for name in self.among(outcomes):
            if outcomes[name] == "continuous":
                raise ValueError(f"negative_controls: {name!r} is continuous. Only events can be controls.")
        for pattern in self.outcomes:
            if not any(_matches(name, pattern) for name in outcomes):
                raise ValueError(f"negative_controls: no outcome is {pattern!r}. Define it under `outcomes`.")
        if len(self.among(outcomes)) == len(outcomes):
            raise ValueError("negative_controls: every outcome is a control. Leave out the one of interest.")
        for name in self.sensitivity:
            if name not in sensitivity:
                raise ValueError(
                    f"negative_controls: {name!r} is not defined under `sensitivity`. Add it there."
                )


def _matches(name: str, pattern: str) -> bool:
    return name.startswith(pattern[:-1]) if pattern.endswith("*") else name == pattern
