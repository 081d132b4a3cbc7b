"""The ready Charlson and Elixhauser scores, as the items that a study could have listed itself."""

import re
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from hdps_duck.errors import InputError
from hdps_duck.study.code_list import ReadyScore
from hdps_duck.study.settings import as_choice
from hdps_duck.study.yaml_text import parse

# The weights that each index can have. The first is its default.
WEIGHTS = {"charlson": ("charlson", "quan", "count"), "elixhauser": ("van_walraven", "count")}
# For each `coding`, the revisions that its records may hold, each with what leads its codes in a list.
_REVISIONS = {
    "icd9": {"icd9": ""},
    "icd9_diagnoses": {"icd9": ""},
    "icd10": {"icd10": ""},
    "icd": {"icd9": "ICD9:", "icd10": "ICD10:"},
}


def score_items(score: ReadyScore, name: str, dimensions: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    """The items of a score called `name`. `dimensions` has the settings of each that it reads."""
    index: str | None = score.index
    index = index or next((known for known in WEIGHTS if known in name.lower()), None)
    if index is None:
        raise InputError("say which score this is, with `index: charlson` or `index: elixhauser`.")
    weights = score.weights or WEIGHTS[index][0]
    if weights not in WEIGHTS[index]:
        raise InputError(
            f"`weights: {weights}` are not for {index}. Choose from {', '.join(WEIGHTS[index])}."
        )
    revisions = {source: _revisions(source, settings) for source, settings in dimensions.items()}
    shared = {key: value for key, value in score.as_given().items() if key not in ("index", "in", "weights")}
    items = {}
    for condition, facts in _conditions()[index].items():
        first, *others = (
            {
                "in": source,
                "codes": [
                    f"{lead}{code}*" for revision, lead in own.items() for code in _codes(facts[revision])
                ],
            }
            for source, own in revisions.items()
        )
        weight = 1 if weights == "count" else int(facts[weights])
        items[condition] = (
            first | shared | {"or": others, "weight": weight, "unless": facts.get("unless", [])}
        )
    return items


def _revisions(name: str, dimension: Mapping[str, Any]) -> dict[str, str]:
    if "from" not in dimension:
        raise InputError(
            f"{name!r} is no dimension with a table of its own in `from`. A ready score reads ICD codes, so "
            "in a CDM add a dimension that reads `condition_source_value` from the table of conditions."
        )
    if (coding := as_choice(str(dimension.get("coding")))) not in _REVISIONS:
        raise InputError(
            f"it must know which ICD revision {name} holds. Give that dimension its `coding`: icd9, "
            "icd10 or icd."
        )
    return _REVISIONS[coding]


@cache
def _conditions() -> dict[str, Any]:
    path = Path(__file__).with_name("comorbidity.yml")
    return parse(path.read_text(encoding="utf-8"), path.name).data


def _codes(text: str) -> Iterator[str]:
    """Each code of some text, with ranges such as `I60-I69` and `425.4-425.9` spelt out."""
    for item in text.split():
        first, _, last = item.partition("-")
        stem, digits = re.split(r"(?=\d+$)", first, maxsplit=1)
        for number in range(int(digits), int((last or first).removeprefix(stem)) + 1):
            yield f"{stem}{number:0{len(digits)}}"
