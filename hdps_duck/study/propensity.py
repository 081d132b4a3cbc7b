"""The settings of an analysis that fit its propensity score."""

from typing import Literal

from pydantic import Field, NonNegativeInt

from hdps_duck.study.base import Settings


class PropensitySettings(Settings):
    """Step 6."""

    propensity: Literal["logistic"] = Field("logistic", description="The propensity model.")
    seed: NonNegativeInt = Field(1, description="Seeds every random choice: folds, resamples and ties.")
