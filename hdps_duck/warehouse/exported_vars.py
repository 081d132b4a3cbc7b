"""A study as the vars of a build that runs elsewhere: under dbt, or as compiled scripts.

Such a build has no staging, so each `from` names a table of the warehouse, and whatever a run would find
out by looking at the data has to be written in the study.
"""

import re
from collections.abc import Callable, Mapping
from contextlib import closing
from functools import partial, reduce
from operator import getitem
from pathlib import PurePosixPath
from typing import Any

from pydantic import BaseModel

from hdps_duck.errors import InputError
from hdps_duck.names import safe_names
from hdps_duck.sources.inputs import Input, inputs
from hdps_duck.sources.omop import absent_tables, omop_inputs
from hdps_duck.sources.paths import file_format, find_files, resolve
from hdps_duck.sources.table import column_names
from hdps_duck.sources.unnamed_columns import with_units, with_wide_columns
from hdps_duck.study.source import VOUCHING, FileSettings, Omop, Source
from hdps_duck.study.study import Study
from hdps_duck.warehouse.engines.duckdb import DuckDB
from hdps_duck.warehouse.variables import study_variables

_DATA_BLOCKS = ("omop", "patients", "enrolment", "deaths", "cohort", "outcomes", "dimensions")
_ANALYSIS = (
    *("top_codes", "min_patients", "cutoffs", "zero_cell", "ranking", "invert_rr_cd", "k"),
    *("drop_instruments", "instrument_exposure", "instrument_outcome", "shared_score"),
)
_WIDE = "wide: a pattern needs a look at the table. List its columns in full."
_UNIT = (
    "unit: quantiles, thresholds and means are taken within a unit. "
    "Name the table's column as `unit`, or write `unit: none`."
)
Place = Callable[[Input, str], Any]  # the `from` of an input, given the name of the table that holds it


def exported_variables(study: Study, place: Place = lambda _, table: table) -> dict[str, Any]:
    """The settings that the models read, with each `from` naming a table."""
    _refuse_silence_about_dates(study)
    _refuse_computed_columns(study)
    with closing(DuckDB(study)) as local:
        study = with_wide_columns(study, partial(_file_columns, study, local, _WIDE))
        study = with_units(study, partial(_file_columns, study, local, _UNIT))
    whole = study_variables(study)
    blocks = {name: _as_written(getattr(study, name), whole[name]) for name in _DATA_BLOCKS}
    for name, outcome in study.outcomes.items():
        if outcome.follow_up:  # merged with the cohort's already
            blocks["outcomes"][name]["follow_up"] = whole["outcomes"][name]["follow_up"]
    for item in inputs(study):
        table = _table_name(item.source.from_, item.path[-1], study)
        reduce(getitem, item.path, blocks)["from"] = place(item, table)
    if study.omop:
        blocks["omop"] |= _cdm_places(study, study.omop, whole, place)
    blocks["analysis"] = {name: whole["analysis"][name] for name in _ANALYSIS}
    if study.risk_score:
        blocks["risk_score"] = {name: whole["risk_score"][name] for name in ("top_codes", "k")}
    if study.warehouse.wide_columns:
        blocks["warehouse"] = {"wide_columns": study.warehouse.wide_columns}
    blocks["id_type"] = study.warehouse.id_type or ("integer" if _reads_only_a_cdm(study) else "text")
    return {name: block for name, block in blocks.items() if block is not None}


def dbt_variables(study: Study, *, by_name: bool = False) -> dict[str, Any]:
    """The vars for dbt. `schema.table` becomes a source and any other name a model, unless `by_name`."""

    def place(_: Input | None, table: str) -> Any:
        schema, _dot, name = table.rpartition(".")
        if by_name:
            return table
        return {"source": [schema.rpartition(".")[2], name]} if schema else {"ref": name}

    given = exported_variables(study, place)
    for key in ("from", "vocabulary") if study.omop and not by_name else ():
        if given["omop"].get(key):
            given["omop"][key] = {"source": given["omop"][key].rpartition(".")[2]}
    return given


def design_schemas(study: Study) -> dict[str, str]:
    """For each sensitivity analysis that changes the design, how the name of its schema ends under dbt."""
    names = [name for name, entry in study.sensitivity.items() if entry.changes_design]
    return {name: safe.lower() for name, safe in zip(names, safe_names(names), strict=True)}


