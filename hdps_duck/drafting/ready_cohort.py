"""Guessing the cohort and the outcome of a table that has one row for each patient, with an arm.

In a block, a value of None is one that could not be guessed, and that the user must give.
"""

import re
from collections import Counter
from typing import Any

from hdps_duck.drafting.data_tables import DataTable, DataTables
from hdps_duck.names import normalised_name
from hdps_duck.study.settings import Settings

Block = dict[str, Any]

# The usual names of each kind of column, without case or spacing. The likelier pattern comes first.
ID = (
    "(patient|person|pat|member|subject|bene|enrol+|enrollee|study)(id|key|no|number)",
    "patient|person|usubjid|desynpufid",
    "id|eid|pid|seqn|referencekey",
)
INDEX_DATE = ("index(date|dt)?", "(cohortstart|cohortentry|entry|start)(date|dt)")
END_DATE = ("(end|censor(ing)?|exit|lastfollowup|followupend|cohortend)(date|dt)",)
CATEGORY = "race|ethnicity|region"  # often stored as numbers, which have no order
# Columns such as dx_250 and dx_401 each count one code.
COUNT_OF_A_CODE = "(dx|px|rx|lab|diag|proc|drug|icd(?:9|10)?|atc)_.+"

_MOST_ARMS = 20
_FEWEST_CODES = 5
_USUAL_COMPARATORS = {"0", "0.0", "false", "no", "control", "comparator", "placebo", "unexposed", "reference"}


class CohortColumns(Settings):
    """Patterns for the names of a cohort's columns. A layout may give its own."""

    treatment: tuple[str, ...] = (
        "treatment|arm|exposure",
        "(treatment|exposure)(group|arm)|treated|exposed|treat|trt|tx",
        "group",
    )
    outcome: tuple[str, ...] = (
        "outcome|event|status",
        "(outcome|event).*(?<!date)(?<!days)(?<!time)|died|death",
    )
    time: tuple[str, ...] = (
        "(followup|fu|survival|persontime)(days|time)?|time|days|(time|days)to.*",
        ".*(?<!supply)(?<!wash)days",
    )
    # These are surely known at entry. Any other column might be an outcome.
    baseline: tuple[str, ...] = (
        "age(atindex|years|group)?|sex|gender|female|male|race|ethnicity|region|(index|calendar)?year",
    )

    def before_the_usual(self) -> "CohortColumns":
        """These patterns, followed by the usual ones."""
        usual = CohortColumns()
        return usual.model_copy(
            update={key: (*own, *getattr(usual, key)) for key, own in self.as_given().items()}
        )


def draft_cohort(found: DataTables, table: DataTable, names: CohortColumns) -> Block:
    """The value `cohort` of claims.yml.j2."""
    treatment = table.column(*names.treatment)
    arms = found.counts(table, treatment, _MOST_ARMS) if treatment else {}
    usual = [arm for arm in arms if arm.lower() in _USUAL_COMPARATORS]
    block: Block = {
        **table.block,
        "id": table.column(*ID),
        "index_date": table.column(*INDEX_DATE),
        "treatment": treatment,
    }
    outcome = _outcome(found, table, names)
    left = [column for column in table.columns if column not in {*block.values(), *outcome.values()}]
    prefixes = _prefixes_of_codes(left)
    left = [column for column in left if not column.lower().startswith(tuple(prefixes))]
    baseline = [column for column in left if re.fullmatch("|".join(names.baseline), normalised_name(column))]
    return block | {
        "arms": arms,
        "comparator": next(iter([*usual, *arms]), None),
        "outcome": outcome,
        "covariates": baseline,
        "categorical": [column for column in left if re.fullmatch(CATEGORY, normalised_name(column))],
        "other_columns": [column for column in left if column not in baseline],
        "dimensions": {prefix.rstrip("_"): table.block | {"wide": f"{prefix}*"} for prefix in prefixes},
    }


def _outcome(found: DataTables, table: DataTable, names: CohortColumns) -> Block:
    """A column of many different numbers, with no time beside it, is a measured value."""
    event, time = table.column(*names.outcome), table.column(*names.time)
    if not event:
        return {"event": None} | without_blanks({"time": time})
    end_date = None if time or not table.column(*INDEX_DATE) else table.column(*END_DATE)
    if not (time or end_date) and found.has_more_values(table, event, 3):
        return {"value": event}
    return without_blanks({"event": event, "time": time, "end_date": end_date})


def _prefixes_of_codes(columns: list[str]) -> list[str]:
    matches = filter(None, (re.fullmatch(COUNT_OF_A_CODE, column.lower()) for column in columns))
    return [
        f"{word}_" for word, count in Counter(match[1] for match in matches).items() if count >= _FEWEST_CODES
    ]


def outcome_name(outcome: Block) -> str:
    return outcome.get("event") or outcome.get("value") or "outcome"


def without_blanks(block: Block) -> Block:
    return {key: value for key, value in block.items() if value}
