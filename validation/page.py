"""The tables of docs/validation.md. Each replaces the text between its pair of comments."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from hdps_duck.simulation.plasmode.replicates import performance
from validation import results
from validation.plan import (
    COMPARISON_CASES,
    COMPARISON_METHODS,
    COVERAGE_CASES,
    COVERAGE_METHODS,
    RESIDUAL_METHODS,
    Method,
)

PAGE = Path(__file__).parents[1] / "docs" / "validation.md"
LEAST_COVERAGE = 0.93
MEASURES = {
    ("outcome", "hazard_ratio"): "HR",
    ("outcome", "risk_difference"): "5-year RD",
    ("outcome", "risk_ratio"): "5-year RR",
    ("binary", "risk_difference"): "RD",
    ("binary", "risk_ratio"): "RR",
    ("binary", "odds_ratio"): "OR",
    ("value", "mean_difference"): "MD",
}


def rewrite() -> None:
    PAGE.write_text(with_tables(PAGE.read_text(encoding="utf-8")), encoding="utf-8")


def with_tables(text: str) -> str:
    tables: dict[str, str] = {}
    if len(comparison := results.load("comparison")):
        tables |= {name: case_table(rows) for name, rows in comparison.groupby("case")}
        frailty = comparison[comparison["case"] == next(iter(COMPARISON_CASES))]
        tables["bias_left"] = bias_left_table(frailty, COMPARISON_METHODS)
    if len(residual := results.load("residual")):
        tables |= {name: bias_left_table(rows, RESIDUAL_METHODS) for name, rows in residual.groupby("case")}
    if len(coverage := results.load("coverage")):
        tables["coverage"] = coverage_table(coverage)
    return with_sections(text, tables)


def with_sections(text: str, tables: dict[str, str]) -> str:
    """The text with each table between the pair of comments that names it."""
    marked = re.compile(r"<!-- (\w+) -->\n.*?<!-- end -->", re.DOTALL)
    return marked.sub(lambda m: f"<!-- {m[1]} -->\n{tables.get(m[1], 'Not run.')}\n<!-- end -->", text)


def case_table(replicates: pd.DataFrame) -> str:
    rows, errors = [], _errors(replicates)
    for row in performance(replicates, ["analysis", "measure"]).itertuples():
        count = f"{row.replicates}" + (f" ({row.failed} failed)" if row.failed else "")
        metrics = [
            _bias(errors[row.analysis]),
            f"{row.rmse:.3f} ({row.rmse_mcse:.3f})",
            f"{row.coverage:.0%} ({100 * row.coverage_mcse:.0f})",
            f"{row.width:.2f}",
        ]
        rows.append(
            [COMPARISON_METHODS[row.analysis].title, *(metrics if row.replicates > 1 else [""] * 4), count]
        )
    return markdown(["Method", "Bias", "RMSE", "Coverage", "Width", "Replicates"], rows)


def bias_left_table(replicates: pd.DataFrame, methods: dict[str, Method]) -> str:
    """Each method's bias against the predefined model's, on the replicates that they share."""
    errors = _errors(replicates)
    rows = []
    for name in replicates["analysis"].unique():
        own = errors[name].dropna()
        share, spread = share_of(own, errors["predefined"])
        rows.append([methods[name].title, _bias(own), f"{share:z.0%} ({100 * spread:.0f})", str(len(own))])
    return markdown(["Method", "Bias", "Of the predefined model's", "Replicates"], rows)


def _errors(replicates: pd.DataFrame) -> pd.DataFrame:
    """The error of each replicate and method, less the chance error of the true score, whose mean is zero."""
    error = np.log(replicates["estimate"] / replicates["truth"]) - replicates["chance"]
    return replicates.assign(error=error).pivot(index="replicate", columns="analysis", values="error")


def _bias(errors: pd.Series) -> str:
    return f"{errors.mean():+z.3f} ({errors.sem():.3f})"


def share_of(errors: pd.Series, others: pd.Series) -> tuple[float, float]:
    """The ratio of two mean errors over their common replicates, and its delta-method standard error."""
    pairs = pd.DataFrame({"own": errors, "other": others}).dropna()
    share = pairs["own"].mean() / pairs["other"].mean()
    return share, (pairs["own"] - share * pairs["other"]).sem() / abs(pairs["other"].mean())


def coverage_table(summary: pd.DataFrame) -> str:
    (case,), rows = COVERAGE_CASES.values(), []
    for name, method in COVERAGE_METHODS.items():
        own = summary[(summary["analysis"] == name) & (summary["replicates"] > 0)]
        cells = {(row.outcome, row.measure): _coverage(row.coverage) for row in own.itertuples()}
        count = f"{own['replicates'].min():,}" if len(own) else "not run"
        patients = f"{method.patients or case.patients:,}"
        rows.append([method.title, *(cells.get(key, "") for key in MEASURES), patients, count])
    return markdown(["Estimator", *MEASURES.values(), "Patients", "Replicates"], rows)


def _coverage(share: float) -> str:
    return f"{100 * share:.1f}" if share >= LEAST_COVERAGE else f"**{100 * share:.1f}**"


def markdown(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [headings, ["---", *["---:"] * (len(headings) - 1)], *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
