"""The settings of an analysis that turn its score into an estimate."""

from typing import Annotated, Literal

from pydantic import Field

from hdps_duck.study.base import OrNone, Settings


class AdjustmentSettings(Settings):
    """Step 7."""

    adjustment: Literal["weighting"] = Field("weighting", description="How the score is used.")
    estimand: Literal["ate", "att", "overlap"] = Field(
        "ate", description="Whose effect: everyone's, the target arm's, or that of the overlap population."
    )
    stabilize: bool = Field(True, description="Multiply ATE weights by each arm's share of the patients.")
    truncate_percentile: OrNone[Annotated[float, Field(gt=50, le=100)]] = Field(
        None, description="Cap the weights at this percentile of both arms together, such as 99."
    )
