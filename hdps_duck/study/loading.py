"""Making a validated `Study` from a file or a dict."""

from collections.abc import Iterator, Mapping, Set
from os import PathLike
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from hdps_duck.errors import InputError
from hdps_duck.passwords import NOT_IN_A_STUDY, holds_password
from hdps_duck.registry import on_first_use
from hdps_duck.study.settings import Location, Problem, Settings
from hdps_duck.study.study import FORMAT_VERSION, Study
from hdps_duck.study.yaml_text import MAX_DEPTH, Document, parse, read_text

StudyLike = Study | Mapping[str, Any] | str | PathLike[str]

_explain = on_first_use("hdps_duck.study.mistakes:explain_study")


def load_study(study: StudyLike) -> Study:
    """A validated study, from a path, a dict of the same shape, or a `Study`."""
    if isinstance(study, Study):
        _refuse_passwords(Document(study), "study")
        return study
    if isinstance(study, Mapping):
        return _validate(Document(study), "study")
    if not isinstance(study, str | PathLike):
        raise InputError(f"A study is a path, a dict or a Study, not a {type(study).__name__}.")
    path = Path(study)
    return study_from_text(read_text(path), str(path), path.absolute().parent)


def study_from_text(text: str, origin: str, folder: Path) -> Study:
    """The study in the text of a file, which messages call `origin`. Its paths are relative to `folder`."""
    return _validate(parse(text, origin), origin, folder)


def _validate(document: Document, origin: str, folder: Path | None = None) -> Study:
    """The study, or an error that lists all of its problems."""
    if not isinstance(document.data, Mapping):
        found = "it is empty" if document.data is None else "it is not a block of `key: value` settings"
        raise InputError(
            f"{origin}: {found}. A study needs `cohort` and `outcomes`; `hdps-duck init` drafts one."
        )
    given = plain_copy(document.data)
    _refuse_passwords(Document(given, document.lines), origin)
    _refuse_newer_format(given.get("format_version"), origin)
    if folder is not None and isinstance(own := given.get("folder") or "", str):
        given["folder"] = folder / own.replace("\\", "/")
    try:
        return Study.model_validate(given)
    except ValidationError as failure:
        errors = failure.errors()
    raise InputError(_explain(errors, given, origin, document.lines))


def plain_copy(value: Any, depth: int = 0) -> Any:
    """A copy made of dicts with text keys, lists and Python's own numbers. A DataFrame is kept as it is.

    From Python, a study may hold tuples, sets, arrays or NumPy numbers in place of those.
    """
    if depth > MAX_DEPTH:
        raise InputError(f"study: blocks and lists may nest {MAX_DEPTH} deep. Does one contain itself?")
    if isinstance(value, Mapping):
        return {str(key): plain_copy(item, depth + 1) for key, item in value.items()}
    if getattr(value, "ndim", None) in {0, 1} and hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Set):
        value = sorted(value, key=str)
    if isinstance(value, list | tuple | range):
        return [plain_copy(item, depth + 1) for item in value]
    return value


def _refuse_passwords(document: Document, origin: str) -> None:
    for at in _places_of_passwords(document.data, ()):
        raise InputError(Problem(at, NOT_IN_A_STUDY).message(origin, document.lines))


def _places_of_passwords(value: Any, at: Location) -> Iterator[Location]:
    """Where the values that hold a password are. A key that holds one must not be named, so its block is."""
    value = value.as_given() if isinstance(value, Settings) else value
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            if isinstance(key, str) and holds_password(f"{key}: x"):
                yield at
            else:
                yield from _places_of_passwords(item, (*at, key))
    elif isinstance(value, str | PathLike) and holds_password(str(value)):
        yield at


def _refuse_newer_format(version: Any, origin: str) -> None:
    if str(version).isdecimal() and len(str(version)) < 9 and int(version) > FORMAT_VERSION:
        raise InputError(
            f"{origin}: format_version: {version} is newer than the {FORMAT_VERSION} that this release "
            "reads. Upgrade hdps-duck."
        )
