"""The layouts that `init` knows, which the files in layouts/ describe, and the draft that each one gives.

docs/init.md explains the keys of such a file.
"""

import re
from dataclasses import dataclass
from datetime import timedelta
from functools import cache
from importlib.resources import files
from typing import Any

from pydantic import Field

from hdps_duck.drafting.data_tables import DataTable, DataTables, Unused
from hdps_duck.drafting.parts import as_one_table
from hdps_duck.drafting.ready_cohort import Block, CohortColumns
from hdps_duck.errors import InputError
from hdps_duck.formats import listed
from hdps_duck.names import normalised_name
from hdps_duck.sources.paths import file_format, find_files
from hdps_duck.sources.table import FORMATS_OF_SETTINGS
from hdps_duck.study.settings import OneOrMore, Settings
from hdps_duck.study.yaml_text import parse


class TableShape(Settings):
    """How one table of a layout is recognised, and the file settings with which it is read."""

    columns: list[str]
    named: str = ""  # a pattern for a part of its name, where the columns alone do not tell
    settings: Block = Field({})

    def lacks(self, table: DataTable) -> list[str]:
        return [column for column in self.columns if normalised_name(column) not in table.header]

    def has_name_of(self, table: DataTable) -> bool:
        return re.search(self.named, table.name) is not None


class CohortSetting(Settings):
    """A setting of the cohort, and the question that goes with it. Its value is given, or is a last date."""

    ask: str
    value: Any = None
    last_date: tuple[str, str] | None = None  # a table and its column
    plus_days: int = 0
    unless: str | None = None  # a table that makes the setting needless


class Layout(Settings):
    """One file of layouts/. In its blocks, `from` and `in` name entries of `tables`."""

    name: str
    tables: dict[str, TableShape]
    needs: list[str]
    id: str | None = None
    ready_cohort: CohortColumns | None = None
    # Where there is a list of blocks, the first whose tables are all there is taken.
    people: dict[str, Block | list[Block]] = Field({})
    dimensions: dict[str, Block | list[Block]] = Field({})
    cohort: dict[str, CohortSetting] = Field({})
    drugs: OneOrMore[str] = Field([])
    events: OneOrMore[str] = Field([])
    unused: dict[str, str] = Field({})  # why a table is left out, by a pattern for a part of its name

    def parts(self, table: str, tables: list[DataTable]) -> list[DataTable]:
        """Those of the user's tables that are this one of the layout."""
        shape = self.tables[table]
        return [own for own in tables if shape.has_name_of(own) and not shape.lacks(own)]

    def fits(self, tables: list[DataTable]) -> bool:
        """Whether its needed tables are there and, if it has dimensions, those of at least one."""
        there = {name for name in self.tables if self.parts(name, tables)}
        has_records = any(_readable(given, there) for given in self.dimensions.values())
        return there >= set(self.needs) and (has_records or not self.dimensions)


@cache
def layouts() -> list[Layout]:
    found = sorted((files("hdps_duck.drafting") / "layouts").iterdir(), key=lambda file: file.name)
    return [Layout.model_validate(parse(file.read_text("utf-8"), file.name).data) for file in found]


def recognise(found: DataTables) -> list[Layout]:
    return [layout for layout in layouts() if layout.fits(found.tables)]


