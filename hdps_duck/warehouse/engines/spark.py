"""The models in Spark, as tables of the work schema behind temporary views."""

import logging
import os
import re
import shutil
import socket
from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlsplit

import pyarrow as pa

from hdps_duck import templates
from hdps_duck.errors import InputError, missing_extra
from hdps_duck.sources.conversions import StoredType
from hdps_duck.sources.paths import resolve
from hdps_duck.stopping import keeping_the_interrupt_handler
from hdps_duck.study.study import Study
from hdps_duck.warehouse.engines.engine import ModelError, is_event_scan
from hdps_duck.warehouse.engines.server import RERUN, Server

try:
    from py4j.protocol import Py4JError
    from pyspark.errors import AnalysisException, PySparkException
    from pyspark.sql import SparkSession
except ImportError:
    raise missing_extra("database: Spark needs a driver", "spark") from None

_MARK = "made for one run"  # the property by which a rerun knows a table as this tool's
_TYPES: dict[str, StoredType] = {
    **dict.fromkeys(("byte", "short", "integer", "long"), "integer"),
    "float": "short_float",
    "double": "float",
    **dict.fromkeys(("date", "timestamp", "timestamp_ntz"), "date"),
    **dict.fromkeys(("string", "varchar", "char", "void"), "text"),
    "decimal": "decimal",
    "boolean": "boolean",
}
_LOST = (
    "UNAVAILABLE|RETRIES_EXCEEDED|INVALID_HANDLE|NO_ACTIVE_SESSION|SparkContext was shut down"
    "|stopped SparkContext|Connection refused|Py4JNetworkError|Answer from Java side"
)
_DENIED = (
    "(?i:permission.denied)|AccessControlException|AccessDenied|INSUFFICIENT_P|UNAUTHENTICATED"
    "|Mkdirs failed|Unable to create|UNABLE_TO_CREATE"
)
# What the user can do about an error, by a pattern that is found in its text.
_REMEDIES = {
    _LOST: f"The connection to Spark was lost. {RERUN}",
    _DENIED: "It needs the right to read the sources, and to create tables in the work schema.",
    "CAST_INVALID_INPUT|CAST_OVERFLOW|FAILED_READ_FILE": "Correct that in the source, or in a view of it.",
    "PATH_NOT_FOUND|UNABLE_TO_INFER_SCHEMA": "Give Parquet files that every executor can reach.",
    "OutOfMemoryError|maxResultSize|No space left": "Give Spark more room in warehouse.settings.",
}

# No study may change these. A value that does not fit its type must be an error and never a null, and the
# models rely on Spark's defaults for the other two.
_FIXED = {
    "spark.sql.ansi.enabled": "true",
    "spark.sql.caseSensitive": "false",
    "spark.sql.parser.escapedStringLiterals": "false",
}
_QUIET = {"spark.app.name": "hdps-duck", "spark.ui.showConsoleProgress": "false", "spark.log.level": "OFF"}
_PORTS = {"sc": 15002, "spark": 7077}
# A Connect session leaves this in the environment, after which the process could start no other kind.
_CONNECT_MODE = "SPARK_CONNECT_MODE_ENABLED"
_FAILURES = (PySparkException, Py4JError, OSError)

# The remaining settings are for speed, and `warehouse.settings` overrides each of them.
#
# A JVM that lives for one study spends most of its time loading and compiling Spark's planner. So it is told
# not to verify Spark's own classes, and to save its optimiser for the loops over records, which take twice as
# long without it. Those loops wait for memory, and so gain from large pages. The language is fixed because it
# decides how `upper` treats an i.
_JAVA_OPTIONS = (
    "-XX:+IgnoreUnrecognizedVMOptions -XX:-PrintWarnings -Xverify:none -XX:MetaspaceSize=256m "
    "-XX:Tier4InvocationThreshold=500000 -XX:Tier4MinInvocationThreshold=50000 "
    "-XX:Tier4CompileThreshold=750000 -XX:Tier4BackEdgeThreshold=500000 "
    "-XX:+UseParallelGC -XX:+UseTransparentHugePages -Duser.language=en"
)
# For a Spark that is started on this machine, for one run.
_ON_THIS_MACHINE = {
    "spark.driver.defaultJavaOptions": _JAVA_OPTIONS,
    "spark.sql.shuffle.partitions": "16",
    "spark.buffer.pageSize": "2m",  # or each join and aggregate, however small, clears 64 MB
    "spark.sql.artifact.isolation.enabled": "false",  # or tasks compile again what the driver has compiled
    "spark.sql.codegen.cache.maxEntries": "1000",
    "spark.sql.codegen.aggregate.map.twolevel.enabled": "false",  # its first level holds too few groups
    "spark.sql.legacy.storeAnalyzedPlanForView": "true",  # or each view is parsed again wherever it is read
    "spark.sql.icu.caseMappings.enabled": "false",  # its tables take seconds to load
    "spark.sql.constraintPropagation.enabled": "false",
    "spark.sql.ui.explainMode": "simple",
    "spark.sql.maxPlanStringLength": "2000",
    "spark.broadcast.compress": "false",
    "spark.hadoop.mapreduce.fileoutputcommitter.algorithm.version": "2",
    "spark.hadoop.mapreduce.fileoutputcommitter.marksuccessfuljobs": "false",
}
# For hdps_code_counts. A task sees few records of any one patient and code, so counting before the shuffle
# fills a hash table too large for any cache and spares little. Older releases of Spark ignore the first.
_FOR_COUNTING = {
    "spark.sql.execution.bypassPartialAggregation": "true",
    "spark.sql.adaptive.coalescePartitions.enabled": "false",
}


