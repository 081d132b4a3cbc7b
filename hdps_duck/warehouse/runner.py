"""Carrying out a study's plan in an engine, as `dbt build` would, and querying the models that it built."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import pyarrow as pa

from hdps_duck import templates
from hdps_duck.errors import InputError
from hdps_duck.progress import log
from hdps_duck.registry import on_first_use
from hdps_duck.warehouse.engines.engine import Engine
from hdps_duck.warehouse.plan import AllChecked, Check, Model, Plan, Step

_create_own = on_first_use("hdps_duck.warehouse.own_models:create_own")


class Runner:
    """Builds each model once, and only when something reads it.

    `variables` are those that the engine's `stage` returned. `own` has the file of each model that the user
    replaces, and `origins` says how a message names the input behind each key of the study.
    """

    def __init__(
        self,
        engine: Engine,
        variables: Mapping[str, Any],
        own: Mapping[str, Path],
        origins: Mapping[str, str],
    ) -> None:
        self.engine = engine
        self.own = own
        self.plan = Plan(variables, engine.dialect, self.relation, own, self._has_rows)
        self.created: list[Model] = []
        self._origins = origins
        self._is_staged = True

    def reuse(self, models: Iterable[str]) -> None:
        """Start from the models of an earlier run. The inputs are staged only if a further one is needed."""
        self.plan.built.update(models)
        self._is_staged = False

    def build(self, *models: str) -> None:
        """Build those of the models that the study uses, with all that they read, and check the data."""
        if not self._is_staged and not self.plan.built.issuperset(models):
            self.plan.use(self.engine.stage())
            self._is_staged = True
        self._carry_out(self.plan.steps(models))

    def build_all(self) -> None:
        """Build every model that the study uses."""
        self.build(*self.plan.files)

    def query(self, name: str, /, inline: Collection[str] = (), **variables: Any) -> pa.Table:
        """Run a file of sql/queries. The models in `inline` are computed afresh inside it, with its vars."""
        rendered = self.plan.render(templates.files("queries")[name], inline, **variables)
        self.build(*rendered.refs)
        return self.fetch(", ".join(inline) or name, rendered.sql)

    def lend(self, name: str, table: pa.Table) -> AbstractContextManager[str]:
        """Let queries inside the block read a table of this process, under the name that it yields."""
        return self.engine.lend(name, table)

    def relation(self, model: str) -> str:
        return self.engine.relation(model)

    def fetch(self, name: str, sql: str) -> pa.Table:
        return self.engine.fetch(name, sql)

    def _carry_out(self, steps: Iterable[Step]) -> None:
        problems: dict[str, list[str]] = defaultdict(list)
        for step in steps:
            match step:
                case Model():
                    self._create(step)
                case Check() if step.is_warning:
                    for problem in self._findings(step):
                        log.warning("%s", problem)
                case Check():
                    problems[step.after] += self._findings(step)
                case AllChecked() if problems[step.model]:
                    raise InputError("\n".join(problems[step.model]))

    def _create(self, model: Model) -> None:
        if model.name in self.own:
            _create_own(model, self.plan, self.engine)
        else:
            self.engine.create(model.name, model.rendered.sql, view=model.rendered.is_view)
        self.created.append(model)

    def _findings(self, check: Check) -> list[str]:
        rows = self.fetch(check.name, check.rendered.sql).to_pylist()
        return sorted(
            f"{self._origins.get(row['study_key'], row['study_key'])}: {row['problem']}" for row in rows
        )

    def _has_rows(self, model: str) -> bool:
        return len(self.fetch(model, self.engine.sql("any_row", relation=self.relation(model)))) > 0
