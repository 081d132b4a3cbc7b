"""Who the patients are: their baseline characteristics."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import pandas as pd

from hdps_duck import formats
from hdps_duck.formats import MASKED
from hdps_duck.report.blocks import Block, Columns, Table, cell, tabulate
from hdps_duck.report.covariates import predefined_names
from hdps_duck.report.view import View, part
from hdps_duck.study.design import outcome_kind
from hdps_duck.study.study import CRUDE

MOST_ROWS = 500
HOW = "Mean (SD) of a measurement; patients (%) otherwise."


def _predefined(view: View, analysis: str) -> pd.DataFrame:
    rows = view["balance"]
    rows = rows[(rows["kind"] != "empirical") & (rows["analysis"] == analysis)]
    return rows.assign(name=predefined_names(rows))


def _summary(view: View, row: Any, side: str, *, counted: bool = True) -> str | None:
    mean, sd = getattr(row, f"mean_{side}"), getattr(row, f"sd_{side}")
    if row.kind == "measurement":
        return formats.mean_and_sd(mean, sd)
    share = formats.percent(mean)
    return formats.pair(view.count(getattr(row, f"patients_{side}")), share) if counted else share


@part("outcome", "balance")
def all_arms(view: View) -> Iterator[Block]:
    """With one comparison, `before_and_after` says it all."""
    rows, crude = _predefined(view, CRUDE), view["estimates"].drop_duplicates("target")
    if len(view.targets) < 2 or rows.empty:
        return
    arms = [
        *{heading: (heading, target, "comparator") for target, heading in view.comparators.items()}.values(),
        *((target, target, "target") for target in view.targets),
    ]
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
        lines.append([name, (distinct and _pooled(group, sizes)) or MASKED, *cells])
    total = None if pd.isna(list(sizes.values())).any() else sum(sizes.values())
    first = ["Patients", formats.count(total) or MASKED, *map(view.count, sizes.values())]
    cells = pd.DataFrame([first, *lines], columns=["Characteristic", "All arms", *sizes])
    cells = cells if distinct else cells.drop(columns="All arms")
    yield Table("baseline", "Baseline characteristics of every arm, before adjustment", cells, HOW)


def _pooled(group: pd.DataFrame, sizes: dict[str, Any]) -> str | None:
    """All arms together, from the figures that are shown. A measurement's is exact if none is missing."""
    figures = ["patients", "mean", "sd"]
    arms = (
        group[[f"{figure}_target" for figure in figures]].set_axis(figures, axis=1).set_axis(group["target"])
    )
    arms = arms.astype(float)
    arms.loc[next(iter(sizes))] = (
        group[[f"{figure}_comparator" for figure in figures]].astype(float).max().tolist()
    )
    size = pd.Series(sizes, dtype="Float64").astype(float)
    if arms["mean"].isna().any() or size.isna().any():
        return None
    if group["kind"].iloc[0] != "measurement":
        return formats.pair(
            formats.count(arms["patients"].sum()), formats.percent(arms["patients"].sum() / size.sum())
        )
    mean = (arms["mean"] * size).sum() / size.sum()
    squares = (arms["sd"] ** 2 * (size - 1) + (arms["mean"] - mean) ** 2 * size).sum()
    return formats.mean_and_sd(mean, (squares / (size.sum() - 1)) ** 0.5)


@part("sample", "balance")
def before_and_after(view: View) -> Iterator[Block]:
    primary = view.main_analyses[-1]
    stages = {CRUDE: "Crude"} if primary == CRUDE else {CRUDE: "Before", primary: "After"}
    parts = [_stage(view, *stage) for stage in stages.items() if len(_predefined(view, stage[0]))]
    if parts:
        names = pd.Series(
            ["Patients", *_predefined(view, CRUDE)["name"].head(MOST_ROWS)], name="Characteristic"
        )
        note = (
            f"{HOW} Figures after adjustment are weighted. SMD: standardised difference, with weighted"
            " variances."
        ) + " Percentages and their SMDs are those of rounded counts." * view.rounded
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
        target: lambda row: _summary(view, row, "target", counted=analysis == CRUDE),
        comparator: lambda row: _summary(view, row, "comparator", counted=analysis == CRUDE),
        smd: lambda row: formats.number(row.smd, 3),
    }
    used = view["estimates"][view["estimates"]["analysis"] == analysis].head(1)
    rows = _predefined(view, analysis).head(MOST_ROWS)
    return pd.concat([tabulate(used, sizes), tabulate(rows, figures)], ignore_index=True)


@part("outcome", "incidence")
def by_arm(view: View) -> Iterator[Block]:
    if view.blind:
        return
    rows = view["incidence"]
    is_target = rows["arm"] == rows["target"]
    rows = rows.assign(arm=rows["arm"].where(is_target, rows["target"].map(view.comparators)))
    rows = rows.loc[is_target.sort_values(kind="stable").index].drop_duplicates("arm")
    columns = {"Arm": lambda row: row.arm, "Patients": lambda row: view.count(row.patients)}
    kind = outcome_kind(view.study, view.outcome)
    if kind == "continuous":
        columns["Mean (SD)"] = lambda row: formats.mean_and_sd(row.mean, row.sd)
    else:
        columns["Events"] = lambda row: view.count(row.events)
    if kind == "binary":
        columns["Risk"] = lambda row: formats.percent(row.events / row.patients)
    if kind == "survival":
        years = partial(formats.digits, kept=2) if view.rounded else formats.number
        columns["Person-years"] = lambda row: formats.count(row.person_years)
        columns["Rate per 1,000 years"] = lambda row: formats.number(row.rate_per_1000_years)
        columns["Years of follow-up, median (IQR)"] = lambda row: formats.pair(
            years(row.follow_up_median), formats.span(years(row.follow_up_q1), years(row.follow_up_q3))
        )
    yield Table("incidence", f"Unadjusted occurrence of {view.outcome} in each arm", tabulate(rows, columns))
