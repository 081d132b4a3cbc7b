"""Guessing the blocks of a study of plain claims from the names of its tables and columns."""

import re

from hdps_duck.drafting.data_tables import DataTable, DataTables, Unused
from hdps_duck.drafting.ready_cohort import ID, Block, CohortColumns, draft_cohort, without_blanks
from hdps_duck.formats import listed
from hdps_duck.names import normalised_name
from hdps_duck.sources.unnamed_columns import RECORD_DATE

# The usual names of each kind of column, without case or spacing. The likelier pattern comes first.
CODE = (
    "code|eventcode",
    "(dx|diag(nosis)?|icd.*|px|proc(edure)?|rx|drug|med|prod|test|lab|read|bnf|atc|ndc|cpt|loinc)(code|cd|id)",
    "dx|diag(nosis)?|icd(9|10)?(cm)?|px|procedure|ndc|atc|bnf|cpt4?|hcpcs|loinc|drug|test",
    "(icd(9|10)?)?(dx|diag(nosis)?|dgns|icd(9|10)?|px|proc(edure)?|prcdr|hcpcs|cpt)(code|cd)?0?1",
    "(?!.*(zip|post|sex|gender|race|state|county|region)).*code(id)?|.*conceptid",
)
# A run looks for forgotten dates under the first of these names. A draft, which its user reads, tries more.
DATE = (*RECORD_DATE, "start|(start|chart|event|admit|order|service)?(date)?time(stamp)?")
DOMAIN = ("domain|dimension",)
DAYS_SUPPLY = ("days?(of)?supp?(ly)?",)
LABEL = ("label|description|term|name|.*(label|desc|description|name)",)
# In a table of records, a column such as `name` might be the patient's.
OWN_LABEL = ("(code|dx|diag(nosis)?|px|proc(edure)?|drug|test)(label|desc|description|name|term)",)
BIRTH_DATE = (".*birth(date|dt)|dob|dateofbirth",)
BIRTH_YEAR = ("birthyear|yob|yearofbirth",)
SEX = ("sex|gender",)
DEATH_DATE = (".*death(date|dt)|dod|dateofdeath",)
START = (".*(start|begin|from)(date|dt)?",)
END = (".*(end|stop|to|thru)(date|dt)?",)
# These may match any part of a dimension's name. If there is no dimension, the draft shows the first word.
DRUGS = "rx|drug|prescr|dispens|pharm|med(?!ical|icare|icaid)|therapy|ndc|atc|bnf"
DIAGNOSES = "dx|diag|dgns|icd|condition|clinical|hosp"

_MOST_DOMAINS = 20


def cohort_table(tables: list[DataTable]) -> DataTable | None:
    """The table that is called cohort, or else the first with ids and arms but no codes."""
    treatment = CohortColumns().treatment
    with_ids = [table for table in tables if table.column(*ID)]
    named = [table for table in with_ids if table.name == "cohort"]
    with_arms = [table for table in with_ids if table.column(*treatment) and not table.column(*CODE)]
    return next(iter([*named, *with_arms]), None)


def table_without_codes(tables: list[DataTable]) -> DataTable | None:
    """Where no patient has a code, no cohort can be built, so the widest table with ids must be one."""
    with_ids = [table for table in tables if table.column(*ID)]
    if any(table.column(*CODE) for table in with_ids):
        return None
    return max(with_ids, key=lambda table: len(table.columns), default=None)


def draft_claims(
    found: DataTables, tables: list[DataTable], cohort: DataTable | None, names: CohortColumns
) -> tuple[Block, list[Unused]]:
    """The values of claims.yml.j2, and the tables that they leave out.

    A table with patient ids and codes is a dimension. Without a cohort, the other tables with ids may give
    births, enrolment and deaths. A table without ids may label codes.
    """
    tables = [table for table in tables if table is not cohort]
    by_patient = [table for table in tables if table.column(*ID)]
    records = [table for table in by_patient if table.column(*CODE)]
    people = {} if cohort else _people([table for table in by_patient if table not in records])
    lookups = [table for table in tables if table not in by_patient]
    supplied = draft_cohort(found, cohort, names) if cohort else None
    dimensions: Block = dict(supplied["dimensions"]) if supplied else {}
    for table in records:
        for name, block in _dimensions(found, table, lookups).items():
            dimensions[_free_name(name, table, dimensions)] = block
    blocks = [*people.values(), *dimensions.values(), *(own.get("labels", {}) for own in dimensions.values())]
    used = {block.get("from") for block in blocks}
    values = {
        "cohort": supplied,
        "people": people,
        "id": by_patient[0].column(*ID) if by_patient else None,
        "drugs": [_first_named(dimensions, DRUGS)],
        "events": [_first_named(dimensions, DIAGNOSES)],
        "dimensions": dimensions,
    }
    return values, [_why_unused(table, bool(cohort)) for table in tables if table.source not in used]


