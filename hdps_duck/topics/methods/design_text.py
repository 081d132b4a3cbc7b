"""Who entered a study, how they were followed and which records counted, in a methods section's words."""

from collections.abc import Iterator
from typing import Any

from hdps_duck.formats import listed, several
from hdps_duck.names import normalised_name
from hdps_duck.study import design
from hdps_duck.study.code_list import (
    CodeList,
    Codes,
    History,
    Lookup,
    Measurement,
    ScoreItem,
    Threshold,
    Utilisation,
)
from hdps_duck.study.cohort import Cohort, FollowUp, OutcomeDefinition
from hdps_duck.study.dimension import Dimension
from hdps_duck.study.source import Source
from hdps_duck.study.study import Study

DESIGNS = {
    "intention_to_treat": "by intention to treat",
    "fixed": "for a fixed window",
    "as_treated": "as treated",
}

MOST_CODES = 200
CODINGS = {
    "icd9": "ICD-9",
    "icd10": "ICD-10",
    "icd": "ICD-9 and ICD-10",
    "atc": "ATC",
    "read": "Read",
    "ndc": "NDC",
    "icd9_diagnoses": "ICD-9",
    "icd9_procedures": "ICD-9 procedures",
    "exact": "as written",
}
COUNTS = {"records": "records", "days": "days with a record", "codes": "distinct codes"}


def data_sentences(study: Study) -> Iterator[str]:
    cohort = study.cohort
    if study.omop:
        yield "The data followed the OMOP Common Data Model."
        if study.omop.cohorts:
            yield "Cohorts were generated from ATLAS definitions, by a port of OHDSI's Circe."
    tables = {
        "cohort": cohort,
        "patients": study.patients,
        "enrolment": study.enrolment,
        "deaths": study.deaths,
    }
    for name, table in tables.items():
        if table and table.filter:
            yield f"The table of {name} was limited to rows with {filter_text(table, cohort)}."
    if cohort.data_start:
        yield f"Observation began no earlier than {cohort.data_start}."
    if study.models:
        yield f"The study's own SQL replaced {listed(study.models)}, which may depart from this text."


def entry_sentences(study: Study) -> Iterator[str]:
    cohort = study.cohort
    washout = several(cohort.washout, "day")
    if cohort.arms:
        first = "first ever" if cohort.first_use == "ever" else "first eligible"
        yield (
            f"New users entered at their {first} record of a study drug, after {washout} of observation"
            " without one."
        )
        fate = f"formed the arm {cohort.combination_arm}" if cohort.combination_arm else "were excluded"
        yield f"Those who started several on one day {fate}."
    elif cohort.washout:
        yield f"Patients needed {washout} of observation before entry."
    if cohort.allowed_gap_days:
        yield f"Gaps in enrolment of up to {several(cohort.allowed_gap_days, 'day')} were bridged."
    if ages := _between(cohort.min_age, cohort.max_age, "at least", "at most"):
        yield f"Age at entry was {ages} years."
    if dates := _between(cohort.first_index_date, cohort.last_index_date, "on or after", "on or before"):
        yield f"Entry was {dates}."
    if cohort.shared_period and design.is_dated(study):
        yield (
            "Each comparison was restricted to the period in which both of its arms were in use, where"
            " chance could not explain the absence of one."
        )
    for rules, verb in ((cohort.include, "needed"), (cohort.exclude, "were excluded for")):
        if rules:
            yield f"Patients {verb} a history of {listed(rules)}."


def _between(low: Any, high: Any, above: str, below: str) -> str:
    return " and ".join(
        f"{words} {bound}" for words, bound in ((above, low), (below, high)) if bound is not None
    )


def follow_up_sentences(study: Study) -> Iterator[str]:
    """An outcome that came with its own times can only be cut short. The others are followed in SQL."""
    by_plan: dict[str, dict[str, OutcomeDefinition]] = {}
    for name, outcome in study.outcomes.items():
        if outcome.is_followed or outcome.is_timed:
            plan = design.follow_up_of(study, name)
            by_plan.setdefault(plan.model_dump_json(), {})[name] = outcome
    for outcomes in by_plan.values():
        plan = design.follow_up_of(study, next(iter(outcomes)))
        yield from _followed(study, plan, outcomes, f" for {listed(outcomes)}" * (len(by_plan) > 1))


