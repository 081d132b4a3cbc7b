"""Writing into a folder that may also hold a user's files."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from hdps_duck.errors import InputError

MANIFEST = ".simulated.json"
Digests = dict[str, str]


@contextmanager
def generated_files(folder: Path) -> Iterator[Path]:
    """Yield an empty folder, whose files then replace those generated in `folder` before.

    A file that was not generated here, or was changed since, is never replaced or removed.
    """
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if not _unchanged(folder, "study.yml", _listed(folder)):  # the usual clash, found before the work
            _refuse(folder, ["study.yml"])
        with TemporaryDirectory(dir=folder, prefix=".writing-") as draft:
            yield Path(draft)
            _move(Path(draft), folder)
    except OSError as error:
        raise InputError(
            f"Cannot write to {folder}: {error.strerror or error}. Choose another folder."
        ) from error


def _move(draft: Path, folder: Path) -> None:
    new = {path.relative_to(draft).as_posix(): _digest(path) for path in draft.rglob("*") if path.is_file()}
    listed = _listed(folder)
    ours = {name for name in listed if _unchanged(folder, name, listed)}
    _refuse(folder, [name for name in new.keys() - ours if not _unchanged(folder, name, new)])
    for name in ours:
        (folder / name).unlink()
    (draft / MANIFEST).write_text(json.dumps(new, indent=2, sort_keys=True), encoding="utf-8")
    for name in (MANIFEST, *new):
        (folder / name).parent.mkdir(exist_ok=True)
        (draft / name).replace(folder / name)


def _listed(folder: Path) -> Digests:
    """What was generated here before. Without a readable list, every file counts as the user's."""
    try:
        return dict(json.loads((folder / MANIFEST).read_bytes()))
    except (FileNotFoundError, TypeError, ValueError):
        return {}


def _unchanged(folder: Path, name: str, digests: Digests) -> bool:
    path = folder / name
    inside = path.resolve().is_relative_to(folder.resolve())
    return inside and path.is_file() and _digest(path) == digests.get(name)


def _refuse(folder: Path, names: list[str]) -> None:
    if theirs := sorted(name for name in names if (folder / name).exists()):
        raise InputError(
            f"{folder} holds files that the simulator did not write, or that were changed since: "
            f"{', '.join(theirs)}. Nothing was replaced. Choose another folder, or move them away."
        )


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
