"""The whole study: its design, its analyses, and the rules that tie them together."""

from collections.abc import Collection, Iterator, Sized
from typing import Any, Self

from pydantic import ConfigDict, Field, ValidationInfo, field_validator, model_validator

from hdps_duck.errors import InputError
from hdps_duck.study.analysis import Analysis
from hdps_duck.study.design import StudyDesign, outcome_kind, with_ready_parts
from hdps_duck.study.design_rules import design_problems
from hdps_duck.study.risk_score import RiskScoreSettings
from hdps_duck.study.run_settings import Limits, ReportSettings, Resources
from hdps_duck.study.settings import Location, OrNone, Problem, Problems, is_new
from hdps_duck.study.validity import BiasScenario, Imputation, NegativeControls

FORMAT_VERSION = 1

# The names of the built-in analyses.
CRUDE, PREDEFINED, PRIMARY, RISK = "crude", "predefined", "hdps", "drs"

# The limits on the work that a study may ask for are far above real use, and refuse a slip at once.
# These are the most entries of a block, by its place in the study file.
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


class Study(StudyDesign):
    """A study: its data, its comparisons and its analyses."""

    model_config = ConfigDict(hide_input_in_errors=True)  # an input may be a password, or a table of patients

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

    @model_validator(mode="before")
    @classmethod
    def _add_ready_parts(cls, given: Any, info: ValidationInfo) -> Any:
        if is_new(info):
            _refuse_long_blocks(given)
        return with_ready_parts(given)

    @field_validator("sensitivity", mode="before")
    @classmethod
    def _start_from_the_primary_analysis(cls, given: Any, info: ValidationInfo) -> Any:
        if not isinstance(given, dict) or "analysis" not in info.data:
            return given
        primary = info.data["analysis"]
        return {
            name: primary.with_changes(own) if isinstance(own, dict) else own for name, own in given.items()
        }

    @model_validator(mode="after")
    def _refuse_blocks_that_do_not_fit_together(self, info: ValidationInfo) -> Self:
        if not is_new(info):
            return self
        rules = (design_problems, _analyses, _horizons, _negative_controls, _bias_scenarios)
        if problems := [problem for rule in rules for problem in rule(self)]:
            raise Problems(problems)
        comparisons = len(self.cohort.targets) or max(len(self.cohort.arms) - 1, 1)
        if excess := excess_of_work(self, comparisons):
            raise ValueError(excess)
        return self

    @property
    def outcomes_of_interest(self) -> list[str]:
        """The outcomes that are not negative controls."""
        controls = set(self.negative_controls.among(self.outcomes) if self.negative_controls else ())
        return [name for name in self.outcomes if name not in controls]


def _by_place(study: Study) -> dict[Location, Analysis]:
    """The primary and the sensitivity analyses, by the keys that lead to each."""
    further = {("sensitivity", name): analysis for name, analysis in study.sensitivity.items()}
    return {("analysis",): study.analysis, **further}


def _analyses(study: Study) -> Iterator[Problem]:
    built_in = {CRUDE, PREDEFINED, PRIMARY} | ({RISK} if study.risk_score else set())
    for name in sorted(built_in & study.sensitivity.keys()):
        yield Problem(("sensitivity",), f"{name!r} is the name of a built-in analysis. Choose another.")
    for at, analysis in _by_place(study).items():
        if analysis.balance_on != "propensity" and not study.risk_score:
            yield Problem(at, f"`balance_on: {analysis.balance_on}` needs the block `risk_score`.")
            break  # the other analyses may only have inherited it
    if historical := study.risk_score and study.risk_score.historical:
        for name in sorted(historical.dimensions.keys() - study.dimensions.keys()):
            at = ("risk_score", "historical", "dimensions")
            yield Problem(at, f"{name!r} is not one of the study's dimensions.")


def _horizons(study: Study) -> Iterator[Problem]:
    """Only the first analysis with a wrong horizon is named, as the others may have inherited it."""
    start = study.cohort.start_day
    has_times = any(outcome_kind(study, name) == "survival" for name in study.outcomes_of_interest)
    for at, analysis in _by_place(study).items():
        if analysis.horizons and not has_times:
            text = "`horizons` needs an outcome with follow-up time. Remove it, or give one a `time`."
            yield Problem(at, text)
            return
        if (day := min(analysis.horizons, default=start)) < start:
            text = (
                f"day {day:g} is before follow-up starts, on day {start}. "
                "Horizons count from the index date: give a later one, or lower `start_day`."
            )
            yield Problem((*at, "horizons"), text)
            return


def _negative_controls(study: Study) -> Iterator[Problem]:
    if controls := study.negative_controls:
        kinds = {name: outcome_kind(study, name) for name in study.outcomes}
        yield from (
            Problem(("negative_controls",), text) for text in controls.problems(kinds, study.sensitivity)
        )


def _bias_scenarios(study: Study) -> Iterator[Problem]:
    kinds = {name: outcome_kind(study, name) for name in study.outcomes_of_interest}
    for name, scenario in study.bias_analysis.items():
        yield from (Problem(("bias_analysis", name), text) for text in scenario.problems(kinds))


def check_targets(study: Study, targets: Collection[str]) -> None:
    """Refuse a bias scenario that names an unknown arm. This waits for the data, which name the arms."""
    for name, scenario in study.bias_analysis.items():
        for target in scenario.targets:
            if target not in targets:
                raise InputError(
                    f"bias_analysis.{name}: {target!r} is no target arm. Choose from {', '.join(targets)}."
                )


def _refuse_long_blocks(given: Any) -> None:
    """Count the entries of a study as it was given, before the time is taken to validate each."""
    for place, most in MAX_ENTRIES.items():
        block = given
        for key in place.split("."):
            block = block.get(key) if isinstance(block, dict) else getattr(block, key, None)
        entries = block.split(",") if isinstance(block, str) else block
        if isinstance(entries, Sized) and len(entries) > most:
            text = (
                f"it has {len(entries):,} entries, and the limit is {most:,}. "
                "Remove some, or split the study into several."
            )
            raise Problems([Problem(tuple(place.split(".")), text)])


def excess_of_work(study: Study, comparisons: int, replicates: int = 1) -> str | None:
    """A message if the study, with so many comparisons, asks for too many analyses or fits.

    The levels of a subgroup column are not known yet, so each is taken to have two.
    """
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
