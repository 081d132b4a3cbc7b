"""Finishing a study from the models that dbt or the compiled scripts have built.

The last thing that such a build writes is the table hdps_seal, which says that every check passed and under
which settings. The models are read only if those are the study's: in place, if an engine reaches them, and
otherwise from copies.
"""

import json
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from hashlib import sha256
from typing import Any, cast

import pandas as pd
import pyarrow as pa

from hdps_duck import templates
from hdps_duck.errors import InputError
from hdps_duck.progress import stage
from hdps_duck.registry import on_first_use
from hdps_duck.study import design
from hdps_duck.study.study import Study
from hdps_duck.warehouse.copies import Copier, Place
from hdps_duck.warehouse.engines.duckdb import DuckDB
from hdps_duck.warehouse.engines.engine import Engine, ModelError
from hdps_duck.warehouse.exported_files import exported_files
from hdps_duck.warehouse.exported_vars import design_schemas, exported_variables
from hdps_duck.warehouse.own_models import own_models
from hdps_duck.warehouse.runner import Runner
from hdps_duck.warehouse.samples import Warehouse, about_design
from hdps_duck.warehouse.sealed_settings import differences
from hdps_duck.warehouse.variables import study_variables

_REBUILD = "Run the whole `dbt build`, or every compiled script, until it passes."

_connected_schema = on_first_use("hdps_duck.warehouse.connection:connected_schema")


@contextmanager
def open_warehouse(study: Study, designs: Mapping[str, Study], engine: Engine) -> Iterator[Warehouse]:
    """The models that the study's `warehouse` names. Unless copied, they must stay until the block ends."""
    first = _first_schema(study, engine)
    seals = {first: _checked_seal(study, first)}
    warehouse = Warehouse(study, first, first.origin(seals[first]))
    for number, (entry, changed) in enumerate(designs.items(), 2):
        with about_design(entry):
            if seals[first]["build"] == "scripts":
                schema = first.beside(changed, "", f"hdps_seal_{number}", _REBUILD)
            else:
                remedy = f"Run `dbt build` with the vars of `hdps-duck dbt-vars --sensitivity {entry}` too."
                schema = first.beside(changed, f"_{design_schemas(study)[entry]}", "hdps_seal", remedy)
            seals[schema] = _checked_seal(changed, schema)
            warehouse.add_design(entry, changed, schema, schema.origin(seals[schema]))
    yield warehouse
    for schema, seal in seals.items():
        if schema.seal() != seal:
            raise InputError(f"{schema.key}: its tables were built again during this run. Run again.")


def _first_schema(study: Study, engine: Engine) -> "_BuiltSchema":
    if study.warehouse.is_copied:
        kind = exported_files if study.warehouse.exported_to else _connected_schema
        return _CopiedSchema(study, engine, kind(study), "hdps_handed_over", set())
    name = study.warehouse.built_in or ""
    return _BuiltSchema(study, engine, name, engine.open_schema(name))


def _checked_seal(study: Study, schema: "_BuiltSchema") -> dict[str, Any]:
    """The seal of a schema, if its tables were built for this study."""
    seal = schema.seal()
    if problems := differences(seal, schema.plan.variables, study_variables(study), schema.own):
        remedy = "Build them again from this study, or finish the study that they were built for."
        raise InputError(
            "\n".join([f"{schema.key}: its tables were built for other settings.", *problems, remedy])
        )
    schema.open_models(seal)
    _refuse_numbers_as_text(study, schema)
    return seal


