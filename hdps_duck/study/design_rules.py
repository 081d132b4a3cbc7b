"""The rules that tie the blocks of a design together.

Each block checks its own settings. The rules here find settings that are valid alone, but that need something
which another block does not give, or that contradict another block.
"""

from collections.abc import Iterator
from difflib import get_close_matches
from pathlib import Path

from pydantic import ValidationError

from hdps_duck.names import normalised_name
from hdps_duck.study import design
from hdps_duck.study.code_list import CodeList, Codes, History, Lookup, Measurement, Utilisation
from hdps_duck.study.cohort import OutcomeDefinition
from hdps_duck.study.design import StudyDesign
from hdps_duck.study.dimension import Dimension
from hdps_duck.study.settings import Location, Problem
from hdps_duck.study.source import VALUED_DOMAINS, Source

MAX_LISTS = 1_000
MAX_CODES_IN_ALL = 200_000

_COHORT = ("cohort",)
_IS_ID_OR_TREATMENT = "is the id or the treatment, so it cannot be a covariate or subgroup. Remove it."
_NO_OUTCOME_READS_IT = "no outcome reads this. It is for code lists, `event_date` and `death`."


def design_problems(study: StudyDesign) -> Iterator[Problem]:
    """Every problem that the rules below find. They rely on each outcome's follow-up being valid."""
    if problems := list(_own_follow_ups(study)):
        yield from problems
        return
    for rule in (
        _size_of_code_lists,
        _tables,
        _observation,
        _covariates,
        _columns_with_another_role,
        _outcomes,
        _follow_up,
        _days_of_supply,
        _concept_dimensions,
        _code_lists,
        _conditions,
        _windows_after_entry,
    ):
        yield from rule(study)


def _own_follow_ups(study: StudyDesign) -> Iterator[Problem]:
    for name in (name for name, outcome in study.outcomes.items() if outcome.follow_up):
        try:
            problem = study.cohort.problem_with(design.follow_up_of(study, name))
        except ValidationError as failure:
            problem = failure.errors()[0]["msg"].removeprefix("Value error, ")
        if problem:
            yield Problem(("outcomes", name, "follow_up"), problem)


def _size_of_code_lists(study: StudyDesign) -> Iterator[Problem]:
    parts = [part for _, codes in design.code_lists(study) for part in codes.parts() for _ in part.in_]
    codes = sum(len(part.codes) + len(part.except_) + len(part.concepts) for part in parts)
    if len(parts) > MAX_LISTS or codes > MAX_CODES_IN_ALL:
        limits = f"The limits are {MAX_LISTS:,} and {MAX_CODES_IN_ALL:,}. Split the study."
        yield Problem((), f"the study has {len(parts):,} code lists with {codes:,} codes. {limits}")


def _tables(study: StudyDesign) -> Iterator[Problem]:
    """Births, enrolment and deaths each come from one place, and dates need an index date."""
    cohort = study.cohort
    for name in ("patients", "enrolment", "deaths"):
        if study.omop and getattr(study, name):
            yield Problem((name,), "`omop` supplies this. To use another table, name it in `omop.tables`.")
    if cohort.death_date and (study.deaths or study.omop):
        other = "omop" if study.omop else "deaths"
        yield Problem(("cohort", "death_date"), f"`{other}` already gives the deaths. Keep one.")
    if not cohort.arms and design.is_dated(study) and not cohort.index_date:
        text = "the study reads dates, so name the column with the day of entry."
        yield Problem(("cohort", "index_date"), text)


def _observation(study: StudyDesign) -> Iterator[Problem]:
    """Without periods of enrolment, the study must say when observation starts and ends."""
    cohort = study.cohort
    if study.omop or study.enrolment:
        return
    if cohort.washout and not cohort.data_start:
        yield Problem(
            _COHORT,
            "a washout needs to know from when patients were observed. Give `enrolment`, a table of "
            "periods, or `cohort.data_start` if everyone is covered from one date.",
        )
    is_followed = any(outcome.is_followed for outcome in study.outcomes.values())
    if is_followed and not (cohort.study_end or cohort.end_date):
        column = "" if cohort.arms else "`cohort.end_date`, a column, "
        yield Problem(
            _COHORT,
            "follow-up needs to know until when patients were observed. Give `enrolment`, a table of "
            f"periods, {column}or `cohort.study_end`, a date.",
        )
    if cohort.allowed_gap_days:
        yield Problem(("cohort", "allowed_gap_days"), "this needs `enrolment`.")


