"""The primary estimate, corrected for errors that the study file assumes."""

from collections.abc import Iterator

import pandas as pd

from hdps_duck.effects.intervals import is_ratio
from hdps_duck.report import formats
from hdps_duck.report.blocks import Block, Columns, Figure, Table, Text, tabulate
from hdps_duck.report.charts import validity
from hdps_duck.report.estimates import estimate_text, ticks
from hdps_duck.report.sections.hidden_bias import measured_covariates
from hdps_duck.report.sections.reruns import WHICH, leading_estimate, primary_rows, reasons
from hdps_duck.report.view import View, part
from hdps_duck.study.bias import BiasScenario


@part("sample", "bias_analysis")
def scenarios(view: View) -> Iterator[Block]:
    rows = primary_rows(view, "bias_analysis")
    for name in rows["scenario"].unique():
        yield Text(f"Scenario {name} assumes {_assumptions(view.study.bias_analysis[name])}.")
    columns: Columns = {
        "Scenario": lambda row: row.scenario,
        "Measure": WHICH["Measure"],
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
    yield from reasons(rows)
    if found := leading_estimate(view, rows.dropna(subset="estimate")):
        yield _corrections(view, title, *found)


def _corrections(view: View, title: str, measure: str, primary: pd.DataFrame, rows: pd.DataFrame) -> Figure:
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
    if is_ratio(kind) and len(measured := measured_covariates(view)):
        note = "Each tick corrects the estimate for a hidden confounder as strong as one measured covariate."
        for name, value in zip(measured["name"], primary["estimate"].iloc[0] / measured["bias"], strict=True):
            lines.append(
                {
                    "label": "Like a measured covariate",
                    "name": name,
                    "text": formats.number(value),
                    "estimate": value,
                }
            )
    drawn = pd.DataFrame(lines)
    return Figure("bias analysis", title, validity.corrections(measure, ticks(kind, drawn)), drawn, note)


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
    """Such as `0.2 to 0.4 (most likely 0.3)`."""
    ends, likely = (
        " to ".join(dict.fromkeys(f"{x:g}" for x in each)) for each in ((points[0], points[-1]), points[1:-1])
    )
    return f"{ends} (most likely {likely})" if likely else ends