def _followed(
    study: Study, plan: FollowUp, outcomes: dict[str, OutcomeDefinition], which: str
) -> Iterator[str]:
    """The sentences on some outcomes that are followed alike. `which` names them, if others differ."""
    cohort = study.cohort
    limits = [str(cohort.study_end)] * bool(cohort.study_end) + [f"day {plan.days}"] * (plan.days is not None)
    if limits and (timed := [name for name, outcome in outcomes.items() if outcome.is_timed]):
        yield f"The supplied follow-up for {listed(timed)} was cut at {' or at '.join(limits)}."
    if not any(outcome.is_followed for outcome in outcomes.values()):
        return
    ends = ["the outcome", *["death"] * design.knows_deaths(study), "the end of observation", *limits]
    ends += ["the supplied last day"] * bool(cohort.end_date)
    if plan.design == "as_treated":
        ends += [f"the end of supply plus {several(plan.grace_days, 'day')}"]
        ends += ["a switch of treatment"] * (plan.switching == "censor")
    yield (
        f"The index date was day 0. Follow-up{which}, {DESIGNS[plan.design]}, ran from day"
        f" {cohort.start_day_of(plan)} to the first of {listed(ends)}."
    )
    if design.knows_deaths(study) and (study.omop or study.enrolment) and plan.death_after_cover_days:
        days = several(plan.death_after_cover_days, "day")
        yield f"A death up to {days} after the end of enrolment was taken as its cause, and counted."
    if plan.design == "as_treated":
        yield f"An early refill {'was added to' if plan.stockpile else 'replaced'} the supply that was left."
    if plan.default_supply_days:
        yield f"A record that stated no supply covered {several(plan.default_supply_days, 'day')}."
    if plan.early_leavers != "censor":
        fate = "excluded" if plan.early_leavers == "exclude" else "counted as free of events afterwards"
        yield f"Patients who left alive before the window ended were {fate}."


def outcome_definition(study: Study, name: str) -> dict[str, str]:
    """What the outcome was, who left its analysis for having had it, and what competed with it."""
    outcome = study.outcomes[name]
    sources = {
        "the first record of its code list": outcome.in_ and not outcome.is_confirmed,
        f"the first confirmed record of its code list, dated at the {outcome.dated_at} of the two": (
            outcome.is_confirmed
        ),
        "the supplied date": outcome.event_date,
        "death": outcome.death,
        "the supplied event, with its time": outcome.is_timed,
        "the supplied event": outcome.event and not outcome.is_timed,
        "the supplied value": outcome.value,
    }
    competing = "none"
    if design.has_competing_event(study, name):
        competing = outcome.competing or "death"
    elif outcome.is_followed and design.knows_deaths(study) and not outcome.death:
        competing = "none; death ended follow-up"
    return {
        "Outcome": name,
        "Definition": ", or ".join(words for words, is_used in sources.items() if is_used),
        "Excluded for a prior outcome": _prior_outcome(study, name),
        "Competing event": competing,
    }


def _prior_outcome(study: Study, name: str) -> str:
    outcome = study.outcomes[name]
    if not (outcome.in_ or outcome.event_date) or outcome.exclude_prior_days == 0:
        return "nobody"
    last = design.start_day_of(study, name) - 1
    if outcome.exclude_prior_days == "all":
        return f"those who had it at any time up to day {last}"
    return f"those who had it from day {-outcome.exclude_prior_days} to day {last}"


def subgroup_sentences(study: Study) -> Iterator[str]:
    cohort = study.cohort
    if cohort.categorical:
        yield f"The values of {listed(cohort.categorical)} were taken as categories."
    if cohort.age_groups:
        yield f"A new age group began at {listed(cohort.age_groups)} years."
    if cohort.subgroups:
        yield f"The primary analysis was repeated within each level of {listed(cohort.subgroups)}."
    if cohort.cluster:
        yield f"Variances were clustered by {cohort.cluster}."
    for name, category in cohort.categories.items():
        without = f", or {category.otherwise} without one" if category.otherwise else ""
        yield f"The level of {name} was that of the latest record{without}."


def filter_text(table: Source, cohort: Cohort) -> str:
    """Such as `region north or south`. Ids of patients and words of notes are counted, and not listed."""
    own = vars(table)
    named = (cohort.id, "person_id", "subject_id", own.get("id"), own.get("text"))
    private = {normalised_name(column) for column in named if column}
    return ", and ".join(
        f"{column} among {several(len(values), 'listed value')}"
        if normalised_name(column) in private
        else f"{column} {' or '.join(values) if len(values) < 5 else 'among ' + listed(values, MOST_CODES)}"
        for column, values in table.filter.items()
    )


def windows(dimension: Dimension, cohort: Cohort) -> Iterator[tuple[str, Any, int, str]]:
    """Each window's suffix, its furthest and nearest day before the index date, and its description."""
    if not dimension.date:
        return
    spans = {f"_{name}": span for name, span in dimension.windows.items()} or {"": dimension.lookback_days}
    for suffix, span in (spans | ({"_ever": "all"} if dimension.ever else {})).items():
        if isinstance(span, tuple):
            yield suffix, span[1], span[0], f"days {span[0]} to {span[1]} before the index date"
        else:
            yield suffix, span, 0, _lookback(span, cohort.counts_index_day(dimension.include_index_day))


def _lookback(days: Any, index_day: bool) -> str:
    return (
        f"{'all history' if days == 'all' else several(days, 'day')} before the index date"
        + ", and that day" * index_day
    )


def rows_read(dimension: Dimension, cohort: Cohort) -> str:
    """Which of its table's records a dimension reads."""
    parts = [f"with {filter_text(dimension, cohort)}"] if dimension.filter else []
    if dimension.visit:
        parts.append("inpatient and outpatient apart" if dimension.visit == "split" else dimension.visit)
    return "; ".join(parts) or "all"


