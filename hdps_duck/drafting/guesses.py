"""The questions that a draft puts to its user: what it guessed, and what it left blank."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from hdps_duck.drafting.ready_cohort import Block, outcome_name
from hdps_duck.names import normalised_name


@dataclass(frozen=True)
class Guess:
    """A setting to confirm. `path` is its keys in the study file, and `value` is None where it is blank."""

    path: tuple[str, ...]
    value: Any
    question: str
    choices: list[str] = field(default_factory=list)


_TABLES = {
    "cohort": "Which table has one row for each patient, with the treatment?",
    "patients": "Which table has the patients' births and sexes?",
    "enrolment": "Which table says when each patient was observed?",
    "deaths": "Which table has the deaths?",
}
# What a column holds, by the setting that names it.
_COLUMNS = {
    "id": "the patient's id",
    "index_date": "the day of entry",
    "treatment": "the patient's treatment",
    "birth_date": "the date of birth",
    "birth_year": "the year of birth",
    "sex": "the sex",
    "start": "the first day of observation",
    "end": "the last day of observation",
    "code": "the code",
    "other_codes": "further codes",
    "wide": "the counts of codes",
    "system": "the coding system",
    "date": "the date",
    "days_supply": "the days that a dispensing covers",
    "event": "whether the patient had the outcome",
    "value": "the measured outcome",
    "time": "the days of follow-up",
    "end_date": "the last day",
}

Columns = Mapping[str, list[str]]  # of each table, by its `from`


def guesses_of(blocks: Block, columns: Columns) -> list[Guess]:
    """The guesses in the values of a draft's template, those about the design first."""
    cohort, dimensions = blocks.get("cohort"), blocks["dimensions"]
    is_dated = any("date" in block for block in dimensions.values())
    guesses = list(_supplied_cohort(cohort, columns, is_dated) if cohort else _new_users(blocks))
    for key, (value, question) in blocks.get("design", {}).items():
        guesses.append(Guess(("cohort", key), value, question))
    for key, block in blocks.get("people", {}).items():
        guesses += _table((key,), block, _TABLES[key], columns)
    for name, block in dimensions.items():
        if "code" in block and "date" not in block and (not cohort or cohort["index_date"]):
            block = block | {"date": None}
        guesses += _table(("dimensions", name), block, f"Which table has the records of {name}?", columns)
    return guesses


def _table(path: tuple[str, ...], block: Block, question: str, columns: Columns) -> Iterator[Guess]:
    if "from" in block:
        question = f"{question} {block.get('note', '')}".strip()
        yield Guess((*path, "from"), block["from"], question, list(columns))
        yield from _columns(path, block, block["from"], columns)


def _columns(path: tuple[str, ...], block: Block, source: str, columns: Columns) -> Iterator[Guess]:
    for key, value in block.items():
        if key in _COLUMNS:
            verb = "columns of {} hold" if isinstance(value, list) else "column of {} holds"
            question = f"Which {verb.format(source)} {_COLUMNS[key]}?"
            yield Guess((*path, key), value, question, _choices(block, value, columns.get(source, [])))


def _choices(block: Block, value: Any, own: list[str]) -> list[str]:
    """A table's columns and its computed ones, with the guess itself as the draft spells it."""
    guessed = {
        normalised_name(name): name for name in (value if isinstance(value, list) else [value]) if name
    }
    listed = [guessed.pop(normalised_name(name), name) for name in (*own, *block.get("computed", ()))]
    return [*listed, *guessed.values()]


def _supplied_cohort(cohort: Block, columns: Columns, is_dated: bool) -> Iterator[Guess]:
    settings = {key: value for key, value in cohort.items() if value or is_dated or key != "index_date"}
    yield from _table(("cohort",), settings, _TABLES["cohort"], columns)
    question = "Which arm is the comparator? Every other arm is compared with it."
    yield Guess(("cohort", "comparator"), cohort["comparator"], question, list(cohort["arms"]))
    question = "Which columns were known at entry, and should always be adjusted for?"
    choices = [*cohort["covariates"], *cohort["other_columns"]]
    yield Guess(("cohort", "covariates"), cohort["covariates"], question, choices)
    outcome = cohort["outcome"]
    yield from _columns(("outcomes", outcome_name(outcome)), outcome, cohort["from"], columns)


def _new_users(blocks: Block) -> Iterator[Guess]:
    lists = [
        (("cohort", "arms", "target"), blocks["drugs"], "the drug under study"),
        (("cohort", "arms", "comparator"), blocks["drugs"], "the drug that it is compared with"),
        (("outcomes", "outcome"), blocks["events"], "the outcome"),
    ]
    for path, names, what in lists:
        dimension = names if len(names) > 1 else names[0]
        yield Guess((*path, "in"), dimension, f"Which records show {what}?", list(blocks["dimensions"]))
        yield Guess((*path, "codes"), None, f"Which codes stand for {what}?")
