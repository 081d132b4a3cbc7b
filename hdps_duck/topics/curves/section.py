"""The section Risk over time: the curves, and whether one hazard ratio describes them."""

from collections.abc import Iterator
from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from hdps_duck import formats
from hdps_duck.report import wording
from hdps_duck.report.blocks import Block, Figure, Table, Text, analysis_of, tabulate
from hdps_duck.report.charts import ARM_COLOURS, ROWS, WIDTH, arm_colour, chart, hover, legend_text
from hdps_duck.report.section import Section, part
from hdps_duck.report.view import View
from hdps_duck.study.design import has_competing_event, outcome_kind
from hdps_duck.study.study import CENSORING_WEIGHTED
from hdps_duck.tables import DAYS_A_YEAR

MARK_STEPS = (0.5, 1, 2, 5, 10, 20, 30, 50, 100, 200)  # between the times at which those at risk are given
BAND = {"risk": "Risk", "ci_lower": "Lower limit", "ci_upper": "Upper limit"}


@part("sample", "incidence")
def risk_curves(view: View) -> Iterator[Block]:
    """The curves of the analysis that gives the answer, and then the crude ones."""
    if view.blind or outcome_kind(view.study, view.outcome) != "survival":
        return
    if view["curves"].empty:
        if view.rounded:
            yield Text(
                f"The curves are masked: they rest on fewer than {view.least_shown} patients or events."
            )
        return
    for analysis in dict.fromkeys([view.answer, CENSORING_WEIGHTED, view.crude]):
        rows = view.rows("curves", analysis)
        if rows["arm"].nunique() > 1 and rows["risk"].max() > 0:
            yield _figure(view, analysis, rows)


def _figure(view: View, analysis: str, rows: pd.DataFrame) -> Figure:
    days = np.unique(rows["day"])
    unit, length = ("Years", DAYS_A_YEAR) if len(days) > 1 and days[1] > 10 else ("Days", 1)
    time = (rows["day"] / length).round(3)
    step = next((step for step in MARK_STEPS if time.max() <= 8 * step), time.max())
    marks = step * np.arange(time.max() // step + 1)
    at_risk = rows["at_risk"].map(formats.count).where(time.isin(marks))
    drawn = rows[["risk", "ci_lower", "ci_upper"]].assign(
        time=time, at_risk=at_risk, arm=legend_text(rows["arm"])
    )
    drawn["side"] = (rows["arm"] != view.target).astype(int)
    drawn = drawn[drawn["risk"].notna() | at_risk.notna()]
    chart = risk_chart(
        unit, tuple(marks.tolist()), float(np.ceil(2 * time.max()) / 2), view.target, view.comparator
    )
    adjusted = f"in the {wording.analysis_name(analysis)} analysis"
    stage = "before adjustment" if analysis == view.crude else adjusted
    title = f"Risk of {view.outcome} {stage}, {view.versus}"
    return Figure(f"risk {analysis}", title, chart, drawn, _note(view))


def _note(view: View) -> str:
    method = "One minus the Kaplan-Meier estimate"
    if has_competing_event(view.study, view.outcome):
        method = "Aalen-Johansen estimate, with competing events"
    note = (
        f"{method}, and its pointwise 95% interval, read off at evenly spaced times."
        " Patients at risk are not weighted."
    )
    if view.rounded:
        note += (
            f" They and the curves come from counts rounded to a multiple of {view.rounded_to},"
            " and a curve takes a step wherever its rounded events change."
        )
    return note


@chart
def risk_chart(unit: str, marks: tuple[float, ...], last: float, target: str, comparator: str) -> Any:
    """Rows: arm, side (0 for the target), time, risk, ci_lower, ci_upper, and at_risk at the marks."""
    scale = alt.Scale(domain=[0, last], nice=False)
    x = alt.X(
        "time:Q",
        title=f"{unit} since the index date",
        scale=scale,
        axis=alt.Axis(values=list(marks), grid=False, format="~g"),
    )
    base = alt.Chart(ROWS).encode(x=x, color=arm_colour())
    known = base.transform_filter("isValid(datum.risk)")
    y = alt.Y("ci_lower:Q", title="Cumulative risk", axis=alt.Axis(format="~%", tickCount=6))
    details = [*hover(arm="Arm"), alt.Tooltip("time:Q", title=unit, format=".2f")]
    details += [alt.Tooltip(f"{column}:Q", title=title, format=".2%") for column, title in BAND.items()]
    curves = alt.layer(
        known.mark_area(opacity=0.15, interpolate="step-after").encode(y=y, y2="ci_upper:Q"),
        known.mark_line(interpolate="step-after").encode(y="risk:Q"),
        known.mark_circle(size=120, opacity=0).encode(y="risk:Q", tooltip=details),
    ).properties(width=WIDTH - 20, height=280)
    return alt.vconcat(curves, _at_risk(scale, target, 0), _at_risk(scale, comparator, 1), spacing=6)


def _at_risk(scale: alt.Scale, arm: str, side: int) -> Any:
    """One arm's counts. Its name stands above them, where it has the whole width of the chart."""
    counts = alt.Chart(ROWS).transform_filter(f"isValid(datum.at_risk) && datum.side == {side}")
    lines = wording.wrapped(f"At risk: {arm}", 95).split("\n")
    heading = alt.Title(lines, anchor="start", frame="group", fontSize=11, offset=2, dx=-12)
    marks = counts.mark_text(fontSize=11, color=ARM_COLOURS[side]).encode(
        x=alt.X("time:Q", scale=scale, axis=None), text="at_risk:N"
    )
    return marks.properties(width=WIDTH - 20, height=14, title=heading)


@part("sample", "proportional_hazards")
def proportional_hazards(view: View) -> Iterator[Block]:
    columns = {
        "Analysis": analysis_of,
        "Chi-square, 1 df": lambda row: formats.number(row.chi_square),
        "p": lambda row: wording.p_value(row.p_value),
    }
    note = (
        "A small p means that the hazard ratio changes over follow-up; risks at chosen horizons then say"
        " more."
    )
    cells = tabulate(view["proportional_hazards"], columns)
    yield Table("proportional hazards", f"Test of proportional hazards, {view.versus}", cells, note)


SECTION = Section("Risk over time", [risk_curves, proportional_hazards])
