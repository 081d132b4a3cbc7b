"""The section Cohort definitions."""

from collections.abc import Iterator

from hdps_duck.report.blocks import Block, Table, tabulate
from hdps_duck.report.section import Section, part
from hdps_duck.report.view import View


@part("study", "cohort_attrition")
def inclusion_rules(view: View) -> Iterator[Block]:
    columns = {
        "Definition": lambda row: row.cohort,
        "Step": lambda row: row.step,
        "Persons": lambda row: view.count(row.patients),
    }
    note = "A person remains if one of their entry events meets this rule and all before it."
    cells = tabulate(view["cohort_attrition"], columns)
    yield Table("definitions", "Persons in the whole database after each step", cells, note, page_size=20)


SECTION = Section("Cohort definitions", [inclusion_rules])
