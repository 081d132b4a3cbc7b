"""The blocks that test an estimate's validity: negative controls, bias analysis and imputation."""

from collections.abc import Collection, Mapping
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, PositiveFloat, model_validator

from hdps_duck.study.settings import OneOrMore, OrNone, Settings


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


class Imputation(Settings):
    """Multiple imputation of predefined covariates, as a check on the missing-value indicators."""

    imputations: int = Field(20, ge=2, le=1000, description="How many completed data sets are analysed.")
    cycles: int = Field(5, ge=1, le=100, description="The passes over the incomplete covariates for each.")
