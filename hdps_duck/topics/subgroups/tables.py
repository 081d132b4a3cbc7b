"""Subgroups: the primary analysis, repeated whole within each level of some columns."""

import pandas as pd

from hdps_duck.fit import Fit
from hdps_duck.numerics.design import MISSING
from hdps_duck.numerics.intervals import interaction_p_value
from hdps_duck.pipeline.analysis import rerun
from hdps_duck.progress import stage
from hdps_duck.registry import on_first_use
from hdps_duck.sample import Sample
from hdps_duck.study.study import Study
from hdps_duck.tables import (
    COUNTS,
    MEASURE,
    VARYING,
    FittedSample,
    Table,
    counts,
    derived,
    figures,
    plain,
    private,
)
from hdps_duck.topics.balance.differences import balance_table
from hdps_duck.topics.balance.tables import balance_test_table, balance_verdict
from hdps_duck.topics.estimates.tables import ESTIMATE, rerun_table


def subgroup_table(fitted: FittedSample) -> pd.DataFrame:
    columns = dict.fromkeys(fitted.study.cohort.subgroups)
    return pd.concat([_by_level(fitted.sample, column, fitted.answer, fitted.study) for column in columns])


def _by_level(sample: Sample, column: str, primary: Fit, study: Study) -> pd.DataFrame:
    codes, levels = pd.factorize(sample.patients[column], sort=True, use_na_sentinel=False)
    parts, found = [], []
    for code, level in enumerate(MISSING if pd.isna(level) else str(level) for level in levels):
        with stage("Subgroups", f"{sample.target}, {sample.outcome.name}, {column} {level}"):
            part, [fit] = rerun(sample, [primary], rows=codes == code)
        splines = ", ".join(fit.propensity.knots) if fit.propensity else ""
        within = FittedSample(part, [fit], study)
        table = rerun_table(within).assign(splines=splines, **_balance(within, fit))
        table.insert(1, "subgroup", column)
        table.insert(2, "level", level)
        table.insert(3, "patients", len(part))
        parts.append(table)
        found.append(fit.effects)
    p_values = [interaction_p_value(effect.counterparts(found)) for level in found for effect in level]
    return pd.concat(parts).assign(p_interaction=p_values)


def _balance(within: FittedSample, fit: Fit) -> dict[str, float | str]:
    """The largest difference among the covariates of the subgroup's own model, and its balance check."""
    if not fit.adjustment:
        return {"largest_smd": float("nan"), "check_balance": "not run"}
    balance, tests = within.once(balance_table), within.once(balance_test_table)
    return {
        "largest_smd": balance.loc[balance["in_model"], "smd"].abs().max(),
        "check_balance": balance_verdict(tests, fit.name),
    }


TABLES = (
    Table(
        "subgroups",
        "The primary analysis within each level of each subgroup, with a test of interaction.",
        keys=("analysis", "subgroup", "level", *MEASURE),
        columns=(
            plain("k", "splines", "check_balance"),
            counts(*COUNTS),
            figures("p_interaction"),
            derived(*ESTIMATE, "largest_smd"),
            private("patients", *VARYING),
        ),
        per_sample=subgroup_table,
        derive=on_first_use("hdps_duck.disclosure.outcomes:subgroups"),
    ),
)
