"""Writing a first, commented study file for the data at a path, as `hdps-duck init` does."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from textwrap import fill
from typing import Any

import duckdb
from jinja2 import Environment, PackageLoader, StrictUndefined

from hdps_duck.drafting.data_tables import find_tables
from hdps_duck.drafting.guesses import Guess, guesses_of
from hdps_duck.drafting.reading import read_data
from hdps_duck.drafting.ready_cohort import outcome_name, without_blanks
from hdps_duck.errors import InputError
from hdps_duck.formats import listed
from hdps_duck.progress import log
from hdps_duck.study.text_edits import needs_quotes


@dataclass(frozen=True)
class Draft:
    """A first study file, what its user should confirm, and the reason for each file that it leaves out."""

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
        reading = read_data(found)
    unused = sorted(
        (
            each
            for each in (*found.unused, *reading.unused)
            if (found.folder / each.source).resolve() != out.resolve()
        ),
        key=lambda each: (not each.is_a_loss, each.source),
    )
    text = (
        _environment()
        .get_template(reading.template)
        .render(
            reading.blocks,
            layout=reading.layout,
            name=data.resolve().stem,
            file=out.name,
            folder=_relative(found.folder, out.parent),
            database=found.database,
            unused=unused,
            problems=found.problems,
        )
    )
    for message in (
        *(f"{each.source} is not used. {each.reason}" for each in unused if each.is_a_loss),
        *found.problems,
    ):
        log.warning("%s", message)
    if absent := reading.blocks.get("absent"):
        log.warning("No table of %s was found for %s.", reading.layout, listed(absent))
    guesses = guesses_of(reading.blocks, {table.source: table.columns for table in reading.tables})
    return Draft(text, reading.layout, guesses, [(each.source, each.reason) for each in unused])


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
    environment.filters.update(
        yaml=_yaml, comment=_comment, outcome_name=outcome_name, without_blanks=without_blanks
    )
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
