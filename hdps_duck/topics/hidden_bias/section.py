"""The section Hidden bias: how strong an unmeasured confounder would have to be to change the answer.

It also shows the answer corrected for the errors that the study file assumes.
"""

from collections.abc import Iterator
from functools import partial
from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from hdps_duck import formats
from hdps_duck.numerics.intervals import is_ratio
from hdps_duck.report import wording
from hdps_duck.report.blocks import Block, Columns, Figure, Table, Text, comparison_of, measure_of, tabulate
from hdps_duck.report.charts import (
    BLUE,
    INK,
    ORANGE,
    PURPLE,
    ROW,
    ROWS,
    WIDTH,
    chart,
    hover,
    log_axis,
    reference,
    row_figures,
    row_labels,
    styles,
)
from hdps_duck.report.covariates import empirical_names
from hdps_duck.report.estimates import estimate_text, estimate_ticks, leading_estimate, stop_warnings
from hdps_duck.report.section import Section, part
from hdps_duck.report.view import View
from hdps_duck.study.validity import BiasScenario
from hdps_duck.topics.hidden_bias.scenarios import median

MOST_POINTS = 250
LABELS = 220  # pixels
TICKS = (1, 1.2, 1.5, 2, 3, 5, 7, 10, 20, 50, 100, 1000)
EMPIRICAL, PREDEFINED, SCENARIO = "Empirical covariate", "Predefined covariate", "Assumed confounder"
TO_ESTIMATE, TO_INTERVAL = "Explains the estimate away", "Brings the interval to no effect"


@part("outcome", "e_values")
def e_values(view: View) -> Iterator[Block]:
    key = ["target", "analysis", "measure", "horizon_days"]
    rows = view.rows("e_values", view.answer).merge(
        view["estimates"].filter([*key, "estimate", "ci_lower", "ci_upper", "approximate"]), on=key
    )
    columns = {
        "Comparison": comparison_of,
        "Measure": measure_of,
        "Estimate (95% CI)": estimate_text,
        "As a risk ratio": lambda row: formats.number(row.risk_ratio),
        "E-value": lambda row: formats.number(row.e_value),
        "E-value of the interval": lambda row: formats.number(row.e_value_ci),
    }
    note = (
        "An unmeasured confounder needs at least this risk ratio with both treatment and the outcome, beyond"
        " the measured covariates, to move the estimate or its nearer limit to no effect. Mean differences,"
        " and hazard and odds ratios where over 15% of an arm has the event, were converted approximately."
    )
    yield Table(
        "e-values", f"E-values of the primary analysis of {view.outcome}", tabulate(rows, columns), note
    )


@part("sample", "e_values")
def confounder_strength(view: View) -> Iterator[Block]:
    """The E-values as curves, with the measured and the assumed confounders as points for scale."""
    found = leading_estimate(view, view.rows("e_values", view.answer).dropna(subset="e_value"))
    points = pd.DataFrame([*_measured_covariates(view).to_dict("records"), *_assumed_confounders(view)])
    if found is None or points.empty:
        return
    *_, rows = found
    row = rows.iloc[0]
    strengths = (
        np.exp(np.log(points[["rr_ce", "rr_cd"]]).abs()).round(2).set_axis(["treatment", "outcome"], axis=1)
    )
    # The strongest covariate, which is named, is the one with the greatest bounding factor.
    bound = strengths.prod(axis=1) / (strengths.sum(axis=1) - 1)
    tagged = (points["kind"] == SCENARIO) | (bound.index == bound.idxmax())
    tags = points["name"][tagged].map(lambda name: wording.wrapped(name, 26))
    reach = max(strengths.max().max() * 1.2, row["e_value"] * 1.6, 3)
    top = next((tick for tick in TICKS if tick >= reach), reach)
    limits = {TO_ESTIMATE: row["e_value"], TO_INTERVAL: row["e_value_ci"]}
    curves = {
        name: _curve(e_value, top).assign(curve=name) for name, e_value in limits.items() if e_value > 1
    }
    drawn = pd.concat(
        [
            strengths.assign(kind=points["kind"], name=points["name"], tag=tags),
            *curves.values(),
        ]
    )
    note = (
        "A confounder must lie above a curve to do what it says. Measured covariates are drawn for scale at"
        " their crude ratios; ratios below 1 are inverted."
    ) + (
        " The estimate is adjusted for the disease risk score, and for these only as far as it holds them."
        if view.by_risk_alone
        else " They are already adjusted for."
    )
    chart = strength_chart(TICKS, top, tuple(points["kind"].unique()), tuple(curves))
    yield Figure(
        "confounder strength", f"How strong a hidden confounder must be, {view.versus}", chart, drawn, note
    )


