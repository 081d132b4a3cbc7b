"""Why a check of the primary analysis failed, which covariates lie behind that, and what to do about it."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from hdps_duck import formats
from hdps_duck.disclosure.rounding import look_up
from hdps_duck.report import wording
from hdps_duck.report.blocks import Block, Columns, Failure, Link, Table, tabulate
from hdps_duck.report.covariates import COVARIATE, EMPIRICAL_KEY, named_balance, predefined_names
from hdps_duck.report.estimates import CHECK_NAMES
from hdps_duck.report.section import part
from hdps_duck.report.view import View
from hdps_duck.topics.balance.tables import finding
from hdps_duck.topics.checks.values import value_and_limit_of

NAME = "failed checks"
MOST_NAMED = 3  # covariates for each cause
SPLIT_OF_A_NUMBER = " (above its median|at its highest)$"  # as `confounder_strengths` names it

# What a failure means and its remedy, for each check, or for each test of the check of balance.
CAUSES = {
    "equipoise": "Too few patients could have had either treatment",
    "mdrr": "The study has too few events to detect a plausible effect",
    "ease": "The negative controls show bias that the covariates do not remove",
    "weights": "One patient's weight causes much of the variance, so the interval may be too narrow",
    "censoring": "Patients who are lost to follow-up differ in their risk from those who remain",
}
REMEDIES = {
    "distribution": "Use numeric_terms: auto, or group the number into bands.",
    "bias": "Raise k, or truncate the weights less.",
    "equipoise": "Exclude instruments and stand-ins for the treatment, or choose another comparator.",
    "mdrr": "Widen the cohort, follow it for longer, or pool several sites.",
    "ease": "Read the calibrated estimate, and look for a more similar comparator.",
    "weights": "Truncate the weights, trim the score, or use overlap weights.",
    "censoring": "Use censoring weights, or follow patients by intention to treat.",
}
# Where a covariate is still unbalanced, the remedy depends on the adjustment.
FOR_MEANS = {
    "weighting": "Truncate the weights less, trim the score, or use overlap weights.",
    "matching": "Use a tighter caliper, or overlap weights.",
    "strata": "Use more strata, or overlap weights.",
}
# The words that bring in the covariates, or else the table that has the evidence.
LEADS = {"means": "Least balanced:", "distribution": "See", "bias": "Likely sources:"}
LEADS |= dict.fromkeys(["equipoise", "weights"], "The arms differ most in")
EVIDENCE = {
    "mdrr": Link("the events of each arm", table="incidence"),
    "ease": Link("the empirical null", table="empirical null"),
    "censoring": Link("why follow-up ended", table="follow-up ends"),
}
TABLE_OF_EVIDENCE = {"mdrr": "incidence", "ease": "empirical_null", "censoring": "follow_up_ends"}


def failures(view: View) -> Iterator[Failure]:
    for check, cause, row in _failed(view):
        sentence = f"{CAUSES[cause]} ({value_and_limit_of(row)})" if cause in CAUSES else finding(row)
        links: tuple[Link, ...]
        if cause in EVIDENCE:
            is_drawn = len(view[TABLE_OF_EVIDENCE[cause]]) and not (view.blind and cause == "mdrr")
            links = (EVIDENCE[cause],) if is_drawn else ()
        else:
            links = tuple(Link(name, table=NAME) for name in _behind(view, cause, row)["name"])
        lead = f" {LEADS.get(cause, 'See')}" * bool(links)
        yield Failure(check, f"{sentence[0].upper()}{sentence[1:]}.{lead}", links, _remedy(view, cause))


def _failed(view: View) -> Iterator[tuple[str, str, Any]]:
    """The title of each failed check, the cause, and its row of `balance_tests` or else of `diagnostics`."""
    for row in view.rows("diagnostics", view.answer).itertuples():
        if row.result != "fail":
            continue
        title = CHECK_NAMES[row.check].capitalize()
        if row.check != "balance":
            yield title, row.check, row
        elif view["balance_tests"].empty:  # a stored result of the first format
            test = {"test": "means", "covariate": None, "value": row.value, "limit": row.limit}
            yield title, "means", pd.Series(test)
        else:
            tests = view.rows("balance_tests", view.answer)
            failed = tests[tests["result"] == "fail"]
            worst_first = failed.iloc[np.argsort((failed["limit"] - failed["value"]).to_numpy(float))]
            for test in worst_first.drop_duplicates("test").sort_index().itertuples():
                yield title, test.test, test


def _remedy(view: View, cause: str) -> str:
    if not view.is_adjusted and cause in ("means", "distribution", "bias"):
        return "Give the study covariates or dimensions to adjust for."
    if cause == "bias" and not view.has_hdps:
        return "Truncate the weights less, or use overlap weights."
    return REMEDIES.get(cause) or FOR_MEANS.get(view.settings.adjustment, "Use overlap weights.")


def _behind(view: View, cause: str, test: Any) -> pd.DataFrame:
    """The covariates that have most to do with a cause, the first most. Masked ones cannot be among them.

    The rows are those of the crude `balance`, with `in_model` and `smd` from the answer's, and `before`.
    """
    crude = view.rows("balance", view.crude).rename(columns={"smd": "before"}).drop(columns="in_model")
    rows = crude.merge(view.rows("balance", view.answer)[[*COVARIATE, "in_model", "smd"]], on=COVARIATE)
    may_be_in_model = rows["in_model"].astype("boolean").fillna(True) | (rows["kind"] != "empirical")
    after = rows["smd"].abs()
    if cause == "distribution":
        sizes = 1 * ((rows["covariate"] == test.covariate) & (rows["kind"] == "measurement"))
    elif cause == "bias":
        sizes = after * _outcome_strength(view, rows)
    elif cause == "means":
        is_tested = may_be_in_model | (view.study.diagnostics.balance_rule != "bias")
        sizes = after.where(is_tested & (after > view.study.diagnostics.max_smd))
    else:
        sizes = rows["before"].abs().where(may_be_in_model)
    return named_balance(view, rows.loc[sizes[sizes > 0].nlargest(MOST_NAMED).index])


def _outcome_strength(view: View, rows: pd.DataFrame) -> pd.Series:
    """About how far a standard deviation of each covariate moves the log risk, going by its crude ratio."""
    known = view["confounder_strengths"].reindex(columns=["covariate", "rr_cd"])
    by_name = {re.sub(SPLIT_OF_A_NUMBER, "", name): ratio for name, ratio in known.to_numpy(object)}
    ratios = predefined_names(rows).map(by_name).astype(float)
    if len(ranking := view["covariates"]):
        ratios = ratios.mask(rows["kind"] == "empirical", look_up(rows, ranking, EMPIRICAL_KEY)["rr_cd"])
    share = rows[["mean_target", "mean_comparator"]].mean(axis=1).mask(rows["kind"] == "measurement", 0.5)
    return np.log(ratios.where(ratios > 0)).abs() * np.sqrt(share * (1 - share))


@part("sample", "diagnostics", "balance")
def covariates_behind(view: View) -> Iterator[Block]:
    """The table to which the headline's failures lead."""
    found = [
        _behind(view, cause, row).assign(check=check)
        for check, cause, row in _failed(view)
        if cause not in EVIDENCE
    ]
    if not any(map(len, found)):
        return
    columns: Columns = {
        "Check": lambda row: row.check,
        "Covariate": lambda row: row.name,
        "In the model": lambda row: wording.yes_or_no(row.in_model),
        view.target: lambda row: _in_arm(row, "target"),
        f"{view.comparator} ": lambda row: _in_arm(row, "comparator"),
        "SMD before": lambda row: formats.number(row.before, 3),
        "SMD after": lambda row: formats.number(row.smd, 3),
    }
    note = (
        "Mean (SD) or percentage in each arm, before adjustment. For a predicted bias, these are the"
        " covariates whose remaining difference, times their crude association with the outcome, is largest."
    ) + " A covariate whose figures are masked is not listed; the run's balance.csv has it." * view.rounded
    cells = tabulate(pd.concat(filter(len, found)).drop_duplicates(["check", "name"]), columns)
    yield Table(NAME, f"Covariates behind the failed checks, {view.versus}", cells, note)


def _in_arm(row: Any, side: str) -> str | None:
    mean, sd = getattr(row, f"mean_{side}"), getattr(row, f"sd_{side}")
    return wording.mean_and_sd(mean, sd) if row.kind == "measurement" else formats.percent(mean)
