"""The settings of a simulated database."""

from datetime import date
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import Field, NonNegativeInt, PositiveFloat, ValidationError, model_validator

from hdps_duck.errors import InputError
from hdps_duck.study.settings import OneOrMore, Settings

HONG_KONG_ARMS = {
    "ACEI": 64_470.0,
    "ARB": 8_992.0,
    "BB": 64_785.0,
    "CCB": 246_423.0,
    "Diuretic": 29_963.0,
    "Combination": 19_873.0,
}
CODED_COVARIATES = 30  # all but the two blood pressures
Strength = Annotated[float, Field(ge=0, le=5)]
Day = Annotated[date, Field(ge=date(1950, 1, 1), le=date(2050, 1, 1))]

S = TypeVar("S", bound=Settings)


class Scenario(Settings):
    """`seed` and `patients` choose a sample. The other settings fix the population, and so the truth."""

    patients: int = Field(10_000, ge=1, le=100_000_000, description="Patients in the cohort.")
    seed: NonNegativeInt = Field(1, description="The same settings and seed give the same data.")
    form: Literal["cohort", "claims", "omop"] = Field(
        "cohort", description="A ready cohort, the raw claims that it is built from, or those as an OMOP CDM."
    )
    arms: dict[str, PositiveFloat] = Field(
        HONG_KONG_ARMS,
        min_length=1,
        max_length=20,
        description="Each arm's relative size. The first is the comparator.",
    )
    effects: OneOrMore[Annotated[float, Field(ge=0.05, le=20)]] = Field(
        [0.8, 1.0, 0.9, 1.0, 1.2],
        min_length=1,
        description="Each target arm's conditional hazard or odds ratio, in order, repeated as needed. "
        "Its logarithm is the difference in a continuous outcome.",
    )
    frailty: Strength = Field(
        1.0, description="How strongly hidden frailty steers treatment. At 0 every confounder is measured."
    )
    separation: Strength = Field(
        1.0, description="How strongly predefined covariates steer treatment. Overlap is poor from about 3."
    )
    instruments: int = Field(
        4, ge=0, le=50, description="Prescription codes that steer treatment and have no bearing on outcomes."
    )
    covariates: int = Field(
        default_factory=lambda given: 32 if given.get("form") == "cohort" else CODED_COVARIATES,
        ge=3,
        le=32,
        description="Predefined covariates, from age, sex and year on: 32, or the 30 that codes can carry.",
    )
    risk: float = Field(
        0.05, ge=0.0001, le=0.5, description="The share with an event if everyone took the comparator."
    )
    outcomes: int = Field(1, ge=0, le=200, description="Time-to-event outcomes.")
    outcome_name: Literal["outcome", "dementia"] = Field("outcome", description="The name of the first.")
    binary_outcomes: int = Field(0, ge=0, le=200, description="Outcomes with an event and no time.")
    continuous_outcomes: int = Field(0, ge=0, le=200, description="Outcomes with a measured value.")
    negative_controls: int = Field(
        0, ge=0, le=500, description="Time-to-event outcomes that are confounded and that no arm affects."
    )
    competing: bool = Field(False, description="Add a column that marks follow-up ended by death.")
    round_days: int = Field(
        1, ge=1, le=3650, description="Round follow-up up to a multiple of this. 1300 leaves four times."
    )
    codes: int = Field(800, ge=30, le=500_000, description="Distinct codes in all, after truncation.")
    records: float = Field(83, gt=0, le=2000, description="Mean records a person, in all dimensions.")
    skew: float = Field(
        1.0,
        ge=0,
        le=3,
        description="The Zipf exponent of code frequencies. 0 with few codes gives dense covariates.",
    )
    cohort_share: float = Field(
        1.0, ge=0.001, le=1, description="The cohort's share of the people in the database."
    )
    text_ids: bool = Field(False, description="Use 32-character ids, not integers.")
    integer_ids: Literal["consecutive", "scattered", "signed"] = Field(
        "consecutive", description="Ids from 1 up, scattered up to two billion, or over all 64-bit integers."
    )
    first_entry: Day = Field(date(2007, 1, 1), description="The earliest index date.")
    last_entry: Day = Field(date(2019, 12, 31), description="The latest index date.")
    last_day: Day = Field(date(2020, 12, 31), description="The end of the data.")

    @property
    def comparator(self) -> str:
        return next(iter(self.arms))

    @property
    def targets(self) -> list[str]:
        return list(self.arms)[1:]

    @property
    def people(self) -> int:
        """Everyone in the database, in the cohort or not."""
        return round(self.patients / self.cohort_share)

    @model_validator(mode="after")
    def _refuse_contradictions(self) -> Self:
        if not self.first_entry <= self.last_entry < self.last_day:
            dates = f"{self.first_entry}, {self.last_entry}, {self.last_day}"
            raise ValueError(f"first_entry, last_entry and last_day are {dates}. Put them in rising order.")
        if not self.outcomes + self.binary_outcomes + self.continuous_outcomes:
            raise ValueError("there is no outcome. Raise outcomes, binary_outcomes or continuous_outcomes.")
        if self.instruments > self.codes // 5:
            raise ValueError(f"{self.instruments} instruments need codes of {5 * self.instruments} or more.")
        if self.text_ids and self.integer_ids != "consecutive":
            raise ValueError("text_ids and integer_ids are two kinds of id. Choose one.")
        if self.people > 1_000_000_000:
            raise ValueError(f"the database would hold {self.people:,} people. Raise cohort_share.")
        return self

    @model_validator(mode="after")
    def _refuse_what_the_form_cannot_hold(self) -> Self:
        only_in_a_cohort = {
            "binary_outcomes": self.binary_outcomes > 0,
            "continuous_outcomes": self.continuous_outcomes > 0,
            "round_days": self.round_days > 1,
            "covariates": self.covariates > CODED_COVARIATES,
            "text_ids": self.text_ids and self.form == "omop",
            "integer_ids": self.integer_ids != "consecutive" and self.form == "omop",
        }
        for key, used in only_in_a_cohort.items():
            if used and self.form != "cohort":
                raise ValueError(f"form {self.form} cannot hold {key}={getattr(self, key)}. Use form cohort.")
        return self


def validated(model: type[S], given: dict[str, Any]) -> S:
    """Settings from a command line or from keywords. An `InputError` names each one that is wrong."""
    try:
        return model.model_validate(given)
    except ValidationError as error:
        problems = [item for item in error.errors() if item["type"] != "default_factory_not_called"]
        raise InputError("\n".join(map(_problem, problems))) from None


def _problem(item: Any) -> str:
    message = item["msg"].removeprefix("Value error, ")
    return f"{'.'.join(map(str, item['loc']))}={item['input']}: {message}." if item["loc"] else message