def _measured_covariates(view: View) -> pd.DataFrame:
    """The predefined and the leading selected covariates: kind, name, rr_ce, rr_cd and bias."""
    parts = [view["confounder_strengths"].rename(columns={"covariate": "name"}).assign(kind=PREDEFINED)]
    if len(ranking := view["covariates"]):
        chosen = ranking[ranking["selected"].fillna(False)].head(min(view.room, MOST_POINTS))
        parts.insert(0, chosen.assign(name=empirical_names(chosen), kind=EMPIRICAL))
    ratios = ["rr_ce", "rr_cd", "bias"]
    rows = [row for each in parts for row in each.reindex(columns=["kind", "name", *ratios]).to_numpy()]
    table = pd.DataFrame(rows, columns=["kind", "name", *ratios]).astype(dict.fromkeys(ratios, float))
    return table[((table[ratios] > 0) & (table[ratios] < np.inf)).all(axis=1)]


def _assumed_confounders(view: View) -> Iterator[dict[str, object]]:
    """The confounder of each scenario that concerns this sample, at the medians of its assumptions."""
    for name, scenario in view.study.bias_analysis.items():
        if (
            (trait := scenario.confounder)
            and trait.risk_ratio
            and scenario.concerns(view.target, view.outcome)
        ):
            target, comparator, ratio = (
                median(each)[0] for each in (trait.target, trait.comparator, trait.risk_ratio)
            )
            if target and comparator:
                yield {"kind": SCENARIO, "name": name, "rr_ce": target / comparator, "rr_cd": ratio}


def _curve(e_value: float, top: float) -> pd.DataFrame:
    """The pairs of ratios that have the same bounding factor as the E-value.

    The curve is symmetric about the diagonal, so one half is computed and then mirrored.
    """
    bound, larger = e_value**2 / (2 * e_value - 1), np.geomspace(e_value, top, 15)
    smaller = bound * (larger - 1) / (larger - bound)
    return pd.DataFrame({"treatment": np.append(smaller, larger), "outcome": np.append(larger, smaller)})


@chart
def strength_chart(
    ticks: tuple[float, ...], top: float, kinds: tuple[str, ...], curves: tuple[str, ...]
) -> Any:
    """Rows: treatment, outcome, and either curve, or kind, name and tag (the text beside a point)."""
    base = alt.Chart(ROWS).encode(
        x=alt.X(**log_axis("treatment", "Risk ratio with treatment", ticks, domain=[1, top])),
        y=alt.Y(**log_axis("outcome", "Risk ratio with the outcome", ticks, domain=[1, top])),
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
        .encode(strokeDash=dash.legend(symbolStrokeColor=INK, orient="bottom")),
        points.transform_filter("datum.tag").mark_text(align="left", dx=7, fontSize=11).encode(text="tag:N"),
    ).properties(width=440, height=380)


@part("sample", "bias_analysis")
def scenarios(view: View) -> Iterator[Block]:
    rows = view.rows("bias_analysis", view.answer)
    for name in rows["scenario"].unique():
        yield Text(f"Scenario {name} assumes {_assumptions(view.study.bias_analysis[name])}.")
    columns: Columns = {
        "Scenario": lambda row: row.scenario,
        "Measure": measure_of,
        "Bias analysis": lambda row: row.method,
        "Corrected (95% interval)": estimate_text,
        "Impossible draws": lambda row: formats.percent(row.impossible_draws),
    }
    note = (
        "The simple analysis takes each assumption at its median, and its interval holds sampling error only."
        " The probabilistic one also draws from the assumed ranges, and drops draws of impossible risks."
    )
    title = f"The primary estimate for {view.outcome} under assumed errors, {view.versus}"
    yield Table("bias analysis", title, tabulate(rows, columns), note)
    yield from stop_warnings(rows)
    if found := leading_estimate(view, rows.dropna(subset="estimate")):
        yield from _corrections(view, title, *found)


