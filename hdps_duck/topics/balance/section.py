"""The section Balance: how alike the arms are, before adjustment and after."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from hdps_duck import formats
from hdps_duck.fit import role_of
from hdps_duck.report import wording
from hdps_duck.report.blocks import Block, Columns, Figure, Table, analysis_of, tabulate
from hdps_duck.report.charts import (
    BLUE,
    GREY,
    GRID,
    ORANGE,
    ROW,
    ROWS,
    WIDTH,
    chart,
    hover,
    reference,
    row_figures,
    row_labels,
    styles,
)
from hdps_duck.report.covariates import (
    COVARIATE,
    LOOKS,
    NAMING,
    PREDEFINED,
    SELECTION_UNUSED,
    named_balance,
    selection_status,
)
from hdps_duck.report.section import Section, part, reads_no_outcome
from hdps_duck.report.view import View
from hdps_duck.topics.balance.overall import PAIRED_FLAGS, REFITTED_ARM

GROUPS = {
    "predefined": "Predefined",
    "selected": "Selected",
    "other": "Other candidates",
    "empirical": "All candidates",
}

LOVE_ROWS, LOVE_LABELS = 55, 260  # covariates, and the pixels for their names

ROLE_LOOKS = {"crude": (GREY, "diamond"), "predefined": (ORANGE, "triangle-up"), "primary": (BLUE, "circle")}
SMD = "Absolute standardised difference"
DETAILS = {"name": "Covariate", "analysis": "Analysis", "smd": "Absolute SMD"}


@reads_no_outcome("overall_balance")
@part("sample", "balance_summary")
def summary(view: View) -> Iterator[Block]:
    counts = view.rows("balance_summary", *view.main_analyses)
    found = {(row.analysis, row.covariates): _above_limit(row) for row in counts.itertuples()}
    limit, rows = view.study.diagnostics.max_smd, counts[["analysis"]].drop_duplicates()
    columns: Columns = {"Analysis": analysis_of} | {
        f"{name} above {limit:g}": lambda row, group=group: found.get((row.analysis, group))
        for group, name in GROUPS.items()
        if (view.crude, group) in found
    }
    note = "Covariates whose absolute standardised difference exceeds the limit, whether or not by chance."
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


def _above_limit(row: Any) -> str | None:
    if pd.isna(row.above_limit):
        return None
    masked = getattr(row, "without_smd", 0)
    return f"{row.above_limit:,} of {row.total:,}" + (f" ({masked:,} masked)" if masked else "")


@reads_no_outcome(covariates=NAMING)
@part("sample", "balance")
def unbalanced(view: View) -> Iterator[Block]:
    rows = view.rows("balance", view.answer)
    after = rows[rows["smd"].abs() > view.study.diagnostics.max_smd]
    if after.empty or not view.is_adjusted:
        return
    worst = after.loc[after["smd"].abs().nlargest(view.room // 10).index]
    before = view.rows("balance", view.crude)[[*COVARIATE, "smd"]].rename(columns={"smd": "before"})
    columns: Columns = {
        "Covariate": lambda row: row.name,
        "In the model": lambda row: wording.yes_or_no(row.in_model),
        "SMD before": lambda row: formats.number(row.before, 3),
        "SMD after": lambda row: formats.number(row.smd, 3),
    }
    cells = tabulate(named_balance(view, worst.merge(before, how="left")), columns)
    note = "Masked covariates are not listed." + wording.first_of(len(worst), len(after))
    if view.study.diagnostics.balance_rule != "largest":
        note += " Being listed does not fail the balance check, which allows for chance; see Diagnostics."
    yield Table(
        "unbalanced",
        f"Covariates that remain unbalanced, {view.versus}",
        cells,
        note,
        10,
        elsewhere=wording.elsewhere(len(worst), len(after), "balance"),
    )


@reads_no_outcome(covariates=NAMING)
@part("sample", "balance")
def figures(view: View) -> Iterator[Block]:
    rows = view.rows("balance", *view.main_analyses)
    # `wide` has a row for each covariate, and a column of absolute SMDs for each analysis.
    sizes = {name: group["smd"].abs().to_numpy() for name, group in rows.groupby("analysis", sort=False)}
    wide, analyses = named_balance(view, view.rows("balance", view.crude)).assign(**sizes), list(sizes)
    shown = wide[np.isfinite(wide[view.crude])]
    note = f"The dashed line is the limit of {view.study.diagnostics.max_smd:g}."
    if (shown["kind"] != "empirical").any():
        yield from _love_plot(view, wide, shown, analyses, note)
    if len(analyses) > 1 and shown["selected"].any():
        yield _by_rank(view, wide, shown, analyses, note)
    if len(analyses) > 1 and (shown["kind"] == "empirical").any():
        yield _all_candidates(view, shown, analyses[1:], len(wide), note)


def _love_plot(
    view: View, wide: pd.DataFrame, shown: pd.DataFrame, analyses: list[str], note: str
) -> Iterator[Figure]:
    predefined = shown[shown["kind"] != "empirical"]
    largest = predefined.loc[predefined[analyses].max(axis=1).nlargest(LOVE_ROWS).index]
    drawn = _long(largest.sort_values(view.crude, ascending=False), analyses)
    note += wording.left_out((wide["kind"] != "empirical").sum(), len(predefined), len(largest))
    spec = partial(love_chart, tuple(analyses), view.study.diagnostics.max_smd)
    title = f"Balance of the predefined covariates, {view.versus}"
    yield from row_figures("balance predefined", title, spec, drawn, note, label="name", width=LOVE_LABELS)


@chart
def love_chart(analyses: tuple[str, ...], limit: float, height: int) -> Any:
    """Rows: y, lines, name, analysis, smd."""
    base = alt.Chart(ROWS).encode(y=ROW)
    return alt.layer(
        row_labels(),
        base.mark_rule(color=GRID),
        reference(x=limit, dashed=True),
        base.mark_point(filled=True, size=48, opacity=0.9).encode(
            x=alt.X("smd:Q", title=SMD, axis=alt.Axis(tickCount=6)),
            tooltip=hover(**DETAILS),
            **_analysis_styles(analyses),
        ),
    ).properties(width=WIDTH + 40 - LOVE_LABELS, height=height)


def _by_rank(view: View, wide: pd.DataFrame, shown: pd.DataFrame, analyses: list[str], note: str) -> Figure:
    selected = shown[shown["selected"].fillna(False)].sort_values("order", kind="stable").head(view.room // 2)
    both = pd.concat([shown[shown["kind"] != "empirical"].head(view.room), selected])
    both["position"] = [*range(len(selected) - len(both), 0), *range(1, len(selected) + 1)]
    note += wording.left_out(wide["selected"].sum(), shown["selected"].sum(), len(selected))
    if selected["order"].isna().any():
        note += " Those whose score is masked come last."
    note += (
        wording.masked_selection(view["covariates"]["selected"]) + f" {SELECTION_UNUSED}" * view.by_risk_alone
    )
    chart = rank_chart(tuple(analyses), view.study.diagnostics.max_smd)
    title = f"Balance of the predefined and the selected covariates, {view.versus}"
    return Figure("balance by rank", title, chart, _long(both, analyses, "position"), note)


@chart
def rank_chart(analyses: tuple[str, ...], limit: float) -> Any:
    """Rows: position (the predefined covariates below 0, then the rank), name, analysis, smd."""
    axis = alt.Axis(grid=False, labelExpr="datum.value > 0 ? datum.label : ''", tickMinStep=1)
    title = "Predefined covariates (left of the line), then the selected covariates in rank order"
    points = alt.Chart(ROWS).mark_point(filled=True, size=26, opacity=0.8)
    return alt.layer(
        points.encode(
            x=alt.X("position:Q", title=title, axis=axis, scale=alt.Scale(nice=False, padding=8)),
            y=alt.Y("smd:Q", title=SMD, axis=alt.Axis(tickCount=6)),
            tooltip=hover(**DETAILS),
            **_analysis_styles(analyses),
        ),
        reference(y=limit, dashed=True),
        reference(x=0),
    ).properties(width=WIDTH, height=300)


def _all_candidates(view: View, rows: pd.DataFrame, adjusted: list[str], total: int, note: str) -> Figure:
    drawn = rows.loc[rows[adjusted].max(axis=1).nlargest(view.room).index]
    role = np.where(drawn["kind"] != "empirical", PREDEFINED, selection_status(drawn["selected"]))
    drawn = (
        drawn[["name", view.crude, *adjusted]]
        .assign(role=role)
        .sort_values("role", key=lambda role: role.map(list(LOOKS).index))
    )
    chart = before_and_after_chart(view.crude, tuple(adjusted), view.study.diagnostics.max_smd)
    title = f"Balance of every candidate before and after adjustment, {view.versus}"
    more = wording.left_out(total, len(rows), len(drawn))
    if len(drawn) < len(rows):
        more += " They are the least balanced."
    return Figure("balance all candidates", title, chart, drawn, note.replace("line is", "lines are") + more)


@chart
def before_and_after_chart(crude: str, adjusted: tuple[str, ...], limit: float) -> Any:
    """A panel for each adjusted analysis. Rows: name, role, and a column of SMDs for each analysis."""
    panels = [
        alt.layer(
            alt.Chart(ROWS)
            .mark_point(filled=True, size=24, opacity=0.75)
            .encode(
                x=alt.X(f"{crude}:Q", title="Absolute SMD before adjustment", axis=alt.Axis(tickCount=5)),
                y=alt.Y(f"{column}:Q", title="Absolute SMD after adjustment", axis=alt.Axis(tickCount=5)),
                tooltip=hover(name="Covariate", **{crude: "Before", column: "After"}),
                **styles("role", LOOKS),
            ),
            reference(x=limit, dashed=True),
            reference(y=limit, dashed=True),
        ).properties(
            width=WIDTH // 2 - 40, height=280, title=alt.Title(wording.analysis_name(column), fontSize=12)
        )
        for column in adjusted
    ]
    return alt.hconcat(*panels).resolve_scale(x="shared", y="shared")


def _long(covariates: pd.DataFrame, analyses: list[str], *kept: str) -> pd.DataFrame:
    """Turns the column of each analysis into rows, with the columns `analysis` and `smd`."""
    table = covariates[["name", *kept, *analyses]].melt(["name", *kept], None, "analysis", "smd").dropna()
    return table.assign(analysis=table["analysis"].map(wording.analysis_name))


def _analysis_styles(analyses: tuple[str, ...]) -> dict[str, Any]:
    return styles("analysis", {wording.analysis_name(name): ROLE_LOOKS[role_of(name)] for name in analyses})


SECTION = Section("Balance", [summary, unbalanced, figures])
