"""Guessing the blocks of a study of plain claims from the names of its tables and columns.

In a block, a value of None is one that could not be guessed, and that the user must give.
"""

import re
from typing import Any

from hdps_duck.drafting.data_tables import DataTable, DataTables, join_parts
from hdps_duck.names import normalised_name
from hdps_duck.sources.unnamed_columns import RECORD_DATE

# The usual names of each kind of column, without case or spacing. The likelier pattern comes first.
ID = (
    "(patient|person|pat|member|subject|bene|enrol+|enrollee|study)(id|key|no|number)",
    "id|eid|pid|seqn|patient|person|usubjid|desynpufid|referencekey",
)
TREATMENT = (
    "treatment|arm|exposure",
    "(treatment|exposure)(group|arm)|treated|exposed|treat|trt|tx",
    "group",
)
INDEX_DATE = ("index(date|dt)?", "(cohortstart|cohortentry|entry|start)(date|dt)")
EVENT = ("outcome|event|status", "(outcome|event).*(?<!date)(?<!days)(?<!time)|died|death")
TIME = (
    "(followup|fu|survival|persontime)(days|time)?|time|days|(time|days)to.*",
    ".*(?<!supply)(?<!wash)days",
)
END_DATE = ("(end|censor(ing)?|exit|lastfollowup|followupend|cohortend)(date|dt)",)
BASELINE = "age(atindex|years|group)?|sex|gender|female|male|race|ethnicity|region|(index|calendar)?year"
CATEGORY = "race|ethnicity|region"  # often stored as numbers, which have no order
CODE = (
    "code|eventcode",
    "(dx|diag(nosis)?|icd.*|px|proc(edure)?|rx|drug|med|prod|test|lab|read|bnf|atc|ndc|cpt|loinc)(code|cd|id)",
    "dx|diag(nosis)?|icd(9|10)?(cm)?|px|procedure|ndc|atc|bnf|cpt4?|hcpcs|loinc|drug|test",
    "(icd(9|10)?)?(dx|diag(nosis)?|dgns|icd(9|10)?|px|proc(edure)?|prcdr|hcpcs|cpt)(code|cd)?0?1",
    "(?!zip|post|sex|gender|race|state|region).*code|.*conceptid",
)
DOMAIN = ("domain|dimension",)
DAYS_SUPPLY = ("days?(of)?supp?(ly)?",)
LABEL = ("label|description|term|name|.*(label|desc|description|name)",)
BIRTH_DATE = ("birth(date|dt)|dob|dateofbirth",)
BIRTH_YEAR = ("birthyear|yob|yearofbirth",)
SEX = ("sex|gender",)
DEATH_DATE = ("death(date|dt)|dod|dateofdeath",)
START = (".*(start|begin|from)(date|dt)?",)
END = (".*(end|stop|to|thru)(date|dt)?",)
# These may match any part of a dimension's name. If there is no dimension, the draft shows the first word.
DRUGS = "rx|drug|prescr|dispens|pharm|med(?!ical|icare|icaid)|therapy|ndc|atc|bnf"
DIAGNOSES = "dx|diag|dgns|icd|condition|clinical|hosp"

_MOST_ARMS = _MOST_DOMAINS = 20
_USUAL_COMPARATORS = {"0", "0.0", "false", "no", "control", "comparator", "placebo", "unexposed", "reference"}

Block = dict[str, Any]


