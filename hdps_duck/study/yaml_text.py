"""Reading a study file: from its bytes to dicts, lists and text, with the line of every key and item.

ruamel.yaml decodes and parses. This module adds what a study needs: every value stays text, so that a code
keeps its spelling; slips of typing whose meaning is plain are mended; and no password is ever repeated.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from ruamel.yaml import YAML, YAMLError
from ruamel.yaml.events import (
    AliasEvent,
    MappingEndEvent,
    MappingStartEvent,
    NodeEvent,
    ScalarEvent,
    SequenceEndEvent,
)
from ruamel.yaml.reader import Reader, ReaderError
from ruamel.yaml.resolver import VersionedResolver
from ruamel.yaml.tokens import ScalarToken

from hdps_duck.errors import InputError
from hdps_duck.passwords import NOT_IN_A_STUDY, first_password, yaml_without_passwords
from hdps_duck.registry import on_first_use
from hdps_duck.study.settings import Location

MAX_BYTES = 2_000_000
MAX_DEPTH = 30
MAX_VALUES = 500_000  # with every alias written out

# The parser fails with Python's own errors on an escape such as \U99999999, or an unknown `%YAML` version.
_PARSER_FAULTS = (YAMLError, AssertionError, OverflowError, ValueError)
_OPENING_QUOTES, _CLOSING_QUOTES = "\u201c\u201e\u2018\u201a\u00ab\u201d", "\u201d\u201c\u2019\u2018\u00bb"
_PATH_IN_DOUBLE_QUOTES = re.compile(r"""(\b(?:from|database|folder|omop|scratch): +)"([^"\n]*\\[^"\n]*)\"""")
_MEANT_ESCAPE = re.compile(r"\\(\\|/|u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|U[0-9a-fA-F]{8})")

_explain = on_first_use("hdps_duck.study.mistakes:explain_yaml")


@dataclass
class Document:
    """Parsed YAML. Every value is text, but for a key with nothing, `null` or `~` after it."""

    data: Any = None
    lines: dict[Location, int] = field(default_factory=dict)


class TextResolver(VersionedResolver):
    """The dialect of study files. No value is a number, flag or date, so 001 and 250.00 stay as they are."""

    # YAML 1.1 refuses `[25?]`, where 1.2 would take the attempt at a wildcard for a code.
    processing_version = (1, 1)

    def add_version_implicit_resolver(self, version: Any, tag: Any, regexp: Any, first: Any) -> None:
        if str(tag).endswith((":merge", ":null")):  # `NULL` stays text, as it may be a code
            super().add_version_implicit_resolver(
                version, tag, regexp, [mark for mark in first if mark != "N"]
            )


class _Decoder(Reader):
    """The library's decoding of UTF-8 and UTF-16. A control character is left for `parse` to find."""

    def check_printable(self, data: Any) -> None:
        pass


def read_text(path: Path) -> str:
    """The text of a study file."""
    if path.is_dir():
        raise InputError(f"{path}: this is a folder. Give a study file, or draft one with `hdps-duck init`.")
    try:
        with path.open("rb") as stream:
            content = stream.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise InputError(f"{path}: a study file may hold {MAX_BYTES:,} bytes. Is this a data file?")
        return _Decoder(content).buffer.removeprefix("\ufeff").removesuffix("\0")
    except ReaderError:
        raise InputError(f"{path}: this is not UTF-8 text. Save the study file as UTF-8.") from None
    except OSError as error:
        raise InputError(
            f"{path}: the study file cannot be opened ({error.strerror}). Check the path."
        ) from None


