"""Covariate balance: the tables, and the tests that an analysis must all pass for its balance check."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd

from hdps_duck import formats
from hdps_duck.disclosure.blinding import without_predicted_bias
from hdps_duck.formats import MASKED
from hdps_duck.numerics.arrays import Bools, Floats
from hdps_duck.numerics.balance import CUTS, distribution_gaps, effective_sample_size, measurements, varying
from hdps_duck.registry import on_first_use
from hdps_duck.remembering import remembered
from hdps_duck.study.run_settings import Limits
from hdps_duck.study.study import CRUDE, PRIMARY
from hdps_duck.tables import CANDIDATE, VARYING, FittedSample, Table, counts, derived, plain, private
from hdps_duck.topics.balance.differences import all_candidates, balance_table
from hdps_duck.topics.balance.residual_bias import Bias, PrognosticScore

COLUMNS = ["analysis", "test", "covariate", "value", "limit", "result"]

_gaps = remembered(distribution_gaps)


@dataclass(frozen=True)
class _Test:
    """A statistic, and the limit that it has once chance is allowed for."""

    name: str
    value: float
    limit: float
    covariate: str | None = None

    @property
    def result(self) -> str:
        return "not run" if np.isnan(self.value) else "pass" if self.value <= self.limit else "fail"


def balance_test_table(fitted: FittedSample) -> pd.DataFrame:
    """A row for each analysis and test."""
    sample, limits, balance = fitted.sample, fitted.study.diagnostics, fitted.once(balance_table)
    # A risk score alone balances the risk of the outcome, and makes no claim about single covariates.
    by_risk = {fit.name for fit in fitted.fits if fit.adjustment and not fit.propensity}
    judged = {name: weights for name, weights in fitted.weights.items() if name not in by_risk}
    measured, rule = measurements(sample.predefined), limits.balance_rule
    needs_score = rule == "bias" and judged and len(balance)
    score = fitted.once(prognostic_score) if needs_score else None
    biases = dict(zip(judged, score.biases(list(judged.values())), strict=True)) if score else {}
    rows = []
    for analysis, covariates in balance[balance["analysis"].isin(judged)].groupby("analysis", sort=False):
        weights = judged[analysis]
        if rule == "largest":
            tests = [_Test("means", covariates["smd"].abs().max(), limits.max_smd)]
        else:
            if rule == "bias":
                covariates = covariates[covariates["in_model"] | (covariates["kind"] != "empirical")]
            tests = [
                *_means(covariates, measured, sample.treated, weights, limits),
                *_distributions(measured, sample.treated, weights, limits),
                *([_bias(biases[analysis], limits)] if score else []),
            ]
        rows += [(analysis, test.name, test.covariate, test.value, test.limit, test.result) for test in tests]
    return pd.DataFrame(rows, columns=COLUMNS).astype({"covariate": object, "value": float, "limit": float})


def prognostic_score(fitted: FittedSample) -> PrognosticScore:
    return PrognosticScore(fitted.sample, fitted.once(all_candidates))


def balance_verdict(tests: pd.DataFrame, analysis: str) -> str:
    """An analysis fails if any of its tests does, and passes only if one was run."""
    results = set(tests.loc[tests["analysis"] == analysis, "result"])
    return "fail" if "fail" in results else "pass" if "pass" in results else "not run"


def _means(
    covariates: pd.DataFrame, measured: Mapping[str, Floats], treated: Bools, weights: Floats, limits: Limits
) -> Iterator[_Test]:
    """Whether any standardised difference significantly exceeds `max_smd` (Hripcsak and others, 2025)."""
    if covariates.empty:
        return
    errors = np.full(len(covariates), _std_error(treated, weights))
    for place in np.flatnonzero(covariates["kind"] == "measurement"):
        values = measured.get(covariates["covariate"].iloc[place])
        if values is not None and (missing := np.isnan(values)).any():
            errors[place] = _std_error(treated, weights * ~missing)
    yield _Test("means", *_worst(covariates["smd"].to_numpy(float), errors, len(covariates), limits))


def _distributions(
    measured: Mapping[str, Floats], treated: Bools, weights: Floats, limits: Limits
) -> Iterator[_Test]:
    """The test of `_means`, on each number's shares at or below some cuts. Equal means do not settle it."""
    for name, values in measured.items():
        gaps = _gaps(values, treated, weights)
        yield _Test("distribution", *_worst(gaps.smd, gaps.std_error, CUTS * len(measured), limits), name)


