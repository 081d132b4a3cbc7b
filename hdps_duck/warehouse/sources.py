"""The user's tables: staged in DuckDB, and named in the vars that the models read."""

from collections import UserDict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, reduce
from operator import getitem
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from hdps_duck.study import design
from hdps_duck.study.source import Source
from hdps_duck.study.study import Study
from hdps_duck.warehouse.engines.duckdb import DuckDB
from hdps_duck.warehouse.files.database import attach
from hdps_duck.warehouse.files.stage import Kind, fingerprint, stage_table
from hdps_duck.warehouse.ranking import score_settings

_TEXT = "VARCHAR"


@dataclass(frozen=True)
class Input:
    """One block of the study with a `from`, and the columns that the models read of it."""

    path: tuple[str, ...]
    source: Source
    columns: Mapping[str, Kind]

    @property
    def key(self) -> str:
        return ".".join(self.path)

    @property
    def origin(self) -> str:
        """How a message names it."""
        return f"{self.key} ({self.source.from_})" if isinstance(self.source.from_, str | Path) else self.key


class StagedVariables(UserDict[str, Any]):
    """The vars of `stage`, which runs when one is first read: a rerun may never need the inputs."""

    def __init__(self, study: Study, engine: DuckDB) -> None:
        self._study = study
        self._engine = engine

    @cached_property
    def data(self) -> dict[str, Any]:  # type: ignore[override]
        return stage(self._study, self._engine)


def inputs(study: Study) -> Iterator[Input]:
    """Every table that the study reads, the cohort first."""
    cohort = study.cohort
    yield _input(("cohort",), cohort, design.cohort_columns(study))
    for name, dimension in study.dimensions.items():
        yield _input(("dimensions", name), dimension, dimension.columns() | {dimension.id or cohort.id: "id"})
        for key, table in (("map", dimension.map), ("labels", dimension.labels)):
            if table is not None:
                yield _input(("dimensions", name, key), table, table.columns())


def origins(study: Study) -> dict[str, str]:
    """How a message names each input, by its key."""
    return {item.key: item.origin for item in inputs(study)}


def fingerprints(study: Study) -> dict[str, str]:
    """A digest of each input, which changes whenever its data may have."""
    sources = {item.key: item.source for item in inputs(study)}
    if study.database:
        sources["database"] = Source.model_validate({"from": study.database})
    return {key: fingerprint(source, study.folder) for key, source in sources.items()}


def variables(study: Study) -> dict[str, Any]:
    """The study as dbt vars: the blocks that the models read, as plain dicts and lists."""
    blocks = _plain(study)
    return blocks | {"analysis": blocks["analysis"] | score_settings(study.analysis)}


def stage(study: Study, engine: DuckDB) -> dict[str, Any]:
    """Stage every input, and return the vars with each `from` naming its staged table."""
    if study.database:
        attach(engine.connection, study.database, study.folder)
    staged = variables(study)
    id_types = {}
    for number, item in enumerate(inputs(study)):
        block = reduce(getitem, item.path, staged)
        block["from"] = name = f"hdps_input_{number}"
        types = stage_table(
            engine.connection, item.source, item.columns, folder=study.folder, key=item.key, name=name
        )
        for column in (column for column, kind in item.columns.items() if kind == "id"):
            id_types[name, column] = block["id_type"] = "text" if types[column] == _TEXT else "integer"
    return staged | {"id_type": _shared_id_type(id_types, engine)}


def _shared_id_type(id_types: Mapping[tuple[str, str], str], engine: DuckDB) -> str:
    """Integers if any table has them and the cohort's ids can be read so, which lets `007` join 7."""
    if "integer" not in id_types.values():
        return "text"
    (table, column), cohort_type = next(iter(id_types.items()))
    if cohort_type == "text" and engine.run("text_ids", "cohort", table=table, column=column):
        return "text"
    return "integer"


def _input(path: tuple[str, ...], source: Source, columns: Mapping[str, Any]) -> Input:
    filtered: dict[str, Kind] = dict.fromkeys(source.filter, "text")
    return Input(path, source, {**filtered, **columns})


def _plain(value: Any) -> Any:
    """Like `model_dump`, but a table given from Python is passed along untouched."""
    if isinstance(value, BaseModel):
        return {
            field.alias or name: _plain(getattr(value, name))
            for name, field in type(value).model_fields.items()
        }
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    return [_plain(item) for item in value] if isinstance(value, list | tuple) else value
