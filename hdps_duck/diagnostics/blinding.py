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
    **dict.fromkeys(("confounder_strengths", "controls", "empirical_null"), ()),
}


def without_effects(tables: dict[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
    """The tables without estimates, curves, or any outcome by arm."""
    return {
        name: table.assign(**{column: table[column].iloc[:0] for column in KEPT[name] if column in table})
        for name, table in tables.items()
        if name in KEPT
    }