def design_variables(study: Study, name: str, *, by_name: bool = False) -> dict[str, Any]:
    """The vars with which dbt builds one of those designs, in a schema of its own."""
    if name not in (schemas := design_schemas(study)):
        known = f"These do: {', '.join(schemas)}." if schemas else "None does, so one build serves them all."
        raise InputError(
            f"--sensitivity: {name!r} is no sensitivity analysis that changes the design. {known}"
        )
    return dbt_variables(study.designs()[name], by_name=by_name) | {"hdps_design": schemas[name]}


def _table_name(given: Any, fallback: str, study: Study) -> str:
    """The table that a `from` stands for. For a file it has the file's name, and for a frame `fallback`."""
    if not isinstance(given, str):
        return fallback
    path = PurePosixPath(given.replace("\\", "/"))
    if not (len(path.parts) > 1 or file_format(study.folder / path.name) or find_files(given, study.folder)):
        return given
    stems = (re.split(r"[.*?\[]", part)[0].strip("_- ") for part in reversed(path.parts))
    return next(filter(None, stems), fallback)


def _reads_only_a_cdm(study: Study) -> bool:
    """Whether the cohort and every dimension come from an OMOP CDM, whose ids are integers."""
    return bool(study.omop and study.cohort.arms and all(each.domain for each in study.dimensions.values()))


def _refuse_silence_about_dates(study: Study) -> None:
    """A run looks for a forgotten column of dates. dbt and the scripts cannot, so the study must say."""
    problems = [
        f"dimensions.{name}: it has no `date`, so records from after the index date would count, "
        "and dbt and compiled scripts cannot look for them. "
        "Write `date: COLUMN`, or `date: none` if every record should count."
        for name, dimension in study.dimensions.items()
        if not ("date" in dimension.model_fields_set or dimension.domain or dimension.wide)
    ]
    if problems:
        raise InputError("\n".join(problems))


def _refuse_computed_columns(study: Study) -> None:
    problems = [
        f"{item.key}: dbt and compiled scripts read tables as they are. "
        f"Add {', '.join(item.source.computed)} in a view, name that under `from`, and remove `computed`."
        for item in inputs(study)
        if item.source.computed
    ]
    if problems:
        raise InputError("\n".join(problems))


def _cdm_places(study: Study, omop: Omop, whole: Mapping[str, Any], place: Place) -> dict[str, Any]:
    """Where the CDM's tables are. A folder stands for a schema of its name that has just those tables."""
    schema, vocabulary = (at and _table_name(at, "cdm", study) for at in (omop.from_, omop.vocabulary))
    if omop.from_ and not (path := resolve(omop.from_, study.folder)).is_dir():
        tables = {name: _cdm_table(study, name, given, place) for name, given in omop.tables.items()}
        return {"from": "main" if path.is_file() else schema, "vocabulary": vocabulary, "tables": tables}
    tables = {**absent_tables(omop)}
    for item in omop_inputs(study, whole, []):
        name = item.path[-1]
        home = vocabulary if vocabulary and name.startswith("concept") else schema or "cdm"
        table = _table_name(item.source.from_, name, study) if name in omop.tables else f"{home}.{name}"
        tables[name] = place(item, table)
    return {"from": None, "vocabulary": None, "tables": tables}


def _cdm_table(study: Study, name: str, given: Any, place: Place) -> Any:
    """The `from` of one entry of `omop.tables`."""
    source = Source.model_validate({"from": given})
    if source.from_ is None:
        return "none"
    return place(Input(("omop", "tables", name), source, {}), _table_name(source.from_, name, study))


def _file_columns(study: Study, local: DuckDB, problem: str, source: Source, key: str) -> list[str]:
    """The columns of a file. Those of a warehouse's table cannot be seen from here, so it gets `problem`."""
    if isinstance(source.from_, str) and not find_files(source.from_, study.folder):
        raise InputError(f"{key}.{problem}")
    return column_names(local.connection, source, folder=study.folder, key=key)


def _as_written(given: Any, value: Any) -> Any:
    """The vars of a block that the user wrote. The macros have the same defaults, and read no files."""
    if isinstance(given, BaseModel):
        fields = {field.alias or name: name for name, field in type(given).model_fields.items()}
        return {
            key: _as_written(getattr(given, name), value[key])
            for key, name in fields.items()
            if (name in VOUCHING or name not in FileSettings.model_fields)
            and (name in given.model_fields_set or (name == "concepts" and value[key]))
        }
    if isinstance(given, dict):
        return {key: _as_written(item, value[key]) for key, item in given.items()}
    if isinstance(given, list | tuple) and isinstance(value, list) and len(given) == len(value):
        return [_as_written(*pair) for pair in zip(given, value, strict=True)]
    return value.isoformat() if hasattr(value, "isoformat") else value
