"""The tables that may leave, and what of each. docs/report.md says how to add one."""

from hdps_duck.diagnostics.tables.checks import CHECKS
from hdps_duck.diagnostics.tables.patients import INCIDENCE, SPREAD
from hdps_duck.report.disclosure import covariates, outcomes, patients
from hdps_duck.report.disclosure.risk_scores import RISK_RULES
from hdps_duck.report.disclosure.rules import Rule
from hdps_duck.report.disclosure.validity import VALIDITY_RULES

_CODE = ("dimension", "code", "level", "min_count")
_RANKED = ("label", "chapter", "in_model", "patients", "patients_target", "patients_comparator")
_RATIOS = ("pc1", "pc0", "rr_ce", "rr_cd", "bias", "abs_log_bias", "selected", "instrument_like")
_BY_ARM = tuple(
    f"{figure}_{side}" for figure in ("patients", "mean", "sd") for side in ("target", "comparator")
)

# A table with a step of its own lists as plain whatever that step has dealt with.
RULES: dict[str, Rule] = {
    "estimates": Rule(
        (
            *(
                "measure",
                *outcomes.ESTIMATE,
                "n_target",
                "n_comparator",
                "events_target",
                "events_comparator",
            ),
            *("status", "horizon_days", *(f"check_{name}" for name in CHECKS)),
        ),
        first=outcomes.mask_estimates,
    ),
    "covariates": Rule(("rank", "order", *_CODE, *_RANKED, *_RATIOS), first=covariates.mask_ranking),
    "attrition": Rule(("step", "patients", "removed"), first=patients.mask_attrition),
    "balance": Rule(
        ("kind", "covariate", *_CODE, "in_model", *_BY_ARM, "smd"), first=covariates.mask_balance
    ),
    "balance_summary": Rule(("covariates", "total", "above_limit"), first=covariates.mask_summary),
    "calibration": Rule(
        ("group", "mean_score", "patients_target", "patients_comparator"), first=patients.mask_calibration
    ),
    "coefficients": Rule(("term", "coefficient", "collinear"), first=covariates.mask_coefficients),
    "curves": Rule(("day", "risk", "ci_lower", "ci_upper", "at_risk"), first=outcomes.mask_curves),
    "diagnostics": Rule(("check", "value", "limit", "result"), first=patients.mask_checks),
    "heaviest_weights": Rule(("weights", "heaviest", "mean_weight", "share"), first=patients.mask_heaviest),
    "heterogeneity": Rule(
        ("quartile", "measure", "horizon_days"),
        counts=("n_target", "n_comparator", "events_target", "events_comparator"),
        effects=(*outcomes.ESTIMATE, "predicted"),
        wholes={"events_target": "n_target", "events_comparator": "n_comparator"},
        split_by=("measure",),
    ),
    "incidence": Rule(("patients", *INCIDENCE, "mean", "sd"), first=outcomes.mask_incidence),
    "missing": Rule(("covariate", "handling")),
    "overall_balance": Rule(("c_statistic", "general_weighted_difference"), first=patients.mask_summaries),
    "overlap": Rule(("scale", "lower", "upper", "patients"), first=patients.mask_overlap),
    "plasmode": Rule(
        (
            *(
                "estimand",
                "measure",
                "horizon_days",
                "scale",
                "replicates",
                "failed",
                "coverage",
                "coverage_mcse",
            ),
            *("bias", "bias_mcse", "rmse", "rmse_mcse", "width", "width_mcse", "empirical_se", "mean_se"),
        ),
        derived=("truth",),
    ),
    "plasmode_settings": Rule(
        ("replicates", "patients", "ratio", "difference", "confounders", "confounding", "hide")
    ),
    "positivity": Rule(("kind", "covariate", *_CODE, "patients"), first=covariates.mask_positivity),
    "proportional_hazards": Rule(effects=("chi_square", "p_value")),
    "score_fit": Rule(
        ("c_statistic", "calibration_intercept", "calibration_slope", "outside_support", "extreme_scores"),
        first=patients.mask_summaries,
    ),
    **RISK_RULES,
    "tuning": Rule(("parameter", "value")),
    "unmapped": Rule(("dimension",), ("records", "unmapped"), ("share",), wholes={"unmapped": "records"}),
    **VALIDITY_RULES,
    "weights": Rule(("weights", "patients", "truncated", *SPREAD, "ess"), first=patients.mask_weights),
}
