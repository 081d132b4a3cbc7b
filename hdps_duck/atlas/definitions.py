"""Reading a cohort definition, as ATLAS or its WebAPI exports it.

Circe passes over whatever it does not know, and a few features it gets wrong. A definition with either would
run and give another cohort than its author meant, so it is refused here.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path
from typing import Any

from hdps_duck.errors import missing_extra

try:
    from duckcdm.circe import CirceError, CohortExpression
except ImportError:
    raise missing_extra("Cohort definitions from ATLAS need a port of Circe", "atlas") from None

# These are far above the largest of OHDSI's Phenotype Library, which has 1 MB and nests two deep.
MAX_BYTES = 32 * 2**20
MAX_NESTING = 5  # Circe's SQL grows threefold with each level
MAX_RULES = 52  # Circe adds up a power of two for each rule, which a double holds exactly up to here

_HOW = "In ATLAS, open the cohort definition's Export tab and save its JSON."
_NOT_IN_THE_CDM = "it reads what CDM 5.3 and 5.4 do not have"
_PASSED_OVER = "Circe writes no SQL for it"
# By the kind of block and its key, the features that must not run. `None` stands for the whole block.
_MISHANDLED = {
    ("CustomEra", None): "Circe joins such eras without their gap",
    ("LocationRegion", None): _NOT_IN_THE_CDM,
    ("VisitOccurrence", "PlaceOfServiceLocation"): _NOT_IN_THE_CDM,
    ("VisitDetail", "PlaceOfServiceLocation"): _NOT_IN_THE_CDM,
    ("DrugExposure", "DoseUnit"): _NOT_IN_THE_CDM,
    ("DrugExposure", "DoseUnitCS"): _NOT_IN_THE_CDM,
    ("DrugExposure", "EffectiveDrugDose"): _PASSED_OVER,
    ("DrugExposure", "OccurrenceEndDate"): "Circe compares it with the start of the exposure",
    ("Specimen", "SpecimenSourceConcept"): _PASSED_OVER,
    ("Specimen", "DateAdjustment"): _PASSED_OVER,
}
# Circe reads any other word as one of these, or writes SQL that does not run.
_CHOICES = {
    ("ResultLimit", "Type"): ("first", "last", "all"),
    ("CriteriaGroup", "Type"): ("all", "any", "at_least", "at_most"),
    ("Endpoint", "Coeff"): ("-1", "1"),
    ("TextFilter", "Op"): ("startswith", "contains", "endswith", "!startswith", "!contains", "!endswith"),
}
# What ATLAS writes for people to read. It decides nothing.
_REMARKS = {"Title", "cdmVersionRange", "name", "description"}


@dataclass
class Definition:
    """A definition that may run."""

    expression: Any  # the port's own model of it
    digest: str = ""  # of all that decides the cohort, however the file is laid out
    texts: list[str] = field(default_factory=list)  # of its text filters, which `expression` has by number
    sets_used: set[int] = field(default_factory=set)
    source_sets: set[int] = field(default_factory=set)  # those that are compared with source concepts

    @property
    def rules(self) -> list[str]:
        """The name of each inclusion rule."""
        names = (" ".join((rule.name or "").split())[:200] for rule in self.expression.inclusion_rules)
        return [name or "unnamed" for name in names]

    @property
    def concept_sets(self) -> dict[int, Any]:
        """The concept sets that some criterion uses, by id."""
        return {each.id: each for each in self.expression.concept_sets or () if each.id in self.sets_used}


class Refusal(ValueError):
    """Why a definition cannot run. The message has the remedy, and its reader names the file."""


def read_definition(path: Path) -> Definition:
    try:
        given = _load(path)
        definition = Definition(CohortExpression.from_json(given))
        meaning = _checked(given, definition.expression, definition, ())
    except OSError as error:
        raise Refusal(f"it cannot be read ({error.strerror}). Check the path.") from None
    except RecursionError:
        raise Refusal(f"it is nested too deeply. {_HOW}") from None
    except (CirceError, json.JSONDecodeError, UnicodeError) as error:
        raise Refusal(f"it is not a cohort definition ({error!s:.200}). {_HOW}") from None
    for problem in _problems(definition):
        raise Refusal(problem)
    definition.digest = sha256(json.dumps(meaning, sort_keys=True).encode()).hexdigest()
    return definition


def _load(path: Path) -> dict[str, Any]:
    with path.open("rb") as file:
        content = file.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise Refusal(f"it is larger than the limit of {MAX_BYTES // 2**20} MB. {_HOW}")
    document = json.loads(content, object_pairs_hook=_without_repeats)
    if isinstance(document, dict) and (inner := document.get("expression")):  # as WebAPI wraps it
        document = json.loads(inner, object_pairs_hook=_without_repeats) if isinstance(inner, str) else inner
    if not isinstance(document, dict) or not document.get("PrimaryCriteria"):
        raise Refusal(f"it is not a cohort definition, since it has no `PrimaryCriteria`. {_HOW}")
    return document


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(block := dict(pairs)) < len(pairs):
        raise Refusal(f"an object has the same key twice. {_HOW}")
    return block


def _checked(given: Any, read: Any, definition: Definition, at: tuple[str, ...]) -> Any:
    """Walk the file beside the port's reading of it, and return what decides the cohort."""
    if isinstance(given, list):
        return [_checked(*pair, definition, at) for pair in zip(given, read, strict=True)]
    if not isinstance(given, dict) or read is None:
        return given
    kind = type(read).__name__
    if kind == "Concept":
        if read.concept_id is None:
            raise Refusal(f"{_place(at)} has no CONCEPT_ID. {_HOW}")
        return read.concept_id
    if list(given) == [getattr(read, "TYPE", None)]:  # a criterion or an end strategy, under its kind
        return {read.TYPE: _checked(given[read.TYPE], read, definition, (*at, read.TYPE))}
    if at.count("CorrelatedCriteria") > MAX_NESTING:
        raise Refusal(f"its criteria are nested more than {MAX_NESTING} deep. Simplify it.")
    attributes = {key: name for key, name, *_ in read._all_fields()}
    stated = {key: value for key, value in given.items() if _says_something(key, value)}
    _refuse_mishandled(kind, given, stated, attributes, at)
    if kind == "TextFilter":  # the user's text must never pass through the port's templates
        definition.texts.append(read.text or "")
        read.text = f"text{len(definition.texts) - 1}"
    _note_concept_sets({key: getattr(read, attributes[key]) for key in stated}, definition)
    return {
        key: _checked(value, getattr(read, attributes[key]), definition, (*at, key))
        for key, value in stated.items()
        if key not in _REMARKS
    }


