"""Charts of the empirical covariates."""

from typing import Any

import altair as alt

from hdps_duck.report.charts.balance import LOOKS, OTHER, SELECTED, WITHHELD
from hdps_duck.report.charts.base import (
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    PURPLE,
    RED,
    ROWS,
    WIDTH,
    chart,
    hover,
    reference,
    styles,
)

USUAL, INSTRUMENT, OUTLYING = "Selected", "Instrument-like", "Outlying"


def _dimension_colour(dimensions: tuple[str, ...]) -> alt.Color:
    colours = [BLUE, ORANGE, GREEN, PURPLE, RED, GREY, "#56b4e9", "#6b4f2a"]
    return alt.Color("dimension:N", scale=alt.Scale(domain=list(dimensions), range=colours))


@chart
def bross_scores(dimensions: tuple[str, ...]) -> Any:
    """Rows: order, name, dimension, abs_log_bias."""
    points = alt.Chart(ROWS).mark_point(filled=True, size=28, opacity=0.9)
    return points.encode(
        x=alt.X(
            "order:Q",
            title="Rank",
            axis=alt.Axis(grid=False, tickMinStep=1),
            scale=alt.Scale(nice=False, padding=8),
        ),
        y=alt.Y("abs_log_bias:Q", title="Absolute log of the Bross bias", axis=alt.Axis(tickCount=5)),
        color=_dimension_colour(dimensions),
        tooltip=hover(name="Covariate", order="Rank", abs_log_bias="|ln bias|"),
    ).properties(width=WIDTH, height=240)


@chart
def strengths(exposure_limit: float, outcome_limit: float) -> Any:
    """Rows: name, role, exposure, outcome, tag (the text beside a point)."""
    looks = {USUAL: (BLUE, "circle"), INSTRUMENT: (RED, "triangle-up"), OUTLYING: (PURPLE, "square")}
    base = alt.Chart(ROWS).encode(
        x=alt.X("exposure:Q", title="Association with treatment, |ln RR|", axis=alt.Axis(tickCount=6)),
        y=alt.Y("outcome:Q", title="Association with the outcome, |ln RR|", axis=alt.Axis(tickCount=6)),
    )
    details = hover(name="Covariate", exposure="|ln RR| treatment", outcome="|ln RR| outcome")
    return alt.layer(
        reference(x=exposure_limit, dashed=True),
        reference(y=outcome_limit, dashed=True),
        base.mark_point(filled=True, size=36, opacity=0.7).encode(tooltip=details, **styles("role", looks)),
        base.mark_text(aria=False, align="left", dx=7, fontSize=10, limit=110).encode(text="tag:N"),
    ).properties(width=WIDTH - 120, height=360)


@chart
def prevalences(target: str, comparator: str) -> Any:
    """Rows: name, role, pc1, pc0."""
    axis = alt.Axis(format="~%", values=[0, 0.01, 0.05, 0.1, 0.25, 0.5, 0.75, 1])
    scale = alt.Scale(type="sqrt", domain=[0, 1])
    points = alt.Chart(ROWS).mark_point(filled=True, size=24, opacity=0.75)
    return alt.layer(
        points.encode(
            x=alt.X("pc0:Q", title=f"Prevalence in {comparator}", axis=axis, scale=scale),
            y=alt.Y("pc1:Q", title=f"Prevalence in {target}", axis=axis, scale=scale),
            tooltip=[
                *hover(name="Covariate"),
                alt.Tooltip("pc1:Q", title="Target", format=".2%"),
                alt.Tooltip("pc0:Q", title="Comparator", format=".2%"),
            ],
            **styles("role", {role: LOOKS[role] for role in (OTHER, WITHHELD, SELECTED)}),
        ),
        reference(x=0, y=0, x2=1, y2=1),
        reference(x=0, y=0, x2=1, y2=0.5, dashed=True),
        reference(x=0, y=0, x2=0.5, y2=1, dashed=True),
    ).properties(width=440, height=440)


@chart
def by_chapter(dimensions: tuple[str, ...]) -> Any:
    """Rows: name, dimension, selected, candidates."""
    base = alt.Chart(ROWS).encode(
        x=alt.X("selected:Q", title="Selected covariates", axis=alt.Axis(tickMinStep=1, tickCount=8)),
        y=alt.Y("name:N", sort=None, title=None, axis=alt.Axis(ticks=False, labelPadding=6)),
    )
    details = hover(name="Group", selected="Selected", candidates="Candidates")
    return alt.layer(
        base.mark_bar().encode(color=_dimension_colour(dimensions), tooltip=details),
        base.mark_text(align="left", dx=4, fontSize=11).encode(text="selected:Q"),
    ).properties(width=WIDTH - 240, height=alt.Step(17))
