"""Who the patients are, and what happened to them."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from hdps_duck.report import formats
from hdps_duck.report.blocks import MASKED, Block, Table, cell, tabulate
from hdps_duck.report.naming import predefined_names
from hdps_duck.report.view import View, part
from hdps_duck.study.design import outcome_kind
from hdps_duck.study.study import CRUDE

MOST_ROWS = 500
HOW = "Mean (SD) of a measurement; patients (%) otherwise."


def _predefined(view: View, analysis: str) -> pd.DataFrame:
    rows = view["balance"]
    rows = rows[(rows["kind"] != "empirical") & (rows["analysis"] == analysis)]
    return rows.assign(name=predefined_names(rows))


def _measured(mean: float, sd: float) -> str | None:
    decimals = formats.decimals_of_a_mean(mean)
    shown = formats.pair(formats.number(mean, decimals), formats.number(sd, decimals))
    return shown.replace(",", "") if shown and abs(mean) < 10_000 else shown  # a year takes no comma


def _summary(row: Any, side: str, *, counted: bool = True) -> str | None:
    mean, sd = getattr(row, f"mean_{side}"), getattr(row, f"sd_{side}")
    if row.kind == "measurement":
        return _measured(mean, sd)
    share = formats.percent(mean)
    return formats.pair(formats.count(getattr(row, f"patients_{side}")), share) if counted else share


@part("outcome", "balance")
def all_arms(view: View) -> Iterator[Block]:
    """With one comparison, `before_and_after` says it all."""
    rows, crude = _predefined(view, CRUDE), view["estimates"].drop_duplicates("target")
    if len(view.targets) < 2 or rows.empty:
        return
    sizes = {
        view.comparator: crude["n_comparator"].max(),
        **dict(zip(crude["target"], crude["n_target"], strict=True)),
    }
    lines = []
    for name, group in list(rows.groupby("name", sort=False))[:MOST_ROWS]:
        by_target = {row.target: row for row in group.itertuples()}
        shown = [_summary(row, "comparator") for row in by_target.values()]
        cells = [next(filter(None, shown), MASKED)]
        cells += [
            cell(row, _summary(row, "target")) if (row := by_target.get(arm)) else "0 (0.0%)"
            for arm in view.targets
        ]
        lines.append([name, _pooled(group, sizes) or MASKED, *cells])
    total = None if pd.isna(list(sizes.values())).any() else sum(sizes.values())
    first = ["Patients", *(formats.count(size) or MASKED for size in (total, *sizes.values()))]
    cells = pd.DataFrame([first, *lines], columns=["Characteristic", "All arms", *sizes])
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
    return _measured(mean, (squares / (size.sum() - 1)) ** 0.5)


@part("outcome", "incidence")
def incidence(view: View) -> Iterator[Block]:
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


@part("sample", "balance")
def before_and_after(view: View) -> Iterator[Block]:
    stages = (
        {CRUDE: "Before", view.main_analyses[-1]: "After"}
        if len(view.main_analyses) > 1
        else {CRUDE: "Crude"}
    )
    parts = []
    for analysis, stage in stages.items():
        rows = _predefined(view, analysis).head(MOST_ROWS)
        if rows.empty:
            continue
        used, counted = (
            view["estimates"][view["estimates"]["analysis"] == analysis].head(1),
            analysis == CRUDE,
        )
        headings = [f"{stage}: {view.target}", f"{stage}: {view.comparator}", f"{stage}: SMD"]
        sizes = (
            lambda row: formats.count(row.n_target),
            lambda row: formats.count(row.n_comparator),
            lambda row: "",
        )
        shown = (
            lambda row, counted=counted: _summary(row, "target", counted=counted),
            lambda row, counted=counted: _summary(row, "comparator", counted=counted),
            lambda row: formats.number(row.smd, 3),
        )
        tables = (
            tabulate(used, dict(zip(headings, sizes, strict=True))),
            tabulate(rows, dict(zip(headings, shown, strict=True))),
        )
        parts.append(pd.concat(tables, ignore_index=True))
    if parts:
        names = pd.Series(
            ["Patients", *_predefined(view, CRUDE)["name"].head(MOST_ROWS)], name="Characteristic"
        )
        note = (
            f"{HOW} Figures after adjustment are weighted. SMD: standardised difference, with weighted"
            " variances."
        )
        title = f"Baseline characteristics before and after adjustment, {view.versus}"
        yield Table("table 1", title, pd.concat([names, *parts], axis=1), note)
