"""Reading the JSON of a concept set, as ATLAS and its WebAPI export it."""

import json
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field, NonNegativeInt, ValidationError

from hdps_duck.errors import InputError
from hdps_duck.study.code_list import MAX_CODES

MAX_BYTES = 64 * 2**20
_HOW = "In ATLAS, open the concept set's Export tab and save its Concept Set Expression JSON."


class _Concept(BaseModel, defer_build=True):
    conceptid: NonNegativeInt = Field(lt=2**63)


class _Item(BaseModel, defer_build=True, extra="forbid"):
    """One item of the file. Other keys are refused, since a misspelt flag would silently count as false."""

    concept: _Concept
    isexcluded: bool | None = False
    includedescendants: bool | None = False
    includemapped: bool | None = False


def read_concept_set(path: Path, key: str) -> list[dict[str, Any]]:
    """The items of the file, in the shape of a code list's `concepts`. `key` names it in messages."""
    try:
        return _concepts(_load(path))
    except OSError as error:
        raise InputError(f"{key}: {path} cannot be read ({error.strerror}). Check the path.") from None
    except (ValueError, RecursionError) as error:
        reason = "it is nested too deeply" if isinstance(error, RecursionError) else error
        raise InputError(f"{key}: {path} is not a concept set: {reason}. {_HOW}") from None


def _load(path: Path) -> Any:
    with path.open("rb") as file:
        content = file.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise ValueError(f"it is larger than the limit of {MAX_BYTES // 2**20} MB")
    return json.loads(content, object_pairs_hook=_plain_keys)


def _plain_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Keys without case or underscores, since ATLAS writes CONCEPT_ID and other OHDSI tools conceptId."""
    block = {key.lower().replace("_", ""): value for key, value in pairs}
    if len(block) < len(pairs):
        raise ValueError("an object has the same key twice")
    return block


def _concepts(document: Any) -> list[dict[str, Any]]:
    if isinstance(document, dict) and "conceptsets" in document:
        raise ValueError("it defines a whole cohort, which goes under `omop.cohorts`")
    for wrapper in ("expression", "items"):
        document = document.get(wrapper, document) if isinstance(document, dict) else document
    if not isinstance(document, list) or not document:
        raise ValueError("it has no `items`")
    if len(document) > MAX_CODES:
        raise ValueError(f"it has {len(document):,} items, and the limit is {MAX_CODES:,}")
    concepts = [_concept(item, number) for number, item in enumerate(document, start=1)]
    if all(concept["excluded"] for concept in concepts):
        raise ValueError("every item is excluded")
    return concepts


def _concept(given: Any, number: int) -> dict[str, Any]:
    try:
        item = _Item.model_validate(given)
    except ValidationError as error:
        first = error.errors()[0]
        place = "".join(f", {part!s:.40}" for part in first["loc"])
        raise ValueError(f"item {number}{place}: {first['msg'].split(' or instance')[0].lower()}") from None
    return {
        "id": item.concept.conceptid,
        "descendants": bool(item.includedescendants),
        "mapped": bool(item.includemapped),
        "excluded": bool(item.isexcluded),
    }