class Spark(Server):
    """Models are tables and not cached data, so that losing an executor does not mean scanning again."""

    dialect = "spark"
    statements = "engines/spark"
    session: SparkSession

    @classmethod
    @contextmanager
    def open(cls, study: Study, work_folder: Path | None, private: Path | None) -> Iterator[Self]:
        engine = cls(study, work_folder, private)
        with _open_session(study, work_folder, private) as engine.session:
            engine._prepare_schema()
            with engine.tidying():
                yield engine

    def relation(self, model: str) -> str:
        return self.table_name(model)

    def create(self, model: str, sql: str, *, view: bool) -> None:
        name = self.table_name(model)
        if not view:
            tuning = _FOR_COUNTING if is_event_scan(model) else {}
            given = {key: self.study.warehouse.settings.get(key, value) for key, value in tuning.items()}
            with self._naming(model), _settings(self.session, given, optional=tuning):
                self._run(model, "create_table", relation=self._table(name), mark=_MARK, sql=sql)
            sql = self.sql("all_rows", relation=self._table(name))
        self.made[name] = view
        self._run(model, "create", kind="temporary view", relation=name, sql=sql)

    def load(self, name: str, table: pa.Table) -> None:
        with self._naming(name):
            self.session.createDataFrame(table).createTempView(self.table_name(name))
        self.made[self.table_name(name)] = True

    def as_source(self, model: str) -> str:
        return self.table_name(model)

    def fetch(self, name: str, sql: str) -> pa.Table:
        with self._naming(name):
            return self.session.sql(sql).toArrow()

    def tables_in(self, schema: str) -> list[tuple[str, str]]:
        with self._naming("database"):
            if schema and not self.session.catalog.databaseExists(self.quoted(*schema.rpartition(".")[::2])):
                return []
        rows = self._run("database", "tables", schema=schema)
        return [(schema, table) for _, table, is_temporary in rows if not (schema and is_temporary)]

    def column_types(self, key: str, relation: str) -> dict[str, StoredType]:
        with self._naming(key):
            fields = self.session.sql(self.sql("all_rows", relation=relation)).schema.fields
        return {field.name: _TYPES.get(field.dataType.typeName(), "other") for field in fields}

    def file_relation(self, given: str, folder: Path) -> str | None:
        """Parquet at a URL, or on this machine if Spark runs here too."""
        if "://" in given:
            return self.quoted("parquet", given)
        path = resolve(given, folder)
        is_parquet = path.suffix.lower() == ".parquet" or (path.is_dir() and any(path.rglob("*.parquet")))
        is_here = self._is_local and not hasattr(self.session, "_client")
        return self.quoted("parquet", path.absolute().as_posix()) if is_parquet and is_here else None

    def drop(self, tables: dict[str, bool]) -> None:
        for name, is_view in reversed(tables.items()):
            with self._naming("database"):
                self.session.catalog.dropTempView(name)
            if not is_view:
                self._run("database", "drop", kind="table", relations=[self._table(name)])

    def _prepare_schema(self) -> None:
        """Find or make the work schema, and clear it of what earlier runs into this folder left."""
        key, catalog = f"warehouse.work_schema ({self.schema})", self.session.catalog
        with self._naming(key):
            schema = self.quoted(*self.schema.rpartition(".")[::2])
            if not catalog.databaseExists(schema):
                self._run(key, "create_schema", schema=self.schema)
            location = catalog.getDatabase(schema).locationUri or ""
        if not self._is_local and location.startswith("file:") and "/spark-warehouse/" in location:
            raise InputError(
                f"{key}: it is at {location}, on a disk that other machines' executors cannot reach. "
                "Set `spark.sql.warehouse.dir` in warehouse.settings to storage that all of them share."
            )
        marked = [
            name
            for where, name in self.tables_in(self.schema)
            if where
            and name.startswith(self.folder_prefix)
            and self._run(key, "mark_of", relation=self._table(name))[0][-1] == _MARK
        ]
        self.drop_if_possible(dict.fromkeys(marked, False))

    @cached_property
    def _is_local(self) -> bool:
        """Whether the executors are threads of the driver, and so share its disk."""
        return (_value(self.session, "spark.master") or "").partition("[")[0] == "local"

    def _run(self, name: str, statement: str, /, **arguments: Any) -> list[Any]:
        with self._naming(name):
            return self.session.sql(self.sql(statement, **arguments)).collect()

    @contextmanager
    def _naming(self, name: str) -> Iterator[None]:
        try:
            yield
        except (PySparkException, Py4JError, ConnectionError) as error:
            whole = f"{type(error).__name__}: {error}" if isinstance(error, Py4JError) else str(error)
            lines = [line.strip(" :") for line in whole.splitlines() if not line.lstrip().startswith("at ")]
            for signs, remedy in _REMEDIES.items():
                if found := [line for line in lines if re.search(signs, line)]:
                    raise InputError(f"{name}: Spark says: {found[0]:.400} {remedy}") from None
            if isinstance(error, AnalysisException):
                raise ModelError(f"{name} failed: {lines[0]}") from None
            raise InputError(f"{name}: Spark says: {' '.join(lines[:2]):.600} {RERUN}") from None

    def _table(self, name: str) -> str:
        return self.quoted(self.schema, name)


