"""Editing a study file in the app, without losing its comments or a change that someone else made."""

from collections.abc import Mapping
from functools import lru_cache
from hashlib import sha256
from pathlib import Path
from typing import Any

from hdps_duck.app.setting_aside import settled
from hdps_duck.errors import InputError
from hdps_duck.passwords import yaml_without_passwords
from hdps_duck.study.loading import study_from_text
from hdps_duck.study.saving import study_text, write_study_text
from hdps_duck.study.settings import Location
from hdps_duck.study.study import Study
from hdps_duck.study.text_edits import with_untouched_lines
from hdps_duck.study.yaml_text import Document, parse, read_text

STUDY_SUFFIXES = (".yml", ".yaml")

_parsed = lru_cache(maxsize=8)(parse)


class StudyEditor:
    """The text of a study file, with changes that reach the file only when it is saved.

    `text` is the text as it is edited, which need not be a valid study. `saved` is the text that the edits
    started from. The lines of both end in LF, whatever the file has.
    """

    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        self.saved = _with_plain_line_ends(read_text(self.path))
        self._on_disk: str | None = self.saved  # as last seen, or None if the file could not be read
        self._versions: dict[str, str] = {}
        self.rewrite(self.saved)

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
        """Take up a change of the file, unless that loses an edit. Says whether the text changed."""
        before = self.text
        try:
            self._on_disk = _with_plain_line_ends(read_text(self.path))
        except InputError:
            self._on_disk = None
        if self._on_disk is not None and self.is_outdated and self.text in (self.saved, self._on_disk):
            self.discard()
        return self.text != before

    def text_of(self, version: str) -> str:
        """The text from which a page was drawn. Each form sends its version back."""
        return self._versions[version]

    def document(self, text: str | None = None) -> Document:
        """The keys, values and lines of the edited text or of `text`. It must not be changed."""
        document = _parsed(self.text if text is None else text, self.path.name)
        if not isinstance(document.data, dict):
            raise InputError(
                f"{self.path.name}: it holds no settings. A study needs `cohort` and `outcomes`."
            )
        return document

    def settings(self, text: str | None = None) -> dict[str, Any]:
        return dict(self.document(text).data)

    def study(self) -> Study:
        """The study in the edited text, or an error with its problems."""
        return study_from_text(self.text, self.path.name, self.path.parent)

    def rewrite(self, text: str) -> None:
        """Replace the whole text."""
        self._written = text
        self.set_aside: dict[Location, Any] = {}
        self._take(text)

    def change(self, changes: Mapping[Location, Any]) -> None:
        """Set some keys, and remove those whose value is None."""
        settings, set_aside = settled(self.settings(), changes, self.set_aside)
        self.replace_settings(settings)
        self.set_aside = set_aside

    def replace_settings(self, settings: Mapping[str, Any]) -> None:
        """Changes start from the text as it was last written whole, so one that is undone leaves no trace."""
        self._take(study_text(settings, self._written))

    def discard(self) -> None:
        """Return to the file as it is on disk."""
        self.saved = self.saved if self._on_disk is None else self._on_disk
        self.rewrite(self.saved)

    def save(self) -> None:
        """Write over the file, unless someone else has changed it."""
        self.study()
        old = read_text(self.path) if self.path.exists() else self.saved
        if _with_plain_line_ends(old) != self.saved:
            raise InputError(
                f"{self.path.name} has changed on disk since it was opened. Save a copy under another name, "
                "or discard your changes."
            )
        write_study_text(self.path, with_untouched_lines(old, self.saved, self.text))
        self.saved = self._on_disk = self._written = self.text

    def save_copy(self, name: str) -> Path:
        """Write the text under a new name. It is in the same folder, so its paths still hold."""
        self.study()
        if not name or not name.isprintable() or any(mark in name for mark in "/\\:") or len(name) > 200:
            raise InputError(f"{name!r} is not a file name. Give one without a folder, such as study-2.yml.")
        path = self.path.with_name(name if name.lower().endswith(STUDY_SUFFIXES) else f"{name}.yml")
        if path.exists() or path.is_symlink():
            raise InputError(f"{path.name} exists already. Choose another name.")
        write_study_text(path, self.text)
        return path

    def unsaved(self) -> dict[str, Any]:
        """What `resume` needs after a restart. It holds no password."""
        if self.text == self.saved:
            return {}
        aside = list(self.set_aside.items())
        return {"text": self.shown, "saved": yaml_without_passwords(self.saved), "set_aside": aside}

    def resume(self, text: str, saved: str, set_aside: list[Any]) -> None:
        """Take up the changes that an earlier app left unsaved."""
        self.rewrite(with_passwords(text, self.saved))
        self.saved = with_passwords(saved, self.saved)
        self.set_aside = {tuple(at): value for at, value in set_aside}

    def _take(self, text: str) -> None:
        self.text, self.version = text, sha256(text.encode(errors="replace")).hexdigest()
        self._versions[self.version] = text


def with_passwords(typed: str, before: str) -> str:
    """A text that was typed over `before`. A line that is as it was shown gets its hidden password back."""
    hidden: dict[str, list[str]] = {}
    for shown, line in zip(yaml_without_passwords(before).split("\n"), before.split("\n"), strict=True):
        hidden.setdefault(shown, []).append(line)
    lines = _with_plain_line_ends(typed).split("\n")
    return "\n".join(hidden[line].pop(0) if hidden.get(line) else line for line in lines)


def _with_plain_line_ends(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")
