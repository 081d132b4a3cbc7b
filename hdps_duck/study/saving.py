"""Writing a study file, and changing one without losing its comments or layout."""

import io
import os
import re
import sys
from codecs import BOM_UTF8
from collections.abc import Iterable, Mapping
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from hdps_duck.errors import InputError
from hdps_duck.folders import replace_text
from hdps_duck.study.loading import plain_copy
from hdps_duck.study.settings import Settings
from hdps_duck.study.study import Study
from hdps_duck.study.text_edits import edited, with_untouched_lines
from hdps_duck.study.yaml_text import mend_slips, parse, read_text


def save_study(study: Study | Mapping[str, Any], path: str | PathLike[str]) -> None:
    """Write the settings that were given. A study file already at `path` keeps its comments and layout."""
    path = Path(path)
    settings = as_text(study.as_written() if isinstance(study, Study) else study)
    before = _study_file_at(path, settings) if path.exists() else ""
    if isinstance(study, Study):
        settings.pop("folder", None)
        if study.folder.resolve() != path.parent.resolve():
            settings["folder"] = study.folder.resolve().as_posix()
    write_study_text(path, study_text(settings, before))


def _study_file_at(path: Path, keys: Iterable[str]) -> str:
    """The text of a file that may be saved over: a study, part of one, or YAML with no settings yet."""
    remedy = "so it is left alone. Choose another name."
    try:
        old = parse(text := read_text(path), str(path)).data
    except InputError as error:
        raise InputError(f"{path} exists and cannot be read as a study file, {remedy}\n{error}") from None
    known = {*Study.model_fields, *keys}
    if isinstance(old, dict) and (old.keys() >= {"cohort", "outcomes"} or old.keys() <= known):
        return text
    if old is None and (not text or path.suffix.lower() in (".yml", ".yaml")):
        return text
    raise InputError(f"{path} exists and is not a study file, {remedy}")


def study_text(settings: Mapping[str, Any], before: str = "") -> str:
    """YAML for the settings, which differs from the text `before` only where they do."""
    wanted, old = as_text(settings), parse(before, "study").data
    if wanted == old:
        return before
    plain = mend_slips(before, "study")
    after = edited(plain, old, wanted)
    if re.search(r"^\t+[^\s#:][^:\n]*:", before, re.MULTILINE):
        plain, after = _indented_with_tabs(plain), _indented_with_tabs(after)
    with suppress(InputError):
        if parse(text := with_untouched_lines(before, plain, after), "study").data == wanted:
            return text
    parse(edited("", None, wanted), "study")  # This refuses a value that no study file may hold.
    raise InputError("The study file shares this setting through `&` and `*`. Edit it by hand.")


def _indented_with_tabs(text: str) -> str:
    return re.sub(r"^(  )+", lambda found: "\t" * (len(found[0]) // 2), text, flags=re.MULTILINE)


def write_study_text(path: Path, text: str) -> None:
    """Replace a study file. It keeps the mark with which some editors begin UTF-8."""
    is_marked = path.is_file() and path.read_bytes().startswith(BOM_UTF8)
    replace_text(path, "\ufeff" * is_marked + text)


def as_text(value: Any) -> Any:
    """Settings as `parse` would give them, had they been read from a file: dicts, lists, text and None."""
    value = value.as_given() if isinstance(value, Settings) else plain_copy(value)
    if isinstance(value, dict):
        return {key: as_text(item) for key, item in value.items()}
    if isinstance(value, list):
        return [as_text(item) for item in value]
    if isinstance(value, str | None):
        return value
    if isinstance(value, PathLike):
        return os.fspath(value)
    if isinstance(value, int | float) or hasattr(value, "isoformat"):
        return str(value).lower().removesuffix(".0")
    raise InputError(
        f"A {type(value).__name__} cannot be saved in a study file. Save it apart, and give its path."
    )


def yaml_for_dbt(values: Mapping[str, Any]) -> str:
    """Numbers, flags and text as YAML 1.1, which dbt reads, and in which text such as `no` needs quotes."""
    writer, text = YAML(typ="safe", pure=True), io.StringIO()
    writer.version, writer.allow_unicode = (1, 1), False
    writer.width = sys.maxsize  # wrapping a line can turn two spaces inside a value into one
    writer.representer.sort_base_mapping_type_on_output = False
    writer.representer.ignore_aliases = lambda _: True
    writer.dump(values, text)
    return text.getvalue().removeprefix("%YAML 1.1\n---").lstrip()
