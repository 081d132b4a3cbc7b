"""Disclosure control: the one way from a result's tables to the page, the notebook and the export."""

import numpy as np
import pandas as pd

from hdps_duck.disclosure import covariates, outcomes, patients
from hdps_duck.disclosure.blinding import without_effects
from hdps_duck.disclosure.dropped_patients import as_if_none_dropped
from hdps_duck.disclosure.names import name_masker
from hdps_duck.disclosure.outcomes import INTERVAL, MEASURE
from hdps_duck.disclosure.rounding import COUNTS, KEYS, SIDES, Rule, Source, coarse
from hdps_duck.errors import InputError
from hdps_duck.formats import MASKED
from hdps_duck.results.migration import current_tables
from hdps_duck.results.result import Result
from hdps_duck.topics.checks.tables import CHECKS
from hdps_duck.topics.controls.tables import MODEL, NULL
from hdps_duck.topics.patients.tables import INCIDENCE
from hdps_duck.topics.weights.tables import SPREAD

_CODE = ("dimension", "code", "level", "min_count")
_ESTIMATE = (*INTERVAL, "std_error", "approximate", "status")
_VERDICTS = tuple(f"check_{name}" for name in CHECKS)
_SCORES = ("pc1", "pc0", "rr_ce", "rr_cd", "bias", "abs_log_bias", "instrument_like")
_MEASURED = (name + end for name in ("coverage", "bias", "rmse", "width") for end in ("", "_mcse"))
_PERFORMANCE = (*_MEASURED, "empirical_se", "mean_se")


def shareable(result: Result) -> dict[str, pd.DataFrame]:
    """The declared tables under the rule. Each gains a column `masked`, true in the rows that lost a cell."""
    if "estimates" not in result.tables:
        raise InputError("This result holds a selection only. Make one with `hdps-duck run` to report on it.")
    tables = without_effects(current_tables(result)) if result.blind else current_tables(result)
    tables = {name: table.reset_index(drop=True) for name, table in tables.items()}
    if "rank" in tables.get("covariates", ()):
        tables["covariates"] = tables["covariates"].assign(order=tables["covariates"]["rank"])
    source = Source(tables, result.study)
    if source.base > 1 and len(source["balance"]):
        source = Source(tables := as_if_none_dropped(source), result.study)
    without_names = name_masker(source)
    return {
        name: without_names(_released(table, RULES[name], source))
        for name, table in tables.items()
        if name in RULES
    }


def _released(exact: pd.DataFrame, rule: Rule, source: Source) -> pd.DataFrame:
    shown = exact if source.base == 1 or (exact.empty and not rule.remade) else _rounded(exact, rule, source)
    shared = shown.columns.intersection(exact.columns).intersection(rule.columns)
    lost = (shown[shared].isna() & exact[shared].reindex(shown.index).notna()).any(axis=1)
    # A figure that no events would leave empty is masked too, or this flag would tell 0 from a few.
    if "status" in shown:
        lost |= shown["status"].astype(str).str.startswith(MASKED)
    if rule.effects and source.base > 1 and len(shown):
        lost |= source.sparse(source.sizes(shown))
    columns = [column for column in rule.columns if column in exact or column in shown]
    whole = [name for name in columns if name in exact and pd.api.types.is_integer_dtype(exact[name])]
    shown = shown.reindex(columns=columns).astype(dict.fromkeys(whole, "Int64"))
    return shown.assign(masked=lost).reset_index(drop=True)


def _rounded(exact: pd.DataFrame, rule: Rule, source: Source) -> pd.DataFrame:
    def present(columns: tuple[str, ...]) -> pd.Index:
        return exact.columns.intersection(columns)

    shown = exact[present((*KEYS, *rule.plain))].copy()
    for column in present(rule.counts):
        shown[column] = source.count(exact[column])
    for column in present(rule.figures + rule.effects):
        shown[column] = coarse(exact[column])
    if len(effects := present(rule.effects)):
        shown.loc[source.sparse(source.sizes(exact)), effects] = np.nan
    if len(scores := present(rule.scores)):
        shown[scores] = exact[scores].astype(float).round(3)
        shown.loc[source.bare(exact), scores] = np.nan
    with np.errstate(all="ignore"):
        return rule.derive(exact, shown, source) if rule.derive else shown


def _by_arm(*names: str) -> tuple[str, ...]:
    return tuple(f"{name}_{side}" for name in names for side in SIDES)


def _intervals(*names: str) -> tuple[str, ...]:
    return tuple(name + end for name in names for end in ("", "_lower", "_upper"))


