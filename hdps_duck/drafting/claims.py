"""The blocks of a study of plain claims. A value of None is one that the user must give."""

import re
from typing import Any

from hdps_duck.drafting import roles
from hdps_duck.drafting.inventory import Inventory, Table
from hdps_duck.names import normalised_name

_MOST_ARMS = _MOST_DOMAINS = 20
_USUAL_COMPARATORS = {"0", "0.0", "false", "no", "control", "comparator", "placebo", "unexposed", "reference"}

Block = dict[str, Any]


def draft_claims(inventory: Inventory) -> Block:
    """What claims.yml.j2 shows for a folder of claims."""
    tables = roles.join_parts(inventory.tables)
    by_patient = [table for table in tables if table.column(*roles.ID)]
    records = [table for table in by_patient if table.column(*roles.CODE) and table.name != "cohort"]
    others = [table for table in by_patient if table not in records]
    cohorts = [table for table in others if table.column(*roles.TREATMENT) or table.name == "cohort"]
    cohort = min(cohorts, key=lambda table: table.name != "cohort", default=None)
    people = {} if cohort else _people(others)
    lookups = [table for table in tables if table not in by_patient]
    dimensions: Block = {}
    for table in records:
        for name, block in _dimensions(inventory, table, lookups).items():
            dimensions[name if name not in dimensions else f"{table.name}_{name}"] = block
    blocks = [*people.values(), *dimensions.values(), *(own.get("labels", {}) for own in dimensions.values())]
    used = {block.get("from") for block in blocks} | {cohort and cohort.source}
    return {
        "cohort": cohort and _cohort(inventory, cohort),
        "people": people,
        "id": by_patient[0].column(*roles.ID) if by_patient else None,
        "drugs": _first_named(dimensions, roles.DRUGS),
        "events": _first_named(dimensions, roles.DIAGNOSES),
        "dimensions": dimensions,
        "unused": [table.source for table in lookups if table.source not in used],
        "unplaced": [table for table in by_patient if table.source not in used],
    }


def _cohort(inventory: Inventory, table: Table) -> Block:
    treatment = table.column(*roles.TREATMENT)
    arms = inventory.counts(table, treatment, _MOST_ARMS) if treatment else {}
    usual = [arm for arm in arms if arm.lower() in _USUAL_COMPARATORS]
    block: Block = {
        **table.block,
        "id": table.column(*roles.ID),
        "index_date": table.column(*roles.INDEX_DATE),
        "treatment": treatment,
    }
    outcome = _outcome(table)
    left = [column for column in table.columns if column not in {*block.values(), *outcome.values()}]
    return block | {
        "arms": arms,
        "comparator": next(iter([*usual, *arms]), None),
        "outcome": outcome,
        "covariates": [column for column in left if roles.is_baseline(column)],
        "categorical": [column for column in left if re.fullmatch(roles.CATEGORY, normalised_name(column))],
        "other_columns": [column for column in left if not roles.is_baseline(column)],
    }


def _outcome(table: Table) -> Block:
    event, time = table.column(*roles.EVENT), table.column(*roles.TIME)
    if not event:
        return {"event": None} | _given({"time": time})
    end_date = None if time or not table.column(*roles.INDEX_DATE) else table.column(*roles.END_DATE)
    return _given({"event": event, "time": time, "end_date": end_date})


def _people(tables: list[Table]) -> dict[str, Block]:
    found: dict[str, Block] = {}
    for table in tables:
        source = table.block | _given({"id": table.column(*roles.ID)})
        born, year = table.column(*roles.BIRTH_DATE), table.column(*roles.BIRTH_YEAR)
        facts = _given({"birth_date": born, "birth_year": not born and year, "sex": table.column(*roles.SEX)})
        if facts:
            found.setdefault("patients", source | facts)
        if (start := table.column(*roles.START)) and (end := table.column(*roles.END)):
            found.setdefault("enrolment", source | {"start": start, "end": end})
        if date := table.column(*roles.DEATH_DATE, *(roles.DATE if table.name.startswith("death") else ())):
            found.setdefault("deaths", source | {"date": date})
    return found


def _dimensions(inventory: Inventory, table: Table, lookups: list[Table]) -> dict[str, Block]:
    code = table.column(*roles.CODE)
    block = _given(
        {
            **table.block,
            "id": table.column(*roles.ID),
            "code": code,
            "other_codes": code and roles.further_codes(table, code),
            "date": table.column(*roles.DATE),
            "days_supply": table.column(*roles.DAYS_SUPPLY),
            "labels": _labels(table, lookups),
        }
    )
    column = table.column(*roles.DOMAIN)
    domains = inventory.counts(table, column, _MOST_DOMAINS) if column else {}
    return {name: block | {"filter": {column: name}} for name in sorted(domains)} or {table.name: block}


def _labels(records: Table, lookups: list[Table]) -> Block | None:
    for table in lookups:
        code, label = table.column(*roles.CODE), table.column(*roles.LABEL)
        if table.name.startswith(f"{records.name}_") and code and label:
            return table.block | {"code": code, "label": label}
    return None


def _first_named(dimensions: Block, pattern: str) -> str:
    """The dimension whose name fits, or else whose column of codes does."""

    def misfit(name: str) -> list[bool]:
        return [not re.search(pattern, text) for text in (name, normalised_name(dimensions[name]["code"]))]

    return min(dimensions, key=misfit, default=pattern.split("|")[0])


def _given(block: Block) -> Block:
    return {key: value for key, value in block.items() if value}
