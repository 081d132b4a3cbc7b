"""What the runner asks of a database. Each engine is one small adapter."""

from contextlib import AbstractContextManager
from typing import Protocol

import pyarrow as pa


class ModelError(RuntimeError):
    """The database refused a model or a query. The message names it."""


class Engine(Protocol):
    """A connection to the database in which the models run. `name` says in an error what was running."""

    dialect: str  # the prefix of its dispatch macros, as in dbt

    def relation(self, model: str) -> str:
        """What SQL calls a built model."""

    def create(self, model: str, sql: str, *, view: bool) -> None:
        """Build a model as a table or a view."""

    def fetch(self, name: str, sql: str) -> pa.Table:
        """The rows of a query."""

    def lend(self, name: str, table: pa.Table) -> AbstractContextManager[str]:
        """Let queries inside the block read a small table, under the name that it yields."""
