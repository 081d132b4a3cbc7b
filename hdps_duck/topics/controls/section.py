"""The section Negative controls: their estimates, and the calibration that follows from them."""

from collections.abc import Iterator
from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from hdps_duck import formats
from hdps_duck.numerics.intervals import Z95
from hdps_duck.report import wording
from hdps_duck.report.blocks import (
    KEY_COLUMNS,
    Block,
    Columns,
    Figure,
    Table,
    Text,
    comparison_of,
    measure_of,
    tabulate,
)
from hdps_duck.report.charts import BLUE, GREY, ORANGE, RED, ROWS, WIDTH, chart, hover, log_axis, styles
from hdps_duck.report.estimates import by_measure, estimate_text, of_measure, ratio_ticks, stop_warnings
from hdps_duck.report.section import Section, part
from hdps_duck.report.view import View
from hdps_duck.topics.controls.systematic_error import critical_z

CONTROL, INTEREST = "Negative control", "Outcome of interest"


@part("study", "empirical_null")
def empirical_null(view: View) -> Iterator[Block]:
    rows = view["empirical_null"]
    yield Text(
        f"{formats.several(view['controls']['control'].nunique(), 'outcome')} that treatment is believed not"
        " to affect went through the same analyses, each with its own selection of covariates. How far their"
        " estimates lie from 1, beyond what chance explains, measures the systematic error that is left."
    )
    columns = KEY_COLUMNS | {
        "Controls": lambda row: formats.count(row.negative_controls),
        "With p < 0.05": lambda row: formats.percent(row.share_significant, 0),
        "Mean": lambda row: formats.number(row.null_mean),
        "SD": lambda row: formats.number(row.null_sd),
        "EASE": lambda row: formats.number(row.ease) or "not run",
    }
    note = (
        "Mean and SD of the systematic error, on the log scale, by maximum likelihood. EASE is the expected"
        " absolute systematic error. Without any, 5% of controls would have p < 0.05."
    )
    yield Table("empirical null", "The empirical null", tabulate(rows, columns), note, page_size=15)
    yield from stop_warnings(rows)


@part("sample", "controls")
def figures(view: View) -> Iterator[Block]:
    """Plots the measure of which the most controls have an estimate."""
    usable = view["controls"].dropna(subset=["estimate", "std_error"])
    if usable.empty:
        return
    measure, rows = max(by_measure(usable), key=lambda group: len(group[1]))
    negatives = rows[rows["true_ratio"] == 1]
    if len(negatives):
        yield _funnel(view, measure, negatives)
    if (truths := rows["true_ratio"].drop_duplicates()).max() > 1:
        drawn = _points(rows, rows["control"]).assign(true_ratio=rows["true_ratio"]).drop(columns="std_error")
        marks = ratio_ticks(rows["estimate"].min(), rows["estimate"].max())
        chart = truth_chart(measure, marks, tuple(truths.tolist()), rows["analysis"].nunique())
        note = "Events were added to the target arm of each negative control. The dashed line is the truth."
        yield Figure("positive controls", f"Synthetic positive controls, {view.versus}", chart, drawn, note)


def _points(rows: pd.DataFrame, names: Any) -> pd.DataFrame:
    texts = [estimate_text(row) for row in rows.itertuples()]
    panels = list(map(_panel, rows["analysis"]))
    return rows[["estimate", "std_error"]].assign(panel=panels, name=names, text=texts)


def _panel(analysis: str) -> str:
    return wording.wrapped(wording.analysis_name(analysis), 26)


def _funnel(view: View, measure: str, controls: pd.DataFrame) -> Figure:
    """Each control by its standard error, with the bounds of the usual test and of the calibrated one."""
    points = _points(controls, controls["control"]).assign(kind=CONTROL)
    own = of_measure(view["estimates"], measure).dropna(subset="estimate")
    if len(own := own[own["analysis"].isin(controls["analysis"])]):
        points = pd.concat([points, _points(own, view.outcome).assign(kind=INTEREST)])
    top = float(f"{1.15 * points['std_error'].max():.2g}")
    reach = float(f"{np.exp(1.15 * max(np.log(points['estimate']).abs().max(), top)):.3g}")
    bounds = [_bounds(null, top) for null in of_measure(view["empirical_null"], measure).itertuples()]
    marks = ratio_ticks(1 / reach, reach)
    chart = funnel_chart(measure, marks, (1 / reach, reach), top, len(bounds))
    note = (
        "Outside the dashed lines, p is below 0.05. Outside the shaded band, the calibrated p is below 0.05."
    )
    title = f"Negative controls before and after adjustment, {view.versus}"
    return Figure("negative controls", title, chart, pd.concat([*bounds, points]), note)


