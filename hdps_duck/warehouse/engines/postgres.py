"""The models in PostgreSQL, as unlogged tables of the work schema."""

import io
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import psycopg
import pyarrow as pa
from psycopg.conninfo import conninfo_to_dict
from pyarrow import csv

from hdps_duck.errors import InputError
from hdps_duck.study.study import Study
from hdps_duck.templates import call
from hdps_duck.warehouse.engines.engine import ModelError
from hdps_duck.warehouse.engines.server import KEPT_MARK, RERUN, TEMPORARY_MARK, Server, StoredType

# What the text of literals and of fetched rows relies on.
_FIXED = {"standard_conforming_strings": "on", "extra_float_digits": "3", "DateStyle": "ISO, YMD"}

RIGHTS = "The role needs USAGE and SELECT on the sources, and USAGE and CREATE on the work schema."
_DEFAULTS = {"connect_timeout": "20", "fallback_application_name": "hdps-duck", "keepalives_idle": "60"}
# Classes of SQLSTATE that the user can put right: connection, data, rights, resources, and intervention.
_REMEDIES = {
    "42501": RIGHTS,
    "25006": "The work schema must be on a server that can be written to.",
    "22": "Correct that value in the source, or read it through a view that does.",
    "53": "Free space on the server, or lower `work_mem` in warehouse.settings.",
    "57014": "If a time limit stopped it, raise `statement_timeout` in warehouse.settings.",
}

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

    def __init__(self, study: Study, work_folder: Path | None, connection: psycopg.Connection) -> None:
        super().__init__(study, work_folder)
        self.connection = connection
        settings = call("hdps_postgres_settings", self.dialect) | study.warehouse.settings | _FIXED
        self.run("warehouse.settings", "session", settings=settings, prefix=self.prefix)

    def prepare(self) -> None:
        """Find or make the work schema, and clear it of what dead runs left."""
        key = f"warehouse.work_schema ({self.schema})"
        if not self.run(key, "schemas", schema=self.schema):
            try:
                self.run(key, "create_schema", schema=self.schema)
            except (InputError, ModelError):
                if not self.run(key, "schemas", schema=self.schema):
                    remedy = "Name one in which it may create tables, or ask for this one."
                    raise InputError(
                        f"{key}: it does not exist, and this role cannot create it. {remedy}"
                    ) from None
        self.schema, is_writable = self.run(key, "schemas", schema=self.schema)[0]
        if not is_writable:
            raise InputError(f"{key}: this role may not create tables in it. {RIGHTS}")
        marks = {"temporary_mark": TEMPORARY_MARK, "kept_mark": KEPT_MARK}
        self.drop_if_possible(dict(self.run(key, "abandoned", schema=self.schema, place=self.place, **marks)))

    def relation(self, model: str) -> str:
        return self.quoted(self.schema, self.table_name(model))

    def create(self, model: str, sql: str, *, view: bool) -> None:
        with self._making(model, view=view) as relation:
            self.run(model, "create", kind="view" if view else "unlogged table", relation=relation, sql=sql)

    def load(self, name: str, table: pa.Table) -> None:
        with self._making(name, view=False) as relation:
            self.run(name, "empty", relation=relation, columns=_loaded_types(table))
            with self.connection.cursor().copy(self.sql("copy_in", relation=relation).encode()) as copy:
                _write_rows(copy, table)

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        with self.naming("database"), self.connection.transaction():
            self.run("database", "snapshot")
            yield

    def as_source(self, model: str) -> str:
        return f"{self.schema}.{self.table_name(model)}"

    def fetch(self, name: str, sql: str) -> pa.Table:
        with self.naming(name):
            columns = self.connection.execute(self.sql("describe", sql=sql).encode()).description or []
            with self.connection.cursor().copy(self.sql("copy_out", sql=sql).encode()) as copy:
                return _read_rows(copy, columns)

    def tables_in(self, schema: str) -> list[tuple[str, str]]:
        return self.run("database", "tables", schema=schema)

    def column_types(self, key: str, relation: str) -> dict[str, StoredType]:
        return dict(self.run(key, "columns", relation=relation))

    def drop(self, tables: dict[str, bool]) -> None:
        for kind in ("view", "table"):
            names = [name for name, is_view in tables.items() if is_view == (kind == "view")]
            if relations := [self.quoted(self.schema, name) for name in names]:
                self.run("database", "drop", kind=kind, relations=relations)

    def run(self, name: str, statement: str, /, **variables: Any) -> list[Any]:
        with self.naming(name):
            cursor = self.connection.execute(self.sql(statement, **variables).encode())
            return cursor.fetchall() if cursor.description else []

    @contextmanager
    def naming(self, name: str) -> Iterator[None]:
        try:
            yield
        except psycopg.Error as error:
            raise explained(error, name, is_lost=self.connection.closed) from None

    @contextmanager
    def _making(self, model: str, *, view: bool) -> Iterator[str]:
        """One transaction, so that no table is ever without its mark."""
        relation, mark = self.relation(model), KEPT_MARK if self.keeps else TEMPORARY_MARK
        with self.naming(model), self.connection.transaction():
            yield relation
            self.run(model, "finish", kind="view" if view else "table", relation=relation, mark=mark)
        self.made[self.table_name(model)] = view


@contextmanager
def open_postgres(study: Study, work_folder: Path | None) -> Iterator[Postgres]:
    with ExitStack() as stack:
        connection = stack.enter_context(closing(connect(study.database or "")))
        engine = Postgres(study, work_folder, connection)
        engine.prepare()
        with engine.tidying():
            try:
                yield engine
            except (
                KeyboardInterrupt
            ):  # it may fall within a statement, after which a connection takes no other
                with suppress(psycopg.Error, InputError):
                    connection.cancel_safe()
                    connection.close()
                    engine.connection = stack.enter_context(closing(connect(study.database or "")))
                raise


def connect(url: str) -> psycopg.Connection:
    """Connect as the URL says. libpq takes the rest, the password included, from the environment."""
    try:
        options: dict[str, Any] = _DEFAULTS | conninfo_to_dict(url) | {"client_encoding": "UTF8"}
        return psycopg.connect(autocommit=True, prepare_threshold=None, **options)
    except psycopg.Error as error:
        remedy = "Check the URL and that the server is up. A password comes from PGPASSWORD or PGPASSFILE."
        raise InputError(f"database: cannot connect to {url}: {_said(error)}. {remedy}") from None


def explained(error: psycopg.Error, name: str, *, is_lost: bool) -> InputError | ModelError:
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


def _loaded_types(table: pa.Table) -> dict[str, str]:
    """Each column's type, as the macro hdps_type names it."""
    return {field.name: _LOADED.get(field.type, "text") for field in table.schema}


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
