"""The code lists of a study: what each was used for, and its codes with their names and counts."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from hdps_duck.report import wording
from hdps_duck.report.blocks import Block, Table, reference, tabulate
from hdps_duck.report.labels import readable
from hdps_duck.report.section import part
from hdps_duck.report.view import View
from hdps_duck.topics.methods.list_text import code_names, definitions, list_title

MOST_RECORDED = 100  # of the codes that one list took in without naming them
_LIST = ["role", "part_of", "name"]
_KINDS = {"total": "whole list", "listed": "listed", "excepted": "excepted", "recorded": "taken in"}
_HOW_COUNTED = (
    "Patients of all arms together who had a record of the code, whatever its value and whether or not a"
    " second confirmed it. Treatments were counted on the index date and rules of entry in their windows,"
    " among all who were screened. In the cohort, covariates were counted in their windows, left-out codes up"
    " to the index date, and outcomes at any time from the start of follow-up, even after its end."
)


@part("study")
def code_lists(view: View) -> Iterator[Block]:
    if not (lists := definitions(view.study, code_names(view))):
        return
    notes = [
        "The index date is day 0. A final * stands for every code that begins so.",
        "A concept takes in its descendants, unless it is marked as alone." * bool(view.study.omop),
        f"{reference('dimensions', 'The methods')} says which records of each dimension were read.",
        f"{reference('codes')} names and counts the codes." * bool(len(view["list_codes"])),
    ]
    cells = pd.DataFrame(lists.items(), columns=["Used for", "Definition"])
    yield Table("code lists", "Code lists", cells, " ".join(filter(None, notes)), page_size=20)


@part("study", "list_codes")
def codes(view: View) -> Iterator[Block]:
    every = view["list_codes"]
    rows = _commonest(every)
    columns = {
        "Code list": _title,
        "Dimension": lambda row: readable(row.source) if isinstance(row.source, str) else "",
        "Code": lambda row: row.code if isinstance(row.code, str) else "any",
        "Name": _name,
        "Entry": lambda row: _KINDS[row.kind] + _reach(row.reach),
        "Patients": lambda row: _patients(view, row),
    }
    notes = [
        _HOW_COUNTED,
        "A code is taken in by a listed prefix or concept.",
        f"One that fewer than {view.least_shown} patients had is not shown." * view.rounded,
        f"Of these, each list shows its {MOST_RECORDED} commonest, and list_codes.csv has all."
        * (len(rows) < len(every)),
    ]
    title = "Codes of each list, with their names and patients"
    yield Table(
        "codes", title, tabulate(_without_repeats(rows), columns), " ".join(filter(None, notes)), page_size=20
    )


def _commonest(rows: pd.DataFrame) -> pd.DataFrame:
    recorded = rows[rows["kind"] == "recorded"].sort_values("patients", ascending=False, kind="stable")
    return rows.drop(recorded.index[recorded.groupby(_LIST, dropna=False).cumcount() >= MOST_RECORDED])


def _without_repeats(rows: pd.DataFrame) -> pd.DataFrame:
    """The total of a list with one entry would only repeat it."""
    entries = (rows["kind"] == "listed").groupby([rows[key] for key in _LIST], dropna=False).transform("sum")
    return rows[(rows["kind"] != "total") | (entries != 1)]


def _title(row: Any) -> str:
    if row.role == "left_out":
        return list_title(row.role, readable(row.part_of))
    if row.role == "study_drugs" and row.name == row.role:
        return list_title(row.role)
    return list_title(row.role, *(name for name in (row.part_of, row.name) if isinstance(name, str)))


def _name(row: Any) -> str:
    if isinstance(row.label, str):
        return row.label
    return f"Under {row.category}" if isinstance(row.category, str) else ""


def _reach(reach: object) -> str:
    return "" if not isinstance(reach, str) else ", alone" if reach == "nothing" else f", with {reach}"


def _patients(view: View, row: Any) -> str | None:
    if row.kind == "excepted":
        return wording.NOTHING
    return "withheld" if view.blind and row.role == "outcomes" else view.count(row.patients)
