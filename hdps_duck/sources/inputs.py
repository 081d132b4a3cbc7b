"""The tables that a study reads, the columns that the models need of each, and their fingerprints."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from hashlib import sha256
from pathlib import Path
from typing import Any

from hdps_duck.errors import InputError
from hdps_duck.registry import on_first_use
from hdps_duck.sources.paths import find_files, resolve
from hdps_duck.sources.reader import Kind
from hdps_duck.study import design
from hdps_duck.study.dimension import CodeMap
from hdps_duck.study.source import DateRole, Source
from hdps_duck.study.study import Study

Listing = Sequence[tuple[str, str]]  # the schema and name of each table of a database

_END_BYTES = 65_536

_frame_digest = on_first_use("hdps_duck.sources.formats.frames:frame_digest")
_omop_files = on_first_use("hdps_duck.sources.omop:file_sources")


@dataclass(frozen=True)
class Input:
    """One block of the study with a `from`, or one table of its CDM."""

    path: tuple[str, ...]  # the keys that lead to its block in the study
    source: Source
    columns: Mapping[str, Kind]
    optional: Collection[str] = ()  # the columns that the table may lack
    roles: Mapping[str, DateRole] = field(default_factory=dict)

    @property
    def key(self) -> str:
        return ".".join(self.path)

    @property
    def ids(self) -> list[str]:
        """Its columns of patient ids. Those of a CDM are always integers, and are not among them."""
        return [column for column, kind in self.columns.items() if kind == "id"]

    @property
    def origin(self) -> str:
        """How a message names it."""
        return f"{self.key} ({self.source.from_})" if isinstance(self.source.from_, str | Path) else self.key


def inputs(study: Study) -> Iterator[Input]:
    """Every table that the study names with a `from`, a supplied cohort first."""
    cohort = study.cohort
    if not cohort.arms:
        yield _input(("cohort",), cohort, design.cohort_columns(study))
    for key in ("patients", "enrolment", "deaths"):
        if people := getattr(study, key):
            own = design.own_covariates(study) if key == "patients" and cohort.arms else {}
            columns = own | people.columns() | {people.id or cohort.id: "id"}
            yield replace(_input((key,), people, columns), roles=people.date_roles())
    for name, dimension in study.dimensions.items():
        if not dimension.domain:
            columns = dimension.supply_columns() | dimension.columns() | {dimension.id or cohort.id: "id"}
            yield _input(("dimensions", name), dimension, columns)
        for key, table in (("map", dimension.map), ("labels", dimension.labels)):
            if table is not None:
                groups = {table.group: "group"} if isinstance(table, CodeMap) else {}
                yield _input(("dimensions", name, key), table, table.columns() | groups)


def _input(path: tuple[str, ...], source: Source, columns: Mapping[str, Any]) -> Input:
    filtered: dict[str, Kind] = dict.fromkeys(source.filter, "text")
    return Input(path, source, {**filtered, **columns})


def duckdb_file(study: Study) -> str | None:
    """The DuckDB file whose tables the study reads, which `database` or `omop` may name."""
    cdm = study.omop and study.omop.from_
    if not cdm or not resolve(cdm, study.folder).is_file():
        return study.database
    if study.database:
        raise InputError(f"omop: {cdm} is a file, but there is also a `database`. Name a schema of that.")
    return cdm


def origins(study: Study) -> dict[str, str]:
    """How a message names each input, by its key."""
    return {item.key: item.origin for item in inputs(study)}


def fingerprints(study: Study) -> dict[str, str]:
    """A digest of each input, which changes whenever its data may have."""
    sources = {item.key: item.source for item in inputs(study)}
    sources |= dict(_omop_files(study.omop, study.folder) if study.omop else ())
    files = {"database": study.database} | {f"models.{name}": file for name, file in study.models.items()}
    files |= {f"omop.cohorts: {place}": place for place in (study.omop.cohorts if study.omop else ())}
    files |= {
        f"{'.'.join(path)}: {part.concept_set}": part.concept_set
        for path, codes in design.code_lists(study)
        for part in codes.parts()
    }
    sources |= {key: Source.model_validate({"from": file}) for key, file in files.items() if file}
    return {key: fingerprint(source, study.folder) for key, source in sources.items()}


def fingerprint(source: Source, folder: Path) -> str:
    """A digest of a frame's content, or of each file's path, size, times, and first and last bytes."""
    if isinstance(source.from_, str):
        facts = [source.from_, *(_file_facts(file, folder) for file in find_files(source.from_, folder))]
    else:
        facts = _frame_digest(source.from_)
    if others := [file for place in source.places[1:] for file in find_files(place, folder)]:
        facts = [facts, *(_file_facts(file, folder) for file in others)]
    return sha256(repr(facts).encode()).hexdigest()


def _file_facts(file: Path, folder: Path) -> Any:
    try:
        status = file.stat()
        with file.open("rb") as stream:
            ends = sha256(stream.read(_END_BYTES))
            stream.seek(max(status.st_size - _END_BYTES, 0))
            ends.update(stream.read(_END_BYTES))
    except OSError as error:  # staging reports it
        return error.errno
    path = file.relative_to(folder) if file.is_relative_to(folder) else file
    # Copying and unpacking can keep the time of the last write, but not that of the last change.
    return path.as_posix(), status.st_size, status.st_mtime_ns, status.st_ctime_ns, ends.hexdigest()
