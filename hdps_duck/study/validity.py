"""The blocks that test an estimate's validity: negative controls, bias analysis and imputation."""

from collections.abc import Collection, Iterator, Mapping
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

    def problems(self, kinds: Mapping[str, str], sensitivity: Collection[str]) -> Iterator[str]:
        """What does not fit a study with outcomes of these kinds, and with these sensitivity analyses."""
        controls = self.among(kinds)
        for name in controls:
            if kinds[name] == "continuous":
                yield f"{name!r} is continuous. Only events can be controls."
        for pattern in self.outcomes:
            if not any(_matches(name, pattern) for name in kinds):
                yield f"no outcome is {pattern!r}. Define it under `outcomes`."
        if len(controls) == len(kinds):
            yield "every outcome is a control. Leave out the one of interest."
        for name in self.sensitivity:
            if name not in sensitivity:
                yield f"{name!r} is not defined under `sensitivity`. Add it there."


def _matches(name: str, pattern: str) -> bool:
    return name.startswith(pattern[:-1]) if pattern.endswith("*") else name == pattern


def _checked_distribution(points: list[float]) -> list[float]:
    if not 1 <= len(points) <= 4 or points != sorted(points):
        raise ValueError(
            f"{points} is no distribution. Give a number, [lowest, highest], [lowest, mode, highest] "
            "or the four corners of a trapezoid, in rising order."
        )
    return points


Share = Annotated[OneOrMore[Annotated[float, Field(ge=0, le=1)]], AfterValidator(_checked_distribution)]
Ratio = Annotated[OneOrMore[PositiveFloat], AfterValidator(_checked_distribution)]
Amount = Annotated[OneOrMore[float], AfterValidator(_checked_distribution)]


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
        target = (self.sensitivity, self.specificity)
        comparator = (
            self.comparator_sensitivity or self.sensitivity,
            self.comparator_specificity or self.specificity,
        )
        for sensitivity, specificity in (target, comparator):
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

    def problems(self, kinds: Mapping[str, str]) -> Iterator[str]:
        """What does not fit a study whose outcomes of interest are of these kinds."""
        for outcome in self.outcomes or kinds:
            if outcome not in kinds:
                yield f"{outcome!r} is no outcome of interest. Choose from {', '.join(kinds)}."
            elif misfit := self._misfit(continuous=kinds[outcome] == "continuous"):
                yield (
                    f"{outcome!r} is {misfit}. "
                    "List the outcomes that this scenario concerns under its `outcomes`."
                )

    def _misfit(self, *, continuous: bool) -> str | None:
        """Why the scenario cannot apply to an outcome of this kind, if it cannot."""
        if continuous and self.misclassification:
            return "continuous, so it cannot be misclassified"
        if continuous and self.confounder and self.confounder.difference is None:
            return "continuous, so it takes a `difference`"
        if not continuous and self.confounder and self.confounder.risk_ratio is None:
            return "an event, so it takes a `risk_ratio`"
        return None


class Imputation(Settings):
    """Multiple imputation of predefined covariates, as a check on the missing-value indicators."""

    imputations: int = Field(20, ge=2, le=1000, description="How many completed data sets are analysed.")
    cycles: int = Field(5, ge=1, le=100, description="The passes over the incomplete covariates for each.")
