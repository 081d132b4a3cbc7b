"""Finishing a study from the models that dbt or the compiled scripts have built.

The last thing that such a build writes is the table hdps_seal, which says that every check passed and under
which settings. The models are read only if those settings give the same SQL as the study's, however they were
spelt: a default may be left out, and `{ref: x}` may stand for the table x.
"""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from hdps_duck import templates
from hdps_duck.errors import InputError
from hdps_duck.study import design
from hdps_duck.study.study import Study
from hdps_duck.warehouse.engines.engine import Engine, ModelError
from hdps_duck.warehouse.exported_vars import design_schemas, exported_variables
from hdps_duck.warehouse.own_models import file_digests, own_models
from hdps_duck.warehouse.runner import Runner
from hdps_duck.warehouse.samples import Warehouse, about_design
from hdps_duck.warehouse.variables import study_variables

_REBUILD = "Run the whole `dbt build`, or every compiled script, until it passes."
# These models only show the selection, so finishing a study never reads them.
_UNREAD = ("hdps_selected", "hdps_wide")


@contextmanager
def open_warehouse(study: Study, designs: Mapping[str, Study], engine: Engine) -> Iterator[Warehouse]:
    """The models of the schema `warehouse.built_in`. They must stay as they are until the block ends."""
    name = study.warehouse.built_in or ""
    first = _BuiltSchema(study, engine, name, engine.open_schema(name))
    seals = {first: _checked_seal(study, first)}
    warehouse = Warehouse(study, first, first.origin(seals[first]))
    for number, (entry, changed) in enumerate(designs.items(), 2):
        with about_design(entry):
            if seals[first]["build"] == "scripts":
                schema = _BuiltSchema(changed, engine, name, first.schema, f"hdps_seal_{number}")
            else:
                ending = f"_{design_schemas(study)[entry]}"
                remedy = f"Run `dbt build` with the vars of `hdps-duck dbt-vars --sensitivity {entry}` too."
                schema = _BuiltSchema(changed, engine, name + ending, first.schema + ending, remedy=remedy)
            seals[schema] = _checked_seal(changed, schema)
            warehouse.add_design(entry, changed, schema, schema.origin(seals[schema]))
    yield warehouse
    for schema, seal in seals.items():
        if schema.seal() != seal:
            raise InputError(f"{schema.key}: its tables were built again during this run. Run again.")


def _checked_seal(study: Study, schema: "_BuiltSchema") -> dict[str, Any]:
    """The seal of a schema, if its tables were built for this study."""
    seal = schema.seal()
    if problems := _differences(seal, schema.plan.variables, study_variables(study), schema.own):
        remedy = "Build them again from this study, or finish the study that they were built for."
        raise InputError(
            "\n".join([f"{schema.key}: its tables were built for other settings.", *problems, remedy])
        )
    schema.plan.tables = seal["tables"]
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
        """What hdps_seal holds. Its rows are the parts of one JSON text, each between angle brackets."""
        sql = self.engine.sql("all_rows", relation=self.relation(self._seal))
        try:
            rows = sorted(self.engine.fetch(self.key, sql).to_pylist(), key=lambda row: row["part"])
            return json.loads("".join(row["settings"][1:-1] for row in rows))
        except InputError:
            raise
        except (ModelError, ValueError, KeyError):
            problem = (
                f"it has no seal (the table {self._seal}), so no whole build has passed its checks there."
            )
            raise InputError(f"{self.key}: {problem} Check the schema's name. {self._remedy}") from None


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


# Comparing the build's settings with the study's


