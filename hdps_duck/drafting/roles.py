"""What a column or table is for, guessed from its name. The patterns see names without case or spacing."""

import re
from dataclasses import replace
from itertools import groupby

from hdps_duck.drafting.inventory import Table
from hdps_duck.names import normalised_name
from hdps_duck.sources.unnamed_columns import RECORD_DATE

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
DATE = RECORD_DATE
DOMAIN = ("domain|dimension",)
DAYS_SUPPLY = ("days?(of)?supp?(ly)?",)
LABEL = ("label|description|term|name|.*(label|desc|description|name)",)
BIRTH_DATE = ("birth(date|dt)|dob|dateofbirth",)
BIRTH_YEAR = ("birthyear|yob|yearofbirth",)
SEX = ("sex|gender",)
DEATH_DATE = ("death(date|dt)|dod|dateofdeath",)
START = (".*(start|begin|from)(date|dt)?",)
END = (".*(end|stop|to|thru)(date|dt)?",)
# Found anywhere in a dimension's name. The first word names a dimension that is absent.
DRUGS = "rx|drug|prescr|dispens|pharm|med(?!ical|icare|icaid)|therapy|ndc|atc|bnf"
DIAGNOSES = "dx|diag|dgns|icd|condition|clinical|hosp"


def is_baseline(column: str) -> bool:
    """Whether a column is surely known at entry. Any other might be an outcome."""
    return re.fullmatch(BASELINE, normalised_name(column)) is not None


def further_codes(table: Table, code: str) -> list[str]:
    """The columns dx2, dx3 and so on, beside dx1."""
    if not (first := re.fullmatch(r"(.*\D)0?1", normalised_name(code))):
        return []
    pattern = re.escape(first[1]) + r"\d\d?"
    return [own for own in table.columns if own != code and re.fullmatch(pattern, normalised_name(own))]


def join_parts(tables: list[Table]) -> list[Table]:
    """Files that differ only in a final number, such as dx_2015.csv and dx_2016.csv, as one pattern."""

    def family(table: Table) -> tuple[str, ...]:
        numbered = re.fullmatch(r"(\D+[_ .-])\d+(\..+)", table.source)
        return (*numbered.groups(), *table.columns, str(table.encoding)) if numbered else (table.source,)

    joined = []
    for key, group in groupby(sorted(tables, key=family), family):
        first, *others = group
        name = key[0].lower().rstrip("_ .-")
        joined.append(replace(first, name=name, source=f"{key[0]}[0-9]*{key[1]}") if others else first)
    return joined
