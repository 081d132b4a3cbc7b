"""What every block of a study file shares: how its keys and values are read."""

from collections.abc import Iterator
from difflib import get_close_matches
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar, get_args, get_origin

from pydantic import BaseModel, BeforeValidator, ConfigDict, model_validator

T = TypeVar("T")
# The context in which the study of a finished run is validated. It opens whatever a new study may not do.
STORED = "stored"


def none_if_spelt(value: Any) -> Any:
    return None if isinstance(value, str) and value.lower() in {"none", "null", "~", ""} else value


def _listed(value: Any) -> Any:
    if isinstance(value, str):
        return [item.strip() for item in value.split(",") if item.strip()]
    items = [value] if isinstance(value, int | float) else value
    return [_spelt(item) for item in items] if isinstance(items, list) else items


def _spelt(value: Any) -> Any:
    return str(value).lower() if isinstance(value, bool) else value


# A study file is read as text throughout, so that codes keep their spelling; these restore the rest.
OrNone = Annotated[T | None, BeforeValidator(none_if_spelt)]
OneOrMore = Annotated[list[T], BeforeValidator(_listed)]


class UnknownKeys(ValueError):
    """Keys that a block does not have, each with the nearest that it has, if any is near."""

    def __init__(self, keys: list[Any], known: list[str]) -> None:
        self.known = known
        self.nearest = {
            key: next(iter(get_close_matches(str(key).lower(), known, n=1)), None) for key in keys
        }
        super().__init__(" ".join(map(self.describe, keys)))

    def describe(self, key: Any) -> str:
        """The problem with one key, and its remedy."""
        if str(key).partition(":")[0] in self.known:
            return f"unknown key {key!r}. Put a space after the colon."
        if self.nearest[key]:
            return f"unknown key {key!r}. Did you mean {self.nearest[key]!r}?"
        return f"unknown key {key!r:.80}. The keys are {', '.join(self.known)}."


class Settings(BaseModel):
    """A frozen block of settings that refuses unknown keys and suggests the nearest one."""

    model_config = ConfigDict(
        allow_inf_nan=False,
        arbitrary_types_allowed=True,
        coerce_numbers_to_str=True,
        defer_build=True,
        extra="forbid",
        frozen=True,
        serialize_by_alias=True,
    )

    def as_given(self) -> dict[str, Any]:
        """The keys that were set, as a study file spells them. Their values are not copied or dumped."""
        fields = type(self).model_fields
        return {fields[name].alias or name: getattr(self, name) for name in self.model_fields_set}

    def is_changed(self, name: str) -> bool:
        """Whether a setting has another value than its default."""
        return getattr(self, name) != type(self).model_fields[name].default

    @model_validator(mode="before")
    @classmethod
    def _read_as_typed(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        accepted = accepted_values(cls)
        if unknown := [key for key in given if key not in accepted]:
            raise UnknownKeys(unknown, list(accepted))
        return {key: _as_meant(value, accepted[key]) for key, value in given.items()}


@cache
def accepted_values(block: type[BaseModel]) -> dict[str, tuple[Any, ...]]:
    """For each key of a block, the types and the literal values that it takes."""
    fields = block.model_fields.items()
    return {field.alias or name: tuple(_alternatives(field.annotation)) for name, field in fields}


def _alternatives(annotation: Any) -> Iterator[Any]:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Literal:
        yield from arguments
    elif origin is Annotated:
        yield from _alternatives(arguments[0])
    elif origin in {None, list, dict, tuple}:
        yield origin or annotation
    else:
        yield from (option for argument in arguments for option in _alternatives(argument))


def _as_meant(value: Any, accepted: tuple[Any, ...]) -> Any:
    """Nothing as an empty block or list, `ATE` as `ate`, and `True` or a path as text where text is due."""
    if value is None and type(None) not in accepted:
        is_block = dict in accepted or any(hasattr(option, "model_fields") for option in accepted)
        return [] if list in accepted else {} if is_block else None
    if isinstance(value, str) and str not in accepted:
        word = value.lower().replace("-", "_").replace(" ", "_")
        return word if word in accepted else value
    if isinstance(value, bool) and not {bool, Any} & set(accepted):
        return _spelt(value)
    return str(value) if isinstance(value, Path) and str in accepted else value
