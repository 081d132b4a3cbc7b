"""What every block of a study file shares: how its keys and values are read, and how it is refused."""

from collections.abc import Collection, Iterator, Mapping
from difflib import get_close_matches
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, TypeVar, get_args, get_origin

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationInfo, model_validator
from pydantic_core import PydanticKnownError, core_schema

T = TypeVar("T")
Location = tuple[Any, ...]  # the keys, and the places in lists, that lead to a value
# The context in which the study of a finished run is validated.
STORED = "stored"


def is_new(info: ValidationInfo) -> bool:
    """Whether the study is yet to run. A stored result must open even if a later rule would refuse it."""
    return info.context != STORED


def none_if_spelt(value: Any) -> Any:
    """None for the words by which a study file switches a setting off, and any other value as it is."""
    return None if isinstance(value, str) and value.lower() in {"none", "null", "~", ""} else value


def flag_as_text(value: Any) -> Any:
    """Python's True and False as a study file spells them, and any other value as it is."""
    return str(value).lower() if isinstance(value, bool) else value


def as_choice(text: str) -> str:
    """Text as the choices of a setting are spelt, so that `Fine-Strata` becomes `fine_strata`."""
    return text.lower().replace("-", "_").replace(" ", "_")


def as_list(value: Any) -> Any:
    """A list for `a, b` or for a single value."""
    if isinstance(value, str):
        return [item.strip() for item in value.split(",") if item.strip()]
    items = [value] if isinstance(value, int | float) else value
    return [flag_as_text(item) for item in items] if isinstance(items, list) else items


# Every value of a study file is read as text, so that codes keep their spelling. These two types then take
# `none` for None, and `a` or `a, b` for a list.
OrNone = Annotated[T | None, BeforeValidator(none_if_spelt)]
OneOrMore = Annotated[list[T], BeforeValidator(as_list)]


class NameIn:
    """Marks a setting that takes the names in a registry, as in `Annotated[str, NameIn(METHODS)]`.

    It works as a `Literal` does, but reads the names at each use. So a plug-in that is registered later is
    accepted, and appears in the messages, the schema, the reference and the app's choices.
    """

    def __init__(self, names: Collection[str]) -> None:
        self.names = names

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> core_schema.CoreSchema:
        return core_schema.no_info_plain_validator_function(self._checked)

    def __get_pydantic_json_schema__(self, schema: Any, handler: Any) -> dict[str, Any]:
        return {"enum": list(self.names), "type": "string"}

    def _checked(self, value: Any) -> str:
        if isinstance(value, str) and value in self.names:
            return value
        expected = " or ".join(", ".join(map(repr, self.names)).rsplit(", ", 1))
        raise PydanticKnownError("literal_error", {"expected": expected})


class AlsoWritten:
    """Marks a setting that may be given as another block, which is written out before validation.

    Only the schema and the reference need to know.
    """

    def __init__(self, block: type[BaseModel]) -> None:
        self.block = block

    def __get_pydantic_json_schema__(self, schema: Any, handler: Any) -> dict[str, Any]:
        self.block.model_rebuild()
        reference = handler.generate_json_schema.generate_inner(self.block.__pydantic_core_schema__)
        return {"anyOf": [handler(schema), reference]}


class Problem(NamedTuple):
    """One thing wrong with a study, and the key that it concerns."""

    at: Location
    text: str

    def __str__(self) -> str:
        key = ".".join(part for part in self.at if isinstance(part, str))
        return f"{key}: {self.text}" if key else self.text

    def line(self, lines: Mapping[Location, int]) -> int:
        """The line of the key or, if the file leaves it out, of the nearest block around it. Otherwise 0."""
        around = (self.at[:length] for length in range(len(self.at), 0, -1))
        return next((lines[at] for at in around if at in lines), 0)

    def message(self, origin: str, lines: Mapping[Location, int]) -> str:
        return f"{origin}, line {line}: {self}" if (line := self.line(lines)) else f"{origin}: {self}"


class Problems(ValueError):
    """What the rules of a whole study found, so that each problem can be given with its own line."""

    def __init__(self, found: list[Problem]) -> None:
        self.found = found
        super().__init__("\n".join(map(str, found)))


class UnknownKeys(ValueError):
    """Keys that a block does not have. `nearest` gives for each the known key that was probably meant."""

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
        fields = type(self).model_fields.items()
        return {
            field.alias or name: getattr(self, name)
            for name, field in fields
            if name in self.model_fields_set
        }

    def is_changed(self, name: str) -> bool:
        """Whether a setting has another value than its default."""
        return getattr(self, name) != type(self).model_fields[name].default

    @model_validator(mode="before")
    @classmethod
    def _read_as_typed(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        declared = _declared_values(cls)
        if unknown := [key for key in given if key not in declared]:
            raise UnknownKeys(unknown, list(declared))
        return {key: _as_meant(value, declared[key]) for key, value in given.items()}


def accepted_values(block: type[BaseModel]) -> dict[str, tuple[Any, ...]]:
    """For each key of a block, the types and the single words that it takes."""
    return {key: _with_names(options) for key, options in _declared_values(block).items()}


def _with_names(options: tuple[Any, ...]) -> tuple[Any, ...]:
    """The options, with the present names of a registry in place of each `NameIn`."""
    return tuple(
        each for option in options for each in (option.names if isinstance(option, NameIn) else [option])
    )


@cache
def _declared_values(block: type[BaseModel]) -> dict[str, tuple[Any, ...]]:
    fields = block.model_fields.items()
    return {field.alias or name: tuple(_alternatives(field.rebuild_annotation())) for name, field in fields}


def _alternatives(annotation: Any) -> Iterator[Any]:
    """The parts of a type such as `int | Literal["all"]`, one by one."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Literal:
        yield from arguments
    elif origin is Annotated:
        yield from [mark for mark in arguments if isinstance(mark, NameIn)] or _alternatives(arguments[0])
    elif origin in {None, list, dict, tuple}:
        yield origin or annotation
    else:
        yield from (option for argument in arguments for option in _alternatives(argument))


def _as_meant(value: Any, accepted: tuple[Any, ...]) -> Any:
    """A value in the form that its setting takes.

    A key with nothing after it is an empty block or list, `ATE` is the choice `ate`, and Python's `True` or
    a `Path` is text where the setting takes text.
    """
    if value is None and type(None) not in accepted:
        is_block = dict in accepted or any(hasattr(option, "model_fields") for option in accepted)
        return [] if list in accepted else {} if is_block else None
    if isinstance(value, str) and str not in accepted:
        word = as_choice(value)
        is_named = any(word in option.names for option in accepted if isinstance(option, NameIn))
        return word if word in accepted or is_named else value
    if isinstance(value, bool) and not {bool, Any} & set(accepted):
        return flag_as_text(value)
    return str(value) if isinstance(value, Path) and str in accepted else value
