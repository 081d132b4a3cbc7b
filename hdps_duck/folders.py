"""Writing into a folder that may also hold a user's files: ours are replaced all together or not at all.

New files are written in a draft folder. One rename to `ready` commits them. The old ones are then moved aside
and the new ones into place, with the manifest absent until the last. If a file cannot be moved, every move is
undone. Whoever next opens the folder finishes a move that was cut short by a kill. Only the files that the
manifest shows to be ours are ever replaced or removed.
"""

import hashlib
import json
import os
import shutil
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from secrets import token_hex
from tempfile import TemporaryDirectory
from typing import Any, ClassVar

from filelock import FileLock

from hdps_duck.errors import InputError
from hdps_duck.stopping import final_cleanups

TEMPORARY_PREFIX = "hdps-temporary-"
_OBSOLETE = ".hdps-duck"  # a file in a draft, which lists the old files that no new one replaces


class SharedFolder(ABC):
    """A folder that holds one kind of our output, and perhaps other files. A subclass says which are ours."""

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
    def complete_draft(self, draft: Path) -> None:
        """Do the last work on a draft whose files are all written. Afterwards it must hold the manifest."""

    @contextmanager
    def replacing(self, expected: Iterable[str] = ()) -> Iterator[Path]:
        """Yield an empty draft folder, whose files replace ours when the block ends.

        A user's file with an `expected` name is refused before the work, and any other clash after it.
        """
        with self.naming_faults():
            self.recover()
            self.refuse_foreign(expected)
            try:
                with private_folder(self.ready.parent) as private:
                    (draft := private / "new").mkdir()
                    yield draft
                    self._prepare(draft)
                    self._commit(draft, private / "old")
            finally:
                self._tidy()

    def recover(self) -> None:
        """Finish the move of a process that was killed after its commit."""
        if (self.ready / self.manifest).exists():
            with private_folder(self.ready.parent) as private:
                self._move_into_place(private, [])
        shutil.rmtree(self.ready, ignore_errors=True)
        discard_abandoned(self.ready.parent)
        self._tidy()

    def refuse_open_files(self) -> None:
        """Fail before the work if another program holds one of our files open.

        Windows refuses to rename an open file, even to its own name. Elsewhere this does nothing.
        """
        for name in sorted(self.own_files()):
            with suppress(FileNotFoundError):
                (self.path / name).rename(self.path / name)

    def refuse_foreign(self, names: Iterable[str], own: set[str] | None = None) -> None:
        """Stop if a file that is not ours has one of these names."""
        if present := {name for name in names if os.path.lexists(self.path / name)}:
            for name in sorted(present - (self.own_files() if own is None else own)):
                raise self.in_the_way(name)

    def in_the_way(self, name: str) -> InputError:
        return InputError(
            f"{self.path / name} {self.not_ours}, so it is left alone. Nothing was replaced. "
            "Move it, or choose another folder."
        )

    @contextmanager
    def naming_faults(self) -> Iterator[None]:
        """Turn an `OSError` into an `InputError` that names the file the user knows, and not its draft."""
        try:
            yield
        except OSError as error:
            named = [Path(os.fsdecode(name)) for name in (error.filename, error.filename2) if name]
            path = next((each for each in named if self.state not in each.parts), self.path)
            raise _not_written(path, error) from error

    def read_manifest(self) -> Any:
        """The manifest's content. It is None if that cannot be read, and every file is then the user's."""
        try:
            return json.loads((self.path / self.manifest).read_bytes())
        except (OSError, ValueError):
            return None

    def digest(self, name: str) -> str | None:
        """The digest of a file in the folder. A link, or a file behind one, is never ours and has none."""
        path = self.path / name
        is_plain = path.is_file() and path.resolve() == self.path.resolve() / name
        return file_digest(path) if is_plain else None

    def _prepare(self, draft: Path) -> None:
        """Check a draft for clashes, list the files that it makes obsolete, and flush it to the disk."""
        self.complete_draft(draft)
        new, own = list_files(draft), self.own_files()
        self.refuse_foreign(new, own)
        (draft / _OBSOLETE).write_text(json.dumps(sorted(own - set(new))), encoding="utf-8")
        for name in (*new, _OBSOLETE):
            with (draft / name).open("r+b") as file:
                os.fsync(file.fileno())  # so that a full disk or a power cut shows before the commit

    def _commit(self, draft: Path, aside: Path) -> None:
        """Put a draft in place. A file that cannot be moved undoes the work, and Ctrl-C completes it."""
        moved: list[tuple[Path, Path]] = []
        try:
            draft.rename(self.ready)
            self._move_into_place(aside, moved)
            shutil.rmtree(self.ready, ignore_errors=True)
        except OSError:
            for source, target in reversed(moved):
                target.replace(source)
            (self.ready / self.manifest).unlink(missing_ok=True)  # this takes back the commit
            self.recover()
            raise
        except KeyboardInterrupt:
            self.recover()
            raise

    def _move_into_place(self, aside: Path, moved: list[tuple[Path, Path]]) -> None:
        """Move the old files aside and the new ones in, and record each move, so that it can be undone."""
        new = sorted(set(list_files(self.ready)) - {_OBSOLETE}, key=self.manifest.__eq__)
        obsolete = names_inside(json.loads((self.ready / _OBSOLETE).read_bytes()))
        old = [name for name in (*reversed(new), *obsolete) if (self.path / name).is_file()]
        moves = [(self.path / name, aside / name) for name in old]
        for source, target in moves + [(self.ready / name, self.path / name) for name in new]:
            target.parent.mkdir(parents=True, exist_ok=True)
            source.replace(target)
            moved.append((source, target))

    def _tidy(self) -> None:
        """Remove the hidden folder of drafts, if it is empty."""
        with suppress(OSError):
            self.ready.parent.rmdir()


