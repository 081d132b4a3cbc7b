"""The section Patients: who they are, before and after adjustment, and how often they had the outcome."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import pandas as pd

from hdps_duck import formats
from hdps_duck.formats import MASKED
from hdps_duck.report import wording
from hdps_duck.report.blocks import Block, Columns, Table, cell, tabulate
from hdps_duck.report.covariates import predefined_names
from hdps_duck.report.labels import capitalised
from hdps_duck.report.section import Section, part, reads_no_outcome
from hdps_duck.report.view import View
from hdps_duck.study.design import outcome_kind
from hdps_duck.topics.patients.flow_diagram import flow_diagram

MOST_ROWS = 500
LEGEND = "Mean (SD) of a measurement; patients (%) otherwise."


@reads_no_outcome("attrition")
@part("outcome", "balance")
def all_arms(view: View) -> Iterator[Block]:
    """The baseline of every arm. With only one comparison, `before_and_after` shows the same."""
    rows, crude = _predefined(view, view.crude), view["estimates"].drop_duplicates("target")
    if len(view.targets) < 2 or rows.empty:
        return
    # Each arm has a heading, the comparison from which its figures are read, and its side in that comparison.
    comparators = {heading: target for target, heading in view.comparator_headings.items()}
    arms = [(heading, target, "comparator") for heading, target in comparators.items()]
    arms += [(target, target, "target") for target in view.targets]
    sizes = {heading: crude.set_index("target").at[target, f"n_{side}"] for heading, target, side in arms}
    distinct = len(arms) == len(view.targets) + 1  # comparators that overlap cannot be added up
    lines, absent = [], f"<{view.least_shown}" if view.rounded else "0 (0.0%)"
    for name, group in list(rows.groupby("name", sort=False))[:MOST_ROWS]:
        by_target = {row.target: row for row in group.itertuples()}
        # A level that a comparison lacks is in neither of its arms, so it is not in a shared comparator.
        cells = [
            cell(row, _summary(view, row, side)) if (row := by_target.get(target)) else absent
            for _, target, side in arms
        ]
        lines.append([capitalised(name), (distinct and _pooled(group, sizes)) or MASKED, *cells])
    total = None if pd.isna(list(sizes.values())).any() else sum(sizes.values())
    first = ["Patients", formats.count(total) or MASKED, *map(view.count, sizes.values())]
    cells = pd.DataFrame([first, *lines], columns=["Characteristic", "All arms", *sizes])
    cells = cells if distinct else cells.drop(columns="All arms")
    yield Table("baseline", "Baseline characteristics of every arm, before adjustment", cells, LEGEND)


def _pooled(group: pd.DataFrame, sizes: dict[str, Any]) -> str | None:
    """A covariate in all arms together, worked out from the figures that are shown for each.

    The mean and SD of a measurement are exact only if no patient lacks it.
    """
    figures = ["patients", "mean", "sd"]

    def of_side(side: str) -> pd.DataFrame:
        return group[[f"{figure}_{side}" for figure in figures]].set_axis(figures, axis=1).astype(float)

    arms = of_side("target").set_axis(group["target"])
    # Every comparison repeats the comparator, which is the first of `sizes`. `max` skips masked repeats.
    arms.loc[next(iter(sizes))] = of_side("comparator").max()
    size = pd.Series(sizes, dtype="Float64").astype(float)
    if arms["mean"].isna().any() or size.isna().any():
        return None
    if group["kind"].iloc[0] != "measurement":
        return wording.pair(
            formats.count(arms["patients"].sum()), formats.percent(arms["patients"].sum() / size.sum())
        )
    mean = (arms["mean"] * size).sum() / size.sum()
    squares = (arms["sd"] ** 2 * (size - 1) + (arms["mean"] - mean) ** 2 * size).sum()
    return wording.mean_and_sd(mean, (squares / (size.sum() - 1)) ** 0.5)


@part("outcome", "incidence")
def incidence(view: View) -> Iterator[Block]:
    """How often the outcome occurred in each arm, before any adjustment. The comparator comes first."""
    if view.blind:
        return
    rows = view["incidence"]
    is_target = rows["arm"] == rows["target"]
    rows = rows.assign(arm=rows["arm"].where(is_target, rows["target"].map(view.comparator_headings)))
    rows = rows.loc[is_target.sort_values(kind="stable").index].drop_duplicates("arm")
    columns = {"Arm": lambda row: row.arm, "Patients": lambda row: view.count(row.patients)}
    kind = outcome_kind(view.study, view.outcome)
    if kind == "continuous":
        columns["Mean (SD)"] = lambda row: wording.mean_and_sd(row.mean, row.sd)
    else:
        columns["Events"] = lambda row: view.count(row.events)
    if kind == "binary":
        columns["Risk"] = lambda row: formats.percent(row.events / row.patients)
    if kind == "survival":
        years = partial(wording.digits, kept=2) if view.rounded else formats.number
        columns["Person-years"] = lambda row: formats.count(row.person_years)
        columns["Rate per 1,000 years"] = lambda row: formats.number(row.rate_per_1000_years)
        columns["Years of follow-up, median (IQR)"] = lambda row: wording.pair(
            years(row.follow_up_median), wording.span(years(row.follow_up_q1), years(row.follow_up_q3))
        )
    yield Table("incidence", f"Unadjusted occurrence of {view.outcome} in each arm", tabulate(rows, columns))


@reads_no_outcome("attrition")
@part("sample", "balance")
def before_and_after(view: View) -> Iterator[Block]:
    """Table 1 of a paper."""
    stages = {view.crude: "Before", view.answer: "After"} if view.is_adjusted else {view.crude: "Crude"}
    parts = [_stage(view, *stage) for stage in stages.items() if len(_predefined(view, stage[0]))]
    if parts:
        every = _predefined(view, view.crude)["name"]
        names = pd.Series(["Patients", *map(capitalised, every.head(MOST_ROWS))], name="Characteristic")
        note = (
            f"{LEGEND} Figures after adjustment are weighted. SMD: standardised difference, with weighted"
            " variances."
        ) + " Percentages and their SMDs are those of rounded counts." * view.rounded
        note += wording.first_of(len(names) - 1, len(every))
        title = f"Baseline characteristics before and after adjustment, {view.versus}"
        yield Table("table 1", title, pd.concat([names, *parts], axis=1), note)


def _stage(view: View, analysis: str, stage: str) -> pd.DataFrame:
    """Three columns of Table 1: a row of the arms' sizes, then one for each covariate."""
    target, comparator, smd = (f"{stage}: {name}" for name in (view.target, view.comparator, "SMD"))
    sizes: Columns = {
        target: lambda row: formats.count(row.n_target),
        comparator: lambda row: formats.count(row.n_comparator),
        smd: lambda row: "",
    }
    figures: Columns = {
        target: lambda row: _summary(view, row, "target", counted=analysis == view.crude),
        comparator: lambda row: _summary(view, row, "comparator", counted=analysis == view.crude),
        smd: lambda row: formats.number(row.smd, 3),
    }
    used = view.rows("estimates", analysis).head(1)
    rows = _predefined(view, analysis).head(MOST_ROWS)
    return pd.concat([tabulate(used, sizes), tabulate(rows, figures)], ignore_index=True)


def _predefined(view: View, analysis: str) -> pd.DataFrame:
    """The rows of `balance` for the predefined covariates under one analysis, each with a `name`."""
    rows = view.rows("balance", analysis)
    rows = rows[rows["kind"] != "empirical"]
    return rows.assign(name=predefined_names(rows))


def _summary(view: View, row: Any, side: str, *, counted: bool = True) -> str | None:
    """A covariate in one arm. A weighted arm is not `counted`, and gets its percentage alone."""
    mean, sd = getattr(row, f"mean_{side}"), getattr(row, f"sd_{side}")
    if row.kind == "measurement":
        return wording.mean_and_sd(mean, sd)
    share = formats.percent(mean)
    return wording.pair(view.count(getattr(row, f"patients_{side}")), share) if counted else share


SECTION = Section("Patients", [flow_diagram, all_arms, incidence, before_and_after])