def _says_something(key: str, value: Any) -> bool:
    """Whether a setting differs from leaving it out. Only one flag is taken as true where it is missing."""
    return key == "UseEventEnd" if value is False else value not in (None, [])


def _note_concept_sets(settings: dict[str, Any], definition: Definition) -> None:
    for key, value in settings.items():
        if key.endswith(("CodesetId", "Concept")) and isinstance(value, int):
            definition.sets_used.add(value)
            if key.endswith("SourceConcept") or key == "DrugCodesetId":
                definition.source_sets.add(value)


def _refuse_mishandled(
    kind: str, given: dict[str, Any], stated: dict[str, Any], known: dict[str, str], at: tuple[str, ...]
) -> None:
    remedy = "Generate this cohort in ATLAS and name its table, or define it in another way."
    for key in (None, *stated):
        place = _place((*at, key) if key else at)
        if key and key not in known:
            raise Refusal(f"{place} is not a setting that Circe knows, and would be passed over. {remedy}")
        if reason := _MISHANDLED.get((kind, key)):
            raise Refusal(f"{place} cannot be run faithfully: {reason}. {remedy}")
    for (own_kind, key), choices in _CHOICES.items():
        if own_kind == kind and str(given.get(key)).lower() not in choices:
            raise Refusal(f"{_place((*at, key))} is {given.get(key)!r:.40}, not one of {', '.join(choices)}.")


def _place(at: tuple[str, ...]) -> str:
    return ".".join(f"{key:.40}" for key in at[-4:])


def _problems(definition: Definition) -> Iterator[str]:
    """What is wrong with the definition as a whole."""
    expression = definition.expression
    if not expression.primary_criteria.criteria_list:
        yield "it has no entry event. Add one in ATLAS."
    if None in (sets := expression.concept_sets or []) or None in (expression.inclusion_rules or ()):
        yield f"a concept set or an inclusion rule is null. {_HOW}"
    if len(rules := expression.inclusion_rules or ()) > MAX_RULES:
        yield f"it has {len(rules)} inclusion rules, and the limit is {MAX_RULES}. Merge some."
    ids = [each.id for each in sets]
    for codeset in sorted(definition.sets_used):
        if ids.count(codeset) != 1:
            yield f"it uses the concept set {codeset}, and has {ids.count(codeset)} with that id. {_HOW}"
        items = getattr(sets[ids.index(codeset)].expression, "items", None)
        if items is None or any(item is None or item.concept is None for item in items):
            yield f"its concept set {codeset} lacks its items or their concepts. {_HOW}"
    if any("\\" in text for text in definition.texts):
        yield "a text filter holds a backslash, which databases read in different ways. Leave it out."
