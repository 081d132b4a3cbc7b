"""The section Overlap and calibration: the propensity scores, their fit, and where positivity fails."""

from collections.abc import Iterator
from typing import Any

import altair as alt
import pandas as pd

from hdps_duck import formats
from hdps_duck.report import wording
from hdps_duck.report.blocks import Block, Figure, Table, Text, analysis_of, tabulate
from hdps_duck.report.charts import (
    arm_colour,
    calibration_chart,
    chart,
    hover,
    legend_text,
    reference,
    two_column_panels,
)
from hdps_duck.report.covariates import NAMING, named_balance
from hdps_duck.report.section import Section, part, reads_no_outcome
from hdps_duck.report.view import View
from hdps_duck.topics.checks.tables import EQUIPOISE
from hdps_duck.topics.overlap.tables import EXTREME

NOTES = {
    "propensity": "The chance of being in the target arm, before any trimming.",
    "preference": (
        "The propensity score as it would be with arms of one size. Equipoise lies between the lines."
    ),
}


@reads_no_outcome()
@part("sample", "overlap")
def distributions(view: View) -> Iterator[Block]:
    for scale, rows in view["overlap"].groupby("scale", sort=False):
        rows = rows[rows["patients"] > 0]
        share = rows["patients"] / rows.groupby(["analysis", "arm"])["patients"].transform("sum")
        drawn = rows[["lower", "upper"]].assign(
            arm=legend_text(rows["arm"]), analysis=_panels(rows), share=share.astype(float).round(4)
        )
        title = f"{scale.capitalize()} scores of each model, {view.versus}"
        if len(drawn):
            yield Figure(
                f"{scale} scores", title, overlap_chart(scale), drawn, NOTES[scale] + _rounding(view)
            )


@chart
def overlap_chart(scale: str) -> Any:
    """Rows: analysis, arm, lower, upper, share."""
    x = alt.X("lower:Q", title=f"{scale.capitalize()} score", scale=alt.Scale(domain=[0, 1]))
    bars = (
        alt.Chart()
        .mark_rect(opacity=0.5)
        .encode(
            x=x.axis(tickCount=5, grid=False),
            x2="upper:Q",
            y=alt.Y("share:Q", title="Share of the arm", axis=alt.Axis(format="~%", tickCount=5)),
            y2=alt.Y2Datum(0),
            color=arm_colour(),
            tooltip=[
                *hover(arm="Arm", lower="From", upper="To"),
                alt.Tooltip("share:Q", title="Share", format=".1%"),
            ],
        )
    )
    bounds = [reference(x=bound, dashed=True) for bound in EQUIPOISE if scale == "preference"]
    return two_column_panels(alt.layer(bars, *bounds), "analysis", 200)


@reads_no_outcome("calibration")
@part("sample", "score_fit")
def calibration(view: View) -> Iterator[Block]:
    rows = view["calibration"]
    if len(rows := rows.dropna(subset=["mean_score", "patients_target", "patients_comparator"])):
        observed = rows["patients_target"] / (rows["patients_target"] + rows["patients_comparator"])
        drawn = pd.DataFrame(
            {
                "analysis": _panels(rows),
                "predicted": rows["mean_score"],
                "observed": observed.astype(float).round(3),
            }
        )
        chart = calibration_chart("Mean propensity score", "Share in the target arm")
        note = f"Patients by tenths of the score. The line is perfect calibration.{_rounding(view)}"
        note += wording.left_out(len(view["calibration"]), len(rows), len(rows))
        yield Figure("calibration", f"Calibration of the propensity score, {view.versus}", chart, drawn, note)
    yield _score_fit(view)


def _score_fit(view: View) -> Table:
    columns = {
        "Model": analysis_of,
        "C-statistic": lambda row: formats.number(row.c_statistic, 3),
        "Calibration intercept": lambda row: formats.number(row.calibration_intercept),
        "Calibration slope": lambda row: formats.number(row.calibration_slope),
        "Patients outside common support": lambda row: view.count(row.outside_support),
        f"Scores below {EXTREME} or above {1 - EXTREME}": lambda row: view.count(row.extreme_scores),
    }
    note = (
        "An unpenalised logistic model has intercept 0 and slope 1 by construction; judge it by the figure."
    )
    cells = tabulate(view["score_fit"], columns)
    return Table("score fit", f"Fit of the propensity models, {view.versus}", cells, note)


@reads_no_outcome("positivity", covariates=NAMING)
@part("sample", "score_fit")
def positivity(view: View) -> Iterator[Block]:
    """The covariates of the answer's model that one arm lacks, or that are masked in one arm alone."""
    if view.by_risk_alone:
        return
    rows = view.rows("positivity", view.answer)
    withheld = wording.masked_selection(view["covariates"].get("selected", ()))
    lone = (
        f"fewer than {view.least_shown} patients of one arm have" if view.rounded else "occur in one arm only"
    )
    if rows.empty:
        which = "known to be in" if withheld else "of"
        found = f"Every covariate {which} the primary model occurs in both arms."
        if view.rounded:
            found = f"No covariate {which} the primary model has a masked count in just one arm."
        yield Text(found + withheld)
        return
    columns = {
        "Covariate": lambda row: row.name,
        "Occurs mostly in" if view.rounded else "Occurs only in": lambda row: row.arm,
        "Patients": lambda row: formats.count(row.patients),
    }
    title = f"Covariates of the primary model that {lone}, {view.versus}"
    note = (
        f"{'Few or none' if view.rounded else 'Nobody'} in the other arm can stand in for these patients."
        " Exclude the code, or trim or match on the score."
    )
    cells = tabulate(named_balance(view, rows.head(view.room)), columns)
    yield Table(
        "positivity",
        title,
        cells,
        note + withheld + wording.first_of(len(cells), len(rows)),
        page_size=10,
        elsewhere=wording.elsewhere(len(cells), len(rows), "positivity"),
    )


def _panels(rows: pd.DataFrame) -> list[str]:
    return legend_text(map(wording.analysis_name, rows["analysis"]))


def _rounding(view: View) -> str:
    return f" Counts are rounded to a multiple of {view.rounded_to}." if view.rounded else ""


SECTION = Section("Overlap and calibration", [distributions, calibration, positivity])
