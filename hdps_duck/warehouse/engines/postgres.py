"""The models in PostgreSQL, as unlogged tables of the work schema."""

import io
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import psycopg
import pyarrow as pa
from psycopg.conninfo import conninfo_to_dict
from pyarrow import csv

from hdps_duck.errors import InputError
from hdps_duck.study.study import Study
from hdps_duck.warehouse import project
from hdps_duck.warehouse.engines import ModelError
from hdps_duck.warehouse.engines.server import KEPT_MARK, RERUN, TEMPORARY_MARK, Server, StoredType

# What the text of literals and of fetched rows relies on.
_FIXED = {"standard_conforming_strings": "on", "extra_float_digits": "3", "DateStyle": "ISO, YMD"}
_FETCHED = {
    psycopg.postgres.types[name].oid: arrow
    for name, arrow in {
        **{
            "int2": pa.int16(),
            "int4": pa.int32(),
            "int8": pa.int64(),
            "bool": pa.bool_(),
            "date": pa.date32(),
        },
        **dict.fromkeys(("numeric", "float4", "float8"), pa.float64()),
    }.items()
}
_LOADED = {
    "int32": "integer",
    "int64": "bigint",
    "double": "double",
    "date32[day]": "date",
    "bool": "boolean",
}
# Classes of SQLSTATE that the user can put right: connection, data, rights, resources, and intervention.
_REMEDIES = {
    "42501": "The role needs USAGE and SELECT on the sources, and USAGE and CREATE on the work schema.",
    "25006": "The work schema must be on a server that can be written to.",
    "22": "Correct that value in the source, or read it through a view that does.",
    "53": "Free space on the server, or lower `work_mem` in warehouse.settings.",
    "57014": "If a time limit stopped it, raise `statement_timeout` in warehouse.settings.",
}


class Postgres(Server):
    """Every statement commits alone, so that no transaction stays open while Python fits models."""

    dialect = "postgres"

    def __init__(self, study: Study, work_folder: Path, connection: psycopg.Connection) -> None:
        super().__init__(study, work_folder)
        self.connection = connection
        settings = project.call("hdps_postgres_settings", self.dialect) | study.warehouse.settings | _FIXED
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
            raise InputError(f"{key}: this role may not create tables in it. {_REMEDIES['42501']}")
        marks = {"temporary_mark": TEMPORARY_MARK, "kept_mark": KEPT_MARK}
        self.drop_if_possible(dict(self.run(key, "abandoned", schema=self.schema, place=self.place, **marks)))

    def relation(self, model: str) -> str:
        return self.quoted(self.schema, self.table_name(model))

    def create(self, model: str, sql: str, *, view: bool) -> None:
        with self._making(model, view=view) as relation:
            self.run(model, "create", kind="view" if view else "unlogged table", relation=relation, sql=sql)

    def load(self, name: str, table: pa.Table) -> None:
        columns = {field.name: _LOADED.get(str(field.type), "text") for field in table.schema}
        with self._making(name, view=False) as relation:
            self.run(name, "empty", relation=relation, columns=columns)
            with self.connection.cursor().copy(self.sql("copy_in", relation=relation).encode()) as copy:
                for batch in table.to_batches(100_000):
                    csv.write_csv(batch, text := io.BytesIO(), csv.WriteOptions(include_header=False))
                    copy.write(text.getbuffer())

    def as_source(self, model: str) -> str:
        return f"{self.schema}.{self.table_name(model)}"

    def fetch(self, name: str, sql: str) -> pa.Table:
        with self.naming(name):
            columns = self.connection.execute(self.sql("describe", sql=sql).encode()).description or []
        schema = pa.schema([(column.name, _FETCHED.get(column.type_code, pa.string())) for column in columns])
        text = bytearray()
        with self.naming(name), self.connection.cursor().copy(self.sql("copy_out", sql=sql).encode()) as copy:
            for row in copy:
                text += row
        return _read_rows(text, schema) if text else schema.empty_table()

    def tables_in(self, schema: str) -> list[tuple[str, str]]:
        return self.run("database", "tables", schema=schema)

    def column_types(self, key: str, relation: str) -> dict[str, StoredType]:
        return dict(self.run(key, "columns", relation=relation))

    def drop(self, tables: dict[str, bool]) -> None:
        for kind in ("view", "table"):
            names = [name for name, is_view in tables.items() if is_view == (kind == "view")]
            if names:
                self.run(
                    "database",
                    "drop",
                    kind=kind,
                    relations=[self.quoted(self.schema, name) for name in names],
                )

    def run(self, name: str, statement: str, /, **variables: Any) -> list[Any]:
        with self.naming(name):
            cursor = self.connection.execute(self.sql(statement, **variables).encode())
            return cursor.fetchall() if cursor.description else []

    @contextmanager
    def naming(self, name: str) -> Iterator[None]:
        try:
            yield
        except psycopg.Error as error:
            said = error.diag.message_primary or str(error).partition("\n")[0]
            if self.connection.closed:
                raise InputError(f"{name}: the connection to PostgreSQL was lost ({said}). {RERUN}") from None
            remedies = [text for state, text in _REMEDIES.items() if (error.sqlstate or "").startswith(state)]
            if name == "warehouse.settings" or remedies or isinstance(error, psycopg.OperationalError):
                remedy = "Correct or remove it." if name == "warehouse.settings" else "".join(remedies)
                raise InputError(f"{name}: PostgreSQL says: {said}. {remedy or RERUN}") from None
            raise ModelError(f"{name} failed: {error}") from None

    @contextmanager
    def _making(self, model: str, *, view: bool) -> Iterator[str]:
        """One transaction, so that no table is ever without its mark."""
        relation, mark = self.relation(model), KEPT_MARK if self.keeps else TEMPORARY_MARK
        with self.naming(model), self.connection.transaction():
            yield relation
            self.run(model, "finish", kind="view" if view else "table", relation=relation, mark=mark)
        self.made[self.table_name(model)] = view


@contextmanager
def open_postgres(study: Study, work_folder: Path) -> Iterator[Postgres]:
    """Connect as the URL says. libpq takes the rest, the password included, from the environment."""
    try:
        defaults = {
            "connect_timeout": "20",
            "fallback_application_name": "hdps-duck",
            "keepalives_idle": "60",
        }
        options: dict[str, Any] = (
            defaults | conninfo_to_dict(study.database or "") | {"client_encoding": "UTF8"}
        )
        connection = psycopg.connect(autocommit=True, prepare_threshold=None, **options)
    except psycopg.Error as error:
        remedy = "Check the URL and that the server is up. A password comes from PGPASSWORD or PGPASSFILE."
        said = str(error).partition("\n")[0]
        raise InputError(f"database: cannot connect to {study.database}: {said}. {remedy}") from None
    with closing(connection):
        engine = Postgres(study, work_folder, connection)
        engine.prepare()
        with engine.tidying():
            yield engine


def _read_rows(text: bytearray, schema: pa.Schema) -> pa.Table:
    """COPY's CSV, in which an empty cell is null and an empty text has quotes."""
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
