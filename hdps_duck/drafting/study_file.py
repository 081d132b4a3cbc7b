"""Writing a first, commented study file for the data at a path, as `hdps-duck init` does."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from textwrap import fill
from typing import Any

import duckdb
from jinja2 import Environment, PackageLoader, StrictUndefined

from hdps_duck.drafting.claims import draft_claims
from hdps_duck.drafting.data_tables import DataTables, find_tables, join_parts
from hdps_duck.drafting.guesses import Guess, guesses_of
from hdps_duck.errors import InputError
from hdps_duck.progress import log
from hdps_duck.study.saving import needs_quotes
from hdps_duck.study.source import DOMAINS

_CDM_TABLES = {"person", "observation_period"}
_MOST_COHORTS = 50


@dataclass(frozen=True)
class Draft:
    """A first study file, with what its user should confirm and the reason for each file that it leaves out."""

    text: str
    layout: str
    guesses: list[Guess]
    unused: list[tuple[str, str]]


def draft(data: Path, out: Path, encoding: str | None = None) -> Draft:
    """Draft the study file `out` for a folder of data or a DuckDB file. Nothing is written."""
    try:
        "".encode(encoding or "utf-8")
    except LookupError:
        raise InputError(f"--encoding: {encoding!r} is unknown. Give one such as cp1252 or utf-16.") from None
    with duckdb.connect(config={"autoinstall_known_extensions": False, "temp_directory": ""}) as connection:
        found = find_tables(connection, data, encoding)
        omop = _draft_omop(found)
        blocks = omop or draft_claims(found)
    template = _environment().get_template("omop.yml.j2" if omop else "claims.yml.j2")
    text = template.render(
        blocks,
        name=data.resolve().stem,
        file=out.name,
        folder=_relative(found.folder, out.parent),
        database=found.database,
        unread=found.unread,
    )
    for message in found.unread:
        log.warning("%s", message)
    guesses = guesses_of(blocks, {table.source: table.columns for table in join_parts(found.tables)})
    unused = [(source, "It has no column of patient ids.") for source in blocks.get("unused", [])]
    return Draft(text, "an OMOP CDM" if omop else "tables of claims", guesses, unused)


def draft_study(data: Path, out: Path, encoding: str | None = None) -> Draft:
    """Write a new, commented study file for a folder of claims, an OMOP CDM or a DuckDB file."""
    if out.exists():
        raise InputError(f"{out}: it exists already, and is never overwritten. Give another name with --out.")
    drafted = draft(data, out, encoding)
    try:
        with out.open("x", encoding="utf-8") as stream:
            stream.write(drafted.text)
    except OSError as error:
        raise InputError(
            f"{out}: it cannot be written ({error.strerror}). Give another with --out."
        ) from None
    return drafted


def _draft_omop(found: DataTables) -> dict[str, Any] | None:
    """The values of omop.yml.j2, or None if the tables are not those of a CDM."""
    tables = {table.name: table for table in found.tables}
    if not (tables.keys() >= _CDM_TABLES and tables["person"].column("personid")):
        return None
    cohorts = tables.get("cohort")
    column = cohorts and cohorts.column("cohortdefinitionid")
    in_database = found.database and not (found.folder / tables["person"].source).exists()
    return {
        "dimensions": {name: {} for name in DOMAINS},
        "drugs": "drugs",
        "events": "conditions",
        "place": (tables["person"].source.rpartition(".")[0] or "main") if in_database else ".",
        "encoding": next((table.encoding for table in found.tables if table.encoding), None),
        "cohorts": found.counts(cohorts, column, _MOST_COHORTS) if cohorts and column else {},
    }


def _relative(folder: Path, start: Path) -> str:
    """The path of the data. It is relative where the study file is near, so that both can move together."""
    folder, start = folder.resolve(), start.resolve()
    is_near = folder.is_relative_to(start.parent) and start.parent != Path(start.anchor)
    return Path(os.path.relpath(folder, start) if is_near else folder).as_posix()


def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("hdps_duck.drafting", "templates"),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(yaml=_yaml, comment=_comment)
    return environment


def _yaml(value: Any) -> str:
    """A value as YAML on one line. None is left blank, for the user to fill in."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_yaml(key)}: {_yaml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_yaml, value))}]"
    if value is None:
        return ""
    return json.dumps(value, ensure_ascii=not value.isprintable()) if needs_quotes(value) else value


def _comment(text: str, indent: int = 0) -> str:
    """Text as wrapped comment lines. A line break in a name from the data cannot end the comment."""
    start = " " * indent + "# "
    shown = "".join(character if character.isprintable() else " " for character in text)
    return fill(shown, 110, initial_indent=start, subsequent_indent=start + "  ", break_long_words=False)