def _assumptions(scenario: BiasScenario) -> str:
    parts = []
    if trait := scenario.confounder:
        effect = "multiplies the risk by" if trait.risk_ratio else "shifts the outcome by"
        parts.append(
            f"a confounder with a prevalence of {_range(trait.target)} in the target arm and"
            f" {_range(trait.comparator)} in the comparator, which {effect}"
            f" {_range(trait.risk_ratio or trait.difference or [])}"
        )
    if errors := scenario.misclassification:
        rates = []
        for name in ("sensitivity", "specificity"):
            other = getattr(errors, f"comparator_{name}")
            own = f" in the target arm and {_range(other)} in the comparator" if other else ""
            rates.append(f"a {name} of {_range(getattr(errors, name))}{own}")
        parts.append(f"that events are recorded with {' and '.join(rates)}")
    return ", and ".join(parts)


def _range(points: list[float]) -> str:
    """Such as `0.2 to 0.4 (most likely 0.3)`. The points between the two ends are the most likely ones."""
    ends, likely = wording.value_range([points[0], points[-1]], "g"), points[1:-1]
    return f"{ends} (most likely {wording.value_range(likely, 'g')})" if likely else ends


def _corrections(
    view: View, title: str, measure: str, primary: pd.DataFrame, rows: pd.DataFrame
) -> Iterator[Figure]:
    """The estimate as it was found, under each scenario, and under confounders like the measured ones."""
    labelled = (
        primary.assign(label="As estimated"),
        rows.assign(label=rows["scenario"] + ", " + rows["method"]),
    )
    lines = [
        {"label": row.label, "name": row.label, "text": estimate_text(row)}
        | {column: getattr(row, column) for column in ("estimate", "ci_lower", "ci_upper")}
        for each in labelled
        for row in each.itertuples()
    ]
    kind, note = primary["measure"].iloc[0], ""
    if is_ratio(kind) and len(measured := _measured_covariates(view)):
        note = "Each tick corrects the estimate for a hidden confounder as strong as one measured covariate."
        corrected = primary["estimate"].iloc[0] / measured["bias"]
        lines += [
            {
                "label": "Like a measured covariate",
                "name": name,
                "text": formats.number(value),
                "estimate": value,
            }
            for name, value in zip(measured["name"], corrected, strict=True)
        ]
    drawn = pd.DataFrame(lines)
    spec = partial(corrections_chart, measure, estimate_ticks(kind, drawn))
    yield from row_figures("bias analysis", title, spec, drawn, note, label="label", width=LABELS, gap=10)


@chart
def corrections_chart(measure: str, ticks: tuple[float, ...], height: int) -> Any:
    """Rows: y, lines, estimate, name, text, and ci_lower and ci_upper unless it is a measured covariate."""
    x = (
        alt.X(**log_axis("estimate", measure, ticks, padding=14))
        if ticks
        else alt.X("estimate:Q", title=measure, scale=alt.Scale(zero=False, padding=14))
    )
    base = alt.Chart(ROWS).encode(y=ROW, tooltip=hover(name="Corrected for", text="Estimate"))
    ranged, width = base.transform_filter("isValid(datum.ci_lower)"), WIDTH - LABELS - 100
    return alt.layer(
        row_labels(),
        reference(x=1 if ticks else 0),
        ranged.mark_point(shape="square", filled=True, size=60, opacity=1, color=INK).encode(x=x),
        ranged.mark_rule(strokeWidth=1.5, color=INK).encode(x="ci_lower:Q", x2="ci_upper:Q"),
        ranged.mark_text(align="left", x=width + 14).encode(text="text:N"),
        base.transform_filter("!isValid(datum.ci_lower)")
        .mark_tick(color=BLUE, opacity=0.45, size=14, orient="vertical")
        .encode(x=x),
    ).properties(width=width, height=height)


SECTION = Section("Hidden bias", [e_values, confounder_strength, scenarios])
