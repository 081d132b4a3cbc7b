"""Carrying out a study's plan in an engine, as `dbt build` would, and querying the models that it built."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa

from hdps_duck import templates
from hdps_duck.errors import InputError
from hdps_duck.progress import log
from hdps_duck.registry import on_first_use
from hdps_duck.sources import inputs
from hdps_duck.sources.staging import Staged
from hdps_duck.study.study import Study
from hdps_duck.warehouse.engines.engine import Engine
from hdps_duck.warehouse.plan import AllChecked, Check, Model, Plan, Step

_create_own = on_first_use("hdps_duck.warehouse.own_models:create_own")


class Runner:
    """Builds each model once, and only when something reads it.

    `own` has the file of each model that the user replaces. The runner of a changed design has the `earlier`
    ones, whose tables and staged inputs it shares.
    """

    def __init__(
        self,
        engine: Engine,
        study: Study,
        own: Mapping[str, Path],
        earlier: Sequence["Runner"] = (),
    ) -> None:
        self.engine = engine
        self.own = own
        self.plan: Plan = Plan({}, engine.dialect, self.relation, own, self, [each.plan for each in earlier])
        self.created: list[Model] = []
        self._study = study
        self._staged: Staged = earlier[0]._staged if earlier else Staged()
        self._is_staged = False

    @property
    def is_local(self) -> bool:
        return self.engine.dialect == "duckdb"

    def stage(self) -> None:
        """Make the study's inputs readable, unless they are already."""
        if not self._is_staged:
            self.plan.use(self.engine.stage(self._study, self._staged))
            self._is_staged = True

    def reuse(self, models: Iterable[str], variables: Mapping[str, Any]) -> None:
        """Start from models that exist. The inputs are staged only if a further one is needed."""
        self.plan.built.update(models)
        self.plan.use(variables)

    def build(self, *models: str) -> None:
        """Build those of the models that the study uses, with all that they read, and check the data."""
        if not self.plan.built.issuperset(models):
            self.stage()
        self._carry_out(self.plan.steps(models))

    def build_all(self) -> None:
        """Build every model that the study uses."""
        self.build(*self.plan.files)

    def query(self, name: str, /, inline: Collection[str] = (), **variables: Any) -> pa.Table:
        """Run a file of sql/queries. The models in `inline` are computed afresh inside it, with its vars."""
        render = partial(self.plan.render, templates.files("queries")[name], inline, **variables)
        if not self.plan.built.issuperset((rendered := render()).refs):
            self.build(*rendered.refs)
            rendered = render()  # only now is it known which table each of those models has
        return self.fetch(", ".join(inline) or name, rendered.sql)

    def lend(self, name: str, table: pa.Table) -> AbstractContextManager[str]:
        """Let queries inside the block read a table of this process, under the name that it yields."""
        return self.engine.lend(name, table)

    def relation(self, table: str) -> str:
        return self.engine.relation(table)

    def fetch(self, name: str, sql: str) -> pa.Table:
        return self.engine.fetch(name, sql)

    def has_rows(self, table: str) -> bool:
        return len(self.fetch(table, self.engine.sql("any_row", relation=self.relation(table)))) > 0

    def have_same_rows(self, first: str, second: str) -> bool:
        relations = {"first": self.relation(first), "second": self.relation(second)}
        queries = (self.engine.sql("all_rows", relation=relation) for relation in relations.values())
        ours, theirs = (self.fetch(second, self.engine.sql("no_rows", sql=sql)).schema for sql in queries)
        return ours == theirs and not self.fetch(second, self.engine.sql("other_rows", **relations))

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
            self.engine.create(model.table, model.rendered.sql, view=model.rendered.is_view)
        self.created.append(model)

    def _findings(self, check: Check) -> list[str]:
        rows = self.fetch(check.name, check.rendered.sql).to_pylist()
        origins = inputs.origins(self._study) if rows else {}
        return sorted(f"{origins.get(row['study_key'], row['study_key'])}: {row['problem']}" for row in rows)
