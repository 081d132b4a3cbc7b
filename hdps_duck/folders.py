"""Writing into a folder that may also hold a user's files: ours are replaced all together or not at all.

New files are written in a draft folder. One rename to `ready` commits them, and they are then moved into
place, with the manifest absent until the last. Whoever next opens the folder finishes a move that was cut
short. Only the files that the manifest shows to be ours are ever replaced or removed.
"""

import hashlib
import json
import os
import shutil
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import Any, ClassVar

from hdps_duck.errors import InputError

_DRAFT, _OBSOLETE = "writing-", ".hdps-duck"


class SharedFolder(ABC):
    """A folder as one kind of output sees it."""

    manifest: ClassVar[str]  # the file that records what was written
    state: ClassVar[str]  # the hidden folder of drafts
    not_ours: ClassVar[str]  # what a message says of a file that is in the way

    def __init__(self, path: Path) -> None:
        self.path = path
        self.ready = path / self.state / "ready"

    @abstractmethod
    def own_files(self) -> set[str]:
        """The files that may be replaced or removed, the manifest among them."""

    @abstractmethod
    def seal(self, draft: Path) -> None:
        """Make a full draft ready for its commit. Afterwards it holds the manifest."""

    @contextmanager
    def replacing(self, expected: Iterable[str] = ()) -> Iterator[Path]:
        """An empty folder, whose files replace ours when the block ends.

        A user's file with an `expected` name is refused before the work, and any other clash after it.
        """
        with self.naming_faults():
            self.recover()
            self.refuse_foreign(expected)
            self.ready.parent.mkdir(parents=True, exist_ok=True)
            draft = Path(mkdtemp(prefix=_DRAFT, dir=self.ready.parent))
            try:
                yield draft
                self._commit(draft)
            finally:
                shutil.rmtree(draft, ignore_errors=True)
                self._tidy()
            self.recover()

    def recover(self) -> None:
        """Move committed files into place."""
        if (self.ready / self.manifest).exists():
            for name in (self.manifest, *inside(json.loads((self.ready / _OBSOLETE).read_bytes()))):
                (self.path / name).unlink(missing_ok=True)
            for name in sorted(set(list_files(self.ready)) - {_OBSOLETE}, key=self.manifest.__eq__):
                (self.path / name).parent.mkdir(parents=True, exist_ok=True)
                (self.ready / name).replace(self.path / name)
        shutil.rmtree(self.ready, ignore_errors=True)
        self._tidy()

    def discard_drafts(self) -> None:
        """Remove what killed processes left. Only the holder of a lock knows that no draft is in use."""
        for draft in self.ready.parent.glob(f"{_DRAFT}*"):
            shutil.rmtree(draft, ignore_errors=True)

    def refuse_foreign(self, names: Iterable[str], own: set[str] | None = None) -> None:
        if present := {name for name in names if os.path.lexists(self.path / name)}:
            for name in sorted(present - (self.own_files() if own is None else own)):
                raise InputError(
                    f"{self.path / name} {self.not_ours}, so it is left alone. Nothing was replaced. "
                    "Move it, or choose another folder."
                )

    @contextmanager
    def naming_faults(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise InputError(
                f"Cannot write to {error.filename or self.path}: {error.strerror or error}."
            ) from error

    def read_manifest(self) -> Any:
        """Without a readable one, every file counts as the user's."""
        try:
            return json.loads((self.path / self.manifest).read_bytes())
        except (OSError, ValueError):
            return None

    def digest(self, name: str) -> str | None:
        """That of a plain file in the folder. A link, or what lies behind one, is never ours."""
        path = self.path / name
        is_plain = path.is_file() and path.resolve() == self.path.resolve() / name
        return file_digest(path) if is_plain else None

    def _commit(self, draft: Path) -> None:
        self.seal(draft)
        new, own = list_files(draft), self.own_files()
        self.refuse_foreign(new, own)
        (draft / _OBSOLETE).write_text(json.dumps(sorted(own - set(new))), encoding="utf-8")
        for name in (*new, _OBSOLETE):
            with (draft / name).open("r+b") as file:
                os.fsync(file.fileno())  # so that a full disk or a power cut shows before the commit
        draft.rename(self.ready)

    def _tidy(self) -> None:
        with suppress(OSError):
            self.ready.parent.rmdir()


def replace_text(path: Path, text: str) -> None:
    """Replace a file in one step, so that a failure leaves the old one whole."""
    path = path.resolve()
    try:
        with TemporaryDirectory(dir=path.parent, prefix=".hdps-") as folder:
            (new := Path(folder) / path.name).write_text(text, "utf-8")
            if path.exists():
                new.chmod(path.stat().st_mode)
            new.replace(path)
    except OSError as error:
        raise InputError(f"{path}: it cannot be written ({error.strerror}). Choose another place.") from None


def list_files(folder: Path) -> list[str]:
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())


def inside(names: Iterable[str]) -> list[str]:
    """A folder may come from someone else, so its lists are not trusted to stay within it."""
    return [name for name in names if not Path(name).anchor and ".." not in Path(name).parts]


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
