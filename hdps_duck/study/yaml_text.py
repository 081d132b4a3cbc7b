"""A study file's YAML as dicts, lists and text, with the line of every key and item."""

import re
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import unquote

import yaml

from hdps_duck.errors import InputError
from hdps_duck.passwords import NOT_IN_A_STUDY, first_password, yaml_without_passwords
from hdps_duck.study.yaml_slips import explain, mend_slips, without_curly_quotes

MAX_BYTES = 2_000_000
MAX_DEPTH = 30
MAX_VALUES = 500_000  # with every alias written out

Location = tuple[Any, ...]


@dataclass
class Document:
    """Parsed YAML. Every value is text, but for a key with nothing, `null` or `~` after it."""

    data: Any = None
    lines: dict[Location, int] = field(default_factory=dict)


def decode(content: bytes, origin: str) -> str:
    """The text of a study file: UTF-8, or UTF-16 after its byte-order mark, as YAML prescribes."""
    if len(content) > MAX_BYTES:
        raise InputError(f"{origin}: a study file may hold {MAX_BYTES:,} bytes. Is this a data file?")
    try:
        return content.decode("utf-16" if content.startswith((BOM_UTF16_LE, BOM_UTF16_BE)) else "utf-8-sig")
    except UnicodeError:
        raise InputError(f"{origin}: this is not UTF-8 text. Save the study file as UTF-8.") from None


def parse(text: str, origin: str) -> Document:
    """The one document of the text.

    Passwords are looked for first, since YAML would cut one apart at a comma, a bracket or a `#`.
    """
    text = mend_slips(text, origin)
    for number, line in enumerate(map(unquote, text.split("\n")), 1):
        if (start := first_password(line)) is not None and not re.search(r"(^|\s)#", line[: start + 1]):
            raise InputError(f"{origin}, line {number}: {NOT_IN_A_STUDY}")
    try:
        return _parse(text, origin)
    except InputError:
        if (shown := yaml_without_passwords(text)) == text:
            raise
    _parse(shown, origin)  # a message quotes its line, so it must come from the text that may be shown
    number = [yaml_without_passwords(line) == line for line in text.split("\n")].index(False) + 1
    raise InputError(f"{origin}, line {number}: {NOT_IN_A_STUDY}")


def _parse(text: str, origin: str) -> Document:
    try:
        return _Builder(yaml.parse(text, yaml.BaseLoader), origin).document()
    except yaml.YAMLError as error:
        raise InputError(explain(error, text, origin)) from None
    except InputError:
        raise
    except (OverflowError, ValueError):  # the parser's own fault on an escape such as \U99999999
        raise InputError(f"{origin}: put text with a backslash in single quotes.") from None


class _Builder:
    """Builds values from the parser's events, so that a limit stops the parser as soon as it is passed."""

    def __init__(self, events: Iterator[Any], origin: str) -> None:
        self.events, self.origin = events, origin
        self.lines: dict[Location, int] = {}
        self.anchors: dict[str, tuple[Any, int, int]] = {}  # the value, its size and its depth
        self.values = self.deepest = 0

    def document(self) -> Document:
        data = None
        for event in self.events:
            if isinstance(event, yaml.NodeEvent):
                if data is not None and not _is_nothing(event):
                    raise self.problem(event, "a second document starts after `---`. Remove that line.")
                data = data if _is_nothing(event) else self.value(event, ())
        return Document(data, self.lines)

    def value(self, event: Any, at: Location) -> Any:
        if isinstance(event, yaml.AliasEvent):
            return self.alias(event, at)
        values_before, deepest_before, self.deepest = self.values, self.deepest, 0
        self.count(event, 1, len(at))
        value: Any
        if isinstance(event, yaml.ScalarEvent):
            value = self.scalar(event)
        else:
            value = self.mapping(at) if isinstance(event, yaml.MappingStartEvent) else self.sequence(at)
        if event.anchor:
            self.anchors[event.anchor] = value, self.values - values_before, self.deepest - len(at)
        self.deepest = max(self.deepest, deepest_before)
        return value

    def alias(self, event: Any, at: Location) -> Any:
        if event.anchor not in self.anchors:
            raise self.problem(
                event, f"`*{event.anchor}` repeats no earlier `&`. Put it in quotes if it is text."
            )
        value, size, depth = self.anchors[event.anchor]
        self.count(event, size, len(at) + depth)
        return value

    def scalar(self, event: Any) -> str:
        if event.tag and event.tag != "tag:yaml.org,2002:str":
            raise self.problem(event, "a value that starts with `!` needs quotes.")
        # JSON writes an emoji as two escapes, which the parser leaves apart.
        text = event.value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        if "\0" in text:
            raise self.problem(event, "a value holds the character \\0. Remove it.")
        if (plain := text if event.style else without_curly_quotes(text.strip())) is None:
            raise self.problem(event, f"{text!r} has a curly quote that is not closed. Use straight quotes.")
        return plain

    def sequence(self, at: Location) -> list[Any]:
        items: list[Any] = []
        while not isinstance(event := next(self.events), yaml.SequenceEndEvent):
            self.lines[*at, len(items)] = event.start_mark.line + 1
            if not (_is_nothing(event) and not event.value):
                items.append(self.value(event, (*at, len(items))))
        return items

    def mapping(self, at: Location) -> dict[str, Any]:
        own: dict[str, Any] = {}
        while not isinstance(event := next(self.events), yaml.MappingEndEvent):
            if not isinstance(key := self.value(event, (*at, None)), str):
                raise self.problem(event, "a value that starts with `{` or `[` needs quotes, if it is text.")
            if key in own:
                first = self.lines[*at, key]
                raise self.problem(event, f"{key!r} is given twice, here and on line {first}. Keep one.")
            self.lines[*at, key] = event.start_mark.line + 1
            given = next(self.events)
            own[key] = None if _is_nothing(given) else self.value(given, (*at, key))
        return self.merged(own, event)

    def merged(self, own: dict[str, Any], event: Any) -> dict[str, Any]:
        shared = own.pop("<<", [])
        for block in shared if isinstance(shared, list) else [shared]:
            if not isinstance(block, dict):
                raise self.problem(event, "`<<` takes a block of settings, as in `<<: *shared`.")
            own |= {key: value for key, value in block.items() if key not in own}
        return own

    def count(self, event: Any, values: int, depth: int) -> None:
        self.values, self.deepest = self.values + values, max(self.deepest, depth)
        if self.deepest > MAX_DEPTH:
            raise self.problem(event, f"blocks and lists may nest {MAX_DEPTH} deep. Flatten them.")
        if self.values > MAX_VALUES:
            raise self.problem(event, f"a study may hold {MAX_VALUES:,} values, counting each `*` repeat.")

    def problem(self, event: Any, text: str) -> InputError:
        return InputError(f"{self.origin}, line {event.start_mark.line + 1}: {text}")


def _is_nothing(event: Any) -> bool:
    is_plain = isinstance(event, yaml.ScalarEvent) and not (event.style or event.anchor or event.tag)
    return is_plain and event.value in {"", "~", "null"}
