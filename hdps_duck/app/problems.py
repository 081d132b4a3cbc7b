"""Finding the field and the line that a message about the study or its data concerns.

Such a message begins with the keys of a setting or a block, as `analysis.k: ...` or `cohort (a.csv): ...`.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from hdps_duck.app import words
from hdps_duck.app.forms import Group
from hdps_duck.app.places import block_at
from hdps_duck.study.settings import Location, Problem, as_list
from hdps_duck.study.study import Study
from hdps_duck.study.yaml_text import Document


@dataclass(frozen=True)
class Mistake:
    """One problem. It stands on `tab`, at the field or heading `anchor`, and at `line` in the file's text."""

    text: str
    line: int = 0
    name: str = ""
    tab: str = ""
    anchor: str = ""


def placed(message: str, origin: str, document: Document, groups: Mapping[str, Sequence[Group]]) -> Mistake:
    """The place of one line of a message. `groups` has the fields of each tab, the preferred tab first."""
    line = 0
    if found := re.match(rf"{re.escape(origin)}(?:, line (\d+))?: ", message):
        line, message = int(found[1] or 0), message[found.end() :]
    at, text = _keys_and_text(message, document.data)
    for place in _likely_places(at, text, document.data):
        for tab, own in groups.items():
            for field in (field for group in own for field in group.fields if field.at == place):
                line = document.lines.get(place) or line or Problem(at, text).line(document.lines)
                return Mistake(words.in_plain_words(text), line, words.full_name(place), tab, field.id)
    line = line or Problem(at, text).line(document.lines)
    for tab, own in groups.items():
        for group in (group for group in own if at and group.at == at and "unknown key" not in text):
            return Mistake(words.in_plain_words(text), line, words.full_name(at), tab, group.id)
    return Mistake(message, line, f"Line {line}", "file", f"line-{line}") if line else Mistake(message)


def _keys_and_text(message: str, settings: Any) -> tuple[Location, str]:
    """The file's own keys are tried first, since a name may hold dots, colons or brackets."""
    at: Location = ()
    rest = "." + message
    while rest.startswith("."):
        known = sorted([*block_at(settings, at), *(() if at else Study.model_fields)], key=len, reverse=True)
        names = "|".join([*map(re.escape, known), *([r"\w+"] if at else [])])
        if not (found := re.match(rf"\.({names})(?=[.:]| \()", rest)):
            return (), message
        at, rest = (*at, found[1]), rest[found.end() :]
    return at, re.sub(r"^ \((.*?)\): ", r"In \1, ", rest).removeprefix(": ")


def _likely_places(at: Location, text: str, settings: Any) -> Iterator[Location]:
    """The place itself, a setting inside it that the text names, or one whose value the text quotes."""
    yield at
    if "unknown key" in text:
        return
    quoted = re.findall(r"'([^']+)'", text)[:1]
    holders = [place for place, value in _values(settings, at) if quoted and quoted[0] in value]
    named = [(*at, key) for key in re.findall(r"`(\w+)[`:]", text)]
    yield from holders + named if at else holders


def _values(settings: Any, at: Location) -> Iterator[tuple[Location, list[Any]]]:
    """Each setting of a block with its values, and then those of the blocks inside it and of the outcomes."""
    block = block_at(settings, at)
    yield from (((*at, key), as_list(own) or []) for key, own in block.items() if not isinstance(own, dict))
    for key in (key for key, own in block.items() if isinstance(own, dict)):
        yield from _values(settings, (*at, key))
    if at == ("cohort",):  # The columns of an outcome are in the cohort's table.
        yield from _values(settings, ("outcomes",))
