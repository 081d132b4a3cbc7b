"""The settings of a plasmode simulation."""

from pydantic import Field, NonNegativeInt

from hdps_duck.study.settings import OneOrMore, Settings


class PlasmodeSettings(Settings):
    """How the replicates are drawn."""

    replicates: int = Field(200, ge=2, le=100_000, description="Replicates of each comparison and outcome.")
    patients: int | None = Field(
        None, ge=20, le=10_000_000, description="Patients in a replicate. By default, as in the comparison."
    )
    seed: NonNegativeInt = Field(1, description="The same settings and seed give the same replicates.")
    ratio: float = Field(1.0, ge=0.05, le=20, description="The conditional hazard ratio or odds ratio.")
    difference: float = Field(0.0, description="The effect on a continuous outcome, in its units.")
    confounders: int = Field(
        100, ge=0, le=2000, description="How many of the top empirical covariates drive the simulation."
    )
    confounding: float = Field(
        1.0, ge=0, le=5, description="Multiplies the covariates' fitted effects on the outcome."
    )
    hide: OneOrMore[str] = Field(
        [],
        description="Confounders that drive the simulation and that no analysis sees: predefined covariates, "
        "dimensions, or codes such as `dx:250` and `dx:29*`.",
    )
    targets: OneOrMore[str] = Field([], description="The target arms to simulate. By default, all.")
    outcomes: OneOrMore[str] = Field(
        [], description="The outcomes to simulate. By default, all but controls."
    )
