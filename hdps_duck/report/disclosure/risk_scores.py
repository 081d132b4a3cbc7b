"""What may leave of the tables of a disease risk score."""

import pandas as pd

from hdps_duck.report.disclosure.counts import mask, small, small_part
from hdps_duck.report.disclosure.rules import Risks, Rule
from hdps_duck.study.study import CRUDE


def _intervals(*names: str) -> tuple[str, ...]:
    return tuple(name + end for name in names for end in ("", "_lower", "_upper"))


def _masked_in_balance(table: pd.DataFrame, risks: Risks, key: list[str]) -> pd.Series:
    """Which rows name a covariate whose counts Table 1 or the ranking must hide."""
    balance, cells = risks.tables["balance"], risks.cells
    hidden = balance[(balance["analysis"] == CRUDE) & (cells["exact_target"] | cells["exact_comparator"])]
    return pd.Series(table.set_index(key).index.isin(hidden.set_index(key).index), table.index)


def _mask_cohorts(table: pd.DataFrame, risks: Risks) -> pd.DataFrame:
    """One small cell hides the whole covariate, in the cohort that has it, so no sum gives it back."""
    rare = pd.Series(small_part(table["count"], table["patients"], risks.limit), table.index)
    hidden = rare.groupby([table["cohort"], table["covariate"]]).transform("any")
    hidden |= (table["cohort"] != "historical") & _masked_in_balance(table, risks, ["covariate"])
    mask(table, hidden, "count", "mean", "sd")
    return table[~(rare & (table["level"] != ""))].copy()


def _mask_drift(table: pd.DataFrame, risks: Risks) -> pd.DataFrame:
    mask(table, _masked_in_balance(table, risks, ["dimension", "code"]), *_DRIFT, "patients_concurrent")
    common = table["patients_historical"] + table["patients_concurrent"].fillna(0) >= risks.limit
    return table[table["drifted"] & common].copy()


def _common_codes(table: pd.DataFrame, risks: Risks) -> pd.DataFrame:
    """The rows are in order of rank, so a masked count could be read off its neighbours."""
    few = small(table["patients"], risks.limit) | small_part(table["events"], table["patients"], risks.limit)
    return table[table["selected"] & ~few].copy()


_CODE = ("dimension", "code", "label")
_DRIFT = ("prevalence_concurrent", "smd")
RISK_RULES = {
    "risk_models": Rule(
        (
            *("model", "description", "chosen", "penalty", "lambda", "variables", "status"),
            *(*_intervals("c_apparent"), "c_cross_validated", "optimism"),
        ),
        counts=("historical_events",),
        derived=("events_per_variable",),
        effects=(
            *_intervals("c_comparator", "c_target", "dry_run", "crude_dry_run"),
            *_intervals("odds_ratio", "crude_odds_ratio", "hazard_ratio", "crude_hazard_ratio"),
            *("hl_comparator", "hl_comparator_p", "hl_target", "hl_target_p"),
        ),
    ),
    "risk_calibration": Rule(
        ("model", "group", "predicted"),
        counts=("patients", "events"),
        wholes={"events": "patients"},
        split_by=("model",),
    ),
    "risk_cohorts": Rule(
        ("cohort", "covariate", "level"), ("patients", "count"), ("mean", "sd"), first=_mask_cohorts
    ),
    "risk_codes": Rule(_CODE, ("patients", "events"), wholes={"events": "patients"}, first=_common_codes),
    "risk_drift": Rule(
        _CODE,
        ("patients_historical", "patients_concurrent"),
        ("prevalence_historical", *_DRIFT),
        first=_mask_drift,
    ),
    "risk_optimism": Rule(("models", "spearman")),
    "risk_periods": Rule(counts=("patients", "events", "in_both", "reaching_concurrent")),
}
