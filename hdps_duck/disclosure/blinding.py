"""What a blind run may keep: the tables and columns that cannot tell how the outcome differs by arm."""

import pandas as pd

# Each table that is kept, with the columns that are emptied. Any other table is left out.
KEPT: dict[str, tuple[str, ...]] = {
    "estimates": ("estimate", "ci_lower", "ci_upper", "std_error", "events_target", "events_comparator"),
    "incidence": (
        *("events", "person_years", "rate_per_1000_years", "mean", "sd"),
        *("follow_up_q1", "follow_up_median", "follow_up_q3"),
    ),
    "risk_models": tuple(
        f"{name}{end}"
        for name in (
            "c_comparator",
            "c_target",
            "hl_comparator",
            "hl_target",
            "dry_run",
            "odds_ratio",
            "hazard_ratio",
        )
        for name in (name, f"crude_{name}")
        for end in ("", "_lower", "_upper", "_p")
    ),
    **dict.fromkeys(("risk_codes", "risk_drift", "risk_optimism", "risk_periods"), ()),
    **dict.fromkeys(("attrition", "covariates", "coefficients", "missing", "tuning", "unmapped"), ()),
    **dict.fromkeys(("plasmode", "plasmode_replicates", "plasmode_settings"), ()),
    **dict.fromkeys(("balance", "balance_summary", "diagnostics", "overall_balance", "positivity"), ()),
    **dict.fromkeys(("calibration", "heaviest_weights", "overlap", "score_fit", "weights"), ()),
    **dict.fromkeys(("balance_tests", "covariate_variation", "controls", "empirical_null"), ()),
}
WITHHELD = "withheld: the run was blind"


def without_effects(tables: dict[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
    """The tables without estimates, curves, or any outcome by arm."""
    kept = {
        name: table.assign(**{column: table[column].iloc[:0] for column in KEPT[name] if column in table})
        for name, table in tables.items()
        if name in KEPT
    }
    if "covariates" in kept and len(kept["covariates"]):
        kept["covariates"] = _without_stand_ins_for_an_arm(kept["covariates"])
    if "balance_tests" in kept and len(kept["balance_tests"]):
        kept["balance_tests"] = _without_predicted_bias(kept["balance_tests"])
    return kept


def _without_predicted_bias(tests: pd.DataFrame) -> pd.DataFrame:
    """It rests on the outcomes of stand-ins for an arm too, so only its verdict is kept."""
    return tests.assign(**tests[["value", "limit"]].mask(tests["test"] == "bias", axis=0))


def _without_stand_ins_for_an_arm(ranking: pd.DataFrame) -> pd.DataFrame:
    """The outcomes of patients with a covariate that is common in one arm alone are that arm's outcomes."""
    low, high = ranking[["pc1", "pc0"]].min(axis=1), ranking[["pc1", "pc0"]].max(axis=1)
    telling = (high - low > 0.5) | ((high > 0.1) & (high > 5 * low))
    columns = ranking.astype({"events": "Int64"})[["events", "rr_cd", "bias", "abs_log_bias"]]
    return ranking.assign(**columns.mask(telling, axis=0))


def blinded(tables: dict[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
    """The tables without any effect. The status goes too, since it may say which arm had no events."""
    kept = without_effects(tables)
    return kept | {"estimates": kept["estimates"].assign(status=WITHHELD)}
