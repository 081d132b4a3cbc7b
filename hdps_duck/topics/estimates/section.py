"""The section Answer: the estimate that a reader takes away, and the main analyses of each comparison."""

from collections.abc import Callable, Iterator
from typing import Any

import pandas as pd

from hdps_duck import formats
from hdps_duck.disclosure.blinding import WITHHELD
from hdps_duck.formats import MASKED
from hdps_duck.methods.text import adjustment_phrase
from hdps_duck.numerics.intervals import is_ratio
from hdps_duck.registry import METHODS
from hdps_duck.report import wording
from hdps_duck.report.blocks import Block, Columns, Headline, Table, measure_of, tabulate
from hdps_duck.report.estimates import by_measure, estimate_text, forest, verdict
from hdps_duck.report.overview import overview
from hdps_duck.report.section import Section, part
from hdps_duck.report.view import View
from hdps_duck.study.study import CENSORING_WEIGHTED, RISK
from hdps_duck.topics.checks.failures import failures
from hdps_duck.topics.checks.section import check_summary

COVARIATES = "the predefined and the selected empirical covariates"
ADJUSTED_FOR = {
    "propensity": COVARIATES,
    "risk": "the disease risk score alone, with no propensity score",
    "both": f"the disease risk score and a propensity score of {COVARIATES}",
}
# The built-in analyses that a study may have beside its main ones, and what the headline calls them.
BESIDE_THE_ANSWER = {RISK: "by disease risk score", CENSORING_WEIGHTED: "censoring-weighted"}


@part("study")
def every_outcome(view: View) -> Iterator[Block]:
    def both_arms(count: str) -> Callable[[Any], str]:
        return lambda row: " / ".join(
            view.count(getattr(row, f"{count}_{side}")) or wording.NOTHING
            for side in ("target", "comparator")
        )

    def events(row: Any) -> str:
        return wording.NOTHING if row.measure == "mean_difference" else both_arms("events")(row)

    columns: Columns = {"Patients": both_arms("n"), "Events": events, "Diagnostics": verdict}
    if view.blind:
        del columns["Events"]
    note = (
        f"The {wording.analysis_name(view.answer)} analysis. Counts are those of the target arm and then of"
        " the comparator, among the patients that it kept."
    )
    yield from overview(view.rows("estimates", view.answer), columns, note)


@part("sample")
def headline(view: View) -> Iterator[Block]:
    """Up to three measures of the effect, what they are adjusted for, and the diagnostics."""
    rows = view.rows("estimates", view.answer).sort_values("estimate", key=pd.isna, kind="stable")
    answers = []
    for row in rows.head(3).itertuples():
        estimate, interval = wording.effect_parts(row)
        limits = f"95% CI {interval}" if interval else ""
        answers.append((measure_of(row), estimate or estimate_text(row), limits))
    for name, words in BESIDE_THE_ANSWER.items():
        for row in view.rows("estimates", name).dropna(subset="estimate").head(1).itertuples():
            estimate, interval = wording.effect_parts(row)
            answers.insert(1, (f"{measure_of(row)}, {words}", estimate or "", f"95% CI {interval}"))
    checks = view.rows("diagnostics", view.answer)
    yield Headline(
        f"{view.target} compared with {view.comparator}: {view.outcome}",
        tuple(answers),
        f"{_adjusted_for(view)} {_interpretation(view, rows.iloc[0], checks)}",
        tuple(check_summary(view, row) for row in checks.itertuples()),
        tuple(failures(view)),
    )


def _adjusted_for(view: View) -> str:
    if not view.is_adjusted:
        return "Not adjusted for any covariate."
    if not METHODS[view.settings.adjustment].has_score:
        return f"Adjusted for the covariates themselves, by {adjustment_phrase(view.settings)}."
    groups = view.rows("balance_summary", view.answer)
    if groups.empty:
        return "The primary analysis stopped before it adjusted for anything."
    method = adjustment_phrase(view.settings)
    if view.by_risk_alone:
        return f"Adjusted by {method}."
    covariates = [_predefined_used(view)] if view.predefined_covariates else []
    if view.has_hdps and (candidates := len(view["covariates"])):
        chosen = groups.loc[groups["covariates"] == "selected", "total"].sum()
        covariates.append(f"{chosen:,} of {formats.several(candidates, 'empirical covariate')}")
    return f"Adjusted for {formats.listed(covariates) or 'no covariate'} by {method}."


