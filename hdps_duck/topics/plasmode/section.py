"""The section Plasmode simulation: how each analysis did on these patients when the effect was known."""

from collections.abc import Iterator
from typing import Any

import altair as alt
import pandas as pd

from hdps_duck import formats
from hdps_duck.numerics.intervals import Z95
from hdps_duck.report import wording
from hdps_duck.report.blocks import Block, Figure, Table, Text, analysis_of, measure_of, tabulate
from hdps_duck.report.charts import BLUE, ROW, ROWS, WIDTH, chart, hover, in_rows, reference, row_labels
from hdps_duck.report.section import Section, part
from hdps_duck.report.view import View

LABELS = 180  # pixels
NOTE = (
    "Monte Carlo standard errors are in brackets. Ratios are judged on the log scale. The truth is the "
    "marginal effect of each analysis's estimand. Replicates without an estimate enter no figure."
)


@part("study", "plasmode_settings")
def design(view: View) -> Iterator[Block]:
    given = next(view["plasmode_settings"].itertuples())
    size = "as many patients as the study" if pd.isna(given.patients) else f"{given.patients:,} patients"
    continuous = view["plasmode"]["measure"] == "mean_difference"
    effects = [f"a conditional ratio of {given.ratio:g}"] * bool((~continuous).any())
    effects += [f"a mean difference of {given.difference:g}"] * bool(continuous.any())
    sentences = [
        f"Each of {given.replicates:,} replicates drew {size}, with replacement and with their covariates.",
        "Treatment and outcome were simulated from models of the real data on the predefined covariates and "
        f"up to {given.confounders:,} empirical ones, with {formats.listed(effects)}.",
        f"The covariates' effects on the outcome were multiplied by {given.confounding:g}."
        * (given.confounding != 1),
        f"Hidden from the analyses: {given.hide}." if isinstance(given.hide, str) and given.hide else "",
        "Every analysis was rerun, covariate selection included.",
        "The simulation cannot show bias from a confounder that left no trace in the data.",
    ]
    yield Text(" ".join(filter(None, sentences)))


@part("sample", "plasmode")
def performance(view: View) -> Iterator[Block]:
    rows = view["plasmode"]
    columns = {
        "Analysis": analysis_of,
        "Measure": measure_of,
        "Truth": lambda row: _truth(view, row.truth),
        "Bias": lambda row: _with_error(row, "bias"),
        "RMSE": lambda row: _with_error(row, "rmse"),
        "Coverage": _coverage,
        "Interval width": lambda row: _with_error(row, "width"),
        "Replicates": lambda row: f"{row.replicates:,}" + f" ({row.failed:,} failed)" * bool(row.failed),
    }
    yield Table("plasmode", f"Performance of each analysis, {view.versus}", tabulate(rows, columns), NOTE)
    answered = rows[rows["replicates"] > 1]
    for _, measure in answered.groupby(["measure", "horizon_days"], sort=False, dropna=False):
        yield _figure(measure, view)


def _figure(rows: pd.DataFrame, view: View) -> Figure:
    first = rows.iloc[0]
    name = wording.measure_name(first["measure"], first["horizon_days"]).lower()
    drawn = rows[["bias", "coverage"]].assign(
        analysis=rows["analysis"].map(wording.analysis_name),
        bias_text=[_with_error(row, "bias") for row in rows.itertuples()],
        coverage_text=[_coverage(row) for row in rows.itertuples()],
    )
    for metric, limits in (("bias", (None, None)), ("coverage", (0, 1))):
        for side, sign in (("lower", -1), ("upper", 1)):
            drawn[f"{metric}_{side}"] = (rows[metric] + sign * Z95 * rows[f"{metric}_mcse"]).clip(*limits)
    drawn, height = in_rows(drawn, "analysis", LABELS)
    chart = performance_chart(f"Bias in the {'log ' * (first['scale'] == 'log')}{name}", height)
    note = "Bars are 95% Monte Carlo intervals. The lines mark no bias, and coverage of 95%."
    return Figure(f"plasmode {name}", f"Bias and coverage of the {name}, {view.versus}", chart, drawn, note)


@chart
def performance_chart(bias_title: str, height: int) -> Any:
    """Rows: y, lines, analysis; bias and coverage, each with its _lower, _upper and _text."""
    details = hover(analysis="Analysis", bias_text="Bias (MCSE)", coverage_text="Coverage (MCSE)")

    def panel(field: str, title: str, ideal: float, first: bool, **x: Any) -> Any:
        base = alt.Chart(ROWS).encode(y=ROW, tooltip=details)
        return alt.layer(
            *[row_labels()] * first,
            reference(x=ideal),
            base.mark_rule(color=BLUE, strokeWidth=1.5).encode(
                x=alt.X(f"{field}_lower:Q", title=title, **x), x2=f"{field}_upper:Q"
            ),
            base.mark_point(filled=True, color=BLUE, size=60, opacity=1).encode(x=f"{field}:Q"),
        ).properties(width=(WIDTH + 20 - LABELS) // 2, height=height)

    share = {"scale": alt.Scale(domain=[0, 1]), "axis": alt.Axis(format="%", tickCount=5)}
    return alt.hconcat(
        panel("bias", bias_title, 0, True, scale=alt.Scale(padding=10), axis=alt.Axis(tickCount=5)),
        panel("coverage", "Coverage of the 95% interval", 0.95, False, **share),
    )


def _with_error(row: Any, metric: str) -> str | None:
    """A figure, with its Monte Carlo standard error in brackets."""
    decimals = 4 if row.measure == "risk_difference" else 3
    return wording.pair(
        *(formats.number(getattr(row, name), decimals) for name in (metric, f"{metric}_mcse"))
    )


def _coverage(row: Any) -> str | None:
    return wording.pair(formats.percent(row.coverage), formats.percent(row.coverage_mcse))


def _truth(view: View, truth: float) -> str | None:
    """Where masking has rounded the truth, it has two decimals, or two significant digits below 0.1."""
    if not view.rounded:
        return formats.number(truth, 3)
    return wording.digits(truth, 2) if abs(truth) < 0.1 else formats.number(truth)


SECTION = Section("Plasmode simulation", [design, performance])