def _bias(bias: Bias, limits: Limits) -> _Test:
    """The predicted bias fails if it both exceeds `max_bias` and differs from 0 by more than chance."""
    by_chance = -NormalDist().inv_cdf(limits.balance_alpha / 2) * bias.std_error
    return _Test("bias", abs(bias.value), float(np.fmax(limits.max_bias, by_chance)))


@remembered
def _std_error(treated: Bools, weights: Floats) -> float:
    """The standard error of a standardised difference between two arms that are alike."""
    sizes = [effective_sample_size(weights[arm]) for arm in (treated, ~treated)]
    return float(np.sqrt(1 / sizes[0] + 1 / sizes[1])) if all(sizes) else np.nan


def _worst(smd: Floats, std_error: Floats, tests: int, limits: Limits) -> tuple[float, float]:
    """The difference that is furthest past its own limit, or nearest to it, and that limit.

    The test is one-sided, with Bonferroni's correction for the number of tests.
    """
    allowed = limits.max_smd - NormalDist().inv_cdf(limits.balance_alpha / tests) * std_error
    excess = np.abs(smd) - np.where(np.isinf(allowed), np.nan, allowed)
    if np.isnan(excess).all():
        return np.nan, np.nan
    worst = np.nanargmax(excess)
    return float(abs(smd[worst])), float(allowed[worst])


def value_and_limit(test: Any) -> tuple[str, str]:
    """The two figures of a row of `balance_tests` as text, with enough digits to tell them apart."""
    is_close = formats.number(test.value, 2) == formats.number(test.limit, 2) and test.value != test.limit
    decimals = 3 if is_close else 2
    value = formats.beside(test.value, test.limit, decimals)
    limit = formats.beside(test.limit, test.value, decimals)
    return value or MASKED, limit or MASKED


def finding(test: Any) -> str:
    """A row of `balance_tests` as a clause."""
    if test.test == "bias" and pd.isna(test.value):
        amount = "a bias" if test.result == "fail" else "no bias"
        return f"the covariates together predict {amount} above the limit"
    value, limit = value_and_limit(test)
    found = {
        "means": f"a covariate differs between the arms by {value} standard deviations",
        "distribution": f"the distribution of {test.covariate} differs between the arms by {value}",
        "bias": f"the covariates together still predict a bias of {value}",
    }
    return f"{found[test.test]} (limit {limit})"


def summary_table(fitted: FittedSample) -> pd.DataFrame:
    """How many covariates exceed the limit: predefined ones, the primary selection, and other candidates."""
    return _summary(fitted.once(balance_table), fitted.study.diagnostics.max_smd)


@remembered
def _summary(balance: pd.DataFrame, limit: float) -> pd.DataFrame:
    selected = balance.loc[(balance["analysis"] == PRIMARY) & balance["in_model"], "covariate"]
    empirical = np.where(balance["covariate"].isin(selected), "selected", "other")
    groups = pd.Series(np.where(balance["kind"] == "empirical", empirical, "predefined"), name="covariates")
    above = (balance["smd"].abs() > limit).groupby([balance["analysis"], groups], sort=False)
    return above.agg(total="size", above_limit="sum").reset_index()


def positivity_table(fitted: FittedSample) -> pd.DataFrame:
    """The covariates of each model that occur in one arm only."""
    return _in_one_arm(fitted.once(balance_table), fitted.sample.target, fitted.sample.comparator)


