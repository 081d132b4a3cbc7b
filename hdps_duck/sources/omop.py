"""Finding the tables of an OMOP CDM, and which of their columns a study reads."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from hdps_duck.errors import InputError
from hdps_duck.sources.paths import not_found, resolve, tables_in
from hdps_duck.study import design
from hdps_duck.study.source import TABLES, FileSettings, Omop, Source
from hdps_duck.study.study import Study
from hdps_duck.templates import files, render

# Extracts often leave these out, and a study can do without them.
OPTIONAL_COLUMNS = (
    *("month_of_birth", "day_of_birth", "race_concept_id", "ethnicity_concept_id"),
    *("days_supply", "drug_exposure_end_date", "invalid_reason", "standard_concept"),
    *("visit_end_date", "value_as_concept_id", "unit_concept_id", "unit_source_value"),
)
_KINDS = {"bigint": "integer", "double": "number", "date": "date", "text": "label"}
Listing = Sequence[tuple[str, str]]  # the schema and name of each table of a database


def database_file(study: Study) -> str | None:
    """The DuckDB file that `omop` names, if it names one."""
    given = study.omop and study.omop.from_
    if not given or not resolve(given, study.folder).is_file():
        return None
    if study.database:
        raise InputError(f"omop: {given} is a file, but there is also a `database`. Name a schema of that.")
    return given


def layout(study: Study, variables: Mapping[str, Any]) -> tuple[dict[str, dict[str, str]], dict[str, str]]:
    """The kind of each column that the models read, by table; and for a table that must exist, why."""
    asked = render(files("queries")["omop_layout"], variables).config
    domains = asked["domains"]
    tables = {
        table: {
            column: "code" if column.endswith("_source_value") else _KINDS[type_name]
            for column, type_name in columns.items()
        }
        for table, columns in asked["tables"].items()
    }
    required = dict.fromkeys(("person", "observation_period"), "every study reads it")
    required |= {"concept_relationship": "a concept set includes mapped concepts"}
    required |= {"visit_occurrence": "the study reads visits"}
    sources = design.record_sources(study)
    for path, codes in design.code_lists(study):
        for name in (name for part in codes.parts() for name in part.in_):
            if domain := (source.domain if (source := sources[name]) else name):
                required[domains[domain]["table"]] = f"{'.'.join(path)} reads it"
    for name, dimension in study.dimensions.items():
        if dimension.domain and (table := domains[dimension.domain]["table"]) in tables:
            required[table] = f"dimensions.{name} reads it"
            for column, kind in (dict.fromkeys(dimension.filter, "label") | dimension.columns()).items():
                if column not in domains[dimension.domain]["names"]:
                    tables[table].setdefault(column, "integer" if column.endswith("concept_id") else kind)
    if any(outcome.death for outcome in study.outcomes.values()):
        required["death"] = "an outcome is death"
    return tables, required


def find_tables(
    omop: Omop, folder: Path, listing: Listing, wanted: Sequence[str], required: Mapping[str, str]
) -> dict[str, Source]:
    """Where each wanted table is. One that is absent, and need not exist, is left out."""
    places = _tables_at("omop", omop.from_, folder, listing) if omop.from_ else {}
    if omop.vocabulary:
        apart = _tables_at("omop.vocabulary", omop.vocabulary, folder, listing)
        if "concept" not in apart:
            raise InputError(f"omop.vocabulary: {omop.vocabulary} has no table concept. {_holding(apart)}")
        places |= {table: found for table, found in apart.items() if table.startswith("concept")}
    places |= {table: [] if place is None else [place] for table, place in omop.tables.items()}
    settings = {name: getattr(omop, name) for name in FileSettings.model_fields}
    sources = {}
    for table in wanted:
        found = places.get(table, [])
        remedy = f"Name the one to read as `omop.tables.{table}`."
        if len(found) > 1:
            raise InputError(
                f"omop: the table {table} is there twice, as {found[0]} and {found[1]}. {remedy}"
            )
        if found:
            sources[table] = Source.model_validate(settings | {"from": found[0]})
        elif table not in omop.tables and (parts := _numbered_parts(table, places)):
            raise InputError(
                f"omop: there is no table {table}, but there is {parts[0]}. Put its parts in a subfolder of "
                f"that name, or write `omop.tables.{table}`: a pattern, a table, or `none`."
            )
        elif table in required:
            raise InputError(
                f"omop: there is no table {table}, but {required[table]}. {_holding(places)} {remedy}"
            )
    return sources


def file_sources(omop: Omop, folder: Path) -> Iterator[tuple[str, Source]]:
    """Whatever files or frames the CDM may be read from, each under a name of its own."""
    places = {f"omop.tables.{table}": place for table, place in omop.tables.items()}
    for key, place in (("omop", omop.from_), ("omop.vocabulary", omop.vocabulary)):
        if place and resolve(place, folder).is_dir():
            tables = _tables_at(key, place, folder, [])
            places |= {f"{key}: {file}": file for table in TABLES for file in tables.get(table, [])}
        else:
            places[key] = place
    yield from ((key, Source.model_validate({"from": at})) for key, at in places.items() if at is not None)


def _tables_at(key: str, place: str, folder: Path, listing: Listing) -> dict[str, list[Any]]:
    """The tables of a schema, a folder or a DuckDB file, each as the `from` that reads it."""
    path = resolve(place, folder)
    schemas = sorted({schema for schema, _ in listing})
    chosen = [schema for schema in schemas if schema.lower() == place.lower()]
    if not chosen and path.is_dir():
        files = tables_in(path).items()
        return {
            table: [str(Path(place, each.name)) for each in found if _has_content(each)]
            for table, found in files
        }
    if not chosen and path.is_file() and key == "omop":
        chosen = [schema for schema, table in listing if table.lower() == "person"] or schemas[:1]
    if len(chosen) > 1:
        remedy = f"Write `database: {place}` and `omop: {chosen[0]}`."
        raise InputError(f"{key}: {place} has a CDM in each of the schemas {', '.join(chosen)}. {remedy}")
    if not chosen:
        others = f" The database has the schemas {', '.join(schemas)}." if schemas else ""
        raise InputError(f"{key}: {place}: {not_found(place, folder)}{others}")
    return {table.lower(): [f"{schema}.{table}"] for schema, table in listing if schema == chosen[0]}


def _numbered_parts(table: str, places: Mapping[str, Sequence[Any]]) -> list[Any]:
    """Such as measurement_1.csv, or a second download called `measurement (1).csv`."""
    names = [name for name in places if re.fullmatch(rf"{table}[\W_]*(part[\W_]*)?\d[\d\W_]*", name)]
    return [place for name in names for place in places[name]]


def absent_tables(omop: Omop) -> dict[str, str]:
    """The tables that the study declares absent, as the vars say so."""
    return {table: "none" for table, place in omop.tables.items() if place is None}


def _has_content(path: Path) -> bool:
    """Some exports write an empty table as a file of no bytes."""
    return path.is_dir() or path.stat().st_size > 0


def _holding(places: Mapping[str, Sequence[Any]]) -> str:
    return f"The tables there are: {', '.join([name for name in places if places[name]][:50]) or 'none'}."
