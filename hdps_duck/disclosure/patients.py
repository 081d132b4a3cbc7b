"""The tables that count patients by step, score, weight or period, as the rounded counts give them."""

import numpy as np
import pandas as pd

from hdps_duck.disclosure.rounding import (
    SIDES,
    Masking,
    floats,
    moments,
    to_step,
    varying_in,
)
from hdps_duck.formats import significant
from hdps_duck.numerics.balance import (
    binary_moments,
    minimum_detectable_relative_risk,
    standardized_difference,
)
from hdps_duck.tables import ANALYSIS, SAMPLE


def attrition(exact: pd.DataFrame, shown: pd.DataFrame, masking: Masking) -> pd.DataFrame:
    """Those removed are the difference of two rounded counts, so that the flow adds up."""
    removed = masking.count(floats(exact["patients"]) + floats(exact["removed"])) - shown["patients"]
    return shown.assign(removed=removed.where(removed > 0))


def histogram(exact: pd.DataFrame, shown: pd.DataFrame, masking: Masking) -> pd.DataFrame:
    """The running totals are rounded, so that thin bins join their neighbours and are not lost."""
    bins = [exact[key] for key in (*ANALYSIS, "scale", "arm")]
    totals = floats(exact["patients"].groupby(bins).cumsum())
    after, before = (
        np.nan_to_num(masking.count(each)) for each in (totals, totals - floats(exact["patients"]))
    )
    return shown.assign(patients=after - before)


def checks(exact: pd.DataFrame, shown: pd.DataFrame, masking: Masking) -> pd.DataFrame:
    """A verdict is that of the exact value, so the rounded value is kept on the same side of the limit."""
    value, limit, sizes = floats(exact["value"]), floats(exact["limit"]), masking.sizes(exact)
    check = exact["check"] if "check" in exact else pd.Series("balance", exact.index)
    arms = np.array([masking.count(sizes[f"n_{side}"]) for side in SIDES])
    per_patient = np.where(check == "weights", 2 * value, 1) / arms.min(axis=0)
    step = np.maximum(np.where(check == "ease", 0, masking.step(per_patient)), 0.001)
    rounded = to_step(value, step)
    away = np.where(value > limit, to_step(value, step, np.ceil), to_step(value, step, np.floor))
    rounded = np.where((rounded - limit) * (value - limit) <= 0, away, rounded)
    rounded = np.where(check == "mdrr", _detectable_risk(value, sizes, masking), rounded)
    hidden = ((rounded - limit) * (value - limit) < 0) | (check == "weights") & masking.has_tiny_model(exact)
    if "check" not in exact:  # the limit of a test depends on the arms' effective sizes
        shown["limit"] = to_step(limit, np.maximum(masking.step(limit / 2 / arms.min(axis=0)), 0.01))
        hidden |= np.sign(rounded - shown["limit"]) != np.sign(value - limit)
    return shown.assign(value=np.where(hidden, np.nan, rounded))


def _detectable_risk(value: np.ndarray, sizes: pd.DataFrame, masking: Masking) -> np.ndarray:
    """The minimum detectable relative risk that the rounded counts give.

    The exact one would give back the number of events, which a blind run states nowhere else.
    """
    of_one_event = np.vectorize(lambda share: np.log(minimum_detectable_relative_risk(1, share)), [float])
    arms = [floats(sizes[f"n_{side}"]) for side in SIDES]
    events = masking.all_events(sizes, np.square(of_one_event(arms[0] / sum(arms)) / np.log(value)))
    share = masking.count(arms[0]) / sum(map(masking.count, arms))
    hidden = masking.has_masked_count(sizes) | np.isnan(value)
    return np.where(hidden, np.nan, significant(np.exp(of_one_event(share) / np.sqrt(events)), 3))


def weights(exact: pd.DataFrame, shown: pd.DataFrame, masking: Masking) -> pd.DataFrame:
    """The least and greatest weights stay empty, since each is one patient's. So may a percentile."""
    is_tiny = masking.has_tiny_model(exact)
    for column, beyond in {"median": 0.5, "mean": 1, "p99": 0.01}.items():
        few = masking.is_few(beyond * shown["patients"].fillna(0))
        shown[column] = np.where(few | is_tiny, np.nan, significant(exact[column], 2))
    return shown.assign(ess=shown["ess"].mask(is_tiny))


def heaviest(exact: pd.DataFrame, shown: pd.DataFrame, masking: Masking) -> pd.DataFrame:
    """Shares are scaled to the rounded arm, since under equal weights they would give its exact size."""
    sizes = masking.sizes(exact)
    size = np.where(exact["arm"] == exact["target"], sizes["n_target"], sizes["n_comparator"])
    shown["share"] = significant((floats(exact["share"]) * size / masking.count(size)).round(12), 2)
    shown["mean_weight"] = significant(exact["mean_weight"], 2)
    return shown[(exact["heaviest"] >= masking.least_shown) & ~masking.has_tiny_model(exact)]


def unmapped(exact: pd.DataFrame, shown: pd.DataFrame, masking: Masking) -> pd.DataFrame:
    return shown.assign(share=shown["unmapped"] / shown["records"])


def risk_cohorts(exact: pd.DataFrame, shown: pd.DataFrame, masking: Masking) -> pd.DataFrame:
    """A level that few patients of a cohort have is left out, since its name could point at them."""
    stored = exact.reindex(columns=["varying"])["varying"]
    varying = varying_in(stored, exact["mean"], exact["sd"], exact["patients"])
    mean, shown["sd"] = moments(exact["mean"], exact["sd"], exact["patients"], varying, masking)
    shown["mean"] = np.where(exact["count"].isna(), mean, shown["count"] / shown["patients"])
    return shown[(exact["level"] == "") | shown["count"].notna()]


def risk_codes(exact: pd.DataFrame, shown: pd.DataFrame, masking: Masking) -> pd.DataFrame:
    """The selected codes, out of the order of their ranks. Being selected would bound a masked count."""
    kept = exact["selected"].to_numpy(bool) & ~masking.is_few(exact["events"], exact["patients"])
    return shown[kept].sort_values(shown.columns.intersection([*SAMPLE, "dimension", "code"]).tolist())


def risk_drift(exact: pd.DataFrame, shown: pd.DataFrame, masking: Masking) -> pd.DataFrame:
    """The codes that drifted. A count and its prevalence give the size of the period."""
    periods = []
    for period in ("concurrent", "historical"):
        size = masking.count(floats(exact[f"patients_{period}"]) / floats(exact[f"prevalence_{period}"]))
        periods.append(binary_moments(floats(shown[f"patients_{period}"]), size))
        shown[f"prevalence_{period}"] = periods[-1].mean
    shown["smd"] = standardized_difference(*periods)
    return shown[exact["drifted"] & shown.filter(like="patients_").notna().any(axis=1)]