def _predefined_used(view: View) -> str:
    """Such as `30 of 32 predefined covariates`, if the model dropped some as constant or collinear."""
    names = view.predefined_covariates
    every = formats.several(len(names), "predefined covariate")
    if view["coefficients"].empty or (rows := view.rows("coefficients", view.answer)).empty:
        return every
    terms = set(rows.loc[~rows["collinear"], "term"])
    used = sum(name in terms or any(term.startswith(f"{name}: ") for term in terms) for name in names)
    return every if used == len(names) else f"{used:,} of {every}"


def _interpretation(view: View, first: pd.Series, checks: pd.DataFrame) -> str:
    """On which side of no effect the first estimate lies, or why there is none."""
    if view.blind and first["status"] == WITHHELD:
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
    failed = (checks["result"] == "fail").any()
    caution = " A diagnostic failed, so do not rely on this estimate." if failed else ""
    basis = ", as the rounded counts give it," * bool(first.get("approximate"))
    return f"The interval of the {first['measure'].replace('_', ' ')}{basis} {side} {null}.{caution}"


@part("outcome")
def comparisons(view: View) -> Iterator[Block]:
    """A table of the main analyses for each measure, and a forest plot of the first."""
    estimates = view.rows("estimates", *view.main_analyses, *BESIDE_THE_ANSWER)
    for position, (measure, rows) in enumerate(by_measure(estimates)):
        title = f"{measure} for {view.outcome} in each arm against {view.comparator}"
        yield Table(f"main {measure}", title, _side_by_side(view, rows), _note(view))
        if position == 0:
            labelled = rows.assign(
                label=rows["analysis"].map(wording.analysis_name),
                heading=rows["target"] + f" vs {view.comparator}",
                primary=rows["analysis"] == view.answer,
            )
            yield from forest("main forest", title, measure, labelled)


def _side_by_side(view: View, rows: pd.DataFrame) -> pd.DataFrame:
    """A row for the comparator and for each target, with a column for each main analysis."""
    found = {(row.target, row.analysis): row for row in rows.itertuples()}
    crude = rows[rows["analysis"] == view.crude]
    columns: Columns = {"Arm": lambda row: row.target, "Patients": lambda row: view.count(row.n_target)}
    columns["Events"] = lambda row: view.count(row.events_target)
    columns |= {
        wording.analysis_name(name): lambda row, name=name: estimate_text(found[row.target, name])
        for name in (*view.main_analyses, *BESIDE_THE_ANSWER)
        if all((target, name) in found for target in crude["target"])
    }
    columns["Diagnostics"] = lambda row: verdict(found[row.target, view.answer])
    reference = dict.fromkeys(columns, lambda row: "reference") | {
        "Arm": lambda row: view.comparator_headings[row.target],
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
        "predefined": " Predefined: adjusted for the predefined covariates.",
        "primary": f" hdPS: adjusted for {ADJUSTED_FOR[view.settings.balance_on]}.",
    }
    analyses = "".join(meanings.get(role, "") for role in view.main)
    last = wording.analysis_name(view.answer)
    if len(view.rows("estimates", CENSORING_WEIGHTED)):
        analyses += f" Censoring-weighted: as {last}, and weighted to make up for the losses to follow-up."
    if len(view.rows("estimates", RISK)):
        analyses += " Risk score: stratified by decile of the disease risk score."
    return (
        f"Estimates with 95% intervals; counts before adjustment.{analyses} Diagnostics are those of the"
        f" {last} column."
    )


SECTION = Section("Answer", [every_outcome, headline, comparisons], in_notebook=[comparisons])
