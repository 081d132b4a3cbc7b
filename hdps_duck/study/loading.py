"""Reading a study from a file or a dict."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from hdps_duck.errors import InputError
from hdps_duck.study.study import Study

StudyLike = Study | Mapping[str, Any] | str | PathLike[str]


def load_study(study: StudyLike) -> Study:
    """A validated study, from a path, a dict of the same shape, or a `Study`."""
    if isinstance(study, Study):
        return study
    if isinstance(study, Mapping):
        return _validate(dict(study), "study")
    path = Path(study)
    given = yaml.load(path.read_bytes(), yaml.BaseLoader)
    return _validate(given | {"folder": path.resolve().parent / given.get("folder", "")}, str(path))


def _validate(given: dict[str, Any], origin: str) -> Study:
    try:
        return Study.model_validate(given)
    except ValidationError as error:
        problems = [f"{origin}: {'.'.join(map(str, item['loc']))}: {item['msg']}" for item in error.errors()]
        raise InputError("\n".join(problems)) from None
