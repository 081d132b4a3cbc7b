"""An output folder whose results are replaced all together or not at all.

New files are written under `.hdps-duck/writing`. One rename to `.hdps-duck/ready` commits them, and they
are then moved into place, with run.json absent until the last. Whoever next opens the folder finishes
a move that was cut short. Only files that the last run.json lists are ever replaced or removed.
"""

import json
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from hdps_duck.errors import InputError

MANIFEST, PATIENTS, STATE = "run.json", "patients", ".hdps-duck"
SOFTWARE = "hdps-duck"
USUAL_FILES = ("estimates.csv", "covariates.csv", "balance.csv", "attrition.csv", "report.html", MANIFEST)


class OutputFolder:
    """A folder that this process holds the lock of."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.patients = path / PATIENTS
        self._writing, self._ready = path / STATE / "writing", path / STATE / "ready"

    @contextmanager
    def replacing(self) -> Iterator[Path]:
        """An empty folder to fill, run.json included. Its files become the results when the block ends."""
        (self._writing / PATIENTS).mkdir(mode=0o700, parents=True)
        try:
            yield self._writing
            new = list_files(self._writing)
            self.refuse_foreign(new)
            for name in new:
                _settle(self._writing / name, private=name.startswith(f"{PATIENTS}/"))
            obsolete = sorted(self._own_files() - set(new))
            (self._writing / STATE).write_text(json.dumps(obsolete), encoding="utf-8")
            self._writing.rename(self._ready)
        finally:
            shutil.rmtree(self._writing, ignore_errors=True)
        self.recover()

    def recover(self) -> None:
        """Move committed files into place, and discard uncommitted ones."""
        if (self._ready / MANIFEST).exists():
            (self.path / MANIFEST).unlink(missing_ok=True)
            for name in _inside(json.loads((self._ready / STATE).read_bytes())):
                (self.path / name).unlink(missing_ok=True)
            for name in sorted(set(list_files(self._ready)) - {STATE}, key=MANIFEST.__eq__):
                (self.path / name).parent.mkdir(exist_ok=True)
                (self._ready / name).replace(self.path / name)
        for leftover in (self._ready, self._writing):
            shutil.rmtree(leftover, ignore_errors=True)

    def refuse_foreign(self, names: Iterable[str]) -> None:
        for name in sorted(set(names) - self._own_files()):
            if (self.path / name).exists():
                raise InputError(
                    f"{self.path / name} is not from an earlier run, and the results would overwrite it. "
                    "Move it, or choose another output folder."
                )

    def _own_files(self) -> set[str]:
        manifest = read_manifest(self.path)
        return {MANIFEST, *_inside(manifest["files"])} if manifest else set()


@contextmanager
def claim(path: Path) -> Iterator[OutputFolder]:
    """Lock a folder for writing, creating it if need be."""
    folder = OutputFolder(path)
    try:
        (path / STATE).mkdir(parents=True, exist_ok=True)
        with FileLock(path / STATE / "lock", timeout=0):
            folder.recover()
            folder.refuse_foreign(USUAL_FILES)
            folder.patients.mkdir(mode=0o700, exist_ok=True)
            try:
                yield folder
            finally:
                with suppress(OSError):
                    folder.patients.rmdir()
    except Timeout:
        raise InputError(
            f"Another run is writing to {path}. Wait for it, or choose another folder."
        ) from None
    except OSError as error:
        place = error.filename or path
        raise InputError(f"Cannot write the results: {place}: {error.strerror or error}.") from error


def finish_interrupted(path: Path) -> None:
    """Complete a replacement that a killed run had committed."""
    if (path / STATE / "ready").exists():
        with claim(path):
            pass


def read_manifest(path: Path) -> dict[str, Any] | None:
    """The run.json of a folder, or None if it holds none of ours."""
    try:
        manifest = json.loads((path / MANIFEST).read_bytes())
    except (OSError, ValueError):
        return None
    return manifest if isinstance(manifest, dict) and manifest.get("software") == SOFTWARE else None


def list_files(folder: Path) -> list[str]:
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())


def _inside(names: Iterable[str]) -> list[str]:
    """A folder may come from someone else, so its lists are not trusted to stay within it."""
    return [name for name in names if not Path(name).anchor and ".." not in Path(name).parts]


def _settle(path: Path, *, private: bool) -> None:
    """Put a file on the disk for good, so that a full disk or a power cut shows before the commit."""
    if private:
        path.chmod(0o600)
    with path.open("r+b") as file:
        os.fsync(file.fileno())
