"""Reading the models that dbt or the compiled scripts built, if their seal shows them to be this study's."""

import json
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import pandas as pd
import pyarrow as pa

from hdps_duck.errors import InputError
from hdps_duck.study import design
from hdps_duck.study.study import Study
from hdps_duck.templates import call, files, render
from hdps_duck.warehouse.engines.engine import Engine, ModelError
from hdps_duck.warehouse.exported_vars import exported_variables
from hdps_duck.warehouse.own_models import own_models
from hdps_duck.warehouse.runner import Runner
from hdps_duck.warehouse.samples import Warehouse
from hdps_duck.warehouse.seal import differences
from hdps_duck.warehouse.variables import study_variables

_REBUILD = "Run the whole `dbt build`, or every compiled script, until it passes."


class Prebuilt:
    """An `Engine` whose models are the tables of one schema. It never writes there."""

    def __init__(self, engine: Engine, schema: str, catalog: str = "") -> None:
        self._engine, self.dialect = engine, engine.dialect
        self._schema = ".".join(filter(None, (catalog, schema)))
        self.key = f"warehouse.built_in ({schema})"

    def relation(self, model: str) -> str:
        return call("hdps_relation", self.dialect, f"{self._schema}.{model}")

    def create(self, model: str, sql: str, *, view: bool) -> None:
        raise InputError(f"{self.key}: it has no table {model}. {_REBUILD}")

    def fetch(self, name: str, sql: str) -> pa.Table:
        try:
            return self._engine.fetch(name, sql)
        except ModelError as error:
            raise InputError(f"{self.key}: {str(error).splitlines()[0]} {_REBUILD}") from None

    def lend(self, name: str, table: pa.Table) -> AbstractContextManager[str]:
        return self._engine.lend(name, table)

    def seal(self) -> dict[str, Any]:
        given = {"relation": self.relation("hdps_seal")}
        sql = render(files("engines/server")["rows"], given, self.dialect).sql
        try:
            rows = sorted(self._engine.fetch(self.key, sql).to_pylist(), key=lambda row: row["part"])
            return json.loads("".join(row["settings"][1:-1] for row in rows))
        except (ModelError, ValueError, KeyError) as error:
            if isinstance(error, InputError):
                raise
            problem = "it has no seal (the table hdps_seal), so no whole build has passed its checks there."
            raise InputError(f"{self.key}: {problem} Check the schema's name. {_REBUILD}") from None


@contextmanager
def open_prebuilt(study: Study, engine: Prebuilt) -> Iterator[Warehouse]:
    """The seal is read again at the end, in case a new build began meanwhile."""
    seal, own, variables = engine.seal(), own_models(study), exported_variables(study)
    if problems := differences(seal, variables, study_variables(study), own):
        remedy = "Build them again from this study, or finish the study that they were built for."
        raise InputError(
            "\n".join([f"{engine.key}: its tables were built for other settings.", *problems, remedy])
        )
    runner = Runner(engine, variables, {}, own)
    runner.built.update(runner.models)
    _refuse_numbers_as_text(study, runner)
    yield Warehouse(study, runner, _fingerprints(study, seal))
    if engine.seal() != seal:
        raise InputError(f"{engine.key}: its tables were built again during this run. Run again.")


def _fingerprints(study: Study, seal: Mapping[str, Any]) -> dict[str, str]:
    return {"warehouse.built_in": f"schema {study.warehouse.built_in}, build {seal['build']}"}


def _refuse_numbers_as_text(study: Study, runner: Runner) -> None:
    """A run on the sources reads such a column as numbers, but here it would become categories."""
    named = set(design.own_covariates(study)) & set(study.cohort.covariates) - set(study.cohort.categorical)
    table = runner.query("predefined", target_key=1) if named else pa.table({})
    for name in named.intersection(table.column_names):
        if pa.types.is_string(table[name].type) or pa.types.is_large_string(table[name].type):
            levels = table[name].unique().drop_null().to_pandas()
            if len(levels) > 2 and pd.to_numeric(levels, errors="coerce").notna().all():
                remedy = "Cast it to a number in the source, or list it under `categorical`."
                raise InputError(f"cohort.covariates: the column {name} holds numbers as text. {remedy}")
