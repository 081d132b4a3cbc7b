"""The models in PostgreSQL, as unlogged tables of the work schema."""

import io
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, Self

import pyarrow as pa
from pyarrow import csv

from hdps_duck import templates
from hdps_duck.errors import InputError, missing_extra
from hdps_duck.sources.conversions import StoredType
from hdps_duck.study.study import Study
from hdps_duck.warehouse.engines.engine import ModelError
from hdps_duck.warehouse.engines.server import RERUN, Server

try:
    import psycopg
    from psycopg.conninfo import conninfo_to_dict
except ImportError:
    raise missing_extra("database: PostgreSQL needs a driver", "postgres") from None

# The comments by which a later run knows a table of the work schema as this tool's.
_TEMPORARY_MARK = "Made by hdps-duck for one run"
_KEPT_MARK = "Made by hdps-duck, and kept on request"

# No study may change these settings, on which the text of literals and of fetched rows relies.
_FIXED = {"standard_conforming_strings": "on", "extra_float_digits": "3", "DateStyle": "ISO, YMD"}

_RIGHTS = "The role needs USAGE and SELECT on the sources, and USAGE and CREATE on the work schema."
_DEFAULTS = {"connect_timeout": "20", "fallback_application_name": "hdps-duck", "keepalives_idle": "60"}
# What the user can do about an error, by the beginning of its SQLSTATE.
_REMEDIES = {
    "42501": _RIGHTS,
    "25006": "The work schema must be on a server that can be written to.",
    "22": "Correct that value in the source, or read it through a view that does.",
    "53": "Free space on the server, or lower `work_mem` in warehouse.settings.",
    "57014": "If a time limit stopped it, raise `statement_timeout` in warehouse.settings.",
}

# The types of fetched columns, and those of loaded ones as the macro hdps_type names them. The rest are text.
_FETCHED = {
    **{"int2": pa.int16(), "int4": pa.int32(), "int8": pa.int64(), "bool": pa.bool_(), "date": pa.date32()},
    **dict.fromkeys(("numeric", "float4", "float8"), pa.float64()),
}
_BY_OID = {psycopg.postgres.types[name].oid: arrow for name, arrow in _FETCHED.items()}
_LOADED = {
    pa.int32(): "integer",
    pa.int64(): "bigint",
    pa.float64(): "double",
    pa.date32(): "date",
    pa.bool_(): "boolean",
}


class Postgres(Server):
    """Outside `snapshot` each statement commits alone, so no transaction is open while Python fits models."""

    dialect = "postgres"
    statements = "engines/postgres"
    connection: psycopg.Connection

    @classmethod
    @contextmanager
    def open(cls, study: Study, work_folder: Path | None, private: Path | None) -> Iterator[Self]:
        engine, url = cls(study, work_folder, private), study.database or ""
        with ExitStack() as stack:
            engine.connection = _connect(url)
            stack.callback(lambda: engine.connection.close())
            engine._start_session()
            engine._prepare_schema()
            stack.enter_context(engine.tidying())
            try:
                yield engine
            except KeyboardInterrupt:
                # It may fall within a statement, after which a connection takes no other. Tidy on a new one.
                with suppress(psycopg.Error, InputError):
                    engine.connection.cancel_safe()
                    engine.connection.close()
                    engine.connection = _connect(url)
                raise

    def relation(self, model: str) -> str:
        return self.quoted(self.schema, self.table_name(model))

    def as_source(self, model: str) -> str:
        return f"{self.schema}.{self.table_name(model)}"

    def create(self, model: str, sql: str, *, view: bool) -> None:
        with self._making(model, view=view) as relation:
            self._run(model, "create", kind="view" if view else "unlogged table", relation=relation, sql=sql)

    def load(self, name: str, table: pa.Table) -> None:
        types = {field.name: _LOADED.get(field.type, "text") for field in table.schema}
        with self._making(name, view=False) as relation:
            self._run(name, "create_empty", relation=relation, types=types)
            with self.connection.cursor().copy(self.sql("copy_in", relation=relation).encode()) as copy:
                _write_rows(copy, table)

    def fetch(self, name: str, sql: str) -> pa.Table:
        with self._naming(name):
            columns = self.connection.execute(self.sql("no_rows", sql=sql).encode()).description or []
            with self.connection.cursor().copy(self.sql("copy_out", sql=sql).encode()) as copy:
                return _read_rows(copy, columns)

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        with self._naming("database"), self.connection.transaction():
            self._run("database", "snapshot")
            yield

    def tables_in(self, schema: str) -> list[tuple[str, str]]:
        return self._run("database", "tables", schema=schema)

    def column_types(self, key: str, relation: str) -> dict[str, StoredType]:
        return dict(self._run(key, "columns", relation=relation))

    def drop(self, tables: dict[str, bool]) -> None:
        for kind in ("view", "table"):
            names = [name for name, is_view in tables.items() if is_view == (kind == "view")]
            if relations := [self.quoted(self.schema, name) for name in names]:
                self._run("database", "drop", kind=kind, relations=relations)

    def _start_session(self) -> None:
        tuning = templates.call("hdps_postgres_settings", self.dialect)
        settings = tuning | self.study.warehouse.settings | _FIXED
        self._run("warehouse.settings", "start_session", settings=settings, prefix=self.prefix)

    def _prepare_schema(self) -> None:
        """Find or make the work schema, and clear it of what dead runs left."""
        key = f"warehouse.work_schema ({self.schema})"
        if not self._run(key, "schemas", schema=self.schema):
            with suppress(InputError, ModelError):  # another run may have made it just now
                self._run(key, "create_schema", schema=self.schema)
        if not (found := self._run(key, "schemas", schema=self.schema)):
            remedy = "Name one in which it may create tables, or ask for this one."
            raise InputError(f"{key}: it does not exist, and this role cannot create it. {remedy}")
        self.schema, is_writable = found[0]
        if not is_writable:
            raise InputError(f"{key}: this role may not create tables in it. {_RIGHTS}")
        marks = {"temporary_mark": _TEMPORARY_MARK, "kept_mark": _KEPT_MARK}
        abandoned = self._run(key, "abandoned", schema=self.schema, folder_prefix=self.folder_prefix, **marks)
        self.drop_if_possible(dict(abandoned))

    @contextmanager
    def _making(self, model: str, *, view: bool) -> Iterator[str]:
        """Make a table and mark it in one transaction, so that no table is ever without its mark."""
        relation, kind = self.relation(model), "view" if view else "table"
        mark = _KEPT_MARK if self.keeps_models else _TEMPORARY_MARK
        with self._naming(model), self.connection.transaction():
            yield relation
            self._run(model, "mark_and_analyze", kind=kind, relation=relation, mark=mark)
        self.made[self.table_name(model)] = view

    def _run(self, name: str, statement: str, /, **arguments: Any) -> list[Any]:
        with self._naming(name):
            cursor = self.connection.execute(self.sql(statement, **arguments).encode())
            return cursor.fetchall() if cursor.description else []

    @contextmanager
    def _naming(self, name: str) -> Iterator[None]:
        try:
            yield
        except psycopg.Error as error:
            raise _explained(error, name, is_lost=self.connection.closed) from None