RULES: dict[str, Rule] = {
    # Estimates, and what is worked out from them
    "estimates": Rule(
        (*MEASURE, "k", *_VERDICTS), (*COUNTS,), derived=_ESTIMATE, derive=outcomes.main_estimates
    ),
    "subgroups": Rule(
        ("subgroup", "level", *MEASURE, "k", "splines", "check_balance"),
        (*COUNTS,),
        figures=("p_interaction",),
        derived=(*_ESTIMATE, "largest_smd"),
        derive=outcomes.subgroups,
    ),
    "heterogeneity": Rule(
        ("quartile", *MEASURE),
        (*COUNTS,),
        effects=("predicted",),
        derived=_ESTIMATE,
        derive=outcomes.estimates,
    ),
    "controls": Rule(("control", "true_ratio", *MEASURE), derived=_ESTIMATE, derive=outcomes.controls),
    "empirical_null": Rule(
        (*MEASURE, "negative_controls", "positive_controls", "status"), figures=(*NULL, *MODEL)
    ),
    "calibrated": Rule(
        MEASURE,
        figures=("p_value", "calibrated_p_value"),
        derived=(*INTERVAL, *(f"calibrated_{name}" for name in INTERVAL), "status"),
        derive=outcomes.following,
    ),
    "e_values": Rule(
        MEASURE,
        figures=("risk_ratio", "e_value", "e_value_ci"),
        derived=("rare", "status"),
        derive=outcomes.following,
    ),
    "bias_analysis": Rule(
        ("scenario", "method", *MEASURE),
        figures=("std_error", "impossible_draws"),
        derived=(*INTERVAL, "status"),
        derive=outcomes.following,
    ),
    "imputation": Rule(
        (*MEASURE, "imputations"),
        figures=("std_error", "missing_information"),
        derived=(*INTERVAL, "status"),
        derive=outcomes.following,
    ),
    "incidence": Rule(
        counts=("patients", "events"), derived=(*INCIDENCE[1:], "mean", "sd"), derive=outcomes.incidence
    ),
    "curves": Rule(("day",), derived=("risk", "ci_lower", "ci_upper", "at_risk"), derive=outcomes.curves),
    "proportional_hazards": Rule(figures=("chi_square", "p_value"), derive=outcomes.with_events),
    # Covariates
    "covariates": Rule(
        (*_CODE, "label", "chapter"),
        _by_arm("patients"),
        derived=("rank", "order", "patients", *_SCORES, "selected", "in_model"),
        derive=covariates.ranking,
    ),
    "balance": Rule(
        ("kind", "covariate", *_CODE),
        _by_arm("patients"),
        derived=(*_by_arm("mean", "sd"), "smd", "in_model"),
        derive=covariates.balance,
    ),
    "balance_summary": Rule(
        ("covariates", "total"), derived=("above_limit", "without_smd"), derive=covariates.balance_summary
    ),
    "coefficients": Rule(("term", "collinear"), derived=("coefficient",), derive=covariates.coefficients),
    "positivity": Rule(
        ("kind", "covariate", *_CODE), ("patients",), derive=covariates.positivity, remade=True
    ),
    "confounder_strengths": Rule(
        ("covariate",), derived=("rr_ce", "rr_cd", "bias"), derive=covariates.strengths
    ),
    "missing": Rule(("covariate", "handling")),
    "unmapped": Rule(("dimension",), ("records", "unmapped"), derived=("share",), derive=patients.unmapped),
    # Patients, scores and weights
    "attrition": Rule(("step",), ("patients",), derived=("removed",), derive=patients.attrition),
    "diagnostics": Rule(("check", "limit", "result"), derived=("value",), derive=patients.checks),
    "balance_tests": Rule(
        ("test", "covariate", "result"), derived=("value", "limit"), derive=patients.checks
    ),
    "overall_balance": Rule(scores=("c_statistic", "general_weighted_difference")),
    "overlap": Rule(("scale", "lower", "upper"), derived=("patients",), derive=patients.histogram),
    "calibration": Rule(("group",), _by_arm("patients"), scores=("mean_score",)),
    "score_fit": Rule(
        counts=("outside_support", "extreme_scores"),
        scores=("c_statistic", "calibration_intercept", "calibration_slope"),
    ),
    "weights": Rule(
        ("weights",), ("patients", "truncated", "ess"), derived=(*SPREAD,), derive=patients.weights
    ),
    "heaviest_weights": Rule(
        ("weights", "heaviest"), derived=("mean_weight", "share"), derive=patients.heaviest
    ),
    "tuning": Rule(("parameter",), figures=("value",)),
    # Disease risk scores
    "risk_models": Rule(
        ("model", "description", "chosen", "penalty", "variables", "status"),
        ("historical_events",),
        figures=(*_intervals("c_apparent"), "c_cross_validated", "optimism", "lambda"),
        effects=(
            *_intervals("c_comparator", "c_target", "dry_run", "crude_dry_run"),
            *_intervals("odds_ratio", "hazard_ratio", "crude_hazard_ratio"),
            *("hl_comparator", "hl_comparator_p", "hl_target", "hl_target_p"),
        ),
        derived=("events_per_variable", *_intervals("crude_odds_ratio")),
        derive=outcomes.risk_models,
    ),
    "risk_calibration": Rule(("model", "group"), ("patients", "events"), figures=("predicted",)),
    "risk_cohorts": Rule(
        ("cohort", "covariate", "level"),
        ("patients", "count"),
        derived=("mean", "sd"),
        derive=patients.risk_cohorts,
    ),
    "risk_codes": Rule(("dimension", "code", "label"), ("patients", "events"), derive=patients.risk_codes),
    "risk_drift": Rule(
        ("dimension", "code", "label"),
        ("patients_historical", "patients_concurrent"),
        derived=("prevalence_historical", "prevalence_concurrent", "smd"),
        derive=patients.risk_drift,
    ),
    "risk_optimism": Rule(("models",), figures=("spearman",)),
    "risk_periods": Rule(counts=("patients", "events", "in_both", "reaching_concurrent")),
    # Simulated patients
    "plasmode": Rule(
        ("estimand", *MEASURE, "scale", "replicates", "failed", *_PERFORMANCE), figures=("truth",)
    ),
    "plasmode_settings": Rule(
        ("replicates", "ratio", "difference", "confounders", "confounding", "hide", "patients")
    ),
}
