"""The definition of each code list, in words."""

from collections.abc import Iterator
from typing import Any

from hdps_duck.disclosure.names import secret_dimensions
from hdps_duck.formats import listed
from hdps_duck.report.labels import readable
from hdps_duck.report.view import View
from hdps_duck.study import design
from hdps_duck.study.code_list import (
    CodeList,
    Codes,
    Concept,
    History,
    Lookup,
    Measurement,
    ScoreItem,
    Threshold,
    Utilisation,
)
from hdps_duck.study.study import Study
from hdps_duck.topics.methods.record_text import MOST_CODES, CodeNames, Days, lookback, with_name

# What a list is used for, by the block that holds it.
ROLES = {
    "arms": "Treatment",
    "include": "Required history",
    "exclude": "Excluded history",
    "histories": "Covariate",
    "utilisation": "Count of care",
    "measurements": "Measurement",
    "scores": "Score",
    "categories": "Category",
    "outcomes": "Outcome",
    "study_drugs": "Study drugs",
    "left_out": "Left out of the candidates",
}
COUNTS = {"records": "records", "days": "days with a record", "codes": "distinct codes"}


def code_names(view: View) -> CodeNames:
    """The names that the run found for the listed codes. A result from an earlier release has none."""
    rows = view["list_codes"].reindex(columns=["source", "code", "label"]).dropna()
    return {(source, code): label for source, code, label in rows.itertuples(index=False)}


def list_title(role: str, *names: str) -> str:
    """Such as `Outcome: stroke`, or `Score: frailty, liver disease` for a list that is part of a whole."""
    shown = [*names[:1], *map(readable, names[1:])]
    return f"{ROLES[role]}: {', '.join(shown)}" if names else ROLES[role]


def definitions(study: Study, names: CodeNames, secret: set[str] | None = None) -> dict[str, str]:
    """Every code list by its title. `secret` has the dimensions whose words may not be shown."""
    secret = secret_dimensions(study) if secret is None else secret
    lists = [(path[:2] + path[2:][-1:], codes) for path, codes in study.cohort.code_lists()]
    lists += [(("outcomes", name), outcome) for name, outcome in study.outcomes.items() if outcome.in_]
    return {list_title(*path): "; ".join(_clauses(study, codes, names, secret)) for path, codes in lists}


def list_window(study: Study, codes: Lookup) -> Days | None:
    """None for a list that reads no dated record, since every record is then inside its window."""
    sources = design.record_sources(study)
    read = [sources.get(name) for part in codes.parts() for name in part.in_]
    if not any(source is None or source.date for source in read):
        return None
    if codes.window:
        first, last = codes.window
        return Days(None if first == "all" else first, last)
    return lookback(codes.lookback_days, index_day=study.cohort.counts_index_day(codes.include_index_day))


def _clauses(study: Study, codes: CodeList, names: CodeNames, secret: set[str]) -> Iterator[str]:
    if codes.in_:
        yield " or ".join(_part_text(part, names, secret) for part in codes.parts())
    if isinstance(codes, Lookup) and (window := list_window(study, codes)):
        has_drugs = bool(study.cohort.arms or study.cohort.study_drugs)
        yield f"{window}" + ", with that day's study drug" * (has_drugs and codes.include_index_day is True)
    if isinstance(codes, History) and codes.min_days > 1:
        yield f"on at least {codes.min_days} days"
    if isinstance(codes, Utilisation):
        yield f"the number of {COUNTS[codes.count]}"
    if isinstance(codes, Measurement):
        yield f"the {codes.summary} value{_in_unit(codes.unit)}"
        yield from ["among those of {:g} to {:g}".format(*codes.plausible)] if codes.plausible else []
    if isinstance(codes, ScoreItem):
        yield from _item_clauses(codes)


def _item_clauses(item: ScoreItem) -> Iterator[str]:
    if ages := between(item.min_age, item.max_age):
        yield f"age {ages}"
    if item.sex is not None:
        yield f"sex {item.sex}"
    if item.unless:
        yield f"unless {listed(map(readable, item.unless))}"
    yield f"weight {item.weight:g}"


def _part_text(part: Codes, names: CodeNames, secret: set[str]) -> str:
    """The codes of one part of a code list, without the words of notes or the file of a concept set."""
    codes, excepted = (
        [with_name(code, part.in_, names) for code in each] for each in (part.codes, part.except_)
    )
    codes += [_concept_text(each, with_name(each.id, part.in_, names)) for each in part.concepts]
    shown = listed(codes + ["a concept set"] * bool(part.concept_set), MOST_CODES) or "any code"
    shown += f", except {listed(excepted, MOST_CODES)}" * bool(excepted)
    shown += ", by source concept" * (part.match == "source")
    conditions = f", with a value {_limits(part.result)}" if part.result else ""
    if within := part.confirm_within_days:
        gap = between(part.confirm_after_days, None if within == "all" else within)
        conditions += f", and a second record {gap} days later"
    shown = "listed words" if secret & set(part.in_) else shown
    return f"{listed(map(readable, part.in_))}: {shown}{conditions}"


def _concept_text(concept: Concept, name: str) -> str:
    reach = " alone" * (not concept.descendants) + " as mapped" * concept.mapped
    return "not " * concept.excluded + name + reach


def _limits(result: Threshold) -> str:
    limits = {"of at least": result.at_least, "above": result.above}
    limits |= {"of at most": result.at_most, "below": result.below}
    given = (f"{words} {limit:g}" for words, limit in limits.items() if limit is not None)
    return " and ".join(given) + _in_unit(result.unit)


def _in_unit(spellings: list[str]) -> str:
    return f" in {' or '.join(spellings)}" if spellings else ""


def between(low: Any, high: Any, above: str = "at least", below: str = "at most") -> str:
    """Such as `at least 40 and at most 85`, for the limits that are not None."""
    bounds = ((above, low), (below, high))
    return " and ".join(f"{words} {bound}" for words, bound in bounds if bound is not None)
