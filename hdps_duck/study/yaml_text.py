"""Reading a study file: from its bytes to dicts, lists and text, with the line of every key and item.

ruamel.yaml decodes and parses. This module adds what a study needs: every value stays text, so that a code
keeps its spelling; slips of typing whose meaning is plain are mended; and no password is ever repeated.
"""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from ruamel.yaml import YAML, MappingNode, ScalarNode, ScalarToken, YAMLError
from ruamel.yaml.composer import MaxDepthExceededError
from ruamel.yaml.reader import Reader, ReaderError
from ruamel.yaml.resolver import VersionedResolver

from hdps_duck.errors import InputError
from hdps_duck.passwords import NOT_IN_A_STUDY, first_password, yaml_without_passwords
from hdps_duck.registry import on_first_use
from hdps_duck.study.settings import Location

MAX_BYTES = 2_000_000
MAX_DEPTH = 30
MAX_VALUES = 500_000  # with every alias written out

_TOO_DEEP = f"blocks and lists may nest {MAX_DEPTH} deep. Flatten them."
_TEXT, _NOTHING, _MERGE = (f"tag:yaml.org,2002:{name}" for name in ("str", "null", "merge"))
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
    """Takes no value for a number, flag or date, so that 001 and 250.00 are read and written as they are."""

    processing_version = (1, 2)

    def add_version_implicit_resolver(self, version: Any, tag: Any, regexp: Any, first: Any) -> None:
        if tag in (_NOTHING, _MERGE):  # but `NULL` stays text, as data spell a missing value that way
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


def _parser() -> YAML:
    parser = YAML(typ="base", pure=True)
    parser.Resolver, parser.max_depth = TextResolver, MAX_DEPTH + 1
    parser.composer.warn_double_anchors = False
    return parser


def _parse(text: str, origin: str) -> Document:
    try:
        documents = [node for node in _parser().compose_all(text) if node.tag != _NOTHING]
    except MaxDepthExceededError as error:
        raise InputError(f"{origin}, line {error.problem_mark.line + 1}: {_TOO_DEEP}") from None
    except (YAMLError, AssertionError, OverflowError, ValueError) as error:
        raise InputError(_explain(error, text, origin)) from None
    values = _Values(origin)
    if len(documents) > 1:
        raise values.problem(documents[1], "a second document starts after `---`. Remove that line.")
    return Document(values.of(documents[0], ()) if documents else None, values.lines)


class _Values:
    """Turns the parser's nodes into dicts, lists and text, and notes the line of each key and item."""

    def __init__(self, origin: str) -> None:
        self.origin = origin
        self.lines: dict[Location, int] = {}
        self.count = 0
        self.enclosing: list[Any] = []

    def of(self, node: Any, at: Location) -> Any:
        """The value of a node. An alias is the very node that it repeats, and so is counted each time."""
        self.count += 1
        if len(at) > MAX_DEPTH:
            raise self.problem(node, _TOO_DEEP)
        if self.count > MAX_VALUES:
            raise self.problem(node, f"a study may hold {MAX_VALUES:,} values, counting each `*` repeat.")
        if isinstance(node, ScalarNode):
            return self.text(node)
        if node in self.enclosing:
            raise self.problem(node, f"`*{node.anchor}` repeats no earlier `&`, but the block that it is in.")
        self.enclosing.append(node)
        value = self.block(node, at) if isinstance(node, MappingNode) else self.items(node, at)
        self.enclosing.pop()
        return value

    def text(self, node: Any) -> str:
        start = node.start_mark  # the parser drops a lone `!` without a trace, so the text is looked at
        if node.tag not in (_TEXT, _NOTHING, _MERGE) or (
            start.buffer.startswith("!", start.pointer)
            and not start.buffer.startswith("!!str", start.pointer)
            and node.end_mark.pointer > start.pointer
        ):
            raise self.problem(node, "a value that starts with `!` needs quotes.")
        if not node.style:
            return self.without_curly_quotes(node)
        if "\0" in node.value:
            raise self.problem(node, "a value holds the character \\0. Remove it.")
        # JSON writes an emoji as two escapes, which the parser leaves apart.
        return node.value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")

    def without_curly_quotes(self, node: Any) -> str:
        """A word processor's quotes around a value mean nothing to YAML, and would become part of it."""
        text = node.value.strip()
        if not text or text[0] not in _OPENING_QUOTES:
            return text
        if not any(mark in text[1:] for mark in _CLOSING_QUOTES):
            raise self.problem(
                node, f"{node.value!r} has a curly quote that is not closed. Use straight quotes."
            )
        return text[1:-1] if text[-1] in _CLOSING_QUOTES else text

    def items(self, node: Any, at: Location) -> list[Any]:
        """A list, without the items that are only a dash."""
        items: list[Any] = []
        for item in node.value:
            self.lines[place := (*at, len(items))] = item.start_mark.line + 1
            if (value := self.of(item, place)) or item.tag != _NOTHING:
                items.append(value)
        return items

    def block(self, node: Any, at: Location) -> dict[str, Any]:
        block: dict[str, Any] = {}
        for key_node, value_node in node.value:
            key = self.key(key_node, at)
            if key in block:
                first = self.lines[*at, key]
                raise self.problem(key_node, f"{key!r} is given twice, here and on line {first}. Keep one.")
            self.lines[*at, key] = key_node.start_mark.line + 1
            value = self.of(value_node, (*at, key))
            block[key] = None if value_node.tag == _NOTHING else value
        shared = block.pop("<<", [])
        for other in shared if isinstance(shared, list) else [shared]:
            if not isinstance(other, dict):
                line = self.lines[*at, "<<"]
                raise InputError(
                    f"{self.origin}, line {line}: `<<` takes a block of settings, as in `<<: *shared`."
                )
            block |= {key: value for key, value in other.items() if key not in block}
        return block

    def key(self, node: Any, at: Location) -> str:
        if not isinstance(node, ScalarNode):
            raise self.problem(node, "a value that starts with `{` or `[` needs quotes, if it is text.")
        if not (node.value or node.style):
            raise self.problem(node, "a colon has no key before it. Add the key, or put the text in quotes.")
        return self.of(node, (*at, None))

    def problem(self, node: Any, text: str) -> InputError:
        return InputError(f"{self.origin}, line {node.start_mark.line + 1}: {text}")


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
    parser, cuts = _parser(), [0]
    with suppress(YAMLError, OverflowError, ValueError):  # `parse` meets the same fault, and explains it
        for token in parser.scan(text):
            if isinstance(token, ScalarToken) and token.plain and token.value.endswith(":"):
                cuts.append(token.end_mark.index)
            if parser.scanner.flow_level > MAX_DEPTH:
                break
    return " ".join(text[start:end] for start, end in zip(cuts, [*cuts[1:], None], strict=True))
