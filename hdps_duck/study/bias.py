"""One entry of the `bias_analysis` block: an error that the data cannot show, and its assumed size."""

from typing import Annotated, Self

from pydantic import AfterValidator, Field, PositiveFloat, model_validator

from hdps_duck.study.base import OneOrMore, OrNone, Settings


def _a_distribution(points: list[float]) -> list[float]:
    if not 1 <= len(points) <= 4 or points != sorted(points):
        raise ValueError(
            f"{points} is no distribution. Give a number, [lowest, highest], [lowest, mode, highest] "
            "or the four corners of a trapezoid, in rising order."
        )
    return points


Share = Annotated[OneOrMore[Annotated[float, Field(ge=0, le=1)]], AfterValidator(_a_distribution)]
Ratio = Annotated[OneOrMore[PositiveFloat], AfterValidator(_a_distribution)]
Amount = Annotated[OneOrMore[float], AfterValidator(_a_distribution)]


class Confounder(Settings):
    """A yes-or-no trait that was not measured. Each value is a number or a range."""

    target: Share = Field(description="Its prevalence in the target arm, after adjustment.")
    comparator: Share = Field(description="Its prevalence in the comparator arm, after adjustment.")
    risk_ratio: OrNone[Ratio] = Field(None, description="What it multiplies the risk or hazard of events by.")
    difference: OrNone[Amount] = Field(None, description="What it adds to a continuous outcome.")

    @model_validator(mode="after")
    def _affects_the_outcome(self) -> Self:
        if (self.risk_ratio is None) == (self.difference is None):
            raise ValueError(
                "give `risk_ratio` for events or `difference` for a continuous outcome, not both."
            )
        return self


class Misclassification(Settings):
    """How well the data record the event. Each value is a number or a range."""

    sensitivity: Share = Field([1.0], description="The share of true events that are recorded.")
    specificity: Share = Field([1.0], description="The share of patients without the event recorded as such.")
    comparator_sensitivity: OrNone[Share] = Field(None, description="If the comparator arm's differs.")
    comparator_specificity: OrNone[Share] = Field(None, description="If the comparator arm's differs.")

    @model_validator(mode="after")
    def _better_than_chance(self) -> Self:
        found, spared = self.sensitivity, self.specificity
        comparator = (self.comparator_sensitivity or found, self.comparator_specificity or spared)
        for sensitivity, specificity in ((found, spared), comparator):
            if sensitivity[0] + specificity[0] <= 1:
                raise ValueError(
                    f"a sensitivity of {sensitivity[0]:g} with a specificity of {specificity[0]:g} is no "
                    "better than chance. They must add up to more than 1."
                )
        return self


class BiasScenario(Settings):
    """A confounder, misclassification of the outcome, or both."""

    confounder: OrNone[Confounder] = Field(None, description="An unmeasured confounder.")
    misclassification: OrNone[Misclassification] = Field(None, description="Errors in the recorded outcome.")
    outcomes: OneOrMore[str] = Field([], description="The outcomes that it concerns. By default, all.")
    targets: OneOrMore[str] = Field([], description="The target arms that it concerns. By default, all.")
    draws: int = Field(20_000, ge=1000, le=1_000_000, description="The draws of the probabilistic analysis.")

    @model_validator(mode="after")
    def _assumes_something(self) -> Self:
        if not (self.confounder or self.misclassification):
            raise ValueError("a scenario needs `confounder`, `misclassification` or both.")
        return self

    def concerns(self, target: str, outcome: str) -> bool:
        return target in (self.targets or [target]) and outcome in (self.outcomes or [outcome])

    def misfit(self, *, continuous: bool) -> str | None:
        """Why it cannot apply to an outcome of this kind, if it cannot."""
        if continuous and self.misclassification:
            return "continuous, so it cannot be misclassified"
        if self.confounder and continuous != (self.confounder.risk_ratio is None):
            return (
                "continuous, so it takes a `difference`"
                if continuous
                else "an event, so it takes a `risk_ratio`"
            )
        return None
