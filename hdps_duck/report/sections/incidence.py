"""How often the outcome occurred in each arm, before any adjustment."""

from collections.abc import Iterator

from hdps_duck.report import formats
from hdps_duck.report.blocks import Block, Table, tabulate
from hdps_duck.report.view import View, part
from hdps_duck.study.design import outcome_kind


@part("outcome", "incidence")
def by_arm(view: View) -> Iterator[Block]:
    if view.blind:
        return
    rows = view["incidence"]
    rows = rows.sort_values("masked", kind="stable").drop_duplicates("arm").set_index("arm", drop=False)
    rows = rows.loc[[view.comparator, *view.targets]]
    columns = {"Arm": lambda row: row.arm, "Patients": lambda row: formats.count(row.patients)}
    kind = outcome_kind(view.study, view.outcome)
    if kind == "continuous":
        columns["Mean (SD)"] = lambda row: formats.pair(formats.number(row.mean), formats.number(row.sd))
    else:
        columns["Events"] = lambda row: formats.count(row.events)
    if kind == "binary":
        columns["Risk"] = lambda row: formats.percent(row.events / row.patients)
    if kind == "survival":
        columns["Person-years"] = lambda row: formats.count(row.person_years)
        columns["Rate per 1,000 years"] = lambda row: formats.number(row.rate_per_1000_years)
        columns["Years of follow-up, median (IQR)"] = lambda row: formats.pair(
            formats.number(row.follow_up_median),
            formats.span(formats.number(row.follow_up_q1), formats.number(row.follow_up_q3)),
        )
    yield Table("incidence", f"Unadjusted occurrence of {view.outcome} in each arm", tabulate(rows, columns))
