"""Settings as a study file would give them."""

from typing import Any

from pydantic import BaseModel

from hdps_duck.study.analysis import Analysis


def changes(before: Analysis, after: Analysis) -> dict[str, Any]:
    return {name: value for name, value in after if value != getattr(before, name)}


def setting_text(value: Any) -> str:
    """A value as the study file would give it. An object from Python is named by its type alone."""
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(setting_text, value))}]"
    if isinstance(value, dict | BaseModel):
        return "{" + ", ".join(f"{key}: {setting_text(item)}" for key, item in dict(value).items()) + "}"
    if value is None or isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return f"{value:g}"
    return str(value) if isinstance(value, str | int) else type(value).__name__
