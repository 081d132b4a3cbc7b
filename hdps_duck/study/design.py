"""A study's design: its data, cohort, outcomes and dimensions, and what follows from those together."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, ValidationInfo, field_validator

from hdps_duck.study.code_list import CodeList, Measurement
from hdps_duck.study.cohort import Cohort, FollowUp, OutcomeDefinition
from hdps_duck.study.dimension import Dimension
from hdps_duck.study.run_settings import WarehouseSettings, checked_database, server_addresses
from hdps_duck.study.settings import OrNone, Settings, is_new, none_if_spelt
from hdps_duck.study.source import DOMAINS, Deaths, Enrolment, Omop, Patients


def _describe_database(schema: dict[str, Any]) -> None:
    """The description is written when a schema is asked for, so that it lists every registered engine."""
    schema["description"] = (
        "The database whose tables `from` may name: a DuckDB file; or, to run the models there, "
        f"{server_addresses()}."
    )


class StudyDesign(Settings):
    """The part of a `Study` that says who is studied and what is known of them, before any analysis."""

    format_version: Literal["1", 1] = Field(1, description="The version of this file format.")
    name: str = Field("hdPS study", description="The title of the report.")
    folder: Path = Field(
        Path(), description="What paths are relative to. By default, the study file's folder."
    )
    database: OrNone[str] = Field(None, json_schema_extra=_describe_database)
    warehouse: WarehouseSettings = Field(default_factory=WarehouseSettings)
    models: dict[str, str] = Field({}, description="SQL files of your own, by the model that each replaces.")
    omop: OrNone[Omop] = Field(None, description="An OMOP CDM. It supplies the next three, and dimensions.")
    patients: OrNone[Patients] = Field(None, description="Plain claims: the table of births and sexes.")
    enrolment: OrNone[Enrolment] = Field(None, description="Plain claims: the table of periods of cover.")
    deaths: OrNone[Deaths] = Field(None, description="Plain claims: the table of deaths.")
    cohort: Cohort
    outcomes: dict[str, OutcomeDefinition] = Field(min_length=1, description="Each outcome, by name.")
    dimensions: dict[str, Dimension] = Field({}, description="Each dimension, by name.")

    @field_validator("database")
    @classmethod
    def _refuse_a_password(cls, given: str | None, info: ValidationInfo) -> str | None:
        return checked_database(given) if is_new(info) else given

    @property
    def has_candidates(self) -> bool:
        return bool(candidate_dimensions(self))


def with_ready_parts(given: Any) -> Any:
    """A study as written, with the default covariates and the dimensions that `omop` or `patients` supply."""
    cohort = given.get("cohort") if isinstance(given, dict) else None
    if isinstance(cohort, Settings):
        cohort = cohort.as_given()
    if not isinstance(cohort, dict):
        return given
    has_omop, patients = none_if_spelt(given.get("omop")) is not None, given.get("patients")
    patients = vars(patients) if isinstance(patients, Settings) else patients
    if has_omop or isinstance(patients, dict) or cohort.get("arms"):
        known = _demographics(has_omop, patients if isinstance(patients, dict) else {})
        given = given | {"cohort": {"covariates": [name for name in known if name != "age_group"]} | cohort}
    if has_omop and isinstance(dimensions := given.get("dimensions") or {}, dict):
        own = {name: _with_domain(name, block) for name, block in dimensions.items()}
        given = given | {"dimensions": own}
    return given


def _with_domain(name: str, block: Any) -> Any:
    """A dimension that has the name of a part of the CDM, and no table of its own, reads that part."""
    is_ready = name in DOMAINS and isinstance(block or {}, dict) and "from" not in (block or {})
    return {"domain": name} | (block or {}) if is_ready else block


def _demographics(has_omop: bool, patients: dict[str, Any]) -> list[str]:
    """Which of age, sex and year of entry are known, given the settings of the `patients` block."""
    named = {key for key, column in patients.items() if none_if_spelt(column) is not None}
    has_age = has_omop or not named.isdisjoint({"birth_date", "birth_year"})
    known = {"age": has_age, "age_group": has_age, "sex": has_omop or "sex" in named, "year": True}
    return [name for name, is_known in known.items() if is_known]


def derived_covariates(study: StudyDesign) -> list[str]:
    """The covariates that the SQL models work out, such as `age`. Any other is a column of the user's."""
    if not (study.omop or study.patients or study.cohort.arms):
        return []
    known = _demographics(bool(study.omop), vars(study.patients) if study.patients else {})
    known = [name for name in known if name != "age_group" or study.cohort.age_groups]
    return known + (["race", "ethnicity"] if study.omop else [])


