"""Reading and changing the settings of a study file by their place, whether or not it is valid."""

from collections.abc import Iterator, Mapping
from typing import Any, get_args, get_origin

from pydantic.fields import FieldInfo

from hdps_duck.study.sensitivity import DESIGN_BLOCKS
from hdps_duck.study.settings import Location, Settings, accepted_values
from hdps_duck.study.study import Study

# The blocks that may be written as the value of one of their keys alone.
_SHORT_FOR = {"follow_up": "design", "negative_controls": "outcomes", "omop": "from"}
# The blocks whose entries the user names. Such an entry stays when its last setting goes.
_OF_NAMED_ENTRIES = (
    *(("outcomes",), ("dimensions",), ("sensitivity",)),
    *(("cohort", key) for key in ("arms", "include", "exclude", "histories")),
)


def value_at(settings: Any, at: Location) -> Any:
    """The value that some keys lead to, or None if the file has none."""
    return block_at(settings, at[:-1]).get(at[-1])


def block_at(settings: Any, at: Location) -> dict[str, Any]:
    """The block that some keys lead to. It is empty if the file has none."""
    value = value_at(settings, at) if at else settings
    if at and at[-1] in _SHORT_FOR and isinstance(value, str | list) and value != "none":
        return {_SHORT_FOR[at[-1]]: value}
    return value if isinstance(value, dict) else {}


def with_value(settings: Any, at: Location, value: Any, depth: int = 0) -> dict[str, Any]:
    """A copy with the value in its place. None removes the key, and any block that this leaves empty."""
    block, key = dict(block_at(settings, at[:depth])), at[depth]
    if depth < len(at) - 1:
        if value is None and at[depth + 1] not in block_at(settings, at[: depth + 1]):
            return block
        value = with_value(settings, at, value, depth + 1)
        if not value and at[:depth] not in _OF_NAMED_ENTRIES:
            value = None
    if value is None:
        block.pop(key, None)
        return block
    return block | {key: value}


def with_values(settings: Any, changes: Mapping[Location, Any]) -> dict[str, Any]:
    for at, value in changes.items():
        settings = with_value(settings, at, value)
    return dict(settings)


def differences(old: Any, new: Any, at: Location = ()) -> Iterator[tuple[Location, Any, Any]]:
    """The place and both values of each setting that differs. A named entry comes or goes whole."""
    blocks = [block_at(settings, at) for settings in (old, new)]
    values = [value_at(settings, at) if at else settings for settings in (old, new)]
    is_whole = at[:-1] in _OF_NAMED_ENTRIES and None in values
    if any(blocks) and not is_whole:
        for key in dict.fromkeys([*blocks[0], *blocks[1]]):
            yield from differences(old, new, (*at, key))
    elif values[0] != values[1]:
        yield at, values[0], values[1]


def declared(at: Location) -> tuple[FieldInfo, tuple[Any, ...]]:
    """How the study's models declare the setting at a place, and the types and words that it takes."""
    if at[0] == "sensitivity" and len(at) > 3 and at[2] in DESIGN_BLOCKS:
        return declared(at[2:])
    block: Any = Study
    keys = iter(at)
    for key in keys:
        facts = next(own for name, own in block.model_fields.items() if (own.alias or name) == key)
        accepted = accepted_values(block)[key]
        if get_origin(facts.annotation) is dict and next(keys, None) is not None:  # the name of an entry
            accepted = (str,)
        block = next(_blocks_in(facts.annotation), None)
        if block is None:
            break
    return facts, accepted


def _blocks_in(annotation: Any) -> Iterator[type[Settings]]:
    if isinstance(annotation, type) and issubclass(annotation, Settings):
        yield annotation
    for argument in get_args(annotation):
        yield from _blocks_in(argument)