def parse(text: str, origin: str) -> Document:
    """The one document in the text. Messages call the file `origin`.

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
    # A message quotes its line, so it must come from the text with every possible password hidden. If that
    # text has no fault, the fault was in what is hidden.
    _parse(shown, origin)
    number = [yaml_without_passwords(line) == line for line in text.split("\n")].index(False) + 1
    raise InputError(f"{origin}, line {number}: {NOT_IN_A_STUDY}")


def parser() -> YAML:
    """A parser of the dialect of study files."""
    yaml = YAML(typ="base", pure=True)
    yaml.Reader, yaml.Resolver = Reader, TextResolver
    yaml.reader.forward = yaml.reader.forward_1_1  # a word processor's line separator ends a line too
    return yaml


def _parse(text: str, origin: str) -> Document:
    try:
        return _Builder(parser().parse(text), origin).document()
    except InputError:
        raise
    except _PARSER_FAULTS as error:
        raise InputError(_explain(error, text, origin)) from None


class _Builder:
    """Builds dicts, lists and text from the parser's events, and notes the line of each key and item.

    The library's own tree of nodes takes half as long again on a long code list, and cannot stop at a limit.
    """

    def __init__(self, events: Iterator[Any], origin: str) -> None:
        self.events, self.origin = events, origin
        self.lines: dict[Location, int] = {}
        self.anchors: dict[str, tuple[Any, int, int]] = {}  # each value, with its size and its depth
        self.values = self.deepest = 0

    def document(self) -> Document:
        data = None
        for event in self.events:
            if isinstance(event, NodeEvent) and not _is_nothing(event):
                if data is not None:
                    raise self.problem(event, "a second document starts after `---`. Remove that line.")
                data = self.value(event, ())
        return Document(data, self.lines)

    def value(self, event: Any, at: Location) -> Any:
        """The value that starts with this event."""
        if isinstance(event, AliasEvent):
            return self.repeated(event, at)
        values_before, deepest_before, self.deepest = self.values, self.deepest, 0
        self.count(event, 1, len(at))
        value: Any
        if isinstance(event, ScalarEvent):
            value = self.text(event)
        else:
            value = self.block(at) if isinstance(event, MappingStartEvent) else self.items(at)
        if event.anchor:
            self.anchors[event.anchor] = value, self.values - values_before, self.deepest - len(at)
        self.deepest = max(self.deepest, deepest_before)
        return value

    def repeated(self, event: Any, at: Location) -> Any:
        """The value of `*name`. It counts towards the limits as if it were written out."""
        if event.anchor not in self.anchors:
            raise self.problem(
                event, f"`*{event.anchor}` repeats no earlier `&`. Put it in quotes if it is text."
            )
        value, size, depth = self.anchors[event.anchor]
        self.count(event, size, len(at) + depth)
        return value

    def text(self, event: Any) -> str:
        if event.tag not in (None, "tag:yaml.org,2002:str"):
            raise self.problem(event, "a value that starts with `!` needs quotes.")
        if not event.style:
            return self.without_curly_quotes(event)
        if "\0" in event.value:
            raise self.problem(event, "a value holds the character \\0. Remove it.")
        # JSON writes an emoji as two escapes, which the parser leaves apart.
        return event.value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")

    def without_curly_quotes(self, event: Any) -> str:
        """A word processor's quotes around a value mean nothing to YAML, and would become part of it."""
        text = event.value.strip()
        if not text or text[0] not in _OPENING_QUOTES:
            return text
        if not any(mark in text[1:] for mark in _CLOSING_QUOTES):
            raise self.problem(event, f"{text!r} has a curly quote that is not closed. Use straight quotes.")
        return text[1:-1] if text[-1] in _CLOSING_QUOTES else text

    def items(self, at: Location) -> list[Any]:
        """A list, without any item that is only a dash."""
        items: list[Any] = []
        while not isinstance(event := next(self.events), SequenceEndEvent):
            self.lines[place := (*at, len(items))] = event.start_mark.line + 1
            if not (_is_nothing(event) and not event.value):
                items.append(self.value(event, place))
        return items

    def block(self, at: Location) -> dict[str, Any]:
        block: dict[str, Any] = {}
        while not isinstance(event := next(self.events), MappingEndEvent):
            if not isinstance(key := self.value(event, (*at, None)), str):
                raise self.problem(event, "a value that starts with `{` or `[` needs quotes, if it is text.")
            if key in block:
                first = self.lines[*at, key]
                raise self.problem(event, f"{key!r} is given twice, here and on line {first}. Keep one.")
            self.lines[*at, key] = event.start_mark.line + 1
            given = next(self.events)
            block[key] = None if _is_nothing(given) else self.value(given, (*at, key))
        return self.with_shared_settings(block, event)

    def with_shared_settings(self, block: dict[str, Any], event: Any) -> dict[str, Any]:
        """The block, with those settings of `<<: *shared` that it does not give itself."""
        shared = block.pop("<<", [])
        for other in shared if isinstance(shared, list) else [shared]:
            if not isinstance(other, dict):
                raise self.problem(event, "`<<` takes a block of settings, as in `<<: *shared`.")
            block |= {key: value for key, value in other.items() if key not in block}
        return block

    def count(self, event: Any, values: int, depth: int) -> None:
        self.values, self.deepest = self.values + values, max(self.deepest, depth)
        if self.deepest > MAX_DEPTH:
            raise self.problem(event, f"blocks and lists may nest {MAX_DEPTH} deep. Flatten them.")
        if self.values > MAX_VALUES:
            raise self.problem(event, f"a study may hold {MAX_VALUES:,} values, counting each `*` repeat.")

    def problem(self, event: Any, text: str) -> InputError:
        return InputError(f"{self.origin}, line {event.start_mark.line + 1}: {text}")


