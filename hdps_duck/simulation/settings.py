"""Settings that come from a command line or from keywords, and not from a study file."""

from typing import Any, TypeVar

from pydantic import ValidationError

from hdps_duck.errors import InputError
from hdps_duck.study.base import Settings

S = TypeVar("S", bound=Settings)


def validated(model: type[S], given: dict[str, Any]) -> S:
    """The settings, or an InputError that names each wrong one."""
    try:
        return model.model_validate(given)
    except ValidationError as error:
        problems = [item for item in error.errors() if item["type"] != "default_factory_not_called"]
        raise InputError("\n".join(map(_problem, problems))) from None


def _problem(item: Any) -> str:
    message = item["msg"].removeprefix("Value error, ")
    return f"{'.'.join(map(str, item['loc']))}={item['input']}: {message}." if item["loc"] else message