def _free_name(name: str, table: DataTable, taken: Block) -> str:
    """A dimension's name, with that of its table or its whole path if another dimension has it."""
    options = (name, f"{table.name}_{name}") if name != table.name else (name,)
    return next((option for option in options if option not in taken), f"{table.source}_{name}")


def _why_unused(table: DataTable, has_cohort: bool) -> Unused:
    columns = f"Its columns are {listed(table.columns)}."
    if not table.column(*ID):
        reason = "No column is named like a patient's id, and it is not named like a dimension's labels."
        return Unused(table.source, f"{reason} {columns}", bool(table.column(*CODE) and table.column(*DATE)))
    role = (
        "beside a ready cohort only tables of codes are drafted" if has_cohort else "it fills no other role"
    )
    reason = f"It has patient ids, but no column is named like a code, and {role}."
    return Unused(table.source, f"{reason} If it holds codes, add it under `dimensions`. {columns}", True)


def _people(tables: list[DataTable]) -> dict[str, Block]:
    """The blocks `patients`, `enrolment` and `deaths`, each from the first table that has its columns."""
    blocks: dict[str, Block] = {}
    for table in tables:
        source = table.block | without_blanks({"id": table.column(*ID)})
        born, year = table.column(*BIRTH_DATE), table.column(*BIRTH_YEAR)
        facts = without_blanks(
            {"birth_date": born, "birth_year": not born and year, "sex": table.column(*SEX)}
        )
        if facts:
            blocks.setdefault("patients", source | facts)
        if (start := table.column(*START)) and (end := table.column(*END)):
            blocks.setdefault("enrolment", source | {"start": start, "end": end})
        if date := table.column(*DEATH_DATE, *(RECORD_DATE if table.name.startswith("death") else ())):
            blocks.setdefault("deaths", source | {"date": date})
    return blocks


def _dimensions(found: DataTables, table: DataTable, lookups: list[DataTable]) -> dict[str, Block]:
    """One dimension for a table of records, or one for each value of its column of domains."""
    code = table.column(*CODE)
    block = without_blanks(
        {
            **table.block,
            "id": table.column(*ID),
            "code": code,
            "other_codes": code and _further_codes(table, code),
            "date": table.column(*DATE),
            "days_supply": table.column(*DAYS_SUPPLY),
            "labels": _labels(table, lookups),
        }
    )
    column = table.column(*DOMAIN)
    domains = found.counts(table, column, _MOST_DOMAINS) if column else {}
    return {name: block | {"filter": {column: name}} for name in sorted(domains)} or {table.name: block}


def _further_codes(table: DataTable, code: str) -> list[str]:
    """The columns dx2, dx3 and so on, beside dx1."""
    if not (first := re.fullmatch(r"(.*\D)0?1", normalised_name(code))):
        return []
    pattern = re.escape(first[1]) + r"\d\d?"
    return [own for own in table.columns if own != code and re.fullmatch(pattern, normalised_name(own))]


def _labels(records: DataTable, lookups: list[DataTable]) -> Block | None:
    """The table of names for the codes, such as dx_codes for the records in dx, or else the records."""
    for table in lookups:
        code, label = table.column(*CODE), table.column(*LABEL)
        if table.name.startswith(f"{records.name}_") and code and label:
            return table.block | {"code": code, "label": label}
    code, label = records.column(*CODE), records.column(*OWN_LABEL)
    return records.block | {"code": code, "label": label} if code and label else None


def _first_named(dimensions: Block, pattern: str) -> str:
    """The first dimension whose name fits the pattern, or else the first whose column of codes does."""

    def misfit(name: str) -> list[bool]:
        return [
            not re.search(pattern, text) for text in (name, normalised_name(dimensions[name].get("code", "")))
        ]

    return min(dimensions, key=misfit, default=pattern.split("|")[0])
