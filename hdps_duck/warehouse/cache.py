"""The built models, kept in the work folder so that a rerun need not scan the events.

A seal beside the file digests all that the models depend on, and the file's own size and time. It is removed
first and written last, so a file that is stale, half written or edited is never read.
"""

import json
from collections.abc import Collection, Mapping
from contextlib import closing
from functools import partial
from hashlib import sha256
from pathlib import Path

import duckdb

from hdps_duck.errors import InputError
from hdps_duck.folders import private_folder
from hdps_duck.progress import log
from hdps_duck.sources import omop
from hdps_duck.sources.formats.duckdb_tables import attach
from hdps_duck.sources.paths import resolve
from hdps_duck.study.study import Study
from hdps_duck.templates import ROOT
from hdps_duck.warehouse.engines.duckdb import DuckDB
from hdps_duck.warehouse.engines.engine import ModelError
from hdps_duck.warehouse.variables import study_variables

CACHE_MANIFEST = "models.seal"
# No kept model reads these blocks. Any other block of a study is taken to matter.
_LATER_BLOCKS = ("name", "analysis", "sensitivity", "resources", "diagnostics", "report")


class ModelCache:
    """`models.duckdb` in a private folder that no other run is using."""

    def __init__(self, folder: Path, study: Study, fingerprints: Mapping[str, str]) -> None:
        self.path = folder / "models.duckdb"
        self._seal = folder / CACHE_MANIFEST
        self.notes: list[str] = []  # what building the models warned of, which holds for a rerun too
        self._study = study
        self._digest = _digest(study, fingerprints)

    def restore(self, engine: DuckDB) -> list[str]:
        """Let the engine read the kept models if they are current, and return their names."""
        try:
            seal = json.loads(self._seal.read_bytes())
            if (
                seal["digest"] != self._digest
                or seal["file"] != self._file()
                or _may_change_unseen(self._study)
            ):
                return []
            engine.run("restore", self.path.name, path=self.path, models=seal["models"])
            self.notes = seal["notes"]
        except (OSError, ValueError, KeyError, TypeError):
            return []
        return seal["models"]

    def save(self, engine: DuckDB, models: Collection[str], reusable: Collection[str]) -> None:
        """Write `models`. A rerun reads the `reusable` ones."""
        self.discard()
        write = partial(self._write, models=set(models), reusable=set(reusable))
        if self._study.resources.keep == "models" or self._study.resources.memory_limit:
            write(engine)
        else:
            engine.in_background(write)

    def _write(self, engine: DuckDB, models: set[str], reusable: set[str]) -> None:
        try:
            with private_folder(self.path.parent) as private:
                draft = private / self.path.name
                engine.run("save", self.path.name, path=draft, models=sorted(models))
                draft.chmod(0o600)
                draft.replace(self.path)
            seal = {"digest": self._digest, "file": self._file(), "models": sorted(reusable)}
            self._seal.touch(0o600)
            self._seal.write_text(json.dumps(seal | {"notes": self.notes}), encoding="utf-8")
        except (OSError, InputError, ModelError) as error:
            log.warning("%s was not kept, so the next run scans the events again: %s", self.path, error)

    def discard(self) -> None:
        for path in (self._seal, self.path.with_suffix(".duckdb.wal"), self.path):
            try:
                path.unlink(missing_ok=True)
            except PermissionError:
                raise InputError(f"{path} is open in another program. Close it, and run again.") from None

    def _file(self) -> list[int]:
        status = self.path.stat()
        return [status.st_size, status.st_mtime_ns]


def _may_change_unseen(study: Study) -> bool:
    """Whether the models read what no fingerprint covers: a user's SQL, or a DuckDB file's views or log."""
    if study.models:
        return True
    if not (database := omop.database_file(study) or study.database):
        return False
    path = resolve(str(database), study.folder)
    with closing(DuckDB(study.resources)) as engine:
        attach(engine.connection, database, study.folder)
        return path.with_name(f"{path.name}.wal").exists() or bool(engine.run("views", "database"))


def _digest(study: Study, fingerprints: Mapping[str, str]) -> str:
    settings = {key: block for key, block in study_variables(study).items() if key not in _LATER_BLOCKS}
    settings["folder"] = study.folder.resolve()
    # A table given from Python is known by its fingerprint alone.
    given = json.dumps(
        [settings, fingerprints, duckdb.__version__],
        default=lambda value: type(value).__name__ if hasattr(value, "__len__") else str(value),
    )
    digest = sha256(given.encode())
    package = Path(__file__).parents[1]
    code = [*ROOT.rglob("*.sql"), *package.glob("warehouse/**/*.py"), *package.glob("study/*.py")]
    for path in sorted(code):
        digest.update(path.read_bytes())
    return digest.hexdigest()