# Starting or joining the session that `database` names


@contextmanager
def _open_session(study: Study, work_folder: Path | None, private: Path | None) -> Iterator[SparkSession]:
    """A session that was already running is left running, with its settings as they were."""
    database = study.database or "spark"
    with ExitStack() as stack:
        session = None if database.lower().startswith("sc:") else SparkSession.getActiveSession()
        if session is None:
            if _CONNECT_MODE not in os.environ:
                stack.callback(os.environ.pop, _CONNECT_MODE, None)
            with keeping_the_interrupt_handler():
                session = _start(database, study, work_folder, private)
            stack.callback(_stop, session)
        elif database.lower() != "spark" and not _is_at(session, _master(database, study)):
            remedy = "Write `database: spark` to use that one, or stop it."
            raise InputError(f"database: this process already has a Spark session elsewhere. {remedy}")
        with _settings(session, study.warehouse.settings | _FIXED, optional=_FIXED) as refused:
            for name in refused:
                _refuse_other_behaviour(session, name)
            yield session


@contextmanager
def _settings(
    session: SparkSession, values: Mapping[str, str], optional: Collection[str]
) -> Iterator[list[str]]:
    """Change a session's settings for the length of the block, and yield the optional ones that it refused.

    Databricks serverless lets a client neither read nor set most of them.
    """
    refused = []
    with ExitStack() as stack:
        for name, value in values.items():
            try:
                stack.enter_context(_setting(session, name, value))
            except _FAILURES as error:
                if name not in optional:
                    raise InputError(
                        f"warehouse.settings: Spark says: {str(error).splitlines()[0]}"
                    ) from None
                refused.append(name)
        yield refused


def _refuse_other_behaviour(session: SparkSession, name: str) -> None:
    """Where a setting of `_FIXED` cannot be set, a query must show that it has our value already."""
    with suppress(*_FAILURES):
        if session.sql(templates.statement("engines/spark", "behaves", "spark", setting=name)).collect()[0][
            0
        ]:
            return
    raise InputError(f"database: the models need {name} = {_FIXED[name]}, and Spark refuses to set it.")


def _value(session: SparkSession, name: str) -> str | None:
    """A setting's value, unless it has none or may not be read."""
    with suppress(*_FAILURES):
        return session.conf.get(name, None)
    return None


