"""The section Sensitivity analyses: whether the answer survives other choices."""

from collections.abc import Iterator
from typing import Any

import altair as alt
import pandas as pd

from hdps_duck.report import wording
from hdps_duck.report.blocks import Block, Figure, Table, analysis_of, comparison_of
from hdps_duck.report.charts import BLUE, ORANGE, ROWS, WIDTH, axis_at, chart, either, hover, reference
from hdps_duck.report.estimates import (
    ESTIMATE_DETAILS,
    by_measure,
    chart_rows,
    estimate_axis,
    estimate_text,
    estimate_ticks,
    forest,
    stopped_analyses,
    verdict,
)
from hdps_duck.report.section import Section, part
from hdps_duck.report.view import View
from hdps_duck.report.wording import NOTHING


@part("outcome")
def every_analysis(view: View) -> Iterator[Block]:
    if not view.study.sensitivity or view.blind:
        return
    for measure, rows in by_measure(view["estimates"]):
        lines: dict[str, dict[str, str]] = {}
        for row in rows.itertuples():
            line = lines.setdefault(row.analysis, {"Analysis": analysis_of(row)})
            failed = "\N{DAGGER}" if verdict(row).result == "fail" else "\N{FIGURE SPACE}"
            line[comparison_of(row)] = estimate_text(row) + failed
        title = f"{measure} for {view.outcome} in every analysis"
        note = (
            "Estimates with 95% intervals. \N{DAGGER} The analysis failed a diagnostic. Methods lists what"
            " each one changes."
        )
        yield Table(f"sensitivity {measure}", title, pd.DataFrame(lines.values()).fillna(NOTHING), note)


@part("sample")
def figures(view: View) -> Iterator[Block]:
    if not view.study.sensitivity or view.blind:
        return
    measure, rows = next(by_measure(view["estimates"]))
    rows = rows.assign(
        label=rows["analysis"].map(wording.analysis_name), primary=rows["analysis"] == view.answer
    )
    yield from forest(
        "forest", f"{measure} for {view.outcome} in every analysis, {view.versus}", measure, rows
    )
    yield from _against_k(view, measure, rows)
    if stopped := stopped_analyses(view["estimates"]):
        cells = pd.DataFrame({"Analysis": list(stopped.values()), "Reason": list(stopped)})
        yield Table("not estimable", f"Why estimates are missing, {view.versus}", cells)


def _against_k(view: View, measure: str, rows: pd.DataFrame) -> Iterator[Figure]:
    """Plots the estimates of the analyses that differ from the primary one in `k` alone."""
    candidates = len(view["covariates"])
    asked = {
        name: changed["k"]
        for name, changed in view.sensitivity_changes.items()
        if set(changed) == {"k"} and not view.study.sensitivity[name].changes_design
    }
    by_role = {"predefined": 0, "primary": view.study.analysis.k}
    sizes = asked | {name: by_role[role] for role, name in view.main.items() if role in by_role}
    rows = rows[rows["analysis"].isin(sizes)]
    if not asked or rows.empty:
        return
    if "k" in rows:
        used = rows["k"]
    else:  # stored results of the first format do not state it
        used = rows["analysis"].map(lambda name: candidates if sizes[name] == "all" else sizes[name])
    drawn = chart_rows(rows).assign(k=used.clip(upper=candidates)).dropna().sort_values("k")
    if drawn["k"].nunique() > 1:
        chart = k_chart(
            measure, estimate_ticks(rows["measure"].iloc[0], drawn), tuple(drawn["k"].astype(int).tolist())
        )
        title = f"{measure} for {view.outcome} by the number of empirical covariates, {view.versus}"
        note = "The band is the 95% interval. At 0 the model holds the predefined covariates only."
        yield Figure("estimate by k", title, chart, drawn, note)


@chart
def k_chart(measure: str, ticks: tuple[float, ...], sizes: tuple[int, ...]) -> Any:
    """Rows: k, label, estimate, ci_lower, ci_upper, text, checks."""
    x = alt.X("k:Q", title="Empirical covariates in the model", scale=alt.Scale(nice=False, padding=16))
    base = alt.Chart(ROWS).encode(x=x.axis(axis_at(sizes, grid=False)))
    return alt.layer(
        base.mark_area(color=BLUE, opacity=0.12).encode(
            y=alt.Y("ci_lower:Q", **estimate_axis(measure, ticks)), y2="ci_upper:Q"
        ),
        reference(y=1 if ticks else 0),
        base.mark_line(color=BLUE).encode(y="estimate:Q"),
        base.mark_point(filled=True, size=70, opacity=1).encode(
            y="estimate:Q",
            color=either(alt.ColorValue, BLUE, {"datum.k == 0": ORANGE}),
            tooltip=hover(k="Covariates", **ESTIMATE_DETAILS),
        ),
    ).properties(width=WIDTH - 80, height=260)


SECTION = Section("Sensitivity analyses", [every_analysis, figures], in_notebook=[every_analysis])
