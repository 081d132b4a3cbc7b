"""Charts of control outcomes and of hidden bias."""

from typing import Any

import altair as alt

from hdps_duck.report.charts.base import (
    BLUE,
    GREY,
    INK,
    ORANGE,
    PURPLE,
    RED,
    ROWS,
    WIDTH,
    axis_at,
    chart,
    hover,
    reference,
    styles,
)

CONTROL, INTEREST = "Negative control", "Outcome of interest"
EMPIRICAL, PREDEFINED, SCENARIO = "Empirical covariate", "Predefined covariate", "Assumed confounder"
TO_ESTIMATE, TO_INTERVAL = "Explains the estimate away", "Brings the interval to no effect"


def _log(field: str, title: str, ticks: tuple[float, ...], **scale: Any) -> dict[str, Any]:
    axis = axis_at(ticks, format="~g")
    return {
        "shorthand": f"{field}:Q",
        "title": title,
        "axis": axis,
        "scale": alt.Scale(type="log", nice=False, **scale),
    }


def _side_by_side(layers: Any, panels: int, height: int) -> Any:
    columns = min(panels, 3)
    sized = layers.properties(width=min((WIDTH - 50) // columns - 14, 380), height=height)
    return sized.facet(alt.Facet("panel:N", sort=None, title=None), data=ROWS, columns=columns, spacing=14)


@chart
def funnel(measure: str, ticks: tuple[float, ...], span: tuple[float, float], top: float, panels: int) -> Any:
    """Rows: panel, std_error, and either kind, name, estimate and text, or the bounds of both tests."""
    y = alt.Y("std_error:Q", title="Standard error", scale=alt.Scale(domain=[0, top], nice=False))
    base = alt.Chart().encode(y=y.axis(tickCount=5))
    bounds = base.transform_filter("!datum.kind")

    def x(field: str) -> alt.X:
        return alt.X(**_log(field, measure, ticks, domain=list(span)))

    looks = styles("kind", {CONTROL: (BLUE, "circle"), INTEREST: (RED, "diamond")})
    size = alt.when(alt.datum.kind == INTEREST).then(alt.value(130)).otherwise(alt.value(36))
    band = bounds.mark_area(orient="horizontal", color=ORANGE, opacity=0.2, clip=True)
    dashes = bounds.mark_line(orient="horizontal", color=GREY, strokeDash=[4, 3], strokeWidth=1, clip=True)
    points = base.transform_filter("datum.kind").mark_point(filled=True, opacity=0.8)
    layers = alt.layer(
        band.encode(x=x("null_lower"), x2="null_upper:Q"),
        dashes.encode(x=x("lower")),
        dashes.encode(x=x("upper")),
        points.encode(x=x("estimate"), size=size, tooltip=hover(name="Outcome", text="Estimate"), **looks),
    )
    return _side_by_side(layers, panels, 230)


@chart
def against_truth(measure: str, ticks: tuple[float, ...], truths: tuple[float, ...], panels: int) -> Any:
    """Rows: panel, name, true_ratio, estimate, text."""
    base = alt.Chart().encode(x=alt.X(**_log("true_ratio", "True ratio", truths, padding=14)))
    y = alt.Y(**_log("estimate", f"Estimated {measure.lower()}", ticks, padding=10))
    layers = alt.layer(
        base.mark_circle(color=BLUE, opacity=0.5, size=36).encode(
            y=y, tooltip=hover(name="Control", text="Estimate")
        ),
        base.mark_line(color=GREY, strokeDash=[4, 3], strokeWidth=1).encode(y="true_ratio:Q"),
    )
    return _side_by_side(layers, panels, 210)


@chart
def confounder_plane(
    ticks: tuple[float, ...], top: float, kinds: tuple[str, ...], curves: tuple[str, ...]
) -> Any:
    """Rows: treatment, outcome, and either curve, or kind, name and tag (the text beside a point)."""
    base = alt.Chart(ROWS).encode(
        x=alt.X(**_log("treatment", "Risk ratio with treatment", ticks, domain=[1, top])),
        y=alt.Y(**_log("outcome", "Risk ratio with the outcome", ticks, domain=[1, top])),
    )
    looks = {EMPIRICAL: (BLUE, "circle"), PREDEFINED: (ORANGE, "triangle-up"), SCENARIO: (PURPLE, "square")}
    dash = alt.StrokeDash("curve:N", scale=alt.Scale(domain=list(curves), range=[[1, 0], [5, 4]]))
    points = base.transform_filter("datum.kind")
    details = hover(name="Covariate", treatment="With treatment", outcome="With the outcome")
    return alt.layer(
        points.mark_point(filled=True, size=40, opacity=0.7).encode(
            tooltip=details, **styles("kind", {kind: looks[kind] for kind in kinds})
        ),
        base.transform_filter("datum.curve")
        .mark_line(color=INK, clip=True, strokeWidth=1.5)
        .encode(strokeDash=dash.legend(symbolStrokeColor=INK)),
        points.transform_filter("datum.tag")
        .mark_text(align="left", dx=7, fontSize=10, limit=130)
        .encode(text="tag:N"),
    ).properties(width=440, height=380)


@chart
def corrections(measure: str, ticks: tuple[float, ...]) -> Any:
    """Rows: label, estimate, name, text, and ci_lower and ci_upper unless the row is a measured covariate."""
    x = (
        alt.X(**_log("estimate", measure, ticks, padding=14))
        if ticks
        else alt.X("estimate:Q", title=measure, scale=alt.Scale(zero=False, padding=14))
    )
    y = alt.Y("label:N", sort=None, title=None, axis=alt.Axis(ticks=False, domain=False, labelLimit=210))
    base = alt.Chart(ROWS).encode(y=y, tooltip=hover(name="Corrected for", text="Estimate"))
    ranged, width = base.transform_filter("isValid(datum.ci_lower)"), WIDTH - 360
    return alt.layer(
        reference(x=1 if ticks else 0),
        ranged.mark_point(shape="square", filled=True, size=60, opacity=1, color=INK).encode(x=x),
        ranged.mark_rule(strokeWidth=1.5, color=INK).encode(x="ci_lower:Q", x2="ci_upper:Q"),
        ranged.mark_text(align="left", x=width + 14).encode(text="text:N"),
        base.transform_filter("!isValid(datum.ci_lower)")
        .mark_tick(color=BLUE, opacity=0.45, size=14)
        .encode(x=x),
    ).properties(width=width, height=alt.Step(24))