def _covariates(study: StudyDesign) -> Iterator[Problem]:
    """Every covariate, and every age or sex that a rule reads, has a table that supplies it."""
    cohort, derived = study.cohort, design.derived_covariates(study)
    items = [item for items in cohort.scores.values() for item in items.values()]
    ages = [cohort.min_age, cohort.max_age, *(age for item in items for age in (item.min_age, item.max_age))]
    if (cohort.age_groups or any(age is not None for age in ages)) and "age" not in derived:
        yield Problem(_COHORT, "ages need `patients`, with its `birth_date` or `birth_year` column.")
    if any(item.sex for item in items) and "sex" not in derived:
        yield Problem(("cohort", "scores"), "`sex` needs `patients`, with its `sex` column.")
    if cohort.age_groups and "age_group" not in cohort.named:
        yield Problem(("cohort", "age_groups"), "list `age_group` under `covariates` or `subgroups`.")
    for name in sorted(set(cohort.coded) & set(derived)):
        yield Problem(_COHORT, f"{name!r} is the name of a ready covariate. Choose another.")
    if cohort.arms and not study.patients:
        known = ", ".join([*derived, *cohort.coded])
        for name in design.own_covariates(study):
            yield Problem(_COHORT, f"there is no covariate {name!r}. There is: {known}.")


def _columns_with_another_role(study: StudyDesign) -> Iterator[Problem]:
    """An id, a date or an outcome is no covariate, whatever the case or spacing of its name."""
    cohort = study.cohort
    reasons = {normalised_name(column): reason for column, reason in _reserved_columns(study) if column}
    columns = design.own_covariates(study) if study.patients or not cohort.arms else {}
    keys = ("covariates", "categorical", "subgroups", "groups", "histories", "scores", "utilisation")
    named = {key: getattr(cohort, key) for key in (*keys, "measurements", "categories")}
    for key, names in (named | {"cluster": filter(None, [cohort.cluster])}).items():
        for name in names:
            if name in (cohort.id, cohort.treatment):  # also where the SQL models make that covariate
                yield Problem(("cohort", key), f"{name!r} {_IS_ID_OR_TREATMENT}")
            elif name in columns and normalised_name(name) in reasons:
                yield Problem(("cohort", key), f"{name!r} {reasons[normalised_name(name)]}")
            elif name.lower() in ("entry_key", "patient_id"):
                yield Problem(("cohort", key), f"the name {name!r} is reserved. Rename that column.")


def _reserved_columns(study: StudyDesign) -> Iterator[tuple[str | None, str]]:
    """In the table that supplies the covariates, the columns that cannot be one, each with the reason."""
    cohort, patients = study.cohort, study.patients
    later = "which is not known at entry, so adjusting for it would bias the estimate. Remove it."
    has_year = "year" in design.derived_covariates(study)
    remedy = "Use `year`" if has_year else "Give its year in a column of its own"
    yield cohort.index_date, f"is the index date, and a date cannot enter a model. {remedy}."
    table = patients if cohort.arms and patients else cohort
    yield table.id or cohort.id, _IS_ID_OR_TREATMENT
    if patients and _is_same_table(patients, table):
        yield patients.birth_date, "is the date of birth, and a date cannot enter a model. Use `age`."
    if study.deaths and _is_same_table(study.deaths, table):
        yield study.deaths.date, f"is the date of death, {later}"
    if study.enrolment and _is_same_table(study.enrolment, table):
        yield study.enrolment.end, f"is the end of enrolment, {later}"
    if not cohort.arms:
        yield cohort.treatment, _IS_ID_OR_TREATMENT
        yield cohort.end_date, f"is the end of follow-up, {later}"
        yield cohort.death_date, f"is the date of death, {later}"
        for name, outcome in study.outcomes.items():
            yield from ((column, f"is part of the outcome {name!r}, {later}") for column in outcome.columns())


