"""What the engines outside this process share: a work schema in which each run has names of its own."""

import platform
import secrets
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path
from typing import Any

import pyarrow as pa

from hdps_duck import templates
from hdps_duck.errors import InputError
from hdps_duck.progress import log
from hdps_duck.sources.conversions import StoredType
from hdps_duck.sources.server_tables import stage_in_server
from hdps_duck.sources.staging import Staged
from hdps_duck.study.study import Study
from hdps_duck.warehouse.engines.duckdb import DuckDB
from hdps_duck.warehouse.engines.engine import Engine
from hdps_duck.warehouse.variables import study_variables

DEFAULT_SCHEMA = "hdps_work"
RERUN = "The sources are untouched: run again once that is put right."


class Server(Engine):
    """An engine whose work schema other runs may be using too.

    The name of each table begins with a digest of the work folder, by which a rerun finds what a killed run
    left, and goes on with a random part, which keeps this run apart from all others.
    """

    def __init__(self, study: Study, work_folder: Path | None, private: Path | None) -> None:
        self.study = study
        self.schema = study.warehouse.work_schema or DEFAULT_SCHEMA
        self.keeps_models = study.resources.keep == "models"
        folder = work_folder.resolve() if work_folder else secrets.token_hex()
        where = f"{platform.node()}:{folder}".encode(errors="replace")
        self.folder_prefix = f"hdps_{sha256(where).hexdigest()[:8]}"
        self.prefix = f"{self.folder_prefix}{secrets.token_hex(4)}_"
        self.made: dict[str, bool] = {}  # each table of this run, and whether it is a view
        self._private = private
        self._source_tables: dict[str, str] = {}

    @abstractmethod
    def load(self, name: str, table: pa.Table) -> None:
        """Copy a table from this process, to be read like a model."""

    @abstractmethod
    def as_source(self, model: str) -> str:
        """The `from` that reads a built model."""

    @abstractmethod
    def tables_in(self, schema: str) -> list[tuple[str, str]]:
        """The schema and name of each table of a schema. With '', the tables that need no schema's name."""

    @abstractmethod
    def column_types(self, key: str, relation: str) -> dict[str, StoredType]:
        """How each column of a user's table is stored. `key` names the table in an error."""

    @abstractmethod
    def drop(self, tables: dict[str, bool]) -> None:
        """Drop tables of the work schema. Each name is given with whether it is a view."""

    def file_relation(self, given: str, folder: Path) -> str | None:
        """What SQL calls a file that the engine reads where it lies, if it can."""
        return None

    def stage(self, study: Study, staged: Staged) -> dict[str, Any]:
        """Tables are read in place. Files and frames are read by a DuckDB on this machine, and copied."""
        with DuckDB(self.study, self._private and self._private / "spill").running() as local:
            variables, tables = stage_in_server(study, self, local.connection, study_variables, staged)
        self._source_tables = tables | self._source_tables
        return variables

    def fingerprints(self) -> dict[str, str]:
        """Nothing tells cheaply whether a server's table has changed, so only its name is recorded."""
        return self._source_tables

    @contextmanager
    def lend(self, name: str, table: pa.Table) -> Iterator[str]:
        self.load(name, table)
        yield self.relation(name)
        self.drop({self.table_name(name): self.made.pop(self.table_name(name))})

    def table_name(self, model: str) -> str:
        return self.prefix + model.removeprefix("hdps_")

    def quoted(self, schema: str, table: str) -> str:
        parts = [*filter(None, schema.split(".")), table]
        return ".".join(templates.call("hdps_quote", self.dialect, part) for part in parts)

    @contextmanager
    def tidying(self) -> Iterator[None]:
        """Drop this run's tables when the block ends, unless it succeeds and they are to be kept.

        Views always go, since one would stop the owner of a source from changing it.
        """
        is_kept = False
        try:
            yield
            is_kept = self.keeps_models
        finally:
            if is_kept:
                log.warning("The models are kept in the schema %s, as %s*.", self.schema, self.prefix)
            self.drop_if_possible({name: view for name, view in self.made.items() if view or not is_kept})

    def drop_if_possible(self, tables: dict[str, bool]) -> None:
        try:
            self.drop(tables)
        except (InputError, RuntimeError):
            names = f"{self.schema}.{next(iter(tables))[: len(self.prefix)]}*"
            log.warning("The tables %s could not be dropped. A rerun into this folder tries again.", names)
