"""The `diagnostics` block: what an analysis must meet to pass."""

from pydantic import Field, PositiveFloat

from hdps_duck.study.base import Settings


class Limits(Settings):
    """The first four defaults are those of OHDSI's CohortMethod. No limit changes an estimate."""

    max_smd: PositiveFloat = Field(
        0.1, description="No absolute standardised difference after adjustment may exceed this."
    )
    min_equipoise: float = Field(
        0.2, ge=0, le=1, description="The least share of patients with a preference score of 0.3 to 0.7."
    )
    max_mdrr: float = Field(10, gt=1, description="The minimum detectable relative risk must be below this.")
    max_ease: PositiveFloat = Field(
        0.25, description="The expected absolute systematic error must be below this."
    )
    max_weight_share: float = Field(
        0.05,
        gt=0,
        le=1,
        description="No single patient's weight may cause more than this share of the variance.",
    )