def own_covariates(study: StudyDesign) -> dict[str, str]:
    """The covariates and groups that are columns of the cohort or of `patients`, each with its kind."""
    made = (*derived_covariates(study), *study.cohort.coded)
    own = [name for name in study.cohort.named if name not in made]
    numbers = {*study.cohort.covariates, *study.cohort.subgroups} - set(study.cohort.categorical)
    return {name: "auto" if name in numbers else "category" for name in own}


def cohort_columns(study: StudyDesign) -> dict[str, str]:
    """The columns that are read from a cohort given by `from`, each with the kind of value that it holds."""
    cohort = study.cohort
    dates = (cohort.index_date if is_dated(study) else None, cohort.end_date, cohort.death_date)
    columns = own_covariates(study) | {name: "date" for name in dates if name}
    for outcome in study.outcomes.values():
        columns |= outcome.columns()
    return columns | {cohort.id: "id", cohort.treatment: "arm"}


def code_lists(study: StudyDesign) -> Iterator[tuple[tuple[str, ...], CodeList]]:
    """Every code list, with the keys that lead to it."""
    yield from ((("cohort", *path), codes) for path, codes in study.cohort.code_lists() if codes.in_)
    yield from ((("outcomes", name), outcome) for name, outcome in study.outcomes.items() if outcome.in_)


def measured_sources(study: StudyDesign) -> set[str]:
    """The dimensions whose measured values some code list reads."""
    return {
        name
        for _, codes in code_lists(study)
        for part in codes.parts()
        for name in part.in_
        if part.result or isinstance(codes, Measurement)
    }


def record_sources(study: StudyDesign) -> dict[str, Dimension | None]:
    """The names that a code list's `in` may give, each with its dimension.

    None stands for a domain of the CDM that the study does not describe, and which has the default settings.
    """
    sources: dict[str, Dimension | None] = dict.fromkeys(DOMAINS if study.omop else ())
    for name, dimension in study.dimensions.items():
        halves = ("_inpatient", "_outpatient") if dimension.visit == "split" else ()
        sources |= {name + half: dimension for half in ("", *halves)}
    return sources


def domain_of(name: str, sources: Mapping[str, Dimension | None]) -> str | None:
    """The part of the CDM that one of the `record_sources` reads, if any."""
    return source.domain if (source := sources[name]) else name


def candidate_dimensions(study: StudyDesign) -> dict[str, Dimension]:
    """The dimensions that yield empirical covariates, including the ready ones of a CDM."""
    ready = study.omop.dimensions if study.omop else ()
    every = {name: Dimension.model_validate({"domain": name}) for name in ready} | study.dimensions
    return {name: dimension for name, dimension in every.items() if dimension.candidates}


def knows_deaths(study: StudyDesign) -> bool:
    return bool(study.omop or study.deaths or study.cohort.death_date)


def is_dated(study: StudyDesign) -> bool:
    """Whether anything reads the index date."""
    cohort = study.cohort
    tables = (study.omop, study.patients, study.enrolment, study.deaths, cohort.arms)
    dates = (cohort.data_start, cohort.first_index_date, cohort.last_index_date, cohort.study_end)
    return (
        any((*tables, *dates, cohort.end_date, cohort.death_date))
        or any(dimension.date for dimension in study.dimensions.values())
        or any(outcome.is_followed or outcome.end_date for outcome in study.outcomes.values())
    )


def follow_up_of(study: StudyDesign, name: str) -> FollowUp:
    """How an outcome is followed: as the cohort says, with any changes of its own."""
    shared, own = study.cohort.follow_up, study.outcomes[name].follow_up
    return FollowUp.model_validate(shared.with_changes(own.as_given())) if own else shared


def start_day_of(study: StudyDesign, name: str) -> int:
    """The first day on which an outcome counts."""
    return study.cohort.start_day_of(follow_up_of(study, name))


def outcome_kind(study: StudyDesign, name: str) -> Literal["survival", "binary", "continuous"]:
    """How an outcome is analysed: as the time to an event, as whether it happened, or as a measurement."""
    outcome = study.outcomes[name]
    if outcome.is_followed:
        return "survival" if follow_up_of(study, name).early_leavers == "censor" else "binary"
    return "continuous" if outcome.value else "survival" if outcome.is_timed else "binary"


def has_competing_event(study: StudyDesign, name: str) -> bool:
    """Whether the risks of an outcome allow for another event, usually death, that can come first."""
    outcome = study.outcomes[name]
    if outcome.is_followed and outcome_kind(study, name) == "survival":
        return knows_deaths(study) and follow_up_of(study, name).death == "competing" and not outcome.death
    return outcome.competing is not None