def _connect(url: str) -> psycopg.Connection:
    """Connect as the URL says. libpq takes the rest, the password included, from the environment."""
    try:
        options: dict[str, Any] = _DEFAULTS | conninfo_to_dict(url) | {"client_encoding": "UTF8"}
        return psycopg.connect(autocommit=True, prepare_threshold=None, **options)
    except psycopg.Error as error:
        remedy = "Check the URL and that the server is up. A password comes from PGPASSWORD or PGPASSFILE."
        raise InputError(f"database: cannot connect to {url}: {_said(error)}. {remedy}") from None


def _explained(error: psycopg.Error, name: str, *, is_lost: bool) -> InputError | ModelError:
    """Our error for the driver's. `name` says what was running."""
    if is_lost:
        return InputError(f"{name}: the connection to PostgreSQL was lost ({_said(error)}). {RERUN}")
    remedy = "".join(text for state, text in _REMEDIES.items() if (error.sqlstate or "").startswith(state))
    if name == "warehouse.settings":
        remedy = "Correct or remove it."
    if remedy or isinstance(error, psycopg.OperationalError):
        return InputError(f"{name}: PostgreSQL says: {_said(error)}. {remedy or RERUN}")
    return ModelError(f"{name} failed: {error}")


def _said(error: psycopg.Error) -> str:
    return error.diag.message_primary or str(error).partition("\n")[0]


# Rows travel as CSV, in which an empty cell is null and an empty text has quotes


def _write_rows(copy: psycopg.Copy, table: pa.Table) -> None:
    for batch in table.to_batches(100_000):
        csv.write_csv(batch, text := io.BytesIO(), csv.WriteOptions(include_header=False))
        copy.write(text.getbuffer())


def _read_rows(copy: psycopg.Copy, columns: Sequence[psycopg.Column]) -> pa.Table:
    schema = pa.schema([(column.name, _BY_OID.get(column.type_code, pa.string())) for column in columns])
    text = bytearray()
    for row in copy:
        text += row
    if not text:
        return schema.empty_table()
    return csv.read_csv(
        pa.BufferReader(text),
        csv.ReadOptions(column_names=schema.names, block_size=1 << 24),
        csv.ParseOptions(newlines_in_values=pa.string() in schema.types, ignore_empty_lines=False),
        csv.ConvertOptions(
            column_types=schema,
            null_values=[""],
            true_values=["t"],
            false_values=["f"],
            strings_can_be_null=True,
            quoted_strings_can_be_null=False,
        ),
    )
