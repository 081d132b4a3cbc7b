"""What the blocks of a study say together about its cohort: the defaults that follow, and what is needed."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Literal

from hdps_duck.study.code_list import CodeList
from hdps_duck.study.dimension import Dimension
from hdps_duck.study.settings import Settings
from hdps_duck.study.source import DOMAINS

if TYPE_CHECKING:
    from hdps_duck.study.study import Study


def with_ready_parts(given: Any) -> Any:
    """A study as written, with the covariates and dimensions that `omop` or `patients` supply."""
    cohort = given.get("cohort") if isinstance(given, dict) else None
    if isinstance(cohort, Settings):
        cohort = cohort.as_given()
    if not isinstance(cohort, dict):
        return given
    has_omop, patients = _is_given(given.get("omop")), given.get("patients")
    patients = vars(patients) if isinstance(patients, Settings) else patients
    if has_omop or isinstance(patients, dict) or cohort.get("arms"):
        facts = _facts(has_omop, patients if isinstance(patients, dict) else {})
        given = given | {"cohort": {"covariates": [name for name in facts if name != "age_group"]} | cohort}
    if has_omop and isinstance(dimensions := given.get("dimensions") or {}, dict):
        own = {name: _with_domain(name, block) for name, block in dimensions.items()}
        given = given | {"dimensions": own}
    return given


def _is_given(block: Any) -> bool:
    return block is not None and block not in ("", "none")


def _with_domain(name: str, block: Any) -> Any:
    is_ready = name in DOMAINS and isinstance(block or {}, dict) and "from" not in (block or {})
    return {"domain": name} | (block or {}) if is_ready else block


def _facts(has_omop: bool, patients: dict[str, Any]) -> list[str]:
    has_age = has_omop or patients.get("birth_date") or patients.get("birth_year")
    known = {"age": has_age, "age_group": has_age, "sex": has_omop or patients.get("sex"), "year": True}
    return [name for name, is_known in known.items() if is_known]


def derived_covariates(study: Study) -> list[str]:
    """The names that the models work out for each entry, where others are the user's own columns."""
    if not (study.omop or study.patients or study.cohort.arms):
        return []
    facts = _facts(bool(study.omop), vars(study.patients) if study.patients else {})
    facts = [name for name in facts if name != "age_group" or study.cohort.age_groups]
    return facts + (["race", "ethnicity"] if study.omop else [])


def own_covariates(study: Study) -> dict[str, str]:
    """The kind of each covariate or subgroup that is a column of the cohort, or else of `patients`."""
    made = (*derived_covariates(study), *study.cohort.coded)
    own = [name for name in study.cohort.named if name not in made]
    return {name: "category" if name in study.cohort.categorical else "auto" for name in own}


def cohort_columns(study: Study) -> dict[str, str]:
    """The kind of each column that the models read of a supplied cohort."""
    cohort = study.cohort
    dates = (cohort.index_date if is_dated(study) else None, cohort.end_date, cohort.death_date)
    columns = own_covariates(study) | {name: "date" for name in dates if name}
    for outcome in study.outcomes.values():
        columns |= outcome.columns()
    return columns | {cohort.id: "id", cohort.treatment: "arm"}


def code_lists(study: Study) -> Iterator[tuple[tuple[str, ...], CodeList]]:
    """Every code list, with the keys that lead to it."""
    yield from ((("cohort", *path), codes) for path, codes in study.cohort.code_lists() if codes.in_)
    yield from ((("outcomes", name), outcome) for name, outcome in study.outcomes.items() if outcome.in_)


def record_sources(study: Study) -> dict[str, Dimension | None]:
    """What `in` may name. None stands for a domain of the CDM under its default settings."""
    sources: dict[str, Dimension | None] = dict.fromkeys(DOMAINS if study.omop else ())
    for name, dimension in study.dimensions.items():
        halves = ("_inpatient", "_outpatient") if dimension.visit == "split" else ()
        sources |= {name + half: dimension for half in ("", *halves)}
    return sources


def candidate_dimensions(study: Study) -> dict[str, Dimension]:
    """The dimensions that yield empirical covariates, with those that a CDM supplies unasked."""
    ready = study.omop.dimensions if study.omop else ()
    every = {name: Dimension.model_validate({"domain": name}) for name in ready} | study.dimensions
    return {name: dimension for name, dimension in every.items() if dimension.candidates}


def knows_deaths(study: Study) -> bool:
    return bool(study.omop or study.deaths or study.cohort.death_date)


def is_dated(study: Study) -> bool:
    """Whether anything reads the index date."""
    cohort = study.cohort
    tables = (study.omop, study.patients, study.enrolment, study.deaths, cohort.arms)
    dates = (cohort.data_start, cohort.first_index_date, cohort.last_index_date, cohort.study_end)
    return (
        any((*tables, *dates, cohort.end_date, cohort.death_date))
        or any(dimension.date for dimension in study.dimensions.values())
        or any(outcome.is_followed or outcome.end_date for outcome in study.outcomes.values())
    )


def outcome_kind(study: Study, name: str) -> Literal["survival", "binary", "continuous"]:
    outcome = study.outcomes[name]
    if outcome.is_followed:
        return "survival" if study.cohort.follow_up.early_leavers == "censor" else "binary"
    return "continuous" if outcome.value else "survival" if outcome.is_timed else "binary"


def has_competing_event(study: Study, name: str) -> bool:
    outcome = study.outcomes[name]
    if outcome.is_followed and outcome_kind(study, name) == "survival":
        return knows_deaths(study) and study.cohort.follow_up.death == "competing" and not outcome.death
    return outcome.competing is not None
