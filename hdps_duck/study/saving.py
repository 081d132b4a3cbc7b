"""Writing a study file, and changing one without losing its comments or layout."""

import io
import os
import re
import sys
from collections import Counter
from collections.abc import Iterable, Mapping
from difflib import SequenceMatcher
from os import PathLike
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError
from ruamel.yaml.comments import CommentedMap, CommentedSeq
from ruamel.yaml.scalarstring import SingleQuotedScalarString

from hdps_duck.errors import InputError
from hdps_duck.folders import replace_text
from hdps_duck.study.loading import plain_copy
from hdps_duck.study.settings import Settings
from hdps_duck.study.study import Study
from hdps_duck.study.yaml_text import TextResolver, mend_slips, parse, read_text


def save_study(study: Study | Mapping[str, Any], path: str | PathLike[str]) -> None:
    """Write the settings that were given. A study file already at `path` keeps its comments and layout."""
    path = Path(path)
    settings = as_text(study.as_written() if isinstance(study, Study) else study)
    before = _study_file_at(path, settings) if path.exists() else ""
    if isinstance(study, Study):
        settings.pop("folder", None)
        if study.folder.resolve() != path.parent.resolve():
            settings["folder"] = study.folder.resolve().as_posix()
    replace_text(path, study_text(settings, before))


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
    """YAML for the settings, as close to the text `before` as they allow."""
    wanted, old = as_text(settings), parse(before, "study").data
    if wanted == old:
        return before
    editor, text = _editor(), io.StringIO()
    try:
        tree = _edited(editor.load(mend_slips(before, "study")), old, wanted)
        editor.dump(tree, text)
    except YAMLError as error:
        raise InputError(f"The study file cannot be changed in place ({error}). Edit it by hand.") from None
    after = _with_lost_comments(before, text.getvalue())
    if parse(after, "study").data != wanted:
        raise InputError("The study file shares this setting through `&` and `*`. Edit it by hand.")
    return after


def needs_quotes(text: str) -> bool:
    """Whether YAML might take unquoted text for something else, or lose a space where a line is wrapped."""
    return text == "null" or "  " in text or not re.fullmatch(r"(\w|\.+/)([\w ./*+-]*[\w/*])?", text)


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


def _editor() -> YAML:
    editor = YAML()
    editor.Resolver, editor.preserve_quotes, editor.width = TextResolver, True, 110
    editor.indent(mapping=2, sequence=4, offset=2)
    return editor


def _with_lost_comments(before: str, after: str) -> str:
    """The new text, with the comments and blank lines that ruamel.yaml dropped along with a removed key."""
    old, new = ([line.rstrip() for line in text.rstrip("\n").split("\n") if text] for text in (before, after))
    lost = Counter(map(str.strip, old)) - Counter(map(str.strip, new))
    lines = []
    changes = SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
    for change, old_from, old_to, new_from, new_to in changes:
        lines += new[new_from:new_to]
        for line in old[old_from:old_to] if change != "equal" else ():
            if line.strip()[:1] in {"", "#"} and lost[line.strip()] > 0:
                lost[line.strip()] -= 1
                lines.append(line)
    return "\n".join([*lines, ""])


def _edited(node: Any, old: Any, new: Any) -> Any:
    """The node that holds the settings `old` and their comments, changed only where `new` differs."""
    if old == new:
        return node
    if isinstance(new, dict):
        if not (isinstance(node, CommentedMap) and isinstance(old, dict) and old):
            node, old = CommentedMap(), {}
        for key in old.keys() - new.keys():
            node.pop(key, None)
        for key, item in new.items():
            if key not in old or old[key] != item:
                node[key] = _edited(node.get(key), old.get(key), item)
        return node
    if isinstance(new, list):
        return _edited_list(node, old, new)
    return SingleQuotedScalarString(new) if new is not None and needs_quotes(new) else new


def _edited_list(node: Any, old: Any, new: list[Any]) -> CommentedSeq:
    """Items are removed and inserted one by one, so that the others keep their comments."""
    if not (isinstance(node, CommentedSeq) and isinstance(old, list) and len(node) == len(old)):
        node, old = CommentedSeq(), []
        node.fa.set_flow_style()
    kept = list(old)
    for at in reversed([at for at, item in enumerate(old) if item not in new]):
        del node[at], kept[at]
    for at, item in enumerate(new):
        if kept[at : at + 1] != [item]:
            node.insert(at, _edited(None, None, item))
            kept.insert(at, item)
    for _ in kept[len(new) :]:
        node.pop()
    return node


def yaml_for_dbt(values: Mapping[str, Any]) -> str:
    """Numbers, flags and text as YAML 1.1, which dbt reads, and in which text such as `no` needs quotes."""
    writer, text = YAML(typ="safe", pure=True), io.StringIO()
    writer.version, writer.allow_unicode = (1, 1), False
    writer.width = sys.maxsize  # wrapping a line can turn two spaces inside a value into one
    writer.representer.sort_base_mapping_type_on_output = False
    writer.representer.ignore_aliases = lambda _: True
    writer.dump(values, text)
    return text.getvalue().removeprefix("%YAML 1.1\n---").lstrip()