def _is_nothing(event: Any) -> bool:
    is_plain = isinstance(event, ScalarEvent) and not (event.style or event.anchor or event.tag)
    return is_plain and event.value in {"", "~", "null"}


def mend_slips(text: str, origin: str) -> str:
    """The text with the same lines, but without what editors and typists do that YAML would misread."""
    lines = re.split(r"\r\n|\r|\n", text)
    if "\t" in text:
        _refuse_mixed_indents(lines, origin)
    text = "\n".join(map(_with_plain_spaces, lines))
    return _with_spaces_after_keys(_PATH_IN_DOUBLE_QUOTES.sub(_with_single_quotes, text))


def _refuse_mixed_indents(lines: list[str], origin: str) -> None:
    """Where some keys are indented with tabs and others with spaces, their depths cannot be compared."""
    keys = [(number, line) for number, line in enumerate(lines, 1) if re.match(r"\s+[^\s#:][^:]*:", line)]
    tabbed = [number for number, line in keys if re.match(r" *\t", line)]
    if tabbed and any(line.startswith(" ") for _, line in keys):
        raise InputError(
            f"{origin}, line {tabbed[0]}: it is indented with a tab, and others with spaces. Use spaces."
        )


def _with_plain_spaces(line: str) -> str:
    """Spaces in place of the tabs and no-break spaces that only lay out a line."""
    if "\t" in line or "\xa0" in line:
        body = line.lstrip(" \t\xa0")
        indent = line[: len(line) - len(body)].replace("\t", "  ").replace("\xa0", " ")
        # A tab alone between quotes is a value, as in `separator`, and stays.
        line = indent + re.sub(r"""(?<!["'])\t|\t(?!["'])|(?<=[:,\-])\xa0|\xa0(?=#)""", " ", body)
    return line.rstrip(" \xa0")


def _with_single_quotes(found: re.Match[str]) -> str:
    """In double quotes, the backslashes of a Windows path would be read as escapes, such as a new line."""
    key, path = found.groups()
    if "\\" not in _MEANT_ESCAPE.sub("", path):
        return found[0]
    return key + "'" + path.replace("'", "''") + "'"


def _with_spaces_after_keys(text: str) -> str:
    """YAML allows `{codes:[1]}` and `{drugs:}`, but ruamel.yaml takes such a colon as part of the word."""
    if not re.search(r":[,\[\]{}]", text):
        return text
    yaml, cuts = parser(), [0]
    with suppress(*_PARSER_FAULTS):  # `parse` meets the same fault, and explains it
        for token in yaml.scan(text):
            if isinstance(token, ScalarToken) and token.plain and token.value.endswith(":"):
                cuts.append(token.end_mark.index)
            if yaml.scanner.flow_level > MAX_DEPTH:
                break
    return " ".join(text[start:end] for start, end in zip(cuts, [*cuts[1:], None], strict=True))