class DigestedFolder(SharedFolder):
    """A folder in which a file is ours while it has the digest that the manifest gives it."""

    def own_files(self) -> set[str]:
        listed = self.read_manifest()
        digests = listed.items() if isinstance(listed, dict) else ()
        return {self.manifest, *(name for name, digest in digests if digest and self.digest(name) == digest)}

    def complete_draft(self, draft: Path) -> None:
        digests = {name: file_digest(draft / name) for name in list_files(draft)}
        (draft / self.manifest).write_text(json.dumps(digests, indent=2), encoding="utf-8")


def replace_text(path: Path, text: str) -> None:
    """Replace a file in one step, so that a failure leaves the old one whole."""
    path = path.resolve()
    try:
        with TemporaryDirectory(dir=path.parent, prefix=".hdps-") as folder:
            (new := Path(folder) / path.name).write_text(text, "utf-8", newline="")
            if path.exists():
                new.chmod(path.stat().st_mode)
            new.replace(path)
    except OSError as error:
        raise _not_written(path, error) from None


@contextmanager
def new_file(path: Path) -> Iterator[Path]:
    """Yield a draft, which gets this name once it is whole. A file that has the name by then is kept."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=path.parent, prefix=".hdps-") as folder:
            yield (draft := Path(folder) / path.name)
            path.touch(exist_ok=False)
            draft.replace(path)
    except OSError as error:
        raise _not_written(path, error) from None


def _not_written(path: Path, error: OSError) -> InputError:
    remedy = "Choose another place."
    if isinstance(error, PermissionError):
        what = "a file in it" if path.is_dir() else "it"
        remedy = f"If {what} is open in another program, such as Excel, close it and try again."
    return InputError(f"Cannot write to {path}: {error.strerror or error}. {remedy}")


@contextmanager
def private_folder(parent: Path) -> Iterator[Path]:
    """A temporary folder that only its owner can enter. A lock beside it shows that it is in use."""
    parent.mkdir(parents=True, exist_ok=True)
    discard_abandoned(parent)
    folder = parent.absolute() / f"{TEMPORARY_PREFIX}{token_hex(6)}"
    final_cleanups.add(discard := partial(_discard, folder))
    try:
        with FileLock(f"{folder}.lock", mode=0o600, thread_local=False):
            try:
                folder.mkdir(mode=0o700)
                yield folder
            finally:
                shutil.rmtree(folder, ignore_errors=True)
    finally:
        discard()
        final_cleanups.remove(discard)


def discard_abandoned(parent: Path) -> None:
    """Remove the private folders of processes that were killed, whose locks nobody holds."""
    for lock in parent.glob(f"{TEMPORARY_PREFIX}*.lock"):
        with suppress(OSError):  # it is in use, or another user's
            if (folder := lock.with_suffix("")).exists():
                with FileLock(lock, timeout=0, mode=0o600):
                    shutil.rmtree(folder, ignore_errors=True)
                _discard(folder)


def _discard(folder: Path) -> None:
    """Remove a private folder. Its lock file goes last, so that a later run finds whatever is left."""
    shutil.rmtree(folder, ignore_errors=True)
    if not folder.exists():
        with suppress(OSError):
            folder.with_suffix(".lock").unlink()


def list_files(folder: Path) -> list[str]:
    """The relative names of all files in a folder and its subfolders."""
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())


def names_inside(names: Iterable[str]) -> list[str]:
    """The names that stay inside a folder. A manifest may come from someone else, and is not trusted."""
    return [name for name in names if not Path(name).anchor and ".." not in Path(name).parts]


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
