"""The tables that a study reads, the columns that the models need of each, and their fingerprints."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from hashlib import sha256
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa

from hdps_duck.sources import omop
from hdps_duck.sources.formats.frames import frame_columns, to_arrow
from hdps_duck.sources.paths import find_files
from hdps_duck.sources.reader import Kind
from hdps_duck.sources.statements import render
from hdps_duck.study import design
from hdps_duck.study.dimension import CodeMap
from hdps_duck.study.source import DateRole, Source
from hdps_duck.study.study import Study

_END_BYTES = 65_536


@dataclass(frozen=True)
class Input:
    """One block of the study with a `from`, or one table of its CDM."""

    path: tuple[str, ...]
    source: Source
    columns: Mapping[str, Kind]
    optional: Collection[str] = ()
    roles: Mapping[str, DateRole] = field(default_factory=dict)

    @property
    def key(self) -> str:
        return ".".join(self.path)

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


def omop_inputs(study: Study, variables: Mapping[str, Any], listing: omop.Listing) -> Iterator[Input]:
    """The tables of the CDM that the study reads and that exist. `listing` is of the study's database."""
    if study.omop:
        tables, required = omop.layout(study, variables)
        for table, source in omop.find_tables(
            study.omop, study.folder, listing, list(tables), required
        ).items():
            item = _input(("omop", "tables", table), source, tables[table], omop.OPTIONAL_COLUMNS)
            yield replace(item, roles={"year_of_birth": "birth"}) if table == "person" else item


def duckdb_file(study: Study) -> str | None:
    """The DuckDB file whose tables the study reads, if it names one."""
    return omop.database_file(study) or study.database


def origins(study: Study) -> dict[str, str]:
    """How a message names each input, by its key."""
    return {item.key: item.origin for item in inputs(study)}


def fingerprints(study: Study) -> dict[str, str]:
    """A digest of each input, which changes whenever its data may have."""
    sources = {item.key: item.source for item in inputs(study)}
    sources |= dict(omop.file_sources(study.omop, study.folder) if study.omop else ())
    files = {"database": study.database} | {f"models.{name}": file for name, file in study.models.items()}
    files |= {
        f"{'.'.join(path)}: {part.concept_set}": part.concept_set
        for path, codes in design.code_lists(study)
        for part in codes.parts()
    }
    sources |= {key: Source.model_validate({"from": file}) for key, file in files.items() if file}
    return {key: fingerprint(source, study.folder) for key, source in sources.items()}


def _input(
    path: tuple[str, ...], source: Source, columns: Mapping[str, Any], optional: Collection[str] = ()
) -> Input:
    filtered: dict[str, Kind] = dict.fromkeys(source.filter, "text")
    return Input(path, source, {**filtered, **columns}, optional)


def fingerprint(source: Source, folder: Path) -> str:
    """For files, a digest of each one's path, size, times and two ends. For frames, of the content."""
    if isinstance(source.from_, str):
        facts = [source.from_, *(_file_facts(file, folder) for file in find_files(source.from_, folder))]
    else:
        facts = _frame_facts(source.from_)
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


def _frame_facts(frame: Any) -> list[Any]:
    columns = [(name, to_arrow(values)) for name, values in frame_columns(frame)]
    table = pa.table({f"column_{at}": values for at, (_, values) in enumerate(columns)} or {"_": []})
    with duckdb.connect(config={"autoinstall_known_extensions": False, "temp_directory": ""}) as connection:
        connection.register("frame", table)
        content = connection.execute(render("digest", names=table.column_names)).fetchall()
    return [*((name, str(values.type)) for name, values in columns), *content]
