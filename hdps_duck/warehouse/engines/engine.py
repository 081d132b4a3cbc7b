"""What a run asks of the database in which the models are built.

Each engine is one file in this folder, and is named in `registry.ENGINES`.
"""

from abc import ABC, abstractmethod
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any, Self

import pyarrow as pa

from hdps_duck import templates
from hdps_duck.sources.staging import Staged
from hdps_duck.study.study import Study

COMMON_STATEMENTS = "engines/common"


def is_event_scan(table: str) -> bool:
    """Whether a table is that of the model which reads every record, for which an engine may tune itself."""
    return table.startswith("hdps_code_counts")


class ModelError(RuntimeError):
    """The database refused a model or a query. The message names it."""


class Engine(ABC):
    """A connection to a database, for one study. A parameter `name` says in an error what was running."""

    dialect: str  # the prefix of its macros in sql/macros/dialect, which is the name of its dbt adapter
    statements = COMMON_STATEMENTS  # its own file of statements under sql/
    keeps_models = False  # whether the models stay in the database after the run, so that all are wanted

    @classmethod
    @abstractmethod
    def open(
        cls, study: Study, work_folder: Path | None, private: Path | None
    ) -> AbstractContextManager[Self]:
        """Connect for the length of a block, and tidy up after it.

        Patient data may be written only into `private`, which is removed afterwards, or into `work_folder` if
        they are to be kept. Either is None if the run has no such folder.
        """

    @abstractmethod
    def stage(self, study: Study, staged: Staged) -> dict[str, Any]:
        """Make a study's tables readable by the models, and return the vars that name them.

        It is called for the engine's own study, and then for each design that a sensitivity analysis has.
        """

    @abstractmethod
    def create(self, model: str, sql: str, *, view: bool) -> None:
        """Build a model as a table or a view."""

    @abstractmethod
    def fetch(self, name: str, sql: str) -> pa.Table:
        """The rows of a query, in the order of its `order by`."""

    @abstractmethod
    def lend(self, name: str, table: pa.Table) -> AbstractContextManager[str]:
        """Let queries inside the block read a table of this process, under the name that it yields."""

    def relation(self, model: str) -> str:
        """What SQL calls a built model."""
        return model

    def snapshot(self) -> AbstractContextManager[None]:
        """Let every model in the block see the sources as they were at its start, if the engine can."""
        return nullcontext()

    def open_schema(self, schema: str) -> str:
        """Make a schema of the study's `database` readable, and return its full name."""
        return schema

    def fingerprints(self) -> dict[str, str]:
        """What a result records, by key, about the staged inputs that are not files."""
        return {}

    def sql(self, statement: str, /, **arguments: Any) -> str:
        """A statement of the engine's own file, or else of sql/engines/common.sql."""
        is_own = hasattr(templates.statements_of(self.statements), statement)
        file = self.statements if is_own else COMMON_STATEMENTS
        return templates.statement(file, statement, self.dialect, **arguments)
