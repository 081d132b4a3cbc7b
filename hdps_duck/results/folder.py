"""The output folder of a run: locked while it is written, and private where it holds patients."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from hdps_duck.errors import InputError
from hdps_duck.folders import SharedFolder, inside, list_files

MANIFEST, PATIENTS = "run.json", "patients"
SOFTWARE = "hdps-duck"
USUAL_FILES = ("estimates.csv", "covariates.csv", "balance.csv", "attrition.csv", "report.html", MANIFEST)


class OutputFolder(SharedFolder):
    """Ours are the files that the last run.json lists. Whoever fills a draft writes the next one."""

    manifest, state = MANIFEST, ".hdps-duck"
    not_ours = "is not from an earlier run"

    @property
    def patients(self) -> Path:
        return self.path / PATIENTS

    def read_manifest(self) -> dict[str, Any] | None:
        """The folder's run.json, or None if it holds none of ours."""
        run = super().read_manifest()
        return run if isinstance(run, dict) and run.get("software") == SOFTWARE else None

    def own_files(self) -> set[str]:
        run = self.read_manifest()
        return {MANIFEST, *inside(run["files"])} if run else set()

    def seal(self, draft: Path) -> None:
        for name in list_files(draft / PATIENTS):
            (draft / PATIENTS / name).chmod(0o600)


@contextmanager
def claim(path: Path) -> Iterator[OutputFolder]:
    """Lock a folder for writing, creating it if need be."""
    folder = OutputFolder(path)
    with folder.naming_faults():
        (path / folder.state).mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(path / folder.state / "lock").acquire(timeout=0)
        except Timeout:
            raise InputError(
                f"Another run is writing to {path}. Wait for it, or choose another folder."
            ) from None
        with lock:
            folder.patients.mkdir(mode=0o700, exist_ok=True)
            try:
                folder.discard_drafts()
                folder.recover()
                folder.refuse_foreign(USUAL_FILES)
                yield folder
            finally:
                with suppress(OSError):
                    folder.patients.rmdir()


def finish_interrupted(path: Path) -> None:
    """Complete a replacement that a killed run had committed."""
    if OutputFolder(path).ready.exists():
        with claim(path):
            pass
