"""Who entered a study and how they were followed, in the words of a methods section."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import date

from hdps_duck.formats import listed, several
from hdps_duck.report.labels import readable
from hdps_duck.study import design
from hdps_duck.study.cohort import Cohort, FollowUp
from hdps_duck.study.study import Study
from hdps_duck.topics.methods.list_text import between, list_window
from hdps_duck.topics.methods.record_text import Days, lookback, table_rules

DESIGNS = {
    "intention_to_treat": "by intention to treat",
    "fixed": "for a fixed window",
    "as_treated": "as treated",
}
MOST_NAMES = 8  # of outcomes in one sentence. A table has them all.
_MONTHS = "January February March April May June July August September October November December"


def day_text(day: date | None) -> str | None:
    """Such as `1 March 2015`, whatever the language of the machine."""
    return f"{day.day} {_MONTHS.split()[day.month - 1]} {day.year}" if day else None


def entry_dates(first: date | None, last: date | None) -> str:
    return between(day_text(first), day_text(last), "on or after", "on or before")


def data_sentences(study: Study) -> Iterator[str]:
    """What the data held, and how their tables of people were read."""
    cohort, omop = study.cohort, study.omop
    if omop:
        yield "The data followed the OMOP Common Data Model."
        if absent := [readable(name) for name, place in omop.tables.items() if place is None]:
            yield f"They had no table of {listed(absent)}."
        if omop.cohorts:
            yield "Cohorts were generated from ATLAS definitions, by a port of OHDSI's Circe."
    if held := [words for words, is_held in _kinds_of_data(study).items() if is_held]:
        yield f"The data gave {listed(held)}."
    tables = {
        "cohort": cohort,
        "data model": omop,
        "table of patients": study.patients,
        "table of enrolment": study.enrolment,
        "table of deaths": study.deaths,
    }
    for name, table in tables.items():
        if table and (rules := list(table_rules(table, cohort))):
            yield f"In the {name}, {'; '.join(rules)}."
    if cohort.data_start:
        yield f"Observation began no earlier than {day_text(cohort.data_start)}."
    if steps := [readable(model.removeprefix("hdps_").removeprefix("stg_")) for model in study.models]:
        yield f"The authors' SQL replaced the software's for {listed(steps)}, and may depart from this text."


def _kinds_of_data(study: Study) -> dict[str, object]:
    patients, unit = study.patients, study.enrolment and study.enrolment.by
    return {
        "dates of birth": patients and patients.birth_date,
        "years of birth": patients and patients.birth_year,
        "sex": patients and patients.sex,
        "periods of enrolment" + (f" by the {readable(unit)}" if unit else ""): study.enrolment,
        "dates of death": study.deaths or study.cohort.death_date,
    }


def new_user_sentences(cohort: Cohort) -> Iterator[str]:
    """How a patient came to have an arm and an index date."""
    if not cohort.arms:
        yield "The cohort was supplied with each patient's treatment."
    else:
        first = "first ever" if cohort.first_use == "ever" else "first eligible"
        yield f"The study drugs were {listed(cohort.arms, 200)}."
        yield f"New users entered at their {first} record of one, which set the index date."
        fate = f"formed the arm {cohort.combination_arm}" if cohort.combination_arm else "were excluded"
        yield f"Those who started several on that day {fate}."
    if cohort.comparator_only:
        yield "Only the comparator arm was built."


def eligibility_rules(study: Study) -> list[str]:
    """What a patient needed, as phrases that can follow `had`."""
    cohort = study.cohort
    washout = f"{several(cohort.washout, 'day')} of observation before entry"
    rules = [washout + " without a study drug" * bool(cohort.arms)] * bool(cohort.washout)
    if ages := between(cohort.min_age, cohort.max_age):
        rules.append(f"an age at entry of {ages} years")
    if dates := entry_dates(cohort.first_index_date, cohort.last_index_date):
        rules.append(f"an index date {dates}")
    for histories, article in ((cohort.include, "a"), (cohort.exclude, "no")):
        for name, history in histories.items():
            window = list_window(study, history)
            rules.append(f"{article} history of {name}" + f" ({window})" * bool(window))
    return rules


def entry_sentences(study: Study) -> Iterator[str]:
    cohort = study.cohort
    yield from new_user_sentences(cohort)
    if rules := eligibility_rules(study):
        yield f"Eligible patients had {listed(rules, len(rules))}."
    if cohort.allowed_gap_days:
        yield f"Gaps in enrolment of up to {several(cohort.allowed_gap_days, 'day')} were bridged."
    if cohort.shared_period and design.is_dated(study):
        yield (
            "Each comparison was restricted to the period in which both of its arms were in use, where"
            " chance could not explain the absence of one."
        )


def grouped(keys: Iterable[tuple[str, object]]) -> list[list[str]]:
    """The names that have the same key, group by group, in the order in which they came."""
    groups = defaultdict(list)
    for name, key in keys:
        groups[key].append(name)
    return list(groups.values())


def follow_up_groups(study: Study, outcomes: Iterable[str]) -> list[list[str]]:
    """The outcomes that have a follow-up, in groups that are followed alike."""
    return grouped(
        (name, (outcome.is_timed, design.follow_up_of(study, name).model_dump_json(exclude={"death"})))
        for name in outcomes
        if (outcome := study.outcomes[name]).is_followed or outcome.is_timed
    )


def follow_up_sentences(study: Study, name: str, which: str = "") -> Iterator[str]:
    """How an outcome was followed. `which` names it and its like, as in ` for stroke`, if others differ.

    An outcome that came with its own times can only be cut short. The others are followed in SQL.
    """
    cohort, plan, outcome = study.cohort, design.follow_up_of(study, name), study.outcomes[name]
    limits = [
        *filter(None, [day_text(cohort.study_end)]),
        *([] if plan.days is None else [f"day {plan.days:,}"]),
    ]
    if outcome.is_timed:
        cut = f", and was cut at {' or at '.join(limits)}" * bool(limits)
        yield f"Follow-up{which} was supplied with the cohort{cut}."
    elif outcome.is_followed:
        yield (
            f"Follow-up{which} was {DESIGNS[plan.design]}, and ran from day {cohort.start_day_of(plan):,}"
            f" to the first of {listed(_ends(study, plan, limits))}."
        )
        yield from _follow_up_details(plan)


def _ends(study: Study, plan: FollowUp, limits: list[str]) -> list[str]:
    ends = ["the outcome", *["death"] * design.knows_deaths(study), "the end of observation", *limits]
    ends += ["the supplied last day"] * bool(study.cohort.end_date)
    if plan.design == "as_treated":
        ends += [f"the end of supply plus {several(plan.grace_days, 'day')}"]
        ends += ["a switch of treatment"] * (plan.switching == "censor")
    return ends


def death_sentences(study: Study) -> Iterator[str]:
    """What held for deaths in every way of following."""
    days = study.cohort.follow_up.death_after_cover_days
    is_followed = any(outcome.is_followed for outcome in study.outcomes.values())
    if days and is_followed and design.knows_deaths(study) and (study.omop or study.enrolment):
        within = several(days, "day")
        yield f"A death up to {within} after the end of enrolment was taken as its cause, and counted."


def _follow_up_details(plan: FollowUp) -> Iterator[str]:
    if plan.design == "as_treated":
        yield f"An early refill {'was added to' if plan.stockpile else 'replaced'} the supply that was left."
    if plan.default_supply_days:
        yield f"A record that stated no supply covered {several(plan.default_supply_days, 'day')}."
    if plan.early_leavers != "censor":
        fate = "excluded" if plan.early_leavers == "exclude" else "counted as free of events afterwards"
        yield f"Patients who left alive before the window ended were {fate}."


def event_text(study: Study, name: str) -> str:
    """What an outcome was, such as `the first record of its code list, or death`."""
    outcome = study.outcomes[name]
    sources = {
        "the first record of its code list": outcome.in_ and not outcome.is_confirmed,
        f"the first confirmed record of its code list, dated at the {outcome.dated_at} of the two": (
            outcome.is_confirmed
        ),
        "an event whose date was supplied": outcome.event_date,
        "death": outcome.death,
        "an event that was supplied with its time": outcome.is_timed,
        "an event that was supplied as yes or no": outcome.event and not outcome.is_timed,
        "a measurement that was supplied": outcome.value,
    }
    return ", or ".join(words for words, is_used in sources.items() if is_used)


def prior_window(study: Study, name: str) -> Days | None:
    """The days on which having an outcome took a patient out of its analysis, if there were any."""
    outcome = study.outcomes[name]
    if not (outcome.in_ or outcome.event_date) or outcome.exclude_prior_days == 0:
        return None
    return Days(
        lookback(outcome.exclude_prior_days, index_day=True).first, design.start_day_of(study, name) - 1
    )


def competing_event(study: Study, name: str) -> str:
    """The name of the event that competed with an outcome, or else empty text."""
    return readable(study.outcomes[name].competing or "death") * design.has_competing_event(study, name)


def _death_censors(study: Study, name: str) -> bool:
    outcome = study.outcomes[name]
    return (
        outcome.is_followed
        and design.knows_deaths(study)
        and not (outcome.death or competing_event(study, name))
    )


def outcome_definition(study: Study, name: str) -> dict[str, str]:
    """A row of the table of outcomes."""
    prior = prior_window(study, name)
    return {
        "Outcome": name,
        "Definition": event_text(study, name),
        "Excluded for a prior outcome": f"those who had it ({prior})" if prior else "nobody",
        "Competing event": competing_event(study, name)
        or "none" + "; death ended follow-up" * _death_censors(study, name),
    }


def outcome_groups(study: Study, outcomes: Iterable[str]) -> list[list[str]]:
    """The outcomes, in groups that are defined alike but for their codes."""
    return grouped((name, tuple(outcome_definition(study, name).values())[1:]) for name in outcomes)


def outcome_sentences(study: Study, names: list[str]) -> Iterator[str]:
    """The sentences on one of the `outcome_groups`."""
    name, each = names[0], "each of " * (len(names) > 1)
    yield f"For {each}{listed(names, MOST_NAMES)}, the outcome was {event_text(study, name)}."
    if prior := prior_window(study, name):
        yield f"Patients who had an outcome before follow-up ({prior}) were left out of its analysis."
    elif study.outcomes[name].in_:
        yield "Patients who had an outcome before follow-up were kept."
    if competing := competing_event(study, name):
        yield f"Risks treated {competing} as a competing event."
    elif _death_censors(study, name):
        yield "Death ended follow-up, and was not treated as a competing event."
