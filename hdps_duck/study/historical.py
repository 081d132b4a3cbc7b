"""The historical cohort of a risk score, as a study of its own, so that the same SQL models build it."""

from datetime import date, timedelta
from typing import Any

from hdps_duck.errors import InputError
from hdps_duck.study.code_list import Codes
from hdps_duck.study.cohort import Cohort
from hdps_duck.study.design import candidate_dimensions, outcome_kind
from hdps_duck.study.dimension import Dimension
from hdps_duck.study.loading import load_study
from hdps_duck.study.risk_score import Historical
from hdps_duck.study.source import Source
from hdps_duck.study.study import Study

_DATES = ("first_index_date", "last_index_date", "study_end")
_DATA_BLOCKS = ("folder", "database", "omop", "patients", "enrolment", "deaths", "resources", "models")


def scored_outcomes(study: Study) -> list[str]:
    """The outcomes that get a risk score: the events, negative controls among them."""
    return [name for name in study.outcomes if outcome_kind(study, name) != "continuous"]


def historical_study(study: Study, concurrent_from: date | None) -> Study:
    """A study of the comparator arm alone, from the historical table or over earlier dates.

    `concurrent_from` is the first index date of the study's own cohort.
    """
    if not (study.risk_score and (historical := study.risk_score.historical)):
        raise InputError("The study has no `risk_score.historical`, so it has no historical cohort.")
    outcomes = {name: study.outcomes[name] for name in scored_outcomes(study)}
    cohort = _historical_cohort(study.cohort, historical)
    can_be_cut = all(outcome.is_timed or outcome.is_followed for outcome in outcomes.values())
    if historical.from_ is None and not historical.study_end and concurrent_from and can_be_cut:
        cohort["study_end"] = concurrent_from - timedelta(days=1)
    dimensions = {
        name: dimension.as_given() | {"from": historical.dimensions[name]}
        if name in historical.dimensions
        else dimension
        for name, dimension in study.dimensions.items()
    }
    blocks = {key: value for key, value in study.as_given().items() if key in _DATA_BLOCKS}
    blocks["warehouse"] = study.warehouse.as_given() | dict.fromkeys(
        ("built_in", "connection", "exported_to")
    )
    try:
        return load_study(blocks | {"cohort": cohort, "outcomes": outcomes, "dimensions": dimensions})
    except InputError as error:
        raise InputError(f"risk_score.historical does not make a cohort. {error}") from None


def _historical_cohort(cohort: Cohort, historical: Historical) -> dict[str, Any]:
    """The settings of the study's cohort, with the dates and any table of the historical one."""
    of_source = {field.alias or name for name, field in Source.model_fields.items()}
    settings = cohort.as_given() | {name: getattr(historical, name) for name in _DATES}
    if historical.from_ is not None:
        replaced = {*of_source, "arms", "first_use", "combination_arm"}
        settings = {key: value for key, value in settings.items() if key not in replaced}
        settings |= _as_with_arms(cohort) if cohort.arms else {}
    settings |= {key: value for key, value in historical.as_given().items() if key in of_source}
    return settings | {"comparator_only": True, "targets": [], "subgroups": [], "groups": [], "cluster": None}


def _as_with_arms(cohort: Cohort) -> dict[str, Any]:
    """The settings that give a table of patients the index day and study drugs of a cohort from `arms`."""
    lists = [*cohort.arms.values(), *filter(None, [cohort.study_drugs])]
    first, *rest = (
        part.model_dump(include=set(Codes.model_fields)) for codes in lists for part in codes.parts()
    )
    return {
        "include_index_day": cohort.counts_index_day(),
        "follow_up": cohort.follow_up.as_given() | {"start_day": cohort.start_day},
        "study_drugs": first | {"or": rest},
    }


def code_rules(study: Study) -> dict[str, dict[str, Any]]:
    """The settings by which each dimension makes its codes. A score applies only where these are the same.

    Where the records come from, and how they are checked, may differ between the two cohorts.
    """
    where = {
        *Source.model_fields,
        "id",
        "date",
        "labels",
        "min_matched",
        "system",
        "days_supply",
        "value",
        "unit",
    }
    checks = {"every_arm", "every_system", "undated", "quantity", "reversals"}
    ignored = {*where, *checks, "code"}
    added_below = {"map", "include_index_day", "value_concepts"}
    return {
        name: dimension.model_dump(mode="json", exclude=ignored | added_below, exclude_defaults=True)
        | ({"map": True} if dimension.map else {})
        | ({"include_index_day": True} if _counts_index_day(study, dimension) else {})
        | ({"value_concepts": True} if dimension.counts_values else {})
        for name, dimension in (candidate_dimensions(study) | study.dimensions).items()
    }


def _counts_index_day(study: Study, dimension: Dimension) -> bool:
    return bool(dimension.date) and study.cohort.counts_index_day(dimension.include_index_day)
