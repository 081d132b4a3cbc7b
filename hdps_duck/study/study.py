"""The whole study: its design, its analyses, and the rules that tie them together."""

from collections.abc import Collection, Sized
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import ConfigDict, Field, ValidationInfo, field_validator, model_validator

from hdps_duck.errors import InputError
from hdps_duck.study.analysis import Analysis
from hdps_duck.study.cohort import Cohort, OutcomeDefinition
from hdps_duck.study.design import candidate_dimensions, outcome_kind, with_ready_parts
from hdps_duck.study.design_rules import design_problems
from hdps_duck.study.dimension import Dimension
from hdps_duck.study.risk_score import RiskScoreSettings
from hdps_duck.study.run_settings import (
    Limits,
    ReportSettings,
    Resources,
    WarehouseSettings,
    checked_database,
)
from hdps_duck.study.settings import STORED, OrNone, Settings
from hdps_duck.study.source import Deaths, Enrolment, Omop, Patients
from hdps_duck.study.validity import BiasScenario, Imputation, NegativeControls

CRUDE, PREDEFINED, PRIMARY, RISK = "crude", "predefined", "hdps", "drs"

# The most entries of a block, by its place in the study file.
MAX_ENTRIES = {
    "sensitivity": 500,
    "outcomes": 5_000,
    "dimensions": 200,
    "bias_analysis": 200,
    "cohort.arms": 200,
    "cohort.targets": 200,
    "cohort.subgroups": 100,
    "risk_score.compare": 100,
}
MAX_ANALYSES = 100_000  # comparisons times outcomes times analyses
MAX_FITS = 10_000_000  # the same with every resample, subgroup, imputation and replicate
_BUILT_IN = 3  # the crude, predefined and primary analyses


class Study(Settings):
    """A study: its data, its comparisons and its analyses."""

    model_config = ConfigDict(hide_input_in_errors=True)  # an input may be a password, or a table of patients

    format_version: Literal["1", 1] = Field(1, description="The version of this file format.")
    name: str = Field("hdPS study", description="The title of the report.")
    folder: Path = Field(
        Path(), description="What paths are relative to. By default, the study file's folder."
    )
    database: OrNone[str] = Field(
        None,
        description="The database whose tables `from` may name: a DuckDB file; or, to run the models there, "
        "`postgresql://user@host/name`, `spark`, `spark://local`, `spark://host:port` or `sc://host:port`.",
    )
    warehouse: WarehouseSettings = Field(default_factory=WarehouseSettings)
    models: dict[str, str] = Field({}, description="SQL files of your own, by the model that each replaces.")
    omop: OrNone[Omop] = Field(None, description="An OMOP CDM. It supplies the next three, and dimensions.")
    patients: OrNone[Patients] = Field(None, description="Plain claims: the table of births and sexes.")
    enrolment: OrNone[Enrolment] = Field(None, description="Plain claims: the table of periods of cover.")
    deaths: OrNone[Deaths] = Field(None, description="Plain claims: the table of deaths.")
    cohort: Cohort
    outcomes: dict[str, OutcomeDefinition] = Field(min_length=1, description="Each outcome, by name.")
    dimensions: dict[str, Dimension] = Field({}, description="Each dimension, by name.")
    analysis: Analysis = Field(default_factory=Analysis, description="The primary analysis.")
    sensitivity: dict[str, Analysis] = Field(
        {}, description="Further analyses, by name: each is the primary one with these settings changed."
    )
    risk_score: OrNone[RiskScoreSettings] = Field(
        None, description="A disease risk score from earlier patients."
    )
    negative_controls: OrNone[NegativeControls] = Field(
        None, description="The outcomes that treatment cannot affect, which calibrate the estimates."
    )
    bias_analysis: dict[str, BiasScenario] = Field(
        {}, description="Assumed errors that the estimates are corrected for, each by name."
    )
    imputation: OrNone[Imputation] = Field(None, description="Impute missing predefined covariates.")
    diagnostics: Limits = Field(default_factory=Limits)
    report: ReportSettings = Field(default_factory=ReportSettings)
    resources: Resources = Field(default_factory=Resources)

    @property
    def has_candidates(self) -> bool:
        return bool(candidate_dimensions(self))

    @field_validator("database")
    @classmethod
    def _refuse_a_password(cls, given: str | None) -> str | None:
        return checked_database(given)

    @model_validator(mode="before")
    @classmethod
    def _add_ready_parts(cls, given: Any, info: ValidationInfo) -> Any:
        if info.context != STORED:
            refuse_long_blocks(given)
        return with_ready_parts(given)

    @model_validator(mode="after")
    def _refuse_an_incomplete_design(self, info: ValidationInfo) -> Self:
        if info.context != STORED and (problems := list(design_problems(self))):
            raise ValueError("\n".join(problems))
        return self

    @field_validator("sensitivity", mode="before")
    @classmethod
    def _start_from_the_primary_analysis(cls, given: Any, info: Any) -> Any:
        if not isinstance(given, dict) or "analysis" not in info.data:
            return given
        primary = info.data["analysis"]
        return {
            name: primary.with_changes(own) if isinstance(own, dict) else own for name, own in given.items()
        }

    @model_validator(mode="after")
    def _refuse_a_missing_risk_score(self) -> Self:
        for analysis in (self.analysis, *self.sensitivity.values()):
            if analysis.balance_on != "propensity" and not self.risk_score:
                raise ValueError(f"`balance_on: {analysis.balance_on}` needs the block `risk_score`.")
        historical = self.risk_score and self.risk_score.historical
        for name in historical.dimensions.keys() - self.dimensions.keys() if historical else ():
            raise ValueError(
                f"risk_score.historical.dimensions: {name!r} is not one of the study's dimensions."
            )
        return self

    @model_validator(mode="after")
    def _refuse_reserved_names(self) -> Self:
        for name in self.sensitivity.keys() & {
            CRUDE,
            PREDEFINED,
            PRIMARY,
            *([RISK] if self.risk_score else []),
        }:
            raise ValueError(f"sensitivity: {name!r} is the name of a built-in analysis. Choose another.")
        return self

    @model_validator(mode="after")
    def _refuse_settings_that_nothing_uses(self) -> Self:
        check_references(self)
        return self

    @model_validator(mode="after")
    def _refuse_too_much_work(self, info: ValidationInfo) -> Self:
        comparisons = len(self.cohort.targets) or max(len(self.cohort.arms) - 1, 1)
        if info.context != STORED and (excess := excess_of_work(self, comparisons)):
            raise ValueError(excess)
        return self

    @property
    def outcomes_of_interest(self) -> list[str]:
        """The outcomes that are not negative controls."""
        controls = self.negative_controls.among(self.outcomes) if self.negative_controls else []
        return [name for name in self.outcomes if name not in controls]


