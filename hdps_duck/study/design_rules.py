"""Settings that are each valid, but that need something which another block does not give."""

from __future__ import annotations

from collections.abc import Iterator
from difflib import get_close_matches
from pathlib import Path
from typing import TYPE_CHECKING

from hdps_duck.names import normalised_name
from hdps_duck.study import design
from hdps_duck.study.code_list import CodeList, Codes

if TYPE_CHECKING:
    from hdps_duck.study.dimension import Dimension
    from hdps_duck.study.source import Source
    from hdps_duck.study.study import Study


MAX_LISTS = 1_000
MAX_CODES_IN_ALL = 200_000


def design_problems(study: Study) -> Iterator[str]:
    """Each problem, led by its key."""
    of_cohort = (_tables, _observation, _covariates, _roles, _outcomes, _follow_up, _horizons)
    for find in (_sizes, *of_cohort, _concept_dimensions):
        yield from find(study)
    sources = design.record_sources(study)
    for path, codes in design.code_lists(study):
        own = vars(codes)
        if own.get("lookback_days") == 0 and not study.cohort.counts_index_day(own["include_index_day"]):
            yield f"{'.'.join(path)}: `lookback_days: 0` holds no day. Add `include_index_day: true`."
        for part in codes.parts():
            for name in part.in_:
                if name not in sources:
                    nearest = get_close_matches(name, sources, n=1) or list(sources) or ["none"]
                    yield f"{'.'.join(path)}: there is no dimension {name!r}. There is: {', '.join(nearest)}."
                elif problem := _mismatch(part, sources[name]) or _undated(path, codes, sources[name]):
                    yield f"{'.'.join(path)}: in {name}, {problem}"


def _sizes(study: Study) -> Iterator[str]:
    parts = [part for _, codes in design.code_lists(study) for part in codes.parts() for _ in part.in_]
    codes = sum(len(part.codes) + len(part.except_) + len(part.concepts) for part in parts)
    if len(parts) > MAX_LISTS or codes > MAX_CODES_IN_ALL:
        limits = f"The limits are {MAX_LISTS:,} and {MAX_CODES_IN_ALL:,}."
        yield f"the study has {len(parts):,} code lists with {codes:,} codes. {limits} Split the study."


def _mismatch(part: Codes, dimension: Dimension | None) -> str | None:
    if dimension is None or dimension.domain:
        return _not_concepts([*part.codes, *part.except_])
    if dimension.text:
        return "the records are free text, which has no codes."
    if part.concept_set or part.concepts or part.match != "standard":
        return "the codes are not OMOP concepts. List them under `codes`."
    return None


def _not_concepts(codes: list[str]) -> str | None:
    for code in codes:
        if not (code.isascii() and code.isdigit() and len(code) < 19):
            return f"{code!r} is not a concept id. Give whole numbers: each includes its descendants."
    return None


def _undated(path: tuple[str, ...], codes: CodeList, dimension: Dimension | None) -> str | None:
    settings = vars(codes)
    needs_dates = (
        path[0] == "outcomes"
        or path[1] == "arms"
        or settings.get("lookback_days", 365) not in (365, "all")
        or settings.get("min_days", 1) > 1
        or settings.get("count") == "days"
    )
    if needs_dates and dimension and not dimension.date:
        return "the records have no dates. Give that dimension its `date` column."
    return None


def _concept_dimensions(study: Study) -> Iterator[str]:
    for name, dimension in study.dimensions.items():
        if not dimension.domain:
            continue
        is_concept = dimension.code.endswith("concept_id")
        if not study.omop:
            yield f"dimensions.{name}: `domain` needs `omop`."
        elif is_concept and (dimension.truncate or dimension.segments or dimension.coding):
            yield f"dimensions.{name}: concept ids have no parts. Add `code: source_value`, or use `roll_up`."
        elif dimension.roll_up not in (None, "none") and (dimension.map or not is_concept):
            yield f"dimensions.{name}: `roll_up` groups concepts, so it goes with neither `map` nor `code`."
        elif is_concept and (problem := _not_concepts(dimension.exclude)):
            yield f"dimensions.{name}.exclude: {problem}"


def _tables(study: Study) -> Iterator[str]:
    for name in ("patients", "enrolment", "deaths"):
        if study.omop and getattr(study, name):
            yield f"{name}: `omop` supplies this. To use another table, name it in `omop.tables`."
    if study.cohort.death_date and (study.deaths or study.omop):
        yield f"cohort.death_date: `{'omop' if study.omop else 'deaths'}` already gives the deaths. Keep one."
    if not study.cohort.arms and design.is_dated(study) and not study.cohort.index_date:
        yield "cohort.index_date: the study reads dates, so name the column with the day of entry."


def _observation(study: Study) -> Iterator[str]:
    cohort = study.cohort
    if study.omop or study.enrolment:
        return
    if cohort.washout and not cohort.data_start:
        yield (
            "cohort: a washout needs to know from when patients were observed. Give `enrolment`, a table of "
            "periods, or `cohort.data_start` if everyone is covered from one date."
        )
    if any(each.is_followed for each in study.outcomes.values()) and not (
        cohort.study_end or cohort.end_date
    ):
        yield (
            "cohort: follow-up needs to know until when patients were observed. Give `enrolment`, a table of "
            f"periods, {'' if cohort.arms else '`cohort.end_date`, a column, '}or `cohort.study_end`, a date."
        )
    if cohort.allowed_gap_days:
        yield "cohort.allowed_gap_days: this needs `enrolment`."


