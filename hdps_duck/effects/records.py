"""What an adjustment hands to the outcome models, and what they return."""

from dataclasses import dataclass

from hdps_duck.arrays import Floats, Ints


@dataclass(frozen=True)
class Adjustment:
    """How a score makes the arms comparable, as arrays of shape (n,)."""

    weights: Floats  # defines the adjusted population under every method; 0 for those trimmed or unmatched
    untruncated: Floats | None = None  # the weights before the cap, when there is one
    matched_sets: Ints | None = None  # clusters of the robust variance
    strata: Ints | None = None  # the outcome model conditions on these
    regressors: Floats | None = None  # (n, q) terms that the outcome model adjusts for
    removed: tuple[tuple[str, Ints], ...] = ()  # each step that removed patients, with their rows


@dataclass(frozen=True)
class Effect:
    """One estimate with its 95% interval. Without an answer the numbers are NaN and `status` says why."""

    measure: str  # hazard_ratio, risk_difference, risk_ratio, odds_ratio or mean_difference
    estimate: float = float("nan")
    ci_lower: float = float("nan")
    ci_upper: float = float("nan")
    std_error: float = float("nan")  # on the log scale for ratios
    status: str = "ok"
    horizon_days: float | None = None  # for risks read off a survival curve
