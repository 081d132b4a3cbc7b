"""The output folder of a run: locked while it is written, and private where it holds patients."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from hdps_duck.errors import InputError
from hdps_duck.folders import SharedFolder, list_files, names_inside
from hdps_duck.warehouse.cache import CACHE_MANIFEST

MANIFEST, PATIENTS = "run.json", "patients"
SOFTWARE = "hdps-duck"
USUAL_FILES = ("estimates.csv", "covariates.csv", "balance.csv", "attrition.csv", "report.html", MANIFEST)
_MARK = ".hdps-duck"  # an empty file, which shows that patients/ is ours until one of our own files does
# Each command writes all that those before it write, and more. Its table shows that it ran in a folder.
_COMMANDS = {"select": "covariates.csv", "run": "estimates.csv", "plasmode": "plasmode.csv"}


class OutputFolder(SharedFolder):
    """A run's output folder. Our files are those that its run.json lists, which each draft must hold."""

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
        listed = {MANIFEST, *names_inside(run.get("files", []))} if run else set()
        folder = self.path.resolve()
        # A folder or a link is the user's, whatever its name, and so is all that lies behind a link.
        return {name for name in listed if (path := folder / name).is_file() and path.resolve() == path}

    def refuse_losses(self, command: str, inputs: Iterable[Path]) -> None:
        """Stop a command that would remove another's results, or replace a file that it reads."""
        own = self.own_files()
        for fuller in reversed(list(_COMMANDS)[list(_COMMANDS).index(command) + 1 :]):
            if _COMMANDS[fuller] in own:
                raise InputError(
                    f"{self.path} holds the results of `{fuller}`, such as {_COMMANDS[fuller]}, which "
                    f"`{command}` would remove. Nothing was replaced. Choose another folder with --out."
                )
        for path in {path.resolve() for path in inputs} & {self.path.resolve() / name for name in own}:
            raise InputError(
                f"The study reads {path}, which its results would replace. Nothing was replaced. "
                "Choose another folder with --out."
            )

    def refuse_users_files(self) -> None:
        """Stop before the work if a file or a patients/ folder of the user's is in the way."""
        self.refuse_foreign(USUAL_FILES)
        if self.patients.is_symlink() or self.patients.is_file():
            raise self.in_the_way(PATIENTS)
        held = set(self.patients.iterdir()) if self.patients.exists() else set()
        if held and self.patients / _MARK not in held and not self._filled_patients():
            raise self.in_the_way(PATIENTS)

    @contextmanager
    def using_patients(self) -> Iterator[None]:
        """Make patients/ private, and mark it as ours."""
        mark = self.patients / _MARK
        self.patients.mkdir(mode=0o700, exist_ok=True)
        try:
            with suppress(PermissionError):  # some network drives have no modes
                self.patients.chmod(0o700)
            mark.touch(0o600)
            yield
        finally:
            with suppress(OSError):
                if self._filled_patients() or list(self.patients.iterdir()) == [mark]:
                    mark.unlink()
                self.patients.rmdir()

    def _filled_patients(self) -> bool:
        """Whether patients/ holds a table that run.json lists, or the manifest of our cached models."""
        is_listed = any(name.startswith(f"{PATIENTS}/") for name in self.own_files())
        return is_listed or (self.patients / CACHE_MANIFEST).is_file()

    def complete_draft(self, draft: Path) -> None:
        for name in list_files(draft / PATIENTS):
            (draft / PATIENTS / name).chmod(0o600)


@contextmanager
def claim(path: Path) -> Iterator[OutputFolder]:
    """Lock a folder for writing, creating it if need be."""
    folder = OutputFolder(path)
    with folder.naming_faults():
        if not (path / folder.state).exists():
            folder.refuse_users_files()  # so that not even a lock is left in a folder that is refused
        (path / folder.state).mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(path / folder.state / "lock").acquire(timeout=0)
        except Timeout:
            raise InputError(
                f"Another run is writing to {path}. Wait for it, or choose another folder."
            ) from None
        with lock:
            folder.recover()
            folder.refuse_users_files()
            with folder.using_patients():
                yield folder


def finish_interrupted(path: Path) -> None:
    """Complete a replacement that a killed run had committed."""
    if OutputFolder(path).ready.exists():
        with claim(path):
            pass