def granularity(dimension: Dimension) -> str:
    """How a dimension's records became codes, such as `first 3 characters; ICD-9`."""
    is_concept = bool(dimension.domain) and dimension.code == "concept_id"
    roll_up = dimension.roll_up or ("ingredient" if is_concept and dimension.domain == "drugs" else "none")
    groups = f"the ancestors {listed(roll_up, MOST_CODES)}" if isinstance(roll_up, list) else roll_up
    ways = [
        ("words and word pairs" if dimension.word_pairs else "words") * bool(dimension.text),
        f"first {several(dimension.truncate or 0, 'character')}" * bool(dimension.truncate),
        f"first {several(dimension.segments or 0, 'segment')}" * bool(dimension.segments),
        "groups of a mapping table" * bool(dimension.map),
        f"rolled up to {groups}" * (roll_up != "none" and not dimension.map),
        "concept" if is_concept else "whole code",
    ]
    details = {
        "codes without a group left out": dimension.map and dimension.map.unmapped == "drop",
        "with its value concept": dimension.counts_values,
        CODINGS.get(dimension.coding or "", ""): dimension.coding,
        f"apart by {dimension.system}": dimension.system,
        "letter case matters": dimension.case_sensitive,
        f"in {several(len(dimension.other_codes) + 1, 'column')}": dimension.other_codes,
        _result(dimension): dimension.result,
        "service intensity": dimension.intensity,
    }
    return "; ".join([next(filter(None, ways)), *(words for words, holds in details.items() if holds)])


def _result(dimension: Dimension) -> str:
    quantiles = dimension.result and dimension.result.quantiles
    return f"result in {quantiles} quantiles" if quantiles else "result as low, normal or high"


def exclusions(dimension: Dimension, *, is_secret: bool) -> str:
    """The codes that a dimension excludes. Words of notes are secret, so only their number is given."""
    if is_secret:
        return several(len(dimension.exclude) + len(dimension.exclude_groups), "word")
    parts = [listed(dimension.exclude, MOST_CODES)]
    if dimension.exclude_groups:
        parts.append(f"once shortened or grouped, {listed(dimension.exclude_groups, MOST_CODES)}")
    return "; ".join(filter(None, parts)) or "none"


def codes_text(codes: CodeList, cohort: Cohort, secret: set[str]) -> str:
    details = [" or ".join(_part_text(part, secret) for part in codes.parts() if part.in_)]
    if isinstance(codes, Lookup) and codes.window:
        first, last = codes.window
        details.append(f"{'any time' if first == 'all' else f'day {first}'} to day {last}")
    elif isinstance(codes, Lookup) and codes.in_:
        details.append(_lookback(codes.lookback_days, cohort.counts_index_day(codes.include_index_day)))
    if isinstance(codes, History) and codes.min_days > 1:
        details.append(f"on at least {codes.min_days} days")
    if isinstance(codes, Utilisation):
        details.append(f"the number of {COUNTS[codes.count]}")
    if isinstance(codes, Measurement):
        details += [f"the {codes.summary} value{_in_unit(codes.unit)}"]
        details += ["among those of {:g} to {:g}".format(*codes.plausible)] if codes.plausible else []
    if isinstance(codes, ScoreItem):
        details += [f"age at least {codes.min_age}"] * (codes.min_age is not None)
        details += [f"age at most {codes.max_age}"] * (codes.max_age is not None)
        details += [f"sex {codes.sex}"] * (codes.sex is not None)
        details += [f"unless {listed(codes.unless)}"] * bool(codes.unless) + [f"weight {codes.weight:g}"]
    return "; ".join(filter(None, details))


def _part_text(part: Codes, secret: set[str]) -> str:
    """The codes of one part of a code list, without the words of notes or the file of a concept set."""
    concepts = [
        f"{'not ' * each.excluded}{each.id}{' alone' * (not each.descendants)}{' as mapped' * each.mapped}"
        for each in part.concepts
    ]
    shown = (
        listed([*part.codes, *concepts, *["a concept set"] * bool(part.concept_set)], MOST_CODES)
        or "any code"
    )
    shown += f", except {listed(part.except_, MOST_CODES)}" * bool(part.except_)
    shown += ", by source concept" * (part.match == "source")
    conditions = f", with a value {_limits(part.result)}" if part.result else ""
    if within := part.confirm_within_days:
        gap = _between(part.confirm_after_days, None if within == "all" else within, "at least", "at most")
        conditions += f", and a second record {gap} days later"
    return f"{listed(part.in_)}: {'listed words' if secret & set(part.in_) else shown}{conditions}"


def _limits(result: Threshold) -> str:
    limits = {"of at least": result.at_least, "above": result.above}
    limits |= {"of at most": result.at_most, "below": result.below}
    given = (f"{words} {limit:g}" for words, limit in limits.items() if limit is not None)
    return " and ".join(given) + _in_unit(result.unit)


def _in_unit(spellings: list[str]) -> str:
    return f" in {spellings[0]}" if spellings else ""
