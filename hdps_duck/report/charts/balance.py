"""Charts of standardised differences."""

from typing import Any

import altair as alt
import pandas as pd

from hdps_duck.report.charts.base import (
    BLUE,
    GREY,
    LIGHT,
    ORANGE,
    ROWS,
    WIDTH,
    analysis_styles,
    chart,
    hover,
    reference,
    styles,
)

SMD = "Absolute standardised difference"
DETAILS = {"name": "Covariate", "analysis": "Analysis", "smd": "Absolute SMD"}
PREDEFINED, SELECTED, OTHER, WITHHELD = "Predefined", "Selected", "Not selected", "Selection masked"
LOOKS = {
    OTHER: (LIGHT, "circle"),
    WITHHELD: (GREY, "square"),
    SELECTED: (BLUE, "circle"),
    PREDEFINED: (ORANGE, "triangle-up"),
}


def roles(selected: pd.Series) -> pd.Series:
    """The name in `LOOKS` of each candidate."""
    return selected.astype(object).map({True: SELECTED, False: OTHER}).where(selected.notna(), WITHHELD)


@chart
def love_plot(analyses: tuple[str, ...], limit: float) -> Any:
    """Rows: name, analysis, smd, in the order to draw."""
    points = alt.Chart(ROWS).mark_point(filled=True, size=48, opacity=0.9)
    return alt.layer(
        reference(x=limit, dashed=True),
        points.encode(
            x=alt.X("smd:Q", title=SMD, axis=alt.Axis(tickCount=6)),
            y=alt.Y(
                "name:N",
                sort=None,
                title=None,
                axis=alt.Axis(grid=True, ticks=False, labelPadding=6, labelLimit=240),
            ),
            tooltip=hover(**DETAILS),
            **analysis_styles(analyses),
        ),
    ).properties(width=WIDTH - 200, height=alt.Step(16))


@chart
def by_rank(analyses: tuple[str, ...], limit: float) -> Any:
    """Rows: position (the predefined covariates below 0, then the rank), name, analysis, smd."""
    axis = alt.Axis(grid=False, labelExpr="datum.value > 0 ? datum.label : ''", tickMinStep=1)
    title = "Predefined covariates (left of the line), then the selected covariates in rank order"
    points = alt.Chart(ROWS).mark_point(filled=True, size=26, opacity=0.8)
    return alt.layer(
        points.encode(
            x=alt.X("position:Q", title=title, axis=axis, scale=alt.Scale(nice=False, padding=8)),
            y=alt.Y("smd:Q", title=SMD, axis=alt.Axis(tickCount=6)),
            tooltip=hover(**DETAILS),
            **analysis_styles(analyses),
        ),
        reference(y=limit, dashed=True),
        reference(x=0),
    ).properties(width=WIDTH, height=300)


@chart
def before_and_after(analyses: tuple[tuple[str, str], ...], limit: float) -> Any:
    """Rows: name, role, crude, and a column for each analysis, which is given with its title."""
    panels = [
        alt.layer(
            alt.Chart(ROWS)
            .mark_point(filled=True, size=24, opacity=0.75)
            .encode(
                x=alt.X("crude:Q", title="Absolute SMD before adjustment", axis=alt.Axis(tickCount=5)),
                y=alt.Y(f"{column}:Q", title="Absolute SMD after adjustment", axis=alt.Axis(tickCount=5)),
                tooltip=hover(name="Covariate", crude="Before", **{column: "After"}),
                **styles("role", LOOKS),
            ),
            reference(x=limit, dashed=True),
            reference(y=limit, dashed=True),
        ).properties(width=WIDTH // 2 - 40, height=280, title=alt.Title(title, fontSize=12))
        for column, title in analyses
    ]
    return alt.hconcat(*panels).resolve_scale(x="shared", y="shared")
