"""Finding the tables of an OMOP CDM, and which of their columns a study reads."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from hdps_duck.errors import InputError
from hdps_duck.sources.inputs import Input, Listing
from hdps_duck.sources.paths import not_found, resolve, tables_in
from hdps_duck.study import design
from hdps_duck.study.source import TABLES, DateRole, FileSettings, Omop, Source
from hdps_duck.study.study import Study
from hdps_duck.templates import files, render

# Extracts often leave these out, and a study can do without them.
_OPTIONAL_COLUMNS = (
    *("month_of_birth", "day_of_birth", "race_concept_id", "ethnicity_concept_id"),
    *("days_supply", "drug_exposure_end_date", "invalid_reason", "standard_concept"),
    *("visit_end_date", "value_as_concept_id", "unit_concept_id", "unit_source_value"),
)
# Circe has a rule for records that lack these.
_OPEN_ENDS = ("condition_end_date", "drug_exposure_end_date", "device_exposure_end_date")
_KINDS = {"bigint": "integer", "double": "number", "date": "date", "text": "label"}
_ROLES: dict[str, dict[str, DateRole]] = {"person": {"year_of_birth": "birth"}}


def omop_inputs(study: Study, variables: Mapping[str, Any], listing: Listing) -> list[Input]:
    """The tables of the CDM that the study reads and that exist. `listing` is of the study's database."""
    if not study.omop:
        return []
    layout = render(files("queries")["omop_layout"], variables).config
    columns = _columns_read(study, layout["tables"], layout["domains"])
    required = _required_tables(study, columns, layout["domains"])
    for name, definition in (variables["omop"]["cohorts"] or {}).items():
        for table in definition["read"].keys() - absent_tables(study.omop).keys():
            required.setdefault(table, f"the cohort definition {name} reads it")
    places, found, problems = _places(study.omop, study.folder, listing), [], []
    for table, own in columns.items():
        try:
            source = _source_of(table, study.omop, places, required.get(table))
        except InputError as error:
            problems.append(str(error))
            continue
        optional = [name for name in own if _is_optional(study, table, name, variables["omop"]["cohorts"])]
        if source:
            found.append(Input(("omop", "tables", table), source, own, optional, _ROLES.get(table, {})))
    if problems:
        raise InputError("\n".join(problems))
    return found


def _is_optional(study: Study, table: str, column: str, definitions: Mapping[str, Any]) -> bool:
    """A definition needs a record's ids, concept and dates. A check notes any other that it finds empty."""
    if table == "concept" and column != "concept_id" and _reads_only_cohorts(study):
        return True
    if not any(column in each["read"].get(table, ()) for each in (definitions or {}).values()):
        return column in _OPTIONAL_COLUMNS
    needed = {"person_id", "year_of_birth", "gender_concept_id", f"{table}_id"}
    needed |= {f"{table.partition('_')[0]}_concept_id", f"{table}_concept_id"}
    needed |= {name for dimension in study.dimensions.values() for name in dimension.filter}
    return column not in needed and (column in _OPEN_ENDS or not column.endswith("_date"))


def _reads_only_cohorts(study: Study) -> bool:
    """Whether no concept has to be named, grouped or looked up by its code."""
    sources = design.record_sources(study)
    names = [name for _, codes in design.code_lists(study) for part in codes.parts() for name in part.in_]
    return {design.domain_of(name, sources) for name in (*names, *design.candidate_dimensions(study))} == {
        "cohort"
    }


def absent_tables(omop: Omop) -> dict[str, str]:
    """The tables that the study declares absent, in the form in which the vars say so."""
    return {table: "none" for table, place in omop.tables.items() if place is None}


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


def _columns_read(
    study: Study, types: Mapping[str, Mapping[str, str]], domains: Mapping[str, Any]
) -> dict[str, dict[str, Any]]:
    """By table, the kind of each column that the models always read or that a dimension names."""
    tables = {
        table: {
            name: "code" if name.endswith("_source_value") else _KINDS[own] for name, own in columns.items()
        }
        for table, columns in types.items()
    }
    for dimension in study.dimensions.values():
        if dimension.domain and (table := domains[dimension.domain]["table"]) in tables:
            for column, kind in (dict.fromkeys(dimension.filter, "label") | dimension.columns()).items():
                if column not in domains[dimension.domain]["names"]:
                    tables[table].setdefault(column, "integer" if column.endswith("concept_id") else kind)
    return tables


