"""Writing the draft."""

import json
import os
from pathlib import Path
from textwrap import fill
from typing import Any

import duckdb
from jinja2 import Environment, PackageLoader, StrictUndefined

from hdps_duck.drafting.claims import draft_claims
from hdps_duck.drafting.inventory import Inventory, take_inventory
from hdps_duck.errors import InputError
from hdps_duck.progress import log
from hdps_duck.study.saving import needs_quotes

_CDM_TABLES = {"person", "observation_period"}
_MOST_COHORTS = 50


def draft_study(data: Path, out: Path, encoding: str | None = None) -> None:
    """Write a new, commented study file for a folder of claims, an OMOP CDM or a DuckDB file."""
    if out.exists():
        raise InputError(f"{out}: it exists already, and is never overwritten. Give another name with --out.")
    try:
        "".encode(encoding or "utf-8")
    except LookupError:
        raise InputError(f"--encoding: {encoding!r} is unknown. Give one such as cp1252 or utf-16.") from None
    with duckdb.connect(config={"autoinstall_known_extensions": False, "temp_directory": ""}) as connection:
        inventory = take_inventory(connection, data, encoding)
        omop = _draft_omop(inventory)
        text = (
            _environment()
            .get_template("omop.yml.j2" if omop else "claims.yml.j2")
            .render(
                omop or draft_claims(inventory),
                name=data.resolve().stem,
                file=out.name,
                folder=_relative(inventory.folder, out.parent),
                database=inventory.database,
                unread=inventory.unread,
            )
        )
    try:
        with out.open("x", encoding="utf-8") as stream:
            stream.write(text)
    except OSError as error:
        raise InputError(
            f"{out}: it cannot be written ({error.strerror}). Give another with --out."
        ) from None
    for message in inventory.unread:
        log.warning("%s", message)


def _draft_omop(inventory: Inventory) -> dict[str, Any] | None:
    tables = {table.name: table for table in inventory.tables}
    if not (tables.keys() >= _CDM_TABLES and tables["person"].column("personid")):
        return None
    cohorts = tables.get("cohort")
    column = cohorts and cohorts.column("cohortdefinitionid")
    in_database = inventory.database and not (inventory.folder / tables["person"].source).exists()
    return {
        "place": (tables["person"].source.rpartition(".")[0] or "main") if in_database else ".",
        "encoding": next((table.encoding for table in inventory.tables if table.encoding), None),
        "cohorts": inventory.counts(cohorts, column, _MOST_COHORTS) if cohorts and column else {},
    }


def _relative(folder: Path, start: Path) -> str:
    """Relative where the two are near each other, so that they can move together."""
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
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_yaml(key)}: {_yaml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_yaml, value))}]"
    if value is None:
        return ""
    return json.dumps(value, ensure_ascii=not value.isprintable()) if needs_quotes(value) else value


def _comment(text: str, indent: int = 0) -> str:
    start = " " * indent + "# "
    shown = "".join(character if character.isprintable() else " " for character in text)
    return fill(shown, 110, initial_indent=start, subsequent_indent=start + "  ", break_long_words=False)
