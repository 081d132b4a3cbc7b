"""A schema of any database that SQLAlchemy reaches. It is sent nothing but `select *` of the built tables."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Self

import pyarrow as pa

from hdps_duck.errors import InputError, missing_extra
from hdps_duck.passwords import HIDDEN, PASSWORD_VARIABLE
from hdps_duck.sources.reader import RawTable, Request, read_relation
from hdps_duck.study.study import Study

try:
    import sqlalchemy
    from sqlalchemy.exc import NoSuchModuleError, SQLAlchemyError
except ImportError:
    raise missing_extra("warehouse.connection needs SQLAlchemy", "sqlalchemy") from None

_KEY = "warehouse.connection"
_BATCH_ROWS = 100_000


@dataclass(frozen=True)
class ConnectedSchema:
    database: sqlalchemy.Engine
    schema: str
    password: str

    @property
    def key(self) -> str:
        return f"warehouse.built_in ({self.schema})"

    def beside(self, ending: str) -> Self:
        return replace(self, schema=self.schema + ending)

    def read(self, table: str, request: Request) -> RawTable:
        everything = sqlalchemy.select(sqlalchemy.text("*"))
        query = everything.select_from(sqlalchemy.table(table, schema=self.schema))
        with self._naming(_KEY, f"Check the address. A password goes in the variable {PASSWORD_VARIABLE}."):
            connection = self.database.connect()
        remedy = "Check the schema's name, that you may read it, and that the whole build has passed."
        with connection, self._naming(f"{self.key}: {table}", remedy):
            rows = _as_arrow(connection.execution_options(yield_per=_BATCH_ROWS).execute(query))
        request.connection.register(name := "hdps_fetched", rows)
        raw = read_relation(request, name, table)
        return replace(raw, remove_copy=lambda: _forget(request, name))

    @contextmanager
    def _naming(self, place: str, remedy: str) -> Iterator[None]:
        try:
            yield
        except (SQLAlchemyError, pa.ArrowException) as error:
            said = str(getattr(error, "orig", error)).strip().partition("\n")[0]
            said = said.replace(self.password, HIDDEN) if self.password else said
            raise InputError(f"{place}: the database says: {said:.400} {remedy}") from None


def connected_schema(study: Study) -> ConnectedSchema:
    """It holds no connection between the reading of one table and the next."""
    password = os.environ.get(PASSWORD_VARIABLE, "")
    try:
        url = sqlalchemy.make_url(study.warehouse.connection or "").set(password=password or None)
        database = sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool)
    except (NoSuchModuleError, ImportError) as error:
        remedy = "Install the warehouse's SQLAlchemy dialect and its driver."
        raise InputError(f"{_KEY}: {error}. {remedy}") from None
    except (SQLAlchemyError, ValueError):
        raise InputError(f"{_KEY}: give a URL such as postgresql+psycopg://user@host/name.") from None
    return ConnectedSchema(database, study.warehouse.built_in or "", password)


def _as_arrow(result: sqlalchemy.CursorResult) -> pa.Table:
    """A batch in which a column is all null takes that column's type from the others."""
    names = list(result.keys())
    batches = [pa.table(list(map(pa.array, zip(*rows, strict=True))), names) for rows in result.partitions()]
    empty = pa.table([pa.nulls(0)] * len(names), names)
    return pa.concat_tables([empty, *batches], promote_options="permissive")


def _forget(request: Request, name: str) -> None:
    request.connection.unregister(name)
