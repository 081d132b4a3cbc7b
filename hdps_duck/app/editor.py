"""Editing a study file in the app, without losing its comments or a change that someone else made."""

from collections.abc import Mapping
from hashlib import sha256
from pathlib import Path
from typing import Any

from hdps_duck.errors import InputError
from hdps_duck.folders import replace_text
from hdps_duck.passwords import yaml_without_passwords
from hdps_duck.study.loading import plain_copy, study_from_text
from hdps_duck.study.saving import study_text
from hdps_duck.study.settings import Location
from hdps_duck.study.study import Study
from hdps_duck.study.yaml_text import parse, read_text

STUDY_SUFFIXES = (".yml", ".yaml")


class StudyEditor:
    """The text of a study file, with changes that reach the disk only when it is saved.

    `text` is the text as it is edited, and `saved` is the text that the edits started from.
    """

    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        self.saved = self.text = _with_plain_line_ends(read_text(self.path))
        self._on_disk: str | None = self.saved  # as last seen, or None if the file could not be read

    @property
    def is_saved(self) -> bool:
        return self.text == self._on_disk

    @property
    def is_outdated(self) -> bool:
        """Whether the file has changed or gone since this text was taken from it."""
        return self._on_disk != self.saved

    @property
    def shown(self) -> str:
        """The text for a page, which repeats no password."""
        return yaml_without_passwords(self.text)

    def check_disk(self) -> bool:
        """Whether the file has changed since the last check. Its text is taken, unless that loses an edit."""
        before = self._on_disk
        try:
            self._on_disk = _with_plain_line_ends(read_text(self.path))
        except InputError:
            self._on_disk = None
        if self._on_disk is not None and self.text in (self.saved, self._on_disk):
            self.saved = self.text = self._on_disk
        return self._on_disk != before

    @property
    def version(self) -> str:
        """A hash of the text. Each form sends it back, so that an old page cannot undo later changes."""
        return sha256(f"{self.path}{self.text}".encode(errors="replace")).hexdigest()

    def settings(self) -> Any:
        """The file's keys and values, as text."""
        return parse(self.text, self.path.name).data

    def study(self, text: str | None = None) -> Study:
        """The study in the edited text or in `text`, or an error with its problems."""
        return study_from_text(self.text if text is None else text, self.path.name, self.path.parent)

    def rewrite(self, text: str) -> None:
        """Replace the whole text. A line that the user left as it was shown gets its hidden password back."""
        hidden: dict[str, list[str]] = {}
        for shown, line in zip(self.shown.split("\n"), self.text.split("\n"), strict=True):
            hidden.setdefault(shown, []).append(line)
        lines = _with_plain_line_ends(text).split("\n")
        self.text = "\n".join(hidden[line].pop(0) if hidden.get(line) else line for line in lines)

    def change(self, changes: Mapping[Location, Any]) -> None:
        """Set some keys, and remove those whose value is None. A change that spoils the study is not made."""
        settings = plain_copy(self.settings())
        for at, value in changes.items():
            _put(settings, at, value)
        text = study_text(settings, self.text)
        self.study(text)
        self.text = text

    def save(self) -> None:
        """Write over the file, unless someone else has changed it."""
        self.study()
        if self.path.exists() and _with_plain_line_ends(read_text(self.path)) != self.saved:
            raise InputError(
                f"{self.path.name} has changed on disk since it was opened. Save a copy under another name, "
                "or discard your changes."
            )
        replace_text(self.path, self.text)
        self.saved = self._on_disk = self.text

    def save_as(self, name: str) -> None:
        """Save under a new name, and edit that file. It is in the same folder, so its paths still hold."""
        self.study()
        if not name or not name.isprintable() or any(mark in name for mark in "/\\:") or len(name) > 200:
            raise InputError(f"{name!r} is not a file name. Give one without a folder, such as study-2.yml.")
        path = self.path.with_name(name if name.lower().endswith(STUDY_SUFFIXES) else f"{name}.yml")
        if path.exists() or path.is_symlink():
            raise InputError(f"{path.name} exists already. Choose another name.")
        replace_text(path, self.text)
        self.path, self.saved, self._on_disk = path, self.text, self.text


def _put(block: dict[str, Any], at: Location, value: Any) -> None:
    """Set the value at a path of keys, making the blocks on the way. None removes the key."""
    key, *rest = at
    if rest and (value is not None or block.get(key)):
        block[key] = block.get(key) or {}
        _put(block[key], tuple(rest), value)
    elif value is None:
        block.pop(key, None)
    else:
        block[key] = value


def _with_plain_line_ends(text: str) -> str:
    return text.replace("\r\n", "\n")