def _covariates(study: Study) -> Iterator[str]:
    cohort, derived = study.cohort, design.derived_covariates(study)
    items = [item for items in cohort.scores.values() for item in items.values()]
    limits = [
        cohort.min_age,
        cohort.max_age,
        *(age for item in items for age in (item.min_age, item.max_age)),
    ]
    if (cohort.age_groups or any(age is not None for age in limits)) and "age" not in derived:
        yield "cohort: ages need `patients`, with its `birth_date` or `birth_year` column."
    if any(item.sex for item in items) and "sex" not in derived:
        yield "cohort.scores: `sex` needs `patients`, with its `sex` column."
    if bool(cohort.age_groups) > ("age_group" in cohort.named):
        yield "cohort.age_groups: list `age_group` under `covariates` or `subgroups`."
    for name in set(cohort.coded) & set(derived):
        yield f"cohort: {name!r} is the name of a ready covariate. Choose another."
    for name in design.own_covariates(study) if cohort.arms and not study.patients else ():
        yield f"cohort: there is no covariate {name!r}. There is: {', '.join([*derived, *cohort.coded])}."


def _roles(study: Study) -> Iterator[str]:
    """A column that has another part in the study is no covariate, however its name is spelt."""
    cohort, patients = study.cohort, study.patients
    problems = {normalised_name(column): problem for column, problem in _reserved_columns(study) if column}
    for name in design.own_covariates(study) if patients or not cohort.arms else ():
        if problem := problems.get(normalised_name(name)):
            key = next(
                key for key in ("covariates", "categorical", "subgroups") if name in getattr(cohort, key)
            )
            yield f"cohort.{key}: {name!r} {problem}"


def _reserved_columns(study: Study) -> Iterator[tuple[str | None, str]]:
    """The columns of the table that supplies covariates which cannot be one, each with the reason."""
    cohort, patients = study.cohort, study.patients
    later = "which is not known at entry, so adjusting for it would bias the estimate. Remove it."
    is_id = "is the id or the treatment, so it cannot be a covariate or subgroup. Remove it."
    year = (
        "Use `year`" if "year" in design.derived_covariates(study) else "Give its year in a column of its own"
    )
    yield cohort.index_date, f"is the index date, and a date cannot enter a model. {year}."
    own = patients if cohort.arms and patients else cohort
    yield own.id or cohort.id, is_id
    if patients and _is_same_table(patients, own):
        yield patients.birth_date, "is the date of birth, and a date cannot enter a model. Use `age`."
    if study.deaths and _is_same_table(study.deaths, own):
        yield study.deaths.date, f"is the date of death, {later}"
    if study.enrolment and _is_same_table(study.enrolment, own):
        yield study.enrolment.end, f"is the end of enrolment, {later}"
    if not cohort.arms:
        yield cohort.treatment, is_id
        yield cohort.end_date, f"is the end of follow-up, {later}"
        yield cohort.death_date, f"is the date of death, {later}"
        for name, outcome in study.outcomes.items():
            yield from ((column, f"is part of the outcome {name!r}, {later}") for column in outcome.columns())


def _is_same_table(first: Source, second: Source) -> bool:
    if isinstance(first.from_, str) and isinstance(second.from_, str):
        return Path(first.from_) == Path(second.from_)
    return first.from_ is second.from_


def _outcomes(study: Study) -> Iterator[str]:
    for name, outcome in study.outcomes.items():
        if outcome.columns() and study.cohort.arms:
            yield f"outcomes.{name}: a cohort from `arms` has no columns. Give `in` and `codes`."
        if outcome.death and not design.knows_deaths(study):
            yield f"outcomes.{name}: `death` needs `deaths`, a table, or `cohort.death_date`, a column."


def _follow_up(study: Study) -> Iterator[str]:
    cohort, given = study.cohort, study.cohort.follow_up
    if not any(outcome.is_followed for outcome in study.outcomes.values()):
        is_timed = any(outcome.is_timed for outcome in study.outcomes.values())
        is_changed = cohort.start_day or any(map(given.is_changed, ("design", "days")))
        if (is_changed and not is_timed) or given.death != "competing":
            yield "cohort.follow_up: no outcome reads this. It is for code lists, `event_date` and `death`."
        for name in ("end_date", "death_date"):
            if getattr(cohort, name):
                yield f"cohort.{name}: no outcome reads this. It is for code lists, `event_date` and `death`."
    for name, outcome in study.outcomes.items():
        if outcome.is_timed and (given.start_day or given.early_leavers != "censor"):
            yield f"outcomes.{name}: `start_day` and `early_leavers` need `event_date` in place of `event`."
    if given.design == "as_treated" and given.default_supply_days is None:
        sources = design.record_sources(study)
        for name in {name for arm in cohort.arms.values() for part in arm.parts() for name in part.in_}:
            if (source := sources.get(name)) and not (source.domain or source.supply_columns()):
                yield f"dimensions.{name}: `as_treated` needs `days_supply`, or `default_supply_days`."


def _horizons(study: Study) -> Iterator[str]:
    analyses = {"analysis": study.analysis} | {f"sensitivity.{n}": a for n, a in study.sensitivity.items()}
    start = study.cohort.start_day
    for key, analysis in analyses.items():
        if (day := min(analysis.horizons, default=start)) < start:
            yield (
                f"{key}.horizons: day {day:g} is before follow-up starts, on day {start}. "
                "Horizons count from the index date: give a later one, or lower `start_day`."
            )
            return
