"""The whole study: its design, its analyses, and the rules that tie them together."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sized
from os import PathLike
from typing import Any, Self, cast

from pydantic import (
    ConfigDict,
    Field,
    PrivateAttr,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from hdps_duck.errors import InputError
from hdps_duck.registry import on_first_use
from hdps_duck.study.analysis import Analysis
from hdps_duck.study.code_list import names_a_file
from hdps_duck.study.design import StudyDesign, outcome_kind, start_day_of, with_ready_parts
from hdps_duck.study.design_rules import design_problems
from hdps_duck.study.risk_score import RiskScoreSettings
from hdps_duck.study.run_settings import DisplayLabels, Limits, ReportSettings, Resources
from hdps_duck.study.sensitivity import DESIGN_BLOCKS, Sensitivity, merged_block, merged_entries
from hdps_duck.study.settings import (
    STORED,
    Location,
    OrNone,
    Problem,
    Problems,
    Settings,
    is_new,
    none_if_spelt,
)
from hdps_duck.study.validity import BiasScenario, Imputation, NegativeControls

FORMAT_VERSION = 1

# The names of the built-in analyses.
CRUDE, PREDEFINED, PRIMARY, RISK = "crude", "predefined", "hdps", "drs"
CENSORING_WEIGHTED = "censoring_weighted"  # an entry of `sensitivity` with this name takes its place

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

_written_out = on_first_use("hdps_duck.study.writing_out:written_out")
_problems_in = on_first_use("hdps_duck.study.mistakes:problems_in")


class Study(StudyDesign):
    """A study: its data, its comparisons and its analyses."""

    model_config = ConfigDict(hide_input_in_errors=True)  # an input may be a password, or a table of patients

    analysis: Analysis = Field(default_factory=Analysis, description="The primary analysis.")
    sensitivity: dict[str, Sensitivity] = Field(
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
    labels: DisplayLabels = Field(default_factory=DisplayLabels)
    diagnostics: Limits = Field(default_factory=Limits)
    report: ReportSettings = Field(default_factory=ReportSettings)
    resources: Resources = Field(default_factory=Resources)

    # For each block whose list files or ready scores were written out: what was given, and what it became.
    _shorter: dict[str, tuple[Any, Any]] = PrivateAttr({})
    _list_files: list[str] = PrivateAttr([])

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
        entries = {
            name: primary.with_changes(own) if isinstance(own, dict) else own for name, own in given.items()
        }
        return {name: own.as_given() if type(own) is Analysis else own for name, own in entries.items()}

    @model_validator(mode="after")
    def _add_the_groups_that_analyses_name(self) -> Self:
        cohort = self.cohort
        wanted = [name for analysis in _by_place(self).values() for name in analysis.grouping_columns]
        if missing := [name for name in dict.fromkeys(wanted) if name not in (*cohort.named, *cohort.coded)]:
            self.__dict__["cohort"] = cohort.model_copy(update={"groups": [*cohort.groups, *missing]})
        return self

    @model_validator(mode="after")
    def _refuse_blocks_that_do_not_fit_together(self, info: ValidationInfo) -> Self:
        if not is_new(info):
            return self
        if problems := list(design_problems(self)):
            raise Problems(problems)
        rules = (_analyses, _horizons, _negative_controls, _bias_scenarios, _labels)
        if problems := [problem for rule in rules for problem in rule(self)] or list(_designs(self)):
            raise Problems(problems)
        comparisons = len(self.cohort.targets) or max(len(self.cohort.arms) - 1, 1)
        if excess := excess_of_work(self, comparisons):
            raise ValueError(excess)
        return self

    @model_validator(mode="wrap")
    @classmethod
    def _write_out_files_and_ready_scores(cls, given: Any, validate: Any, info: ValidationInfo) -> Self:
        """A study holds its codes themselves, so that its result opens without their files."""
        blocks = (
            [given.get(key) for key in (*DESIGN_BLOCKS, "sensitivity")] if isinstance(given, dict) else []
        )
        if not (is_new(info) and any(map(_may_be_shorthand, blocks))):
            return cast(Self, validate(given))
        longer, files = _written_out(given)
        study = validate(given | longer)
        study._shorter = {key: (given[key], getattr(study, key)) for key in longer}
        study._list_files = files
        return cast(Self, study)

    def as_written(self) -> dict[str, Any]:
        """Like `as_given`, but an unchanged block names its list files and ready scores again."""
        unchanged = {
            key: short for key, (short, block) in self._shorter.items() if getattr(self, key) is block
        }
        return self.as_given() | unchanged

    @property
    def list_files(self) -> list[str]:
        """The files from which codes were read, as the study names them."""
        return self._list_files

    @property
    def outcomes_of_interest(self) -> list[str]:
        """The outcomes that are not negative controls."""
        controls = set(self.negative_controls.among(self.outcomes) if self.negative_controls else ())
        return [name for name in self.outcomes if name not in controls]

    def designs(self) -> dict[str, "Study"]:
        """For each sensitivity analysis that changes the design, the study whose primary analysis it is."""
        return {
            name: Study.model_validate(_as_a_study(self, entry), context=STORED)  # `_designs` has judged it
            for name, entry in self.sensitivity.items()
            if entry.changes_design
        }


def _may_be_shorthand(value: Any, key: object = None) -> bool:
    """Whether some settings may name a list file or a ready score. Most never load their readers."""
    value = value.as_given() if isinstance(value, Settings) else value
    if isinstance(value, list):
        return any(_may_be_shorthand(item, key) for item in value)
    if isinstance(value, dict):
        is_block_of_codes = key in ("codes", "except", "exclude") and "from" in value
        inner = (_may_be_shorthand(item, name) for name, item in value.items() if name != "from")
        return key in ("scores", "categories") or is_block_of_codes or any(inner)
    return isinstance(value, PathLike) or names_a_file(value)


def _as_a_study(study: Study, entry: Sensitivity) -> dict[str, Any]:
    """The settings of a study that has the design and the analysis of one entry of `sensitivity`."""
    given = study.as_given() | {
        "cohort": merged_block(study.cohort, entry.cohort),
        "outcomes": merged_entries(study.outcomes, entry.outcomes),
        "dimensions": merged_entries(study.dimensions, entry.dimensions),
        "analysis": entry.analysis_alone(),
    }
    if controls := study.negative_controls:
        kept = controls.among(given["outcomes"])
        given["negative_controls"] = (
            controls.as_given() | {"outcomes": kept, "sensitivity": []} if kept else None
        )
    unread = ["sensitivity", "bias_analysis", "imputation", "labels"]
    if entry.balance_on == "propensity":
        unread.append("risk_score")
    return {key: block for key, block in given.items() if key not in unread}


def _designs(study: Study) -> Iterator[Problem]:
    """A changed design must make a valid study."""
    for name, entry in study.sensitivity.items():
        at = ("sensitivity", name)
        if strays := list(_unknown_entries(study, entry)):
            yield from (Problem((*at, *problem.at), problem.text) for problem in strays)
        elif entry.changes_design:
            try:
                Study.model_validate(given := _as_a_study(study, entry))
            except ValidationError as failure:
                for inner, text in _problems_in(failure.errors(), given):
                    yield Problem((*at, *inner[inner[:1] == ("analysis",) :]), text)


def _unknown_entries(study: Study, entry: Sensitivity) -> Iterator[Problem]:
    """A new outcome has no place in the study's tables, and a misspelt name would remove nothing."""
    for name in entry.outcomes:
        if name not in study.outcomes:
            text = (
                f"the study has no outcome {name!r}. Change one of {', '.join(study.outcomes)}, "
                "or add it to the study."
            )
            yield Problem(("outcomes", name), text)
    blocks: dict[Location, tuple[Mapping, Mapping]] = {("dimensions",): (study.dimensions, entry.dimensions)}
    for key, changes in entry.cohort.items():
        if isinstance(changes, dict) and isinstance(entries := getattr(study.cohort, key, None), dict):
            blocks["cohort", key] = entries, changes
    for at, (entries, changes) in blocks.items():
        for name, change in changes.items():
            if none_if_spelt(change) is None and name not in entries:
                known = ", ".join(entries) or "none"
                yield Problem((*at, name), f"there is no such entry to remove. The study has: {known}.")


