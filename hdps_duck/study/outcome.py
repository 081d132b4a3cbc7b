"""One entry of the `outcomes` block."""

from typing import Literal, Self

from pydantic import Field, model_validator

from hdps_duck.study.base import OrNone, Settings


class OutcomeDefinition(Settings):
    """An event with or without a time, or a measured value."""

    event: OrNone[str] = Field(None, description="The cohort column that is 1 for an event and 0 for none.")
    time: OrNone[str] = Field(None, description="The cohort column of days to the event or to censoring.")
    competing: OrNone[str] = Field(
        None, description="The cohort column that is 1 where a competing event, such as death, came first."
    )
    value: OrNone[str] = Field(None, description="The cohort column of a continuous outcome.")

    @model_validator(mode="after")
    def _refuse_mixed_kinds(self) -> Self:
        if (self.event is None) == (self.value is None):
            raise ValueError("give either `event`, for an event, or `value`, for a measurement.")
        if self.time and not self.event:
            raise ValueError("`time` goes with `event`, not with `value`.")
        if self.competing and not self.time:
            raise ValueError("`competing` needs `time`.")
        return self

    @property
    def kind(self) -> Literal["survival", "binary", "continuous"]:
        return "continuous" if self.value else "survival" if self.time else "binary"

    def columns(self) -> list[str]:
        """The cohort's columns that hold it."""
        return [column for column in (self.event, self.time, self.competing, self.value) if column]