@dataclass
class LaidOut:
    """The user's data as one layout reads them."""

    layout: Layout
    found: DataTables

    def __post_init__(self) -> None:
        parts = {name: self.layout.parts(name, self.found.tables) for name in self.layout.tables}
        self.tables = {name: self._joined(name, own) for name, own in parts.items() if own}
        self.others = [
            table for table in self.found.tables if not any(table in own for own in parts.values())
        ]
        self._read: set[str] = set()

    def blocks(self) -> Block:
        """The values of claims.yml.j2 that the layout gives."""
        people, dimensions = self._filled(self.layout.people), self._filled(self.layout.dimensions)
        names = (*self.layout.people, *self.layout.dimensions)
        return {
            "absent": [name for name in names if name not in people | dimensions],
            "id": self.layout.id,
            "people": people,
            "dimensions": dimensions,
            "design": self._design(),
            "drugs": [name for name in self.layout.drugs if name in dimensions] or self.layout.drugs[:1],
            "events": [name for name in self.layout.events if name in dimensions] or self.layout.events[:1],
        }

    def unused(self, others: list[DataTable]) -> list[Unused]:
        """The reasons for the layout's tables that no block reads, and for these other tables."""
        reason = "It is read only together with another table of the layout, which is missing."
        idle = [table for name, table in self.tables.items() if name not in self._read]
        return [Unused(table.source, reason, True) for table in idle] + list(map(self._why_unused, others))

    def _joined(self, name: str, parts: list[DataTable]) -> DataTable:
        if table := as_one_table(self.found, parts):
            return table
        raise InputError(
            f"{listed([part.source for part in parts], 5)} all look like the table {name} of "
            f"{self.layout.name}, but no pattern of names reads just these. Remove any that is a copy, and "
            "put the parts, in one format, into a folder of their own."
        )

    def _filled(self, blocks: dict[str, Block | list[Block]]) -> dict[str, Block]:
        filled = {}
        for name, given in blocks.items():
            if block := _readable(given, set(self.tables)):
                filled[name] = self._with_sources(block)
        return filled

    def _with_sources(self, block: Block) -> Block:
        """The block with the user's files for the layout's tables, and without labels that are missing."""
        self._read |= _tables_of(block)
        filled = self._source(block["from"]) | {key: value for key, value in block.items() if key != "from"}
        if computed := block.get("computed"):
            filled["computed"] = {
                name: rule | ({"in": self.tables[rule["in"]].source} if "in" in rule else {})
                for name, rule in computed.items()
            }
        if (labels := filled.pop("labels", None)) and labels["from"] in self.tables:
            filled["labels"] = self._with_sources(labels)
        return filled

    def _source(self, name: str) -> Block:
        """The `from` of a table, with those of its file settings that apply to the format that it is in."""
        table = self.tables[name]
        formats = {file_format(file) for file in find_files(table.source, self.found.folder)}
        settings = self.layout.tables[name].settings
        return table.block | {
            key: value
            for key, value in settings.items()
            if key not in FORMATS_OF_SETTINGS or formats & FORMATS_OF_SETTINGS[key]
        }

    def _design(self) -> dict[str, tuple[Any, str]]:
        """The cohort's settings, each with its question."""
        settings = {key: own for key, own in self.layout.cohort.items() if own.unless not in self.tables}
        days = {own.last_date for own in settings.values() if own.last_date}
        last = {(table, column): self.found.last_date(self._source(table), column) for table, column in days}
        design = {}
        for key, setting in settings.items():
            day = last[setting.last_date] if setting.last_date else None
            design[key] = str(day + timedelta(setting.plus_days)) if day else setting.value, setting.ask
        return design

    def _why_unused(self, table: DataTable) -> Unused:
        for pattern, reason in self.layout.unused.items():
            if re.search(pattern, table.name):
                return Unused(table.source, reason)
        for name, shape in self.layout.tables.items():
            if shape.has_name_of(table) and 2 * len(lacking := shape.lacks(table)) < len(shape.columns):
                return Unused(
                    table.source, f"It looks like the table {name}, but lacks {listed(lacking)}.", True
                )
        has_ids = normalised_name(self.layout.id or "") in table.header
        remedy = " If it holds dated codes, add it under `dimensions`." if has_ids else ""
        return Unused(table.source, f"It is none of the tables that are read of {self.layout.name}.{remedy}")


def _readable(given: Block | list[Block], tables: set[str]) -> Block | None:
    """The first of some blocks for which these tables are enough."""
    options = given if isinstance(given, list) else [given]
    return next((block for block in options if _tables_of(block) <= tables), None)


def _tables_of(block: Block) -> set[str]:
    """The tables that a block cannot do without."""
    return {block["from"], *(rule["in"] for rule in block.get("computed", {}).values() if "in" in rule)}
