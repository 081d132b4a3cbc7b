"""The section Subgroups: the primary analysis within each level of a variable."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from hdps_duck import formats
from hdps_duck.report import wording
from hdps_duck.report.blocks import Block, Columns, Table, Verdict, measure_of, tabulate
from hdps_duck.report.estimates import by_measure, estimate_text, forest
from hdps_duck.report.section import Section, part
from hdps_duck.report.view import View

NOTE = (
    "The primary analysis was repeated within each subgroup, with its own selection and score. The p-value is"
    " of a Wald test that the effects in a variable's subgroups are equal. SMD is the largest standardised"
    " difference left among the covariates of the subgroup's model. Balance has its usual check."
)


@part("sample", "subgroups")
def by_level(view: View) -> Iterator[Block]:
    """The first measure gets a full table and a forest plot. The others share a shorter table."""
    (measure, rows), *others = by_measure(view["subgroups"])
    if "check_balance" not in rows:  # stored results of the first format, which judged the SMD alone
        smd, limit = rows["largest_smd"], view.study.diagnostics.max_smd
        rows = rows.assign(check_balance=np.select([smd.isna(), smd > limit], ["not run", "fail"], "pass"))
    title = f"{measure} of {view.outcome} by subgroup, {view.versus}"
    columns = _columns(view, rows["measure"].iloc[0])
    if "k" not in rows or not rows["k"].any():
        del columns["k"]
    yield Table("subgroups", title, tabulate(_with_leads(rows), columns), NOTE + _untested(rows))
    labelled = rows.assign(label=rows["level"], heading=rows["subgroup"])
    yield from forest("subgroups", title, measure, labelled)
    if others:
        kept = ("Subgroup", "Estimate (95% CI)", "p for interaction")
        columns = {"Measure": measure_of} | {name: columns[name] for name in kept}
        cells = tabulate(pd.concat(_with_leads(rows) for _, rows in others), columns)
        note = "".join(_untested(rows, f" for the {name.lower()}") for name, rows in others).strip()
        yield Table(
            "subgroups other", f"Other measures by subgroup, {view.versus}", cells, note, page_size=20
        )


def _untested(rows: pd.DataFrame, measure: str = "") -> str:
    """A sentence for each variable whose test of interaction had to leave out some of its levels."""
    sentences = []
    for name, levels in rows.groupby("subgroup", sort=False):
        answered = levels["estimate"].notna()
        if levels["p_interaction"].notna().any() and not answered.all():
            covered, others = (formats.listed(levels.loc[each, "level"]) for each in (answered, ~answered))
            sentences.append(f" The test of {name}{measure} covers {covered} only, and leaves out {others}.")
    return "".join(sentences)


def _with_leads(rows: pd.DataFrame) -> pd.DataFrame:
    """Marks the first row of each variable, which is the one that shows the test of interaction."""
    return rows.assign(leads=~rows["subgroup"].duplicated())


def _columns(view: View, measure: str) -> Columns:
    def counts(patients: float, events: float) -> str | None:
        return wording.pair(
            view.count(patients), None if measure == "mean_difference" else view.count(events)
        )

    counted = "patients" if measure == "mean_difference" else "patients (events)"
    return {
        "Subgroup": lambda row: f"{row.subgroup}: {row.level}",
        f"{view.target}, {counted}": lambda row: counts(row.n_target, row.events_target),
        f"{view.comparator}, {counted}": lambda row: counts(row.n_comparator, row.events_comparator),
        "Estimate (95% CI)": estimate_text,
        "k": lambda row: formats.number(row.k, 0),
        "SMD": lambda row: formats.number(row.largest_smd),
        "Balance": lambda row: Verdict(row.check_balance),
        "p for interaction": lambda row: (
            (wording.p_value(row.p_interaction) or "not run") if row.leads else ""
        ),
    }


SECTION = Section("Subgroups", [by_level])
