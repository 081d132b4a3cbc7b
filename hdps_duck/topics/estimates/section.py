"""The primary estimate, and the main analyses of every comparison."""

from collections.abc import Iterator

import pandas as pd

from hdps_duck import formats
from hdps_duck.formats import MASKED
from hdps_duck.methods.text import adjustment_phrase
from hdps_duck.numerics.intervals import is_ratio
from hdps_duck.report.blocks import Block, Columns, Headline, Table, tabulate
from hdps_duck.report.estimates import by_measure, estimate_text, forest, verdict
from hdps_duck.report.view import View, part
from hdps_duck.study.study import CRUDE, PREDEFINED, PRIMARY
from hdps_duck.topics.checks.section import summary

COVARIATES = "the predefined and the selected empirical covariates"
ADJUSTED_FOR = {
    "propensity": COVARIATES,
    "risk": "the disease risk score alone, with no propensity score",
    "both": f"the disease risk score and a propensity score of {COVARIATES}",
}


@part("sample")
def headline(view: View) -> Iterator[Block]:
    analysis, estimates = view.main_analyses[-1], view["estimates"]
    rows = estimates[estimates["analysis"] == analysis].sort_values("estimate", key=pd.isna, kind="stable")
    answers = []
    for row in rows.head(3).itertuples():
        estimate, interval = formats.effect_parts(row)
        name = formats.measure_name(row.measure, row.horizon_days)
        answers.append((name, estimate or estimate_text(row), f"95% CI {interval}" if interval else ""))
    checks = view["diagnostics"][view["diagnostics"]["analysis"] == analysis]
    yield Headline(
        f"{view.target} compared with {view.comparator}: {view.outcome}",
        tuple(answers),
        f"{_basis(view, analysis)} {_reading(view, rows, checks)}",
        tuple(summary(view, row) for row in checks.itertuples()),
    )


def _basis(view: View, analysis: str) -> str:
    if analysis not in view["balance_summary"]["analysis"].array and analysis != CRUDE:
        return "The primary analysis stopped before it adjusted for anything."
    if analysis == CRUDE:
        return "Not adjusted for any covariate."
    if view.settings.balance_on == "risk":
        return f"Adjusted by {adjustment_phrase(view.settings)}."
    covariates = [_predefined_used(view, analysis)] if view.predefined else []
    if analysis == PRIMARY and len(view["covariates"]):
        groups, candidates = view["balance_summary"], len(view["covariates"])
        chosen = groups.loc[
            (groups["analysis"] == PRIMARY) & (groups["covariates"] == "selected"), "total"
        ].sum()
        covariates.append(f"{chosen:,} of {formats.several(candidates, 'empirical covariate')}")
    return (
        f"Adjusted for {formats.listed(covariates) or 'no covariate'} by {adjustment_phrase(view.settings)}."
    )


def _predefined_used(view: View, analysis: str) -> str:
    """Such as `30 of 32 predefined covariates`, if the model dropped some as constant or collinear."""
    rows, every = view["coefficients"], formats.several(len(view.predefined), "predefined covariate")
    if rows.empty or not len(rows := rows[rows["analysis"] == analysis]):
        return every
    terms = rows.loc[~rows["collinear"], "term"]
    used = sum(((terms == name) | terms.str.startswith(f"{name}: ")).any() for name in view.predefined)
    return every if used == len(view.predefined) else f"{used:,} of {every}"


def _reading(view: View, rows: pd.DataFrame, checks: pd.DataFrame) -> str:
    first = rows.iloc[0]
    if view.blind:
        return (
            "The run was blind: judge the diagnostics, then run it again without --blind for the estimates."
        )
    if first["status"].startswith(MASKED):
        return (
            "The estimate is masked, since it would give a small count back; the run's estimates.csv has it."
        )
    if first["status"] != "ok":
        return f"There is no estimate: {first['status'].rstrip('.')}."
    null = int(is_ratio(first["measure"]))
    side = (
        "lies below" if first["ci_upper"] < null else "lies above" if first["ci_lower"] > null else "includes"
    )
    caution = (
        " A diagnostic failed, so do not rely on this estimate." * (checks["result"] == "fail").any().item()
    )
    basis = ", as the rounded counts give it," * bool(first.get("approximate"))
    return f"The interval of the {first['measure'].replace('_', ' ')}{basis} {side} {null}.{caution}"


@part("outcome")
def comparisons(view: View) -> Iterator[Block]:
    estimates = view["estimates"][view["estimates"]["analysis"].isin(view.main_analyses)]
    for position, (measure, rows) in enumerate(by_measure(estimates)):
        title = f"{measure} for {view.outcome} in each arm against {view.comparator}"
        yield Table(f"main {measure}", title, _side_by_side(view, rows), _note(view))
        if position == 0:
            labelled = rows.assign(
                label=rows["analysis"].map(formats.analysis_name),
                heading=rows["target"] + f" vs {view.comparator}",
                primary=rows["analysis"] == view.main_analyses[-1],
            )
            yield from forest("main forest", title, measure, labelled)


def _side_by_side(view: View, rows: pd.DataFrame) -> pd.DataFrame:
    found = {(row.target, row.analysis): row for row in rows.itertuples()}
    crude, primary = rows[rows["analysis"] == CRUDE], view.main_analyses[-1]
    columns: Columns = {"Arm": lambda row: row.target, "Patients": lambda row: view.count(row.n_target)}
    columns["Events"] = lambda row: view.count(row.events_target)
    columns |= {
        formats.analysis_name(name): lambda row, name=name: estimate_text(found[row.target, name])
        for name in view.main_analyses
    }
    columns["Diagnostics"] = lambda row: verdict(found[row.target, primary])
    reference = dict.fromkeys(columns, lambda row: "reference") | {
        "Arm": lambda row: view.comparators[row.target],
        "Patients": lambda row: view.count(row.n_comparator),
        "Events": lambda row: view.count(row.events_comparator),
        "Diagnostics": lambda row: "",
    }
    cells = pd.concat([tabulate(crude, reference).drop_duplicates("Arm"), tabulate(crude, columns)])
    return (
        cells.drop(columns="Events") if view.blind or rows["measure"].iloc[0] == "mean_difference" else cells
    )


def _note(view: View) -> str:
    meanings = {
        PREDEFINED: " Predefined: adjusted for the predefined covariates.",
        PRIMARY: f" hdPS: adjusted for {ADJUSTED_FOR[view.settings.balance_on]}.",
    }
    analyses = "".join(meanings.get(name, "") for name in view.main_analyses)
    last = formats.analysis_name(view.main_analyses[-1])
    return (
        f"Estimates with 95% intervals; counts before adjustment.{analyses} Diagnostics are those of the"
        f" {last} column."
    )