def _is_same_table(first: Source, second: Source) -> bool:
    if isinstance(first.from_, str) and isinstance(second.from_, str):
        return Path(first.from_) == Path(second.from_)
    return first.from_ is second.from_


def _outcomes(study: StudyDesign) -> Iterator[Problem]:
    for name, outcome in study.outcomes.items():
        at, follow_up = ("outcomes", name), design.follow_up_of(study, name)
        if outcome.columns() and study.cohort.arms:
            yield Problem(at, "a cohort from `arms` has no columns. Give `in` and `codes`.")
        if outcome.death and not design.knows_deaths(study):
            yield Problem(at, "`death` needs `deaths`, a table, or `cohort.death_date`, a column.")
        if outcome.is_timed and (follow_up.start_day or follow_up.early_leavers != "censor"):
            yield Problem(at, "`start_day` and `early_leavers` need `event_date` in place of `event`.")


def _follow_up(study: StudyDesign) -> Iterator[Problem]:
    """Where every outcome is a ready column of the cohort, most settings of follow-up would do nothing."""
    cohort, follow_up = study.cohort, study.cohort.follow_up
    if any(outcome.is_followed for outcome in study.outcomes.values()):
        return
    is_timed = any(outcome.is_timed for outcome in study.outcomes.values())
    has_window = cohort.start_day or any(map(follow_up.is_changed, ("design", "days")))
    if (has_window and not is_timed) or follow_up.is_changed("death"):
        yield Problem(("cohort", "follow_up"), _NO_OUTCOME_READS_IT)
    for name in ("end_date", "death_date"):
        if getattr(cohort, name):
            yield Problem(("cohort", name), _NO_OUTCOME_READS_IT)


def _days_of_supply(study: StudyDesign) -> Iterator[Problem]:
    """Follow-up on treatment must know how long each dispensing of an arm's drug lasts."""
    cohort = study.cohort
    plans = [cohort.follow_up, *(design.follow_up_of(study, name) for name in study.outcomes)]
    if not any(plan.design == "as_treated" and plan.default_supply_days is None for plan in plans):
        return
    sources = design.record_sources(study)
    for name in sorted({name for arm in cohort.arms.values() for part in arm.parts() for name in part.in_}):
        if (source := sources.get(name)) and not (source.domain or source.supply_columns()):
            yield Problem(("dimensions", name), "`as_treated` needs `days_supply`, or `default_supply_days`.")


def _concept_dimensions(study: StudyDesign) -> Iterator[Problem]:
    """The dimensions of a CDM hold concept ids, which cannot be cut as other codes can."""
    for name, dimension in study.dimensions.items():
        if not dimension.domain:
            continue
        at, is_concept = ("dimensions", name), dimension.code.endswith("concept_id")
        if not study.omop:
            yield Problem(at, "`domain` needs `omop`.")
        elif is_concept and (dimension.truncate or dimension.segments or dimension.coding):
            yield Problem(at, "concept ids have no parts. Add `code: source_value`, or use `roll_up`.")
        elif dimension.roll_up not in (None, "none") and (dimension.map or not is_concept):
            yield Problem(at, "`roll_up` groups concepts, so it goes with neither `map` nor `code`.")
        elif is_concept and not _is_from_atlas(study, name) and (text := _not_concept_ids(dimension.exclude)):
            yield Problem((*at, "exclude"), text)