class _BuiltSchema(Runner):
    """A runner for which every model exists already, so that it only reads."""

    def __init__(
        self,
        study: Study,
        engine: Engine,
        name: str,
        schema: str,
        seal: str = "hdps_seal",
        remedy: str = _REBUILD,
    ) -> None:
        """`name` is the schema's as the user knows it, and `schema` is its full name."""
        self.key, self.schema = f"warehouse.built_in ({name})", schema
        self._name, self._seal, self._remedy = name, seal, remedy
        super().__init__(engine, study, own_models(study))
        self.reuse(self.plan.files, exported_variables(study))

    def beside(self, design: Study, ending: str, seal: str, remedy: str) -> "_BuiltSchema":
        """That of a changed design, whose name has this further ending."""
        return _BuiltSchema(design, self.engine, self._name + ending, self.schema + ending, seal, remedy)

    def open_models(self, seal: Mapping[str, Any]) -> None:
        self.plan.tables = seal["tables"]

    def origin(self, seal: Mapping[str, Any]) -> dict[str, str]:
        """What a result records in place of the fingerprints of its inputs."""
        return {"warehouse.built_in": f"schema {self._name}, build {seal['build']}"}

    def relation(self, table: str) -> str:
        return templates.call("hdps_relation", self.engine.dialect, f"{self.schema}.{table}")

    def fetch(self, name: str, sql: str) -> pa.Table:
        try:
            return self.engine.fetch(name, sql)
        except ModelError as error:
            raise InputError(f"{self.key}: {str(error).splitlines()[0]} {_REBUILD}") from None

    def seal(self) -> dict[str, Any]:
        """What hdps_seal holds. Its rows are checksums, and the parts of one JSON text in angle brackets."""
        sql = self.engine.sql("all_rows", relation=self.relation(self._seal))
        try:
            rows = sorted(self.engine.fetch(self.key, sql).to_pylist(), key=lambda row: row["part"])
            seal = json.loads("".join(row["settings"][1:-1] for row in rows if row["part"]))
            return seal | {"checksums": {row["settings"]: row for row in rows if not row["part"]}}
        except InputError:
            raise
        except (ModelError, ValueError, KeyError, TypeError):
            raise InputError(f"{self.key}: {self._without_seal()} {self._remedy}") from None

    def _without_seal(self) -> str:
        return (
            f"it has no seal (the table {self._seal}), so no whole build has passed its checks there. "
            "Check the schema's name."
        )


class _CopiedSchema(_BuiltSchema):
    """A schema of DuckDB, into which the tables that finishing reads are copied from some place."""

    def __init__(
        self,
        study: Study,
        engine: Engine,
        place: Place,
        schema: str,
        copied: set[str],
        seal: str = "hdps_seal",
        remedy: str = _REBUILD,
    ) -> None:
        super().__init__(study, engine, "", schema, seal, remedy)
        self.key, self._copied = place.key, copied
        self._copier = Copier(cast(DuckDB, engine), place, self.relation)
        self._copier.engine.connection.execute(engine.sql("create_schema", schema=schema))
        self._copier.copy_seal(seal)

    def beside(self, design: Study, ending: str, seal: str, remedy: str) -> "_CopiedSchema":
        place = self._copier.place.beside(ending) if ending else self._copier.place
        return _CopiedSchema(design, self.engine, place, self.schema + ending, self._copied, seal, remedy)

    def open_models(self, seal: Mapping[str, Any]) -> None:
        super().open_models(seal)
        with stage("Reading the data"):
            self._copier.copy_models(self.plan, seal, self._copied)

    def origin(self, seal: Mapping[str, Any]) -> dict[str, str]:
        totals = sorted(
            (model, row["row_count"], row["whole_total"]) for model, row in seal["checksums"].items()
        )
        digest = sha256(json.dumps(totals).encode()).hexdigest()[:16]
        return {"warehouse.built_in": f"a copy of build {seal['build']}, with the checksums {digest}"}

    def query(self, name: str, /, inline: Collection[str] = (), **variables: Any) -> pa.Table:
        read = self.plan.render(templates.files("queries")[name], inline, **variables).refs
        if absent := [model for model in read if self.plan.relation(model) not in self._copied]:
            raise InputError(
                f"{self.key}: {absent[0]} is not among the tables that are copied. Read it in the warehouse."
            )
        return super().query(name, inline, **variables)

    def _without_seal(self) -> str:
        return f"{self._seal} is empty or partial. Export it again, and look for a check that failed."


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