def _differences(
    seal: Mapping[str, Any],
    variables: Mapping[str, Any],
    defaults: Mapping[str, Any],
    own: Mapping[str, Path],
) -> list[str]:
    """A line for each setting that differs. `defaults` is the study with every setting filled in."""
    version = templates.call("hdps_version", "duckdb")
    if seal["version"] != version:
        return [f"They are from release {seal['version']} of hdps-duck, and this is {version}."]
    if problems := _other_files(seal["replaced"], own) + _other_schemas(seal["vars"], variables):
        return problems
    built, wanted = _without_schemas(seal["vars"]), _without_schemas(variables)
    if _models_sql(built, own) == _models_sql(wanted, own):
        return []
    blocks = {name: wanted.get(name) for name in (*built, "omop", "patients", "enrolment", "deaths")}
    lines = [
        f"{key}: {_shown(was)} in the build, but {_shown(now)} in the study."
        for key, was, now in _changes(built, blocks, defaults, ())
    ]
    return lines[:20] or ["The arms, outcomes or dimensions are in another order."]


def _other_files(built: Mapping[str, str], own: Mapping[str, Path]) -> list[str]:
    """The models that only one of the two replaces, or that they replace with different SQL."""
    wanted = file_digests(own)
    return [
        f"models.{name}: the build and the study do not use the same file for it."
        for name in templates.files("models")
        if name not in _UNREAD and wanted.get(name) != built.get(name)
    ]


def _other_schemas(built: Mapping[str, Any], wanted: Mapping[str, Any]) -> list[str]:
    """The sources that both give as `schema.table`, and differently."""
    return [
        f"{key}: {was} in the build, but {now} in the study."
        for key, was, now in _changes(built, wanted, {}, ())
        if key.endswith(".from")
        and all(isinstance(at, str) and "." in at for at in (was, now))
        and was.lower().split(".")[-2:] != now.lower().split(".")[-2:]
    ]


def _models_sql(variables: Mapping[str, Any], own: Mapping[str, Path]) -> list[str] | None:
    """The SQL of every model that finishing reads as it was built, or None if the vars are not valid."""
    given = {name: block for name, block in variables.items() if name != "id_type"}
    given["replaced_models"] = list(own)
    redone = templates.call("hdps_analysis_models", "duckdb")
    try:
        models = [
            templates.render(path, given)
            for name, path in templates.files("models").items()
            if name not in redone
        ]
    except InputError:
        return None
    return [model.sql for model in models if model.is_enabled]


def _without_schemas(variables: Mapping[str, Any]) -> dict[str, Any]:
    """The vars with each table known by its last name, since only dbt knows the schema behind a `ref`."""
    given = _with_last_names(variables)
    if omop := given.get("omop"):
        omop = {"from": omop} if isinstance(omop, str) or "source" in omop else omop
        places = {key: _last_name(omop.get(key)) for key in ("from", "vocabulary")}
        tables = {name: _last_name(place) or "none" for name, place in (omop.get("tables") or {}).items()}
        given["omop"] = omop | places | {"tables": tables}
        if definitions := omop.get("cohorts"):  # the seal holds each one's digest, and not its queries
            given["omop"]["cohorts"] = {name: own | {"queries": {}} for name, own in definitions.items()}
    return given


def _with_last_names(block: Any) -> Any:
    if not isinstance(block, Mapping):
        return block
    return {key: _last_name(item) if key == "from" else _with_last_names(item) for key, item in block.items()}


def _last_name(place: Any) -> str | None:
    place = next(iter(place.values())) if isinstance(place, Mapping) else place
    return place and str(place[-1] if isinstance(place, list) else place).rpartition(".")[2].lower()


def _changes(built: Any, wanted: Any, defaults: Any, path: tuple[str, ...]) -> Iterator[tuple[str, Any, Any]]:
    """The key, the built value and the wanted value of each setting that differs."""
    if isinstance(built, Mapping) and isinstance(wanted, Mapping):
        filled = defaults if isinstance(defaults, Mapping) else {}
        for key in {**built, **wanted}:
            yield from _changes(
                built.get(key), wanted.get(key, filled.get(key)), filled.get(key), (*path, key)
            )
    elif str(built) != str(wanted) and (built or wanted):
        yield ".".join(path), built, wanted


def _shown(value: Any) -> str:
    return "not set" if value is None else "set" if isinstance(value, Mapping) else f"{value!s:.80}"