def _bounds(null: Any, top: float) -> pd.DataFrame:
    """The estimates at which p is 0.05, for standard errors up to `top`, before and after calibration."""
    errors = np.linspace(0, top, 21)
    spread = critical_z(int(null.negative_controls)) * np.hypot(null.null_sd, errors)
    logs = {"lower": -Z95 * errors, "upper": Z95 * errors}
    logs |= {"null_lower": null.null_mean - spread, "null_upper": null.null_mean + spread}
    return np.exp(pd.DataFrame(logs)).assign(std_error=errors, panel=_panel(null.analysis))


@chart
def funnel_chart(
    measure: str, ticks: tuple[float, ...], span: tuple[float, float], top: float, panels: int
) -> Any:
    """Rows: panel, std_error, and either kind, name, estimate and text, or the bounds of both tests."""
    y = alt.Y("std_error:Q", title="Standard error", scale=alt.Scale(domain=[0, top], nice=False))
    base = alt.Chart().encode(y=y.axis(tickCount=5))
    bounds = base.transform_filter("!datum.kind")

    def x(field: str) -> alt.X:
        return alt.X(**log_axis(field, measure, ticks, domain=list(span)))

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
def truth_chart(measure: str, ticks: tuple[float, ...], truths: tuple[float, ...], panels: int) -> Any:
    """Rows: panel, name, true_ratio, estimate, text."""
    base = alt.Chart().encode(x=alt.X(**log_axis("true_ratio", "True ratio", truths, padding=14)))
    y = alt.Y(**log_axis("estimate", f"Estimated {measure.lower()}", ticks, padding=10))
    layers = alt.layer(
        base.mark_circle(color=BLUE, opacity=0.5, size=36).encode(
            y=y, tooltip=hover(name="Control", text="Estimate")
        ),
        base.mark_line(color=GREY, strokeDash=[4, 3], strokeWidth=1).encode(y="true_ratio:Q"),
    )
    return _side_by_side(layers, panels, 210)


def _side_by_side(layers: Any, panels: int, height: int) -> Any:
    """Repeats a chart for each value of the column `panel`, up to three to a row."""
    columns = min(panels, 3)
    sized = layers.properties(width=min((WIDTH - 50) // columns - 4, 380), height=height)
    return sized.facet(alt.Facet("panel:N", sort=None, title=None), data=ROWS, columns=columns, spacing=14)


@part("outcome", "calibrated")
def calibrated(view: View) -> Iterator[Block]:
    def calibrated_text(row: Any) -> str | None:
        values = {name: getattr(row, f"calibrated_{name}") for name in ("estimate", "ci_lower", "ci_upper")}
        return "not run" if row.status.startswith("not run") else estimate_text(row._replace(**values))

    columns = KEY_COLUMNS | {
        "Estimate (95% CI)": estimate_text,
        "p": lambda row: wording.p_value(row.p_value),
        "Calibrated (95% CI)": calibrated_text,
        "Calibrated p": lambda row: wording.p_value(row.calibrated_p_value),
    }
    note = "Calibration assumes that this outcome has the same kind of systematic error as the controls. " + (
        "Where there were enough positive controls, intervals let that error change with the true effect."
        if view["empirical_null"]["positive_controls"].any()
        else "Intervals also assume that the error is the same whatever the true effect."
    )
    cells = tabulate(view["calibrated"], columns)
    yield Table("calibrated", f"Calibrated estimates for {view.outcome}", cells, note, page_size=15)


@part("study", "controls")
def every_control(view: View) -> Iterator[Block]:
    rows = view.rows("controls", view.answer)
    columns: Columns = {
        "Control": lambda row: row.control,
        "Comparison": comparison_of,
        "Measure": measure_of,
        "Truth": lambda row: f"{row.true_ratio:g}",
        "Estimate (95% CI)": estimate_text,
    }
    yield Table("controls", "Each control in the primary analysis", tabulate(rows, columns), page_size=10)


SECTION = Section("Negative controls", [empirical_null, figures, calibrated, every_control])
