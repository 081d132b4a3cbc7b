"""Choosing how to read the data: as an OMOP CDM, as a known layout, or by the names of their columns."""

import re
from dataclasses import dataclass
from pathlib import PurePosixPath

from hdps_duck.drafting.claims import cohort_table, draft_claims, table_without_codes
from hdps_duck.drafting.data_tables import DataTable, DataTables, Unused
from hdps_duck.drafting.known_layouts import LaidOut, Layout, recognise
from hdps_duck.drafting.parts import join_parts
from hdps_duck.drafting.ready_cohort import ID, INDEX_DATE, Block, CohortColumns, draft_cohort
from hdps_duck.study.source import DOMAINS, TABLES

_CDM_TABLES = {"person", "observation_period"}
_MOST_COHORTS = 50


@dataclass(frozen=True)
class Reading:
    """One way to read the data: the values of a template, and the tables that it offers and leaves out."""

    layout: str
    template: str
    blocks: Block
    tables: list[DataTable]
    unused: list[Unused]


def read_data(found: DataTables) -> Reading:
    if cdm := _as_omop(found):
        return cdm
    known = recognise(found)
    if layout := next((layout for layout in known if layout.dimensions), None):
        return _as_layout(found, layout, known)
    tables = join_parts(found, found.tables)
    name, cohort, names = _find_cohort(tables, known)
    blocks, unused = draft_claims(found, tables, cohort or table_without_codes(tables), names)
    return Reading(name, "claims.yml.j2", blocks | {"design": {}, "is_known": False}, tables, unused)


def _find_cohort(tables: list[DataTable], known: list[Layout]) -> tuple[str, DataTable | None, CohortColumns]:
    """The layout's name, the table that is a ready cohort, if any is, and the patterns for its columns.

    A table without ids is not taken for the cohort where others have them.
    """
    options = [table for table in tables if table.column(*ID)] or tables
    for layout in known:
        if layout.ready_cohort and (fitting := layout.parts(layout.needs[0], options)):
            return layout.name, fitting[0], layout.ready_cohort.before_the_usual()
    return "tables of claims", cohort_table(tables), CohortColumns()


def _as_layout(found: DataTables, layout: Layout, known: list[Layout]) -> Reading:
    """A table beside the layout's own is the cohort if it has an arm and an index date."""
    data = LaidOut(layout, found)
    blocks, others = data.blocks(), join_parts(found, data.others)
    _, cohort, names = _find_cohort([table for table in others if table.column(*INDEX_DATE)], known)
    blocks |= {"cohort": cohort and draft_cohort(found, cohort, names), "is_known": True}
    if cohort:
        _beside_a_supplied_cohort(blocks)
    unused = data.unused([table for table in others if table is not cohort])
    return Reading(layout.name, "claims.yml.j2", blocks, [*data.tables.values(), *others], unused)


def _beside_a_supplied_cohort(blocks: Block) -> None:
    """The layout's tables keep their own column of ids, and its patients give age and sex."""
    for block in (*blocks["people"].values(), *blocks["dimensions"].values()):
        block.setdefault("id", blocks["id"])
    blocks["design"].pop("covariates", None)
    own = blocks["cohort"]["covariates"]
    for name, pattern in (("sex", "sex|gender|female|male"), ("age", "age.*")):
        if "patients" in blocks["people"] and not any(re.fullmatch(pattern, each.lower()) for each in own):
            own.insert(0, name)


def _as_omop(found: DataTables) -> Reading | None:
    tables = {table.name: table for table in found.tables}
    if not (tables.keys() >= _CDM_TABLES and tables["person"].column("personid")):
        return None
    place = _place_of(found, tables["person"])
    own = {table.name: table for table in found.tables if _place_of(found, table) == place}
    elsewhere = {_place_of(found, table) for table in found.tables if table.name == "concept"}
    vocabulary = None if "concept" in own else min(elsewhere, default=None)
    cohorts = own.get("cohort")
    column = cohorts and cohorts.column("cohortdefinitionid")
    blocks = {
        "omop": {
            "from": place,
            "vocabulary": vocabulary,
            "encoding": next((table.encoding for table in found.tables if table.encoding), None),
        },
        "dimensions": {name: {} for name in DOMAINS},
        "drugs": ["drugs"],
        "events": ["conditions"],
        "cohorts": found.counts(cohorts, column, _MOST_COHORTS) if cohorts and column else {},
    }
    unused = [
        Unused(table.source, "A study reads no such table of a CDM.")
        if table.name not in TABLES
        else Unused(
            table.source, "It lies apart from the CDM. To read it, name it under `omop.tables`.", True
        )
        for table in found.tables
        if table.name not in TABLES or _place_of(found, table) not in (place, vocabulary)
    ]
    return Reading("an OMOP CDM", "omop.yml.j2", blocks, [], unused)


def _place_of(found: DataTables, table: DataTable) -> str:
    """The folder of a file, or the schema of a table in the database."""
    if (found.folder / table.source).exists():
        return str(PurePosixPath(table.source).parent)
    return table.source.rpartition(".")[0] or "main"