def _by_place(study: Study) -> dict[Location, Analysis]:
    """The analyses that have the study's own design, by the keys that lead to each."""
    further = {
        ("sensitivity", name): entry for name, entry in study.sensitivity.items() if not entry.changes_design
    }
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
    timed = [name for name in study.outcomes_of_interest if outcome_kind(study, name) == "survival"]
    start = min((start_day_of(study, name) for name in timed), default=0)
    for at, analysis in _by_place(study).items():
        if analysis.horizons and not timed:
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


def _labels(study: Study) -> Iterator[Problem]:
    """The arms of a supplied cohort are not known yet, and wait for `check_targets`."""
    cohort = study.cohort
    arms = [*cohort.arms, *filter(None, [cohort.combination_arm])] or [
        cohort.comparator,
        *cohort.targets,
        *study.labels.arms,
    ]
    covariates = [*cohort.named, *cohort.coded, *cohort.include, *cohort.exclude]
    known = {
        "arms": arms,
        "outcomes": study.outcomes,
        "covariates": covariates,
        "analyses": study.sensitivity,
    }
    for kind, names in known.items():
        yield from (
            Problem(("labels", kind), text) for text in _wrong_labels(getattr(study.labels, kind), names)
        )
    for name, label in study.labels.analyses.items():
        if label in (CRUDE, PREDEFINED, PRIMARY, RISK, CENSORING_WEIGHTED):
            yield Problem(
                ("labels", "analyses", name), f"{label!r} is the name of a built-in analysis. Choose another."
            )


def _wrong_labels(labels: Mapping[str, str], names: Collection[str]) -> Iterator[str]:
    """Each label belongs to something in the study, and tells it from the others."""
    shown = Counter(labels.get(name, name) for name in set(names))
    for name, label in labels.items():
        if name not in names:
            yield f"there is no {name!r}. There is: {', '.join(list(names)[:50]) or 'none'}."
        elif not label.strip() or shown[label] > 1:
            yield (
                f"{name!r} needs a label of its own, and {label!r} is "
                f"{'taken' if label.strip() else 'blank'}."
            )


def check_targets(study: Study, targets: Collection[str]) -> None:
    """Refuse a label or a bias scenario that names an unknown arm. The data name the arms."""
    if not (study.cohort.arms or study.cohort.targets):
        for text in _wrong_labels(study.labels.arms, [study.cohort.comparator, *targets]):
            raise InputError(f"labels.arms: {text}")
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
