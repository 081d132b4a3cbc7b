"""The `imputation` block."""

from pydantic import Field

from hdps_duck.study.base import Settings


class Imputation(Settings):
    """Multiple imputation of predefined covariates, as a check on the missing-value indicators."""

    imputations: int = Field(20, ge=2, le=1000, description="How many completed data sets are analysed.")
    cycles: int = Field(5, ge=1, le=100, description="The passes over the incomplete covariates for each.")
