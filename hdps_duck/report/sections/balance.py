"""How alike the arms are, before adjustment and after."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from hdps_duck.diagnostics.tables.scores import PAIRED_FLAGS, REFITTED_ARM
from hdps_duck.report import formats
from hdps_duck.report.blocks import Block, Columns, Figure, Table, tabulate
from hdps_duck.report.charts import balance as charts
from hdps_duck.report.disclosure.cells import COVARIATE
from hdps_duck.report.naming import named_balance
from hdps_duck.report.view import View, part
from hdps_duck.study.study import CRUDE

GROUPS = {
    "predefined": "Predefined",
    "selected": "Selected",
    "other": "Other candidates",
    "empirical": "All candidates",
}
LOVE_ROWS = 55


@part("sample", "balance_summary")
def summary(view: View) -> Iterator[Block]:
    counts = view["balance_summary"]
    counts = counts[counts["analysis"].isin(view.main_analyses)]
    found = {
        (row.analysis, row.covariates): None
        if pd.isna(row.above_limit)
        else f"{row.above_limit:,} of {row.total:,}"
        for row in counts.itertuples()
    }
    limit, rows = view.study.diagnostics.max_smd, counts[["analysis"]].drop_duplicates()
    columns: Columns = {"Analysis": lambda row: formats.analysis_name(row.analysis)} | {
        f"{name} above {limit:g}": lambda row, group=group: found.get((row.analysis, group))
        for group, name in GROUPS.items()
        if (CRUDE, group) in found
    }
    note = "Covariates whose absolute standardised difference exceeds the limit, masked ones included."
    if len(view["overall_balance"]):
        rows = rows.merge(view["overall_balance"], how="left")
        columns["C-statistic"] = lambda row: formats.number(row.c_statistic, 3)
        columns["General weighted difference"] = lambda row: formats.number(
            row.general_weighted_difference, 3
        )
        note += (
            " The C-statistic is that of the primary model refitted in the adjusted population (for"
            f" Predefined, in at most {REFITTED_ARM:,} patients of each arm); 0.5 is ideal. The general"
            f" weighted difference covers the predefined and the top {PAIRED_FLAGS} empirical covariates,"
            " with their squares and products; 0 is ideal."
        )
    yield Table(
        "balance summary", f"Balance under each analysis, {view.versus}", tabulate(rows, columns), note
    )


@part("sample", "balance")
def unbalanced(view: View) -> Iterator[Block]:
    rows, primary = view["balance"], view.main_analyses[-1]
    after = rows[(rows["analysis"] == primary) & (rows["smd"].abs() > view.study.diagnostics.max_smd)]
    if after.empty or primary == CRUDE:
        return
    worst = after.loc[after["smd"].abs().nlargest(view.room // 10).index]
    before = rows.loc[rows["analysis"] == CRUDE, [*COVARIATE, "smd"]].rename(columns={"smd": "before"})
    columns: Columns = {
        "Covariate": lambda row: row.name,
        "In the model": lambda row: formats.yes_or_no(row.in_model),
        "SMD before": lambda row: formats.number(row.before, 3),
        "SMD after": lambda row: formats.number(row.smd, 3),
    }
    cells = tabulate(named_balance(view, worst.merge(before, how="left")), columns)
    note = "Masked covariates are not listed." + formats.first_of(len(worst), len(after))
    yield Table("unbalanced", f"Covariates that remain unbalanced, {view.versus}", cells, note, page_size=10)


@part("sample", "balance")
def figures(view: View) -> Iterator[Block]:
    rows = view["balance"][view["balance"]["analysis"].isin(view.main_analyses)]
    sizes = {name: group["smd"].abs().to_numpy() for name, group in rows.groupby("analysis", sort=False)}
    wide = named_balance(view, rows[rows["analysis"] == CRUDE]).assign(**sizes)
    wide["worst"] = wide[list(sizes)].max(axis=1)
    shown = wide[np.isfinite(wide[CRUDE])]
    predefined, limit = shown[shown["kind"] != "empirical"], view.study.diagnostics.max_smd
    note = f"The dashed line is the limit of {limit:g}."
    names = tuple(formats.analysis_name(name) for name in sizes)

    def long(covariates: pd.DataFrame, *kept: str) -> pd.DataFrame:
        table = covariates[["name", *kept, *sizes]].melt(["name", *kept], None, "analysis", "smd").dropna()
        return table.assign(analysis=table["analysis"].map(formats.analysis_name))

    if len(predefined):
        largest = predefined.nlargest(LOVE_ROWS, "worst").sort_values(CRUDE, ascending=False)
        title = f"Balance of the predefined covariates, {view.versus}"
        more = formats.left_out((wide["kind"] != "empirical").sum(), len(predefined), len(largest))
        yield Figure("balance predefined", title, charts.love_plot(names, limit), long(largest), note + more)
    if len(sizes) > 1 and len(
        selected := shown[shown["selected"].fillna(False)]
        .sort_values("order", kind="stable")
        .head(view.room // 2)
    ):
        both = pd.concat([predefined.head(view.room), selected])
        both["position"] = [*range(len(selected) - len(both), 0), *range(1, len(selected) + 1)]
        title = f"Balance of the predefined and the selected covariates, {view.versus}"
        more = formats.left_out(wide["selected"].sum(), shown["selected"].sum(), len(selected))
        if selected["order"].isna().any():
            more += " Those whose score is masked come last."
        more += formats.withheld(view["covariates"]["selected"])
        yield Figure(
            "balance by rank", title, charts.by_rank(names, limit), long(both, "position"), note + more
        )
    if len(sizes) > 1 and (shown["kind"] == "empirical").any():
        yield _all_candidates(view, shown, list(sizes)[1:], len(wide), note)


def _all_candidates(view: View, rows: pd.DataFrame, adjusted: list[str], total: int, note: str) -> Figure:
    drawn = rows.loc[rows[adjusted].max(axis=1).nlargest(view.room).index]
    role = np.where(drawn["kind"] != "empirical", charts.PREDEFINED, charts.roles(drawn["selected"]))
    drawn = (
        drawn[["name", CRUDE, *adjusted]]
        .assign(role=role)
        .sort_values("role", key=lambda role: role.map(list(charts.LOOKS).index))
    )
    panels = tuple((name, formats.analysis_name(name)) for name in adjusted)
    chart = charts.before_and_after(panels, view.study.diagnostics.max_smd)
    title = f"Balance of every candidate before and after adjustment, {view.versus}"
    more = formats.left_out(total, len(rows), len(drawn)) + " They are the least balanced." * (
        len(drawn) < len(rows)
    )
    return Figure("balance all candidates", title, chart, drawn, note.replace("line is", "lines are") + more)