def draft_claims(found: DataTables) -> Block:
    """The values of claims.yml.j2.

    A table with patient ids and codes is a dimension, and one with an arm is the cohort. Without a cohort,
    the other tables with ids may give births, enrolment and deaths. A table without ids may label codes.
    """
    tables = join_parts(found.tables)
    by_patient = [table for table in tables if table.column(*ID)]
    records = [table for table in by_patient if table.column(*CODE) and table.name != "cohort"]
    others = [table for table in by_patient if table not in records]
    cohorts = [table for table in others if table.column(*TREATMENT) or table.name == "cohort"]
    cohort = min(cohorts, key=lambda table: table.name != "cohort", default=None)
    people = {} if cohort else _people(others)
    lookups = [table for table in tables if table not in by_patient]
    dimensions: Block = {}
    for table in records:
        for name, block in _dimensions(found, table, lookups).items():
            dimensions[name if name not in dimensions else f"{table.name}_{name}"] = block
    blocks = [*people.values(), *dimensions.values(), *(own.get("labels", {}) for own in dimensions.values())]
    used = {block.get("from") for block in blocks} | {cohort and cohort.source}
    return {
        "cohort": cohort and _cohort(found, cohort),
        "people": people,
        "id": by_patient[0].column(*ID) if by_patient else None,
        "drugs": _first_named(dimensions, DRUGS),
        "events": _first_named(dimensions, DIAGNOSES),
        "dimensions": dimensions,
        "unused": [table.source for table in lookups if table.source not in used],
        "unplaced": [table for table in by_patient if table.source not in used],
    }


def _cohort(found: DataTables, table: DataTable) -> Block:
    treatment = table.column(*TREATMENT)
    arms = found.counts(table, treatment, _MOST_ARMS) if treatment else {}
    usual = [arm for arm in arms if arm.lower() in _USUAL_COMPARATORS]
    block: Block = {
        **table.block,
        "id": table.column(*ID),
        "index_date": table.column(*INDEX_DATE),
        "treatment": treatment,
    }
    outcome = _outcome(table)
    left = [column for column in table.columns if column not in {*block.values(), *outcome.values()}]
    return block | {
        "arms": arms,
        "comparator": next(iter([*usual, *arms]), None),
        "outcome": outcome,
        "covariates": [column for column in left if _is_baseline(column)],
        "categorical": [column for column in left if re.fullmatch(CATEGORY, normalised_name(column))],
        "other_columns": [column for column in left if not _is_baseline(column)],
    }


def _is_baseline(column: str) -> bool:
    """Whether a column is surely known at entry. Any other might be an outcome."""
    return re.fullmatch(BASELINE, normalised_name(column)) is not None


def _outcome(table: DataTable) -> Block:
    event, time = table.column(*EVENT), table.column(*TIME)
    if not event:
        return {"event": None} | _without_blanks({"time": time})
    end_date = None if time or not table.column(*INDEX_DATE) else table.column(*END_DATE)
    return _without_blanks({"event": event, "time": time, "end_date": end_date})


def _people(tables: list[DataTable]) -> dict[str, Block]:
    """The blocks `patients`, `enrolment` and `deaths`, each from the first table that has its columns."""
    blocks: dict[str, Block] = {}
    for table in tables:
        source = table.block | _without_blanks({"id": table.column(*ID)})
        born, year = table.column(*BIRTH_DATE), table.column(*BIRTH_YEAR)
        facts = _without_blanks(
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
    block = _without_blanks(
        {
            **table.block,
            "id": table.column(*ID),
            "code": code,
            "other_codes": code and _further_codes(table, code),
            "date": table.column(*RECORD_DATE),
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
    """The table of names for the codes, such as dx_codes for the records in dx."""
    for table in lookups:
        code, label = table.column(*CODE), table.column(*LABEL)
        if table.name.startswith(f"{records.name}_") and code and label:
            return table.block | {"code": code, "label": label}
    return None


def _first_named(dimensions: Block, pattern: str) -> str:
    """The first dimension whose name fits the pattern, or else the first whose column of codes does."""

    def misfit(name: str) -> list[bool]:
        return [not re.search(pattern, text) for text in (name, normalised_name(dimensions[name]["code"]))]

    return min(dimensions, key=misfit, default=pattern.split("|")[0])


def _without_blanks(block: Block) -> Block:
    return {key: value for key, value in block.items() if value}