def _start(database: str, study: Study, work_folder: Path | None, private: Path | None) -> SparkSession:
    master = _master(database, study)
    logging.getLogger("SQLQueryContextLogger").disabled = True  # it prints each error again, as JSON
    try:
        if master.startswith("sc:"):
            return _connect(master)
        if not master and ("SPARK_REMOTE" in os.environ or "spark.remote" in study.warehouse.settings):
            return _create(study, {})
        if master and not master.startswith("local"):
            _knock(master)
        return _start_driver(master, study, work_folder, private)
    except InputError:
        raise
    except (*_FAILURES, ValueError) as error:
        said = " ".join(str(error).splitlines()[:2])
        remedy = "Check the address, that the server is up, and that Java 17 or later is installed."
        raise InputError(f"database: cannot start {database}: {said:.400} {remedy}") from None


def _start_driver(master: str, study: Study, work_folder: Path | None, private: Path | None) -> SparkSession:
    """A driver runs on this machine, and what it writes goes with the other patient-level files."""
    if private is None:
        raise InputError(
            "database: Spark writes patient data to this machine's disk, and there is no output folder. "
            "Name a folder with --scratch, or as resources.scratch."
        )
    own = {"spark.local.dir": str(private)} | ({"spark.master": master} if master else {})
    if master.startswith("local"):
        return _create(study, own | _on_this_machine(study) | _local_tables(study, work_folder, private))
    session = _create(study, own)
    if _is_unconfigured(session):
        session.stop()
        return _create(study, own | _local_tables(study, work_folder, private))
    return session


def _create(study: Study, own: Mapping[str, str]) -> SparkSession:
    return SparkSession.Builder().config(map={**_QUIET, **own, **study.warehouse.settings}).getOrCreate()


def _is_unconfigured(session: SparkSession) -> bool:
    """Whether nothing named a cluster or a place for tables, so that they would go to the working folder."""
    return (
        _is_at(session, "local[*]")
        and session.conf.get("spark.sql.catalogImplementation") == "in-memory"
        and (session.conf.get("spark.sql.warehouse.dir") or "").rstrip("/").endswith("/spark-warehouse")
    )


def _connect(url: str) -> SparkSession:
    """Join a Spark Connect server, with few retries. By default a dead one is tried for over ten minutes."""
    from pyspark.sql.connect.client.retries import DefaultPolicy

    _knock(url)
    session = SparkSession.Builder().remote(url).create()
    session.client.set_retry_policies([DefaultPolicy(max_retries=5, max_backoff=4000)])
    session.version  # noqa: B018 (the first call to the server)
    return session


def _knock(url: str) -> None:
    """Fail at once if nothing listens there. Given several masters, Spark finds a live one itself."""
    if "," not in url:
        address = urlsplit(url)
        socket.create_connection((address.hostname, address.port or _PORTS[address.scheme]), 20).close()


def _master(database: str, study: Study) -> str:
    """The address that `database` names, as Spark spells it. It is empty for plain `spark`."""
    scheme, _, place = database.partition("://")
    if place == "local":
        return f"local[{study.resources.threads or '*'}]"
    return (
        place if place.startswith(("local[", "local-cluster[")) else place and f"{scheme.lower()}://{place}"
    )


def _is_at(session: SparkSession, master: str) -> bool:
    actual = _value(session, "spark.master") or ""
    return actual == master or (actual.startswith("local[") and master.startswith("local["))


def _local_tables(study: Study, work_folder: Path | None, private: Path) -> dict[str, str]:
    """The setting that puts a local Spark's tables with the other patient-level files."""
    tables = private / "spark"
    if work_folder:
        kept = work_folder / "models.spark"
        shutil.rmtree(kept, ignore_errors=True)  # a new session's catalog does not know the last one's tables
        tables = kept if study.resources.keep == "models" else tables
    return {"spark.sql.warehouse.dir": tables.absolute().as_posix()}


def _on_this_machine(study: Study) -> dict[str, str]:
    """Spark keeps within the study's memory, and nothing listens beyond this machine."""
    limit = study.resources.memory_limit
    return _ON_THIS_MACHINE | {
        "spark.driver.memory": f"{int(limit) >> 20}m" if limit else "4g",
        "spark.driver.maxResultSize": "0",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
    }


@contextmanager
def _setting(session: SparkSession, name: str, value: str) -> Iterator[None]:
    before = _value(session, name)
    if before == value or (name == "spark.sql.warehouse.dir" and (before or "").endswith(value.rstrip("/"))):
        yield
        return
    session.conf.set(name, value)
    try:
        yield
    finally:
        with suppress(*_FAILURES):
            session.conf.unset(name) if before is None else session.conf.set(name, before)


def _stop(session: SparkSession) -> None:
    with suppress(*_FAILURES):
        session.stop()
