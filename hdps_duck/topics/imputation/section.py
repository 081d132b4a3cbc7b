"""The section Missing data: the estimates after multiple imputation, beside those with indicators."""

from collections.abc import Iterator

import pandas as pd

from hdps_duck import formats
from hdps_duck.report.blocks import KEY_COLUMNS, Block, Table, tabulate
from hdps_duck.report.estimates import estimate_text, forest, leading_estimate, stop_warnings
from hdps_duck.report.section import Section, part
from hdps_duck.report.view import View


@part("outcome", "imputation")
def pooled(view: View) -> Iterator[Block]:
    rows = view["imputation"]
    yield from stop_warnings(rows)
    if not rows["imputations"].any():
        return
    shown = {_key(row): estimate_text(row) for row in view["estimates"].itertuples()}
    columns = KEY_COLUMNS | {
        "With indicators": lambda row: shown[_key(row)],
        "With imputation": estimate_text,
        "Missing information": lambda row: formats.percent(row.missing_information),
    }
    names = formats.listed(view["missing"]["covariate"].unique())
    note = (
        f"Estimates with 95% intervals. Missing values of {names}"
        f" were imputed {rows['imputations'].max()} times by chained equations, from the other covariates,"
        " treatment and the outcome, assuming that they are missing at random. Each data set was analysed on"
        " its own, and the estimates were pooled by Rubin's rules. The last column is the share of the"
        " variance that the missing values cause."
    )
    yield Table(
        "imputation", f"Estimates for {view.outcome} after multiple imputation", tabulate(rows, columns), note
    )


def _key(row: tuple) -> tuple[str | None, ...]:
    return tuple(show(row) for show in KEY_COLUMNS.values())


@part("sample", "imputation")
def figure(view: View) -> Iterator[Block]:
    if found := leading_estimate(view, view.rows("imputation", view.answer).dropna(subset="estimate")):
        measure, primary, imputed = found
        columns = ["measure", "estimate", "ci_lower", "ci_upper"]
        both = pd.concat([primary[columns], imputed[columns]], ignore_index=True)
        title = f"{measure} of {view.outcome} by the handling of missing values, {view.versus}"
        labelled = both.assign(label=["With indicators", "With imputation"], primary=[True, False])
        yield from forest("imputation", title, measure, labelled)


SECTION = Section("Missing data", [pooled, figure])
