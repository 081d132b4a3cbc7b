"""Reading a study from a file or a dict."""

from collections.abc import Iterator, Mapping, Set
from functools import reduce
from operator import getitem
from os import PathLike
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from hdps_duck.errors import InputError
from hdps_duck.passwords import NOT_IN_A_STUDY, holds_password
from hdps_duck.study.mistakes import Problem, describe, locate
from hdps_duck.study.settings import Settings, UnknownKeys
from hdps_duck.study.study import Study
from hdps_duck.study.yaml_text import MAX_BYTES, MAX_DEPTH, Document, Location, decode, parse

StudyLike = Study | Mapping[str, Any] | str | PathLike[str]

FORMAT_VERSION = 1
MAX_PROBLEMS = 30


def load_study(study: StudyLike) -> Study:
    """A validated study, from a path, a dict of the same shape, or a `Study`."""
    if isinstance(study, Study):
        _refuse_passwords(Document(study), "study")
        return study
    if isinstance(study, Mapping):
        return validate(Document(study), "study")
    if not isinstance(study, str | PathLike):
        raise InputError(f"A study is a path, a dict or a Study, not a {type(study).__name__}.")
    path = Path(study)
    return validate(parse(read_text(path), str(path)), str(path), path.absolute().parent)


def read_text(path: Path) -> str:
    """The text of a study file."""
    if path.is_dir():
        raise InputError(f"{path}: this is a folder. Give a study file, or draft one with `hdps-duck init`.")
    try:
        with path.open("rb") as stream:
            return decode(stream.read(MAX_BYTES + 1), str(path))
    except OSError as error:
        raise InputError(
            f"{path}: the study file cannot be opened ({error.strerror}). Check the path."
        ) from None


def validate(document: Document, origin: str, folder: Path | None = None) -> Study:
    """The study of a document whose paths are relative to `folder`, or an error with all its problems."""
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
    study, problems = _attempt(given)
    if study is not None and not problems:
        return study
    problems.sort(key=lambda problem: document.lines.get(problem.at, 0))
    messages = list(dict.fromkeys(problem.message(origin, document.lines) for problem in problems))
    more = [f"... and {len(messages) - MAX_PROBLEMS} more."] * (len(messages) > MAX_PROBLEMS)
    raise InputError("\n".join(messages[:MAX_PROBLEMS] + more))


def plain_copy(value: Any, depth: int = 0) -> Any:
    """Dicts with text keys, lists and Python numbers in place of their look-alikes. Frames are kept."""
    if depth > MAX_DEPTH:
        raise InputError(f"study: blocks and lists may nest {MAX_DEPTH} deep. Does one contain itself?")
    if isinstance(value, Mapping):
        return {str(key): plain_copy(item, depth + 1) for key, item in value.items()}
    if getattr(value, "ndim", None) in {0, 1} and hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Set):
        value = sorted(value, key=str)
    return (
        [plain_copy(item, depth + 1) for item in value] if isinstance(value, list | tuple | range) else value
    )


def _refuse_passwords(document: Document, origin: str) -> None:
    for at in _places_of_passwords(document.data, ()):
        raise InputError(Problem(at, NOT_IN_A_STUDY).message(origin, document.lines))


def _places_of_passwords(value: Any, at: Location) -> Iterator[Location]:
    """Where a key holds one, the place is that of its block."""
    value = value.as_given() if isinstance(value, Settings) else value
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            if isinstance(key, str) and holds_password(f"{key}: x"):
                yield at
            else:
                yield from _places_of_passwords(item, (*at, key))
    elif isinstance(value, str | PathLike) and holds_password(str(value)):
        yield at


def _attempt(given: dict[str, Any]) -> tuple[Study | None, list[Problem]]:
    """An unknown key hides its block's other problems, so those are looked for again without it."""
    problems: list[Problem] = []
    suggested = set()
    while True:
        try:
            return Study.model_validate(given), problems
        except ValidationError as failure:
            errors = failure.errors()
        found = len(problems)
        for error in errors:
            if isinstance(unknown := error.get("ctx", {}).get("error"), UnknownKeys):
                block = reduce(getitem, at := locate(error, given), given)
                for key in [key for key in unknown.nearest if isinstance(block, dict) and key in block]:
                    problems.append(Problem((*at, key), unknown.describe(key)))
                    suggested.add((*at, unknown.nearest[key]))
                    del block[key]
        if len(problems) == found:
            errors = [error for error in errors if not _follows_from(error, suggested)]
            return None, problems + describe(errors, given)


def _follows_from(error: Mapping[str, Any], suggested: set[tuple[Any, ...]]) -> bool:
    """Whether an error may only be the absence of a key that was misspelt."""
    if error["type"] == "missing":
        return error["loc"] in suggested
    return error["type"] == "value_error" and any(at[:-1] == error["loc"] for at in suggested)


def _refuse_newer_format(version: Any, origin: str) -> None:
    if str(version).isdecimal() and len(str(version)) < 9 and int(version) > FORMAT_VERSION:
        raise InputError(
            f"{origin}: format_version: {version} is newer than the {FORMAT_VERSION} that this release "
            "reads. Upgrade hdps-duck."
        )