def _required_tables(study: Study, read: Collection[str], domains: Mapping[str, Any]) -> dict[str, str]:
    """The tables that must exist if the models read them, each with the reason."""
    required = dict.fromkeys(("person", "observation_period"), "every study reads it")
    required |= {"concept_relationship": "a concept set includes mapped concepts"}
    required |= {"visit_occurrence": "the study reads visits"}
    sources = design.record_sources(study)
    for path, codes in design.code_lists(study):
        for name in (name for part in codes.parts() for name in part.in_):
            if domain := design.domain_of(name, sources):
                required[domains[domain]["table"]] = f"{'.'.join(path)} reads it"
    for name, dimension in study.dimensions.items():
        if dimension.domain and (table := domains[dimension.domain]["table"]) in read:
            required[table] = f"dimensions.{name} reads it"
    if any(outcome.death for outcome in study.outcomes.values()):
        required["death"] = "an outcome is death"
    return required


def _places(omop: Omop, folder: Path, listing: Listing) -> dict[str, list[Any]]:
    """Each table's possible `from`s. `vocabulary` outranks `from`, and `tables` outranks both."""
    places = _tables_at("omop", omop.from_, folder, listing) if omop.from_ else {}
    if omop.vocabulary:
        apart = _tables_at("omop.vocabulary", omop.vocabulary, folder, listing)
        if "concept" not in apart:
            raise InputError(f"omop.vocabulary: {omop.vocabulary} has no table concept. {_holding(apart)}")
        places |= {table: found for table, found in apart.items() if table.startswith("concept")}
    return places | {table: [] if place is None else [place] for table, place in omop.tables.items()}


def _source_of(
    table: str, omop: Omop, places: Mapping[str, Sequence[Any]], reason: str | None
) -> Source | None:
    """Where a table is. It may be absent unless there is a `reason` why it must exist."""
    found, remedy = places.get(table, []), f"Name the one to read as `omop.tables.{table}`."
    if len(found) > 1:
        raise InputError(f"omop: the table {table} is there twice, as {found[0]} and {found[1]}. {remedy}")
    if found:
        settings = {name: getattr(omop, name) for name in FileSettings.model_fields}
        return Source.model_validate(settings | {"from": found[0]})
    if table not in omop.tables and (parts := _numbered_parts(table, places)):
        raise InputError(
            f"omop: there is no table {table}, but there is {parts[0]}. Put its parts in a subfolder of "
            f"that name, or write `omop.tables.{table}`: a pattern, a table, or `none`."
        )
    if reason:
        raise InputError(f"omop: there is no table {table}, but {reason}. {_holding(places)} {remedy}")
    return None


def _tables_at(key: str, place: str, folder: Path, listing: Listing) -> dict[str, list[Any]]:
    """The tables of a schema, a folder or a DuckDB file, each as the `from` that reads it."""
    path = resolve(place, folder)
    schemas = sorted({schema for schema, _ in listing})
    chosen = [schema for schema in schemas if schema.lower() == place.lower()]
    if not chosen and path.is_dir():
        return {
            table: [str(Path(place, each.name)) for each in found if _has_content(each)]
            for table, found in tables_in(path).items()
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
    """The files such as measurement_1.csv, or a second download called `measurement (1).csv`."""
    names = [name for name in places if re.fullmatch(rf"{table}[\W_]*(part[\W_]*)?\d[\d\W_]*", name)]
    return [place for name in names for place in places[name]]


def _has_content(path: Path) -> bool:
    """Some exports write an empty table as a file of no bytes."""
    return path.is_dir() or path.stat().st_size > 0


def _holding(places: Mapping[str, Sequence[Any]]) -> str:
    return f"The tables there are: {', '.join([name for name in places if places[name]][:50]) or 'none'}."
