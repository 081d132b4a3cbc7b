"""One entry of the `outcomes` block."""

from pydantic import Field

from hdps_duck.study.base import OrNone, Settings


class OutcomeDefinition(Settings):
    """An event with or without a time, or a measured value."""

    event: OrNone[str] = Field(None, description="The cohort column that is 1 for an event and 0 for none.")
    time: OrNone[str] = Field(None, description="The cohort column of days to the event or to censoring.")
    competing: OrNone[str] = Field(
        None, description="The cohort column that is 1 where a competing event, such as death, came first."
    )
    value: OrNone[str] = Field(None, description="The cohort column of a continuous outcome.")
