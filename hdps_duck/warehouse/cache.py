"""The built models, saved in the work folder so that a rerun need not scan the events again.

A manifest beside the file has a digest of all that the models depend on, and the file's own size and time. It
is removed first and written last, so a file that is stale, half written or edited is never read.
"""

import json
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from functools import partial
from hashlib import sha256
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

import duckdb

from hdps_duck import templates
from hdps_duck.errors import InputError
from hdps_duck.folders import private_folder
from hdps_duck.progress import log
from hdps_duck.study.study import Study
from hdps_duck.warehouse.engines.engine import ModelError
from hdps_duck.warehouse.variables import study_variables

CACHE_MANIFEST = "models.seal"  # a later release knows a work folder as its own by this name
# No model that a rerun reuses reads these blocks of a study. Any other block is taken to matter.
_LATER_BLOCKS = ("name", "analysis", "sensitivity", "resources", "diagnostics", "report", "labels")


@runtime_checkable
class SavingEngine(Protocol):
    """An engine that can write its models to a file, and read them from one."""

    def save(self, path: Path, models: Collection[str]) -> None: ...

    def restore(self, path: Path, models: Collection[str]) -> None: ...

    def may_change_unseen(self) -> bool:
        """Whether the study's data could change while their fingerprints stay the same."""

    def holds_much(self) -> bool:
        """Whether the models take so much memory that the statistics should not come on top of them."""

    def forget(self, models: Collection[str]) -> None: ...

    def in_background(self, work: Callable[[Any], object]) -> None:
        """Call `work` with a second connection, while the run goes on."""


@dataclass(frozen=True)
class SavedBuild:
    """What a rerun takes over from the run that built the models."""

    models: list[str]
    variables: Mapping[str, Any]  # the vars after staging, which say what was found in the inputs
    notes: list[str]  # the warnings of the data checks, which hold for the rerun too


class ModelCache:
    """The file `models.duckdb`, in a private folder that no other run is using."""

    def __init__(
        self, engine: SavingEngine, folder: Path, study: Study, fingerprints: Mapping[str, str]
    ) -> None:
        self._engine = engine
        self.path = folder / "models.duckdb"
        self._manifest = folder / CACHE_MANIFEST
        self._study = study
        self._variables = study_variables(study)
        self._digest = _digest(_data_blocks(self._variables), study.folder, fingerprints)

    def restore(self) -> SavedBuild | None:
        """Let the engine read the saved models, if they are current.

        They never are with a model of the user's, whose SQL may read anything.
        """
        try:
            manifest = json.loads(self._manifest.read_bytes())
            is_current = manifest["digest"] == self._digest and manifest["file"] == self._size_and_time()
            if not is_current or self._study.models or self._engine.may_change_unseen():
                return None
            saved = SavedBuild(manifest["models"], self._variables | manifest["variables"], manifest["notes"])
            self._engine.restore(self.path, saved.models)
        except (OSError, ValueError, KeyError, TypeError):
            return None
        return saved

    def save(self, models: Collection[str], build: SavedBuild) -> None:
        """Write `models` for the user to query. A rerun reads only those of `build`."""
        self.discard()
        build = replace(build, variables=_data_blocks(build.variables))
        write = partial(self._write, models=models, build=build)
        if self._study.resources.keep == "counts" and self._engine.holds_much():
            if write(self._engine):  # The file is compressed, and DuckDB reads it as it needs to.
                self._engine.forget(models)
                self._engine.restore(self.path, models)
        # Views can be copied only by the connection that staged the inputs, and a copy takes memory.
        elif self._study.resources.keep == "models" or self._study.resources.memory_limit:
            write(self._engine)
        else:
            self._engine.in_background(write)

    def discard(self) -> None:
        for path in (self._manifest, self.path.with_suffix(".duckdb.wal"), self.path):
            try:
                path.unlink(missing_ok=True)
            except PermissionError:
                raise InputError(f"{path} is open in another program. Close it, and run again.") from None

    def _write(self, engine: SavingEngine, models: Collection[str], build: SavedBuild) -> bool:
        try:
            with private_folder(self.path.parent) as private:
                draft = private / self.path.name
                engine.save(draft, models)
                draft.chmod(0o600)
                draft.replace(self.path)
            manifest = {"digest": self._digest, "file": self._size_and_time(), **vars(build)}
            self._manifest.touch(0o600)
            self._manifest.write_text(_as_json(manifest), encoding="utf-8")
        except (OSError, InputError, ModelError) as error:
            log.warning("%s was not kept, so the next run scans the events again: %s", self.path, error)
            return False
        return True

    def _size_and_time(self) -> list[int]:
        status = self.path.stat()
        return [status.st_size, status.st_mtime_ns]


def _data_blocks(variables: Mapping[str, Any]) -> dict[str, Any]:
    return {key: block for key, block in variables.items() if key not in _LATER_BLOCKS}


def _digest(settings: Mapping[str, Any], folder: Path, fingerprints: Mapping[str, str]) -> str:
    """A digest of the settings, the inputs, DuckDB's version, and all of this package's SQL and Python."""
    given = [{**settings, "folder": folder.resolve()}, fingerprints, duckdb.__version__]
    digest = sha256(_as_json(given).encode())
    for path in sorted([*templates.ROOT.rglob("*.sql"), *Path(__file__).parents[1].rglob("*.py")]):
        digest.update(path.read_bytes())
    return digest.hexdigest()


def _as_json(value: object) -> str:
    """A table given from Python is written as the name of its type. Its fingerprint stands for its rows."""
    return json.dumps(
        value, default=lambda item: type(item).__name__ if hasattr(item, "__len__") else str(item)
    )
