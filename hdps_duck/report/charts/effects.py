"""Charts of estimates."""

from typing import Any

import altair as alt

from hdps_duck.report.charts.base import (
    BLUE,
    INK,
    ORANGE,
    ROWS,
    WIDTH,
    arm_colour,
    axis_at,
    chart,
    either,
    hover,
    reference,
)

PRIMARY = {"datum.primary": BLUE}
BAND = {"risk": "Risk", "ci_lower": "Lower limit", "ci_upper": "Upper limit"}
DETAILS = {"label": "Analysis", "text": "Estimate (95% CI)", "checks": "Diagnostics"}


def _estimate_axis(measure: str, ticks: tuple[float, ...]) -> dict[str, Any]:
    if ticks:
        scale = alt.Scale(type="log", nice=False, padding=14)
        axis = axis_at(ticks, format="~g")
    else:
        scale, axis = alt.Scale(nice=False, zero=False, padding=14), alt.Axis(tickCount=6)
    return {"title": f"{measure} (95% CI)", "scale": scale, "axis": axis}


@chart
def forest(measure: str, ticks: tuple[float, ...]) -> Any:
    """Rows: line (0, 1, ...), label, heading, estimate, ci_lower, ci_upper, text, checks, failed, primary.

    A ratio comes with its `ticks` and is drawn on the log scale.
    """
    width = WIDTH - 330
    base = alt.Chart(ROWS).encode(y=alt.Y("line:O", axis=None))
    colour = either(alt.ColorValue, INK, PRIMARY)
    drawn = base.transform_filter("isValid(datum.estimate)").encode(tooltip=hover(**DETAILS))
    label = base.encode(text="label:N")
    return alt.layer(
        reference(x=1 if ticks else 0),
        drawn.mark_rule(strokeWidth=1.5).encode(
            x=alt.X("ci_lower:Q", **_estimate_axis(measure, ticks)), x2="ci_upper:Q", color=colour
        ),
        drawn.mark_point(shape="square", size=60, opacity=1).encode(
            x="estimate:Q",
            stroke=either(alt.StrokeValue, INK, PRIMARY),
            fill=either(alt.FillValue, INK, {"datum.failed": "white"} | PRIMARY),
        ),
        label.transform_filter("datum.heading").mark_text(align="left", fontWeight="bold", limit=330, x=-180),
        label.transform_filter("!datum.heading").mark_text(align="left", limit=160, x=-168),
        base.mark_text(align="left", x=width + 14).encode(text="text:N", color=colour),
    ).properties(width=width, height=alt.Step(22))


@chart
def against_k(measure: str, ticks: tuple[float, ...], sizes: tuple[int, ...]) -> Any:
    """Rows: k, label, estimate, ci_lower, ci_upper, text, checks."""
    x = alt.X("k:Q", title="Empirical covariates in the model", scale=alt.Scale(nice=False, padding=16))
    base = alt.Chart(ROWS).encode(x=x.axis(axis_at(sizes, grid=False)))
    return alt.layer(
        base.mark_area(color=BLUE, opacity=0.12).encode(
            y=alt.Y("ci_lower:Q", **_estimate_axis(measure, ticks)), y2="ci_upper:Q"
        ),
        reference(y=1 if ticks else 0),
        base.mark_line(color=BLUE).encode(y="estimate:Q"),
        base.mark_point(filled=True, size=70, opacity=1).encode(
            y="estimate:Q",
            color=either(alt.ColorValue, BLUE, {"datum.k == 0": ORANGE}),
            tooltip=hover(k="Covariates", **DETAILS),
        ),
    ).properties(width=WIDTH - 80, height=260)


@chart
def risk_curves(risk: str, unit: str, marks: tuple[float, ...], last: float) -> Any:
    """Rows: arm, time, risk, ci_lower, ci_upper, and at_risk as text where `time` is one of the marks."""
    scale = alt.Scale(domain=[0, last], nice=False)
    x = alt.X(
        "time:Q",
        title=f"{unit} since the index date",
        scale=scale,
        axis=alt.Axis(values=list(marks), grid=False, format="~g"),
    )
    base = alt.Chart(ROWS).encode(x=x, color=arm_colour())
    known = base.transform_filter("isValid(datum.risk)")
    y = alt.Y("ci_lower:Q", title=risk, axis=alt.Axis(format="~%", tickCount=6))
    details = [*hover(arm="Arm"), alt.Tooltip("time:Q", title=unit, format=".2f")]
    details += [alt.Tooltip(f"{column}:Q", title=title, format=".2%") for column, title in BAND.items()]
    curves = alt.layer(
        known.mark_area(opacity=0.15).encode(y=y, y2="ci_upper:Q"),
        known.mark_line().encode(y="risk:Q"),
        known.mark_circle(size=120, opacity=0).encode(y="risk:Q", tooltip=details),
    ).properties(width=WIDTH - 80, height=280)
    arms = alt.Y(
        "arm:N",
        sort=None,
        title=None,
        axis=alt.Axis(ticks=False, domain=False, labelPadding=32, labelLimit=110),
    )
    counts = base.transform_filter("isValid(datum.at_risk)").mark_text(fontSize=11)
    counts = counts.encode(x=alt.X("time:Q", scale=scale, axis=None), y=arms, text="at_risk:N")
    heading = alt.Title("Patients at risk", anchor="start", frame="group", fontSize=11)
    return alt.vconcat(
        curves, counts.properties(width=WIDTH - 80, height=alt.Step(17), title=heading), spacing=8
    )
