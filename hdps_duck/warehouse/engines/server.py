"""What the engines outside this process share: a work schema in which each run has names of its own."""

import platform
import secrets
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from hashlib import sha256
from importlib import import_module
from pathlib import Path
from typing import Any, Literal

import pyarrow as pa

from hdps_duck import templates as project
from hdps_duck.errors import InputError, missing_extra
from hdps_duck.progress import log
from hdps_duck.study.run_settings import engine_of
from hdps_duck.study.study import Study
from hdps_duck.templates import call, render

DEFAULT_SCHEMA = "hdps_work"
TEMPORARY_MARK = "Made by hdps-duck for one run"
KEPT_MARK = "Made by hdps-duck, and kept on request"
RERUN = "The sources are untouched: run again once that is put right."

StoredType = Literal["integer", "decimal", "float", "short_float", "boolean", "date", "text", "other"]


class Server(ABC):
    """An `Engine`. A name starts with a digest of the work folder, for reruns to find, and a random part."""

    dialect: str

    def __init__(self, study: Study, work_folder: Path | None) -> None:
        self.schema = study.warehouse.work_schema or DEFAULT_SCHEMA
        self.keeps = study.resources.keep == "models"
        folder = work_folder.resolve() if work_folder else secrets.token_hex()
        where = f"{platform.node()}:{folder}".encode(errors="replace")
        self.place = f"hdps_{sha256(where).hexdigest()[:8]}"
        self.prefix = f"{self.place}{secrets.token_hex(4)}_"
        self.made: dict[str, bool] = {}  # whether each table of this run is a view

    @abstractmethod
    def relation(self, model: str) -> str: ...

    @abstractmethod
    def create(self, model: str, sql: str, *, view: bool) -> None: ...

    @abstractmethod
    def fetch(self, name: str, sql: str) -> pa.Table: ...

    @abstractmethod
    def load(self, name: str, table: pa.Table) -> None:
        """Copy a table from this process, to be read like a model."""

    @abstractmethod
    def as_source(self, model: str) -> str:
        """The `from` that reads a built model."""

    @abstractmethod
    def tables_in(self, schema: str) -> list[tuple[str, str]]:
        """The schema and name of each table of a schema, or with '' of those that need none."""

    @abstractmethod
    def column_types(self, key: str, relation: str) -> dict[str, StoredType]: ...

    @abstractmethod
    def drop(self, tables: dict[str, bool]) -> None:
        """Drop tables and views of the work schema."""

    @abstractmethod
    def naming(self, name: str) -> AbstractContextManager[None]:
        """Turn the driver's errors into ours. `name` says what was running."""

    def file_relation(self, given: str, folder: Path) -> str | None:
        """What SQL calls a file that the engine reads where it lies, if it can."""
        return None

    def snapshot(self) -> AbstractContextManager[None]:
        """Let every model in the block see the sources as they were at its start, if the engine can."""
        return nullcontext()

    @contextmanager
    def lend(self, name: str, table: pa.Table) -> Iterator[str]:
        self.load(name, table)
        yield self.relation(name)
        self.drop({self.table_name(name): self.made.pop(self.table_name(name))})

    def table_name(self, model: str) -> str:
        return self.prefix + model.removeprefix("hdps_")

    def quoted(self, schema: str, table: str) -> str:
        parts = [*filter(None, schema.split(".")), table]
        return ".".join(call("hdps_quote", self.dialect, part) for part in parts)

    def sql(self, statement: str, /, **variables: Any) -> str:
        """A file of this engine's folder in sql/engines, or of the shared one."""
        files = project.files("engines/server") | project.files(f"engines/{self.dialect}")
        return render(files[statement], variables, self.dialect).sql

    @contextmanager
    def tidying(self) -> Iterator[None]:
        """Drop this run's tables when the block ends, unless it succeeds and they are to be kept."""
        is_kept = False
        try:
            yield
            is_kept = self.keeps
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


def open_server(
    study: Study, work_folder: Path | None, private: Path | None
) -> AbstractContextManager[Server]:
    """The engine that `database` names, with its work schema ready."""
    if engine_of(study.database) == "postgres":
        _require("psycopg", "postgres", "PostgreSQL")
        from hdps_duck.warehouse.engines.postgres import open_postgres

        return open_postgres(study, work_folder)
    _require("pyspark", "spark", "Spark")
    from hdps_duck.warehouse.engines.spark import open_spark

    return open_spark(study, work_folder, private)


def _require(module: str, extra: str, what: str) -> None:
    """Name the command that installs an optional driver."""
    try:
        import_module(module)
    except ImportError:
        raise missing_extra(f"database: {what} needs a driver", extra) from None