def _code_lists(study: StudyDesign) -> Iterator[Problem]:
    """Each code list looks at some days, in dimensions that exist and that hold its kind of code."""
    sources = design.record_sources(study)
    for at, codes in design.code_lists(study):
        if isinstance(codes, Lookup) and _has_empty_window(study, codes):
            yield Problem(at, "`lookback_days: 0` holds no day. Add `include_index_day: true`.")
        for part in codes.parts():
            for name in part.in_:
                if name not in sources:
                    nearest = get_close_matches(name, sources, n=1) or list(sources) or ["none"]
                    yield Problem(at, f"there is no dimension {name!r}. There is: {', '.join(nearest)}.")
                elif _is_from_atlas(study, name):
                    if len(part.in_) > 1 or part.concept_set or part.concepts or part.match != "standard":
                        yield Problem(
                            at, f"in {name}, list definitions under `codes`, and other records under `or`."
                        )
                elif text := _wrong_kind_of_code(part, sources[name]) or _no_dates(at, codes, sources[name]):
                    yield Problem(at, f"in {name}, {text}")


def _is_from_atlas(study: StudyDesign, name: str) -> bool:
    """Whether a dimension's codes are the names of ATLAS's definitions."""
    has_definitions = bool(study.omop and study.omop.cohorts)
    return has_definitions and design.domain_of(name, design.record_sources(study)) == "cohort"


def _conditions(study: StudyDesign) -> Iterator[Problem]:
    """Thresholds and confirmations are for histories and outcomes, and values must have a column."""
    sources = design.record_sources(study)
    for at, codes in design.code_lists(study):
        for part in codes.parts():
            if part.has_conditions and not isinstance(codes, History | OutcomeDefinition):
                yield Problem(
                    at, "`result` and `confirm_within_days` are for rules, histories, scores and outcomes."
                )
            for name in sources.keys() & part.in_ if part.result or isinstance(codes, Measurement) else ():
                if not (source.has_values if (source := sources[name]) else name in VALUED_DOMAINS):
                    yield Problem(
                        at, f"the records of {name} have no values. Give that dimension its `value` column."
                    )


def _windows_after_entry(study: StudyDesign) -> Iterator[Problem]:
    """What happens during follow-up must not decide who is studied, or what is adjusted for."""
    for at, codes in design.code_lists(study):
        if isinstance(codes, Lookup) and codes.window and (last := codes.window[1]) > 0:
            early = [name for name in study.outcomes if design.start_day_of(study, name) <= last]
            if early or not all(outcome.is_followed for outcome in study.outcomes.values()):
                yield Problem(
                    (*at, "window"),
                    f"it ends on day {last}, during follow-up, which would bias the estimate. Days before "
                    "the index date are negative, as in [-365, -31]. Or set `follow_up.start_day` to "
                    f"{last + 1}.",
                )


def _has_empty_window(study: StudyDesign, codes: Lookup) -> bool:
    return codes.lookback_days == 0 and not study.cohort.counts_index_day(codes.include_index_day)


def _wrong_kind_of_code(part: Codes, dimension: Dimension | None) -> str | None:
    if dimension is None or dimension.domain:
        return _not_concept_ids([*part.codes, *part.except_])
    if dimension.text:
        return "the records are free text, which has no codes."
    if part.concept_set or part.concepts or part.match != "standard":
        return "the codes are not OMOP concepts. List them under `codes`."
    return None


def _not_concept_ids(codes: list[str]) -> str | None:
    for code in codes:
        if not (code.isascii() and code.isdigit() and len(code) < 19):
            return f"{code!r} is not a concept id. Give whole numbers: each includes its descendants."
    return None


def _no_dates(at: Location, codes: CodeList, dimension: Dimension | None) -> str | None:
    """Records without dates can tell whether a patient has a code, but not when."""
    needs_dates = (
        at[0] == "outcomes"
        or at[1] in ("arms", "categories")
        or codes.is_confirmed
        or (isinstance(codes, Lookup) and codes.window is not None)
        or (isinstance(codes, Measurement) and codes.summary == "latest")
        or (isinstance(codes, Lookup) and codes.is_changed("lookback_days") and codes.lookback_days != "all")
        or (isinstance(codes, History) and codes.min_days > 1)
        or (isinstance(codes, Utilisation) and codes.count == "days")
    )
    if needs_dates and dimension and not dimension.date:
        return "the records have no dates. Give that dimension its `date` column."
    return None
