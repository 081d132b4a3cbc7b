"""The section Diagnostics: how each analysis stands against each limit."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from hdps_duck.report import wording
from hdps_duck.report.blocks import Block, Table, Verdict, analysis_of, reference
from hdps_duck.report.section import Section, part
from hdps_duck.report.view import View
from hdps_duck.report.wording import NOTHING
from hdps_duck.study.run_settings import Limits
from hdps_duck.topics.balance.tables import finding, value_and_limit
from hdps_duck.topics.checks.failures import covariates_behind
from hdps_duck.topics.checks.values import CHECKS, limit_of, value_and_limit_of, value_of

BALANCE_TESTS = {"means": "Means", "distribution": "Distributions", "bias": "Predicted bias"}


@part("sample", "diagnostics")
def limits(view: View) -> Iterator[Block]:
    cells: dict[str, dict[str, str]] = {}
    for row in view["diagnostics"].itertuples():
        line = cells.setdefault(row.analysis, {"Analysis": analysis_of(row)})
        if _is_by_tests(row):
            line[_title(row)] = Verdict(row.result)
        else:
            text = "" if row.result == "not run" else f"{value_of(row)} {row.result}"
            line[f"{_title(row)} ({limit_of(row)})"] = Verdict(row.result, text)
    by_tests = view.study.diagnostics.balance_rule != "largest" and len(view["balance_tests"]) > 0
    balance = (
        f"has the tests of {reference('balance tests')}"
        if by_tests
        else "covers every covariate, selected or not"
    )
    note = (
        f"Balance {balance}. Equipoise is a"
        " preference score of 0.3 to 0.7. The detectable risk is at 80% power. Systematic error is estimated"
        " from negative controls. Where one weight causes much of the variance, intervals are too narrow:"
        " truncate, trim or use overlap weights. The shift from censoring is how far losses to follow-up"
        " change the predicted log risk of those who remain, beyond chance: if it fails, use censoring"
        " weights. A check that was not run is no evidence either way."
    )
    yield Table(
        "diagnostics", f"Diagnostics of each analysis, {view.versus}", pd.DataFrame(cells.values()), note
    )
    if by_tests:
        yield _balance_tests(view)


def _balance_tests(view: View) -> Table:
    """Each analysis under each test of balance. Of the distributions tested, the worst is shown."""
    tests, checks = view["balance_tests"], view["diagnostics"]
    largest = {row.analysis: value_of(row) for row in checks[checks["check"] == "balance"].itertuples()}
    lines = {name: {"Analysis": wording.analysis_name(name)} for name in tests["analysis"].unique()}
    # A later row takes the cell of an earlier one, so the worst must come last.
    ordered = tests.assign(failed=tests["result"] == "fail", excess=tests["value"] - tests["limit"])
    for row in ordered.sort_values(["failed", "excess"], na_position="first").itertuples():
        lines[row.analysis][BALANCE_TESTS[row.test]] = _test_cell(row)
    shown = [title for name, title in BALANCE_TESTS.items() if (tests["test"] == name).any()]
    cells = pd.DataFrame(lines.values(), columns=["Analysis", *shown]).fillna(NOTHING)
    cells["Largest SMD of all"] = [largest[name] for name in lines]
    note = (
        f"{balance_rule(view.study.diagnostics)} The limits shown include the allowance for chance, which is"
        " wide in a small study: there a pass means only that no imbalance was found. The largest SMD of all"
        " includes every unselected candidate, and decides nothing by itself."
    )
    return Table("balance tests", f"Tests of balance, {view.versus}", cells, note)


def _test_cell(row: Any) -> Verdict:
    """Such as `age: 0.21 (limit 0.14) fail`."""
    if row.result == "not run":
        return Verdict(row.result)
    name = f"{row.covariate}: " if row.test == "distribution" else ""
    figures = "" if pd.isna(row.limit) else "{} (limit {}) ".format(*value_and_limit(row))
    return Verdict(row.result, name + figures + row.result)


def balance_rule(limits: Limits) -> str:
    """What the check of balance asked, as sentences of a methods section."""
    smd = f"absolute standardised difference (with weighted variances) exceeded {limits.max_smd:g}"
    if limits.balance_rule == "largest":
        return f"Balance failed if any {smd}, among the predefined covariates and every candidate."
    empirical = "every candidate" if limits.balance_rule == "chance" else "those in the model"
    rule = (
        f"Balance failed if an {smd} by more than chance (a one-sided test at {limits.balance_alpha:g}, with"
        f" Bonferroni's correction), among the predefined covariates and {empirical}, or in the share of"
        " patients below a quantile of a predefined number."
    )
    if limits.balance_rule == "chance":
        return rule
    return (
        f"{rule} It also failed if the covariates together, selected or not, still predicted a bias that was"
        f" above {limits.max_bias:g} and beyond chance: a difference in the arms' mean prognostic scores,"
        " on the scale of the log ratio or, for a continuous outcome, in standard deviations."
    )


def check_summary(view: View, row: Any) -> tuple[str, Verdict, str]:
    """The title and the result of a row of `diagnostics`, and the grounds for that result."""
    return _title(row), Verdict(row.result), _grounds(view, row)


def _grounds(view: View, row: Any) -> str:
    if row.result == "not run":
        return "needs negative controls" if row.check == "ease" else ""
    if not _is_by_tests(row):
        return value_and_limit_of(row)
    tests = view.rows("balance_tests", row.analysis)
    *_, last = tests[tests["result"] == row.result].itertuples()
    if row.result == "fail" or last.test == "bias":
        return finding(last)
    return "no difference exceeds the limit by more than chance"


def _title(row: Any) -> str:
    title, _ = CHECKS[row.check]
    return "Balance" if _is_by_tests(row) else title


def _is_by_tests(row: Any) -> bool:
    """Whether this is a balance check that the largest difference alone does not decide."""
    return row.check == "balance" and pd.isna(row.limit)


SECTION = Section("Diagnostics", [limits, covariates_behind])