@remembered
def _in_one_arm(balance: pd.DataFrame, target: str, comparator: str) -> pd.DataFrame:
    key = ["kind", "covariate", "level", "dimension", "code", "min_count"]
    counts = ["patients_target", "patients_comparator"]
    crude = balance[(balance["analysis"] == CRUDE) & (balance["kind"] != "measurement")]
    lone = crude.loc[(crude[counts[0]] == 0) != (crude[counts[1]] == 0), key + counts]
    found = balance.loc[
        balance["in_model"] & balance["covariate"].isin(lone["covariate"]), ["analysis", *key]
    ]
    found = found.merge(lone, on=key)
    arm = np.where(found[counts[0]] > 0, target, comparator).astype(object)
    return found.drop(columns=counts).assign(arm=arm, patients=found[counts[0]] + found[counts[1]])


def variation_table(fitted: FittedSample) -> pd.DataFrame:
    """A row for each predefined measurement."""
    sample, balance = fitted.sample, fitted.once(balance_table)
    names = tuple(balance.loc[balance["kind"] == "measurement", "covariate"].unique())
    return _variation(sample.predefined, sample.treated, names)


@remembered
def _variation(predefined: pd.DataFrame, treated: Bools, names: tuple[str, ...]) -> pd.DataFrame:
    arms = np.flatnonzero(treated), np.flatnonzero(~treated)
    rows = [(name, *(varying(predefined[name].to_numpy(float)[arm]) for arm in arms)) for name in names]
    return pd.DataFrame(rows, columns=["covariate", *VARYING])


TABLES = (
    Table(
        "balance",
        "Each covariate by arm, and its standardised difference, under each analysis.",
        keys=("analysis", "kind", "covariate", *CANDIDATE),
        columns=(
            counts("patients_target", "patients_comparator", blind=True),
            derived("mean_target", "mean_comparator", "sd_target", "sd_comparator", blind=True),
            derived("smd", "in_model", blind=True),
        ),
        per_sample=balance_table,
        derive=on_first_use("hdps_duck.disclosure.covariates:balance"),
        masked_by_comparison=True,
    ),
    Table(
        "design_balance",
        "As `balance`, for each sensitivity analysis that changes the design. It is not shared, since its "
        "patients may differ from the study's by a few, whose traits the two tables would then give away.",
        keys=("analysis", "kind", "covariate", *CANDIDATE),
        columns=(
            private("patients_target", "patients_comparator", "mean_target", "mean_comparator", blind=True),
            private("sd_target", "sd_comparator", "smd", "in_model", blind=True),
        ),
        per_design=balance_table,
    ),
    Table(
        "balance_tests",
        "The tests behind the balance check of each analysis.",
        keys=("analysis", "test", "covariate"),
        columns=(plain("result", blind=True), derived("value", "limit", blind=True)),
        per_sample=balance_test_table,
        per_design=balance_test_table,
        derive=on_first_use("hdps_duck.disclosure.patients:checks"),
        withhold=without_predicted_bias,
    ),
    Table(
        "balance_summary",
        "How many covariates of each kind differ between the arms by more than the limit.",
        keys=("analysis", "covariates"),
        columns=(plain("total", blind=True), derived("above_limit", "without_smd", blind=True)),
        per_sample=summary_table,
        derive=on_first_use("hdps_duck.disclosure.covariates:balance_summary"),
        masked_by_comparison=True,
    ),
    Table(
        "positivity",
        "The covariates of each model that occur in one arm only.",
        keys=("analysis", "arm", "kind", "covariate", *CANDIDATE),
        columns=(counts("patients", blind=True),),
        per_sample=positivity_table,
        derive=on_first_use("hdps_duck.disclosure.covariates:positivity"),
        masked_by_comparison=True,
        derives_rows=True,
    ),
    Table(
        "covariate_variation",
        "For each predefined measurement, the patients on whom each arm's mean rests. Masking reads it.",
        keys=("covariate",),
        columns=(private(*VARYING, blind=True),),
        per_sample=variation_table,
    ),
)