def check_references(study: Study) -> None:
    """Refuse a setting that names nothing, or that no outcome of the study could use."""
    kinds = {name: outcome_kind(study, name) for name in study.outcomes}
    if controls := study.negative_controls:
        controls.check(kinds, study.sensitivity)
    studied = {name: kinds[name] for name in study.outcomes_of_interest}
    for name, scenario in study.bias_analysis.items():
        for outcome in scenario.outcomes:
            if outcome not in studied:
                raise ValueError(
                    f"bias_analysis.{name}: {outcome!r} is no outcome of interest. "
                    f"Choose from {', '.join(studied)}."
                )
        for outcome in scenario.outcomes or studied:
            if problem := scenario.misfit(continuous=studied[outcome] == "continuous"):
                raise ValueError(
                    f"bias_analysis.{name}: {outcome!r} is {problem}. List the outcomes that this "
                    "scenario concerns under its `outcomes`."
                )
    wants_horizons = any(analysis.horizons for analysis in (study.analysis, *study.sensitivity.values()))
    if wants_horizons and "survival" not in studied.values():
        raise ValueError("`horizons` needs an outcome with follow-up time. Remove it, or give one a `time`.")


def check_targets(study: Study, targets: Collection[str]) -> None:
    """The same for the names of arms, which only the data know."""
    for name, scenario in study.bias_analysis.items():
        for target in scenario.targets:
            if target not in targets:
                raise InputError(
                    f"bias_analysis.{name}: {target!r} is no target arm. Choose from {', '.join(targets)}."
                )


def refuse_long_blocks(given: Any) -> None:
    """Count the entries of a study as it was given, before the time is taken to validate each."""
    for place, most in MAX_ENTRIES.items():
        block = given
        for key in place.split("."):
            block = block.get(key) if isinstance(block, dict) else getattr(block, key, None)
        entries = block.split(",") if isinstance(block, str) else block
        if isinstance(entries, Sized) and len(entries) > most:
            raise ValueError(
                f"{place}: it has {len(entries):,} entries, and the limit is {most:,}. "
                "Remove some, or split the study into several."
            )


def excess_of_work(study: "Study", comparisons: int, replicates: int = 1) -> str | None:
    """Why a study of so many comparisons is too much, if it is. A subgroup column counts as two levels."""
    outcomes, analyses = len(study.outcomes_of_interest), _BUILT_IN + len(study.sensitivity)
    controls, each_control = len(study.outcomes) - outcomes, 0
    if settings := study.negative_controls:
        each_control = (_BUILT_IN + len(settings.sensitivity)) * (1 + len(settings.positive_controls))
    total = comparisons * (outcomes * analyses + controls * each_control)
    if total > MAX_ANALYSES:
        return (
            f"The study asks for {total:,} analyses, and the limit is {MAX_ANALYSES:,}. They multiply: "
            f"comparisons {comparisons:,}, outcomes {len(study.outcomes):,}, analyses of each {analyses:,}. "
            "Name fewer in `cohort.targets`, `outcomes` or `sensitivity`, or split the study into several."
        )
    primary = 1 + (study.analysis.bootstrap or 0)
    each_sample = primary * (_BUILT_IN + 2 * len(study.cohort.subgroups))
    each_sample += sum(1 + (analysis.bootstrap or 0) for analysis in study.sensitivity.values())
    each_sample += 2 * study.imputation.imputations if study.imputation else 0
    fits = comparisons * (outcomes * each_sample + controls * each_control) * replicates
    if fits > MAX_FITS:
        remedy = "`replicates`, " * (replicates > 1) + "`bootstrap` or `imputations`"
        return (
            f"The study's {total:,} analyses ask for about {fits:,} fits, and the limit is {MAX_FITS:,}. "
            f"Lower {remedy}, or name fewer in `cohort.targets`, `cohort.subgroups`, `outcomes` "
            "or `sensitivity`."
        )
    return None
