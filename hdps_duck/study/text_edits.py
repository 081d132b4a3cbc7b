"""Changing some settings in the text of a study file, and no other character of it.

ruamel.yaml's parser says where each key and item stands. Its writer is not used, because that lays out the
whole file anew: it rewraps lists, changes indents and drops the comments beside a removed key.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from itertools import pairwise
from typing import Any

from ruamel.yaml.events import CollectionEndEvent, CollectionStartEvent, MappingStartEvent, NodeEvent

from hdps_duck.study.yaml_text import parser

_WIDTH = 110
_LINE_END = re.compile(r"\r\n|\r|\n")
_COMMENT_LINE = re.compile(r" *#.*")


@dataclass
class _Node:
    """Where a value stands in the text. The `parts` of a block are its keys and their values in turn."""

    start: int
    end: int
    text: str = ""
    kind: type = str
    is_bracketed: bool = False
    parts: list["_Node"] = field(default_factory=list)


@dataclass
class _Item:
    """An entry of a block or a list: its new text, or None if it goes, and the text before it."""

    text: str | None
    lead: str | None = None  # None for an entry that is new


def edited(text: str, old: Any, new: dict[str, Any]) -> str:
    """The text that holds the settings `old`, changed where `new` differs. Its lines must end in LF."""
    events = iter(parser().parse(text))
    first = next((event for event in events if isinstance(event, NodeEvent)), None)
    root = first and _node(first, events, text)
    if not root or not _can_stay(root, old, new):
        comments = filter(_COMMENT_LINE.fullmatch, text.split("\n"))
        return "".join(f"{line}\n" for line in (*comments, *(_entry(*item, 0) for item in new.items())))
    return _within(text, 0, len(text), root, old, new)


def with_untouched_lines(original: str, plain: str, after: str) -> str:
    """The text `after`, in which each line that it shares with `plain` is as `original` has it.

    `plain` has the lines of `original`, tidied. A new line ends as the original's first line does.
    """
    ends = _LINE_END.findall(original)
    usual = next(iter(ends), "\n")
    old = list(zip(_LINE_END.split(original), [*ends, usual], strict=True))
    new = [(line, usual) for line in after.split("\n")]
    for was, now, size in SequenceMatcher(None, plain.split("\n"), after.split("\n")).get_matching_blocks():
        new[now : now + size] = old[was : was + size]
    return "".join(line + end for line, end in new).removesuffix(new[-1][1])


def needs_quotes(text: str) -> bool:
    """Whether YAML might take unquoted text for something else, or lose a space where a line is wrapped."""
    return text == "null" or "  " in text or not re.fullmatch(r"(\w|\.+/)([\w ./*+-]*[\w/*])?", text)


def _node(event: Any, events: Iterator[Any], text: str) -> _Node:
    """The value that starts with this event."""
    start, end = event.start_mark.index, event.end_mark.index
    if not isinstance(event, CollectionStartEvent):
        return _Node(start, start + len(text[start:end].rstrip()), getattr(event, "value", "").strip())
    parts = []
    while not isinstance(following := next(events), CollectionEndEvent):
        parts.append(_node(following, events, text))
    kind = dict if isinstance(event, MappingStartEvent) else list
    for key, value in zip(parts[::2], parts[1::2], strict=True) if kind is dict else ():
        if value.start == value.end:  # The parser puts a missing value where the next word begins.
            value.start = value.end = key.end + (text[key.end : value.start + 1].find(":") + 1)
    if event.flow_style:
        return _Node(start, following.end_mark.index, kind=kind, is_bracketed=True, parts=parts)
    return _Node(_line_start(text, parts[0].start), _line_end(text, parts[-1].end), kind=kind, parts=parts)


def _line_start(text: str, at: int) -> int:
    return text.rfind("\n", 0, at) + 1


def _line_end(text: str, at: int) -> int:
    return end if (end := text.find("\n", at)) >= 0 else len(text)


def _can_stay(node: _Node, old: Any, new: Any) -> bool:
    """Whether a block or a list can be changed entry by entry."""
    is_same_kind = node.kind is type(old) is type(new) and bool(node.parts and new)
    return is_same_kind and (node.kind is dict or len(node.parts) == len(old))


def _within(text: str, start: int, end: int, node: _Node, old: Any, new: Any) -> str:
    """A stretch of the text, with the block or list that it holds changed."""
    step = 2 if node.kind is dict else 1
    spans = [
        (first.start, last.end)
        if node.is_bracketed
        else (_line_start(text, first.start), _line_end(text, last.end))
        for first, last in zip(node.parts[::step], node.parts[step - 1 :: step], strict=True)
    ]
    leads = ["", *(text[before[1] : after[0]] for before, after in pairwise(spans))]
    indent = None if node.is_bracketed else len(text[node.start :]) - len(text[node.start :].lstrip(" "))
    if node.kind is dict:
        items = _block_items(text, node, spans, leads, old, new, indent)
    else:
        items = _list_items([text[slice(*span)] for span in spans], leads, old, new, indent)
    middle = _with_commas(items) if node.is_bracketed else _on_lines(items)
    return text[start : spans[0][0]] + middle + text[spans[-1][1] : end]


def _block_items(
    text: str,
    node: _Node,
    spans: list[tuple[int, int]],
    leads: list[str],
    old: Any,
    new: Any,
    indent: int | None,
) -> Iterator[_Item]:
    """`indent` is None between brackets. A key that `<<` brought in is added when it changes."""
    keys = node.parts[::2]
    for key, value, (start, end), lead in zip(keys, node.parts[1::2], spans, leads, strict=True):
        name = key.text
        if name not in old or (name in new and old[name] == new[name]):
            yield _Item(text[start:end], lead)
        elif name not in new:
            comments = (
                [] if indent is None else list(filter(_COMMENT_LINE.fullmatch, text[start:end].split("\n")))
            )
            yield _Item("\n".join(comments) or None, lead)
        elif _can_stay(value, old[name], new[name]):
            yield _Item(_within(text, start, end, value, old[name], new[name]), lead)
        else:
            yield _Item(f"{text[start : key.end]}: {_in_brackets(new[name])}{text[value.end : end]}", lead)
    written = {key.text for key in keys}
    for name, value in new.items():
        if name not in written and (name not in old or old[name] != value):
            yield _Item(_in_brackets({name: value})[1:-1] if indent is None else _entry(name, value, indent))


def _list_items(
    texts: list[str], leads: list[str], old: list[Any], new: list[Any], indent: int | None
) -> Iterator[_Item]:
    dash = "" if indent is None else " " * indent + "- "
    changes = SequenceMatcher(None, list(map(repr, old)), list(map(repr, new)), autojunk=False).get_opcodes()
    for change, old_from, old_to, new_from, new_to in changes:
        yield from (
            _Item(texts[at] if change == "equal" else None, leads[at]) for at in range(old_from, old_to)
        )
        if change != "equal":
            yield from (_Item(dash + _in_brackets(item)) for item in new[new_from:new_to])


def _with_commas(items: Iterator[_Item]) -> str:
    """Where a removed item began a line, the next item begins it."""
    joined, line_break = "", ""
    for item in items:
        lead = item.lead if item.lead and "\n" in item.lead else line_break or item.lead or ", "
        if item.text is None:
            line_break = lead if "\n" in lead else ""
        else:
            joined, line_break = joined + lead * bool(joined) + item.text, ""
    return joined


def _on_lines(items: Iterator[_Item]) -> str:
    """The comments and blank lines between the items stay, whichever items go."""
    lines: list[str] = []
    for item in items:
        lines += (item.lead or "").split("\n")[1:-1]
        lines += [] if item.text is None else [item.text]
    return "\n".join(lines)


def _entry(key: str, value: Any, indent: int) -> str:
    """A new key with its value. A block stands on one line if it is inside another and fits there."""
    start = f"{' ' * indent}{_in_brackets(key)}:"
    line = f"{start} {_in_brackets(value)}"
    if isinstance(value, dict) and value and (indent == 0 or len(line) > _WIDTH):
        return "\n".join([start, *(_entry(*item, indent + 2) for item in value.items())])
    if isinstance(value, list) and value and len(line) > _WIDTH:
        return "\n".join([start, *(f"{' ' * indent}  - {_in_brackets(item)}" for item in value)])
    return line


def _in_brackets(value: Any) -> str:
    """A value as YAML on one line."""
    if isinstance(value, dict):
        return (
            "{" + ", ".join(f"{_in_brackets(key)}: {_in_brackets(item)}" for key, item in value.items()) + "}"
        )
    if isinstance(value, list):
        return f"[{', '.join(map(_in_brackets, value))}]"
    if value is None:
        return "null"
    if not value.isprintable():
        return json.dumps(value)
    return "'" + value.replace("'", "''") + "'" if needs_quotes(value) else value
