"""The diagnostics of every analysis: balance, equipoise, power, systematic error, weights, censoring."""

import math
import operator

import numpy as np
import pandas as pd

from hdps_duck.fit import Fit
from hdps_duck.methods.effects import AdjustedPatients
from hdps_duck.methods.trimming import preference_score
from hdps_duck.numerics.arrays import Bools, Floats
from hdps_duck.numerics.balance import minimum_detectable_relative_risk
from hdps_duck.numerics.block_matrix import one_blas_thread
from hdps_duck.pipeline.study import Run
from hdps_duck.registry import on_first_use
from hdps_duck.remembering import remembered
from hdps_duck.sample import Sample
from hdps_duck.study.run_settings import Limits
from hdps_duck.tables import (
    FittedSample,
    Table,
    derived,
    plain,
)
from hdps_duck.topics.balance.differences import balance_table
from hdps_duck.topics.balance.tables import balance_test_table, balance_verdict
from hdps_duck.topics.censoring.shift import censoring_shifts

# Each check, the setting that holds its limit, and how a value passes.
CHECKS = {
    "balance": ("max_smd", operator.le),
    "equipoise": ("min_equipoise", operator.ge),
    "mdrr": ("max_mdrr", operator.lt),
    "ease": ("max_ease", operator.lt),
    "weights": ("max_weight_share", operator.le),
    "censoring": ("max_censoring_shift", operator.le),
}

EQUIPOISE = (0.3, 0.7)


def check_table(fitted: FittedSample) -> pd.DataFrame:
    """`ease` is left as not run here, since it takes the negative controls, which are other samples."""
    sample, limits = fitted.sample, fitted.study.diagnostics
    with one_blas_thread():  # The patient tables are being written, and its threads would wait for a core.
        balance, balance_tests = fitted.once(balance_table), fitted.once(balance_test_table)
        weights, shifts = fitted.weights, censoring_shifts(fitted)
    largest = balance["smd"].abs().groupby(balance["analysis"]).max()
    rows = []
    for fit in fitted.fits:
        verdict = balance_verdict(balance_tests, fit.name)
        rows.append({"analysis": fit.name, **_balance(largest.get(fit.name, math.nan), verdict, limits)})
        values = {
            "equipoise": equipoise(fit.propensity.score, sample.treated) if fit.propensity else math.nan,
            "mdrr": _mdrr(sample, weights.get(fit.name)),
            "ease": math.nan,
            "weights": _heaviest_share(sample, fit, weights.get(fit.name)),
            "censoring": shifts[fit.name],
        }
        rows += [{"analysis": fit.name, **judge(check, value, limits)} for check, value in values.items()]
    return pd.DataFrame(rows)


def with_ease(run: Run, diagnostics: pd.DataFrame) -> pd.DataFrame:
    """Judge each analysis's systematic error, by the measure that most of its negative controls have."""
    if not run.makes("empirical_null"):
        return diagnostics
    keys = ["target", "comparator", "analysis"]
    nulls = run.table("empirical_null").sort_values("negative_controls", ascending=False, kind="stable")
    ease = nulls.drop_duplicates(keys).set_index(keys)["ease"].to_dict()
    rows = diagnostics.to_dict("records")
    for row in rows:
        if row["check"] == "ease":
            row |= judge("ease", ease.get(tuple(row[key] for key in keys), np.nan), run.study.diagnostics)
    return pd.DataFrame(rows)


def judge(check: str, value: float, limits: Limits) -> dict[str, str | float]:
    """The columns check, value, limit and result. A value of NaN means that the check was not run."""
    setting, passes = CHECKS[check]
    limit = float(getattr(limits, setting))
    result = "not run" if math.isnan(value) else "pass" if passes(value, limit) else "fail"
    return {"check": check, "value": value, "limit": limit, "result": result}


def _balance(largest_smd: float, verdict: str, limits: Limits) -> dict[str, str | float]:
    """The value is the largest standardised difference. It has a limit only if it decides the verdict."""
    row = judge("balance", math.nan if verdict == "not run" else largest_smd, limits)
    return row if limits.balance_rule == "largest" else row | {"limit": math.nan, "result": verdict}


def _heaviest_share(sample: Sample, fit: Fit, weights: Floats | None) -> float:
    """A weight that changes over follow-up counts with its mean over the patient's periods."""
    if weights is None or not all(((weights != 0) & arm).any() for arm in (sample.treated, ~sample.treated)):
        return math.nan
    if fit.adjustment and fit.adjustment.by_period is not None:
        patients = AdjustedPatients.of(sample.outcome, sample.treated, fit.adjustment)
        spells = np.asarray(patients.rows.patient)
        return heaviest_share(
            np.bincount(spells, patients.row_weights) / np.bincount(spells), patients.treated
        )
    return heaviest_share(weights, sample.treated)


def _mdrr(sample: Sample, weights: Floats | None) -> float:
    if weights is None or sample.outcome.kind == "continuous":
        return math.nan
    kept = weights > 0
    share = np.count_nonzero(sample.treated & kept) / (np.count_nonzero(kept) or 1)
    return minimum_detectable_relative_risk((sample.outcome.values * kept).sum(), share)


@remembered
def equipoise(score: Floats, treated: Bools) -> float:
    """The share of patients with a preference score of 0.3 to 0.7."""
    preference = preference_score(score, treated)
    return float(np.mean((preference >= EQUIPOISE[0]) & (preference <= EQUIPOISE[1])))


@remembered
def heaviest_share(weights: Floats, treated: Bools) -> float:
    """The share of a contrast's variance that its heaviest patient would cause, whatever the outcome.

    The sandwich learns the variance from the events that happened. When a few heavy patients stand for a
    whole group and by chance have none, the estimate is far off and its interval narrow, even with balance.
    """
    squares = np.square(weights / np.where(treated, weights[treated].sum(), weights[~treated].sum()))
    return float(squares.max() / squares.sum())


TABLES = (
    Table(
        "diagnostics",
        "Each diagnostic of each analysis: its value, its limit, and pass, fail or not run.",
        keys=("analysis", "check"),
        columns=(plain("limit", "result", blind=True), derived("value", blind=True)),
        per_sample=check_table,
        per_design=check_table,
        per_study=with_ease,
        derive=on_first_use("hdps_duck.disclosure.patients:checks"),
    ),
)
