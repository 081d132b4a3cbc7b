"""Building models in an engine, each once and only when something reads it."""

from collections import ChainMap
from collections.abc import Collection, Mapping, MutableMapping
from pathlib import Path
from typing import Any

import pyarrow as pa

from hdps_duck.errors import InputError
from hdps_duck.progress import log
from hdps_duck.templates import Rendered, checks_after, files, render
from hdps_duck.warehouse.engines.engine import Engine
from hdps_duck.warehouse.own_models import checking_own, refuse_cycle


class Runner:
    """What `dbt build` does for these models.

    `origins` names the file behind each key of the study, and `own` holds the user's replacements of models.
    """

    def __init__(
        self,
        engine: Engine,
        variables: MutableMapping[str, Any],
        origins: Mapping[str, str],
        own: Mapping[str, Path] | None = None,
    ) -> None:
        self.engine = engine
        self.variables = variables
        self.origins = origins
        self.own = own or {}
        self.models = files("models") | dict(self.own)
        self.built: set[str] = set()
        self.views: set[str] = set()
        self.empty: set[str] = set()  # Later models leave out their joins to these.

    def build(self, *models: str) -> None:
        """Build models after those that they read, and run each check as soon as it can run."""
        for model in models:
            if model not in self.built:
                rendered = self._render(self.models[model])
                if model in self.own:
                    refuse_cycle(model, lambda name: self._render(self.models[name]).refs)
                self.build(*rendered.refs)
                if self.empty.intersection(rendered.refs):
                    rendered = self._render(self.models[model])
                if model not in self.built:  # A check of one of those may have needed this model.
                    self._create(model, rendered)

    def _create(self, model: str, rendered: Rendered) -> None:
        if rendered.config.get("materialized") == "view":
            self.views.add(model)
        with checking_own(
            model, self.own, ChainMap({"replaced_models": list(self.own)}, self.variables), self.engine
        ):
            self.engine.create(model, rendered.sql, view=model in self.views)
        self.built.add(model)
        if rendered.config.get("meta", {}).get("is_often_empty") and not self._has_rows(model):
            self.empty.add(model)
        self._check_after(model)

    def build_all(self) -> None:
        """Build every model that this study enables."""
        self.build_used(*self.models)

    def build_used(self, *models: str) -> None:
        """Build those of the models that this study enables."""
        self.build(*(name for name in models if self._render(self.models[name]).is_enabled))

    def query(self, name: str, /, inline: Collection[str] = (), **variables: Any) -> pa.Table:
        """Run a file of sql/queries. Models in `inline` are computed afresh inside it, with its vars."""
        rendered = with_models(
            files("queries")[name],
            inline,
            ChainMap(variables, {"replaced_models": list(self.own)}, self.variables),
            self.engine,
            self.models,
        )
        self.build(*rendered.refs)
        return self.engine.fetch(", ".join(inline) or name, rendered.sql)

    def _render(self, path: Path) -> Rendered:
        variables = ChainMap({"empty_models": self.empty, "replaced_models": list(self.own)}, self.variables)
        return render(path, variables, self.engine.dialect, self.engine.relation)

    def _has_rows(self, model: str) -> bool:
        return bool(self.query("any_row", model=model))

    def _check_after(self, model: str) -> None:
        problems = [problem for check in checks_after(model) for problem in self._problems(check)]
        if problems:
            raise InputError("\n".join(problems))

    def _problems(self, check: Path) -> list[str]:
        rendered = self._render(check)
        if not rendered.config.get("enabled", True):
            return []
        only_if = rendered.config["meta"].get("only_if")
        if only_if and not self._has_rows(only_if):
            return []
        self.build(*rendered.refs)
        rows = self.engine.fetch(check.stem, rendered.sql).to_pylist()
        problems = sorted(
            f"{self.origins.get(row['study_key'], row['study_key'])}: {row['problem']}" for row in rows
        )
        if rendered.config.get("severity") != "warn":
            return problems
        for problem in problems:
            log.warning("%s", problem)
        return []


def with_models(
    path: Path,
    inline: Collection[str],
    variables: Mapping[str, Any],
    engine: Engine,
    models_at: Mapping[str, Path] | None = None,
) -> Rendered:
    """A query with the `inline` models, which are given in order, as its common table expressions."""

    def relation(model: str) -> str:
        return f"{model}_inline" if model in inline else engine.relation(model)

    paths = [*((models_at or files("models"))[model] for model in inline), path]
    *models, query = [render(path, variables, engine.dialect, relation) for path in paths]
    if not inline:
        return query
    named = {relation(name): model.sql for name, model in zip(inline, models, strict=True)}
    sql = render(files("queries")["inline"], {"models": named, "query": query.sql}).sql
    return Rendered(sql, [ref for part in [*models, query] for ref in part.refs if ref not in inline])
