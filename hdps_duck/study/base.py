"""What every block of a study file shares."""

from difflib import get_close_matches
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, model_validator

T = TypeVar("T")


def _none_if_spelt(value: Any) -> Any:
    return None if isinstance(value, str) and value.lower() in {"none", "null", "~", ""} else value


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str | int | float) else value


# A study file is read as text throughout, so that codes keep their spelling; these restore the rest.
OrNone = Annotated[T | None, BeforeValidator(_none_if_spelt)]
OneOrMore = Annotated[list[T], BeforeValidator(_listed)]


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

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        known = [field.alias or name for name, field in cls.model_fields.items()]
        for key in given if isinstance(given, dict) else ():
            if key not in known:
                nearest = get_close_matches(str(key).lower(), known, n=1)
                remedy = f"Did you mean {nearest[0]!r}?" if nearest else f"The keys are {', '.join(known)}."
                raise ValueError(f"unknown key {key!r}. {remedy}")
        return given
