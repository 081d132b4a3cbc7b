"""E-values (VanderWeele and Ding 2017): how strong a confounder must be to explain an estimate away."""

import math

RARE = 0.15  # below this risk, hazard and odds ratios stand for the risk ratio
LOG_RATIO_PER_SD = 0.91


def e_value(risk_ratio: float) -> float:
    """The risk ratio that a confounder needs with both treatment and outcome."""
    away = max(risk_ratio, 1 / risk_ratio)
    return away + math.sqrt(away * (away - 1))


def e_value_of_interval(lower: float, upper: float) -> float:
    """That of the limit nearer to no effect, or 1 if the interval holds no effect."""
    return e_value(min(max(1.0, lower), upper))


def as_risk_ratio(measure: str, value: float, *, rare: bool = True, sd: float = 1.0) -> float:
    """The risk ratio that a ratio or a mean difference approximates. `sd` is the outcome's."""
    if measure == "mean_difference":
        return math.exp(max(-300, min(300, LOG_RATIO_PER_SD * value / sd)))
    if rare or measure == "risk_ratio":
        return value
    root = math.sqrt(min(max(value, 1e-200), 1e200))  # a limit may have overflowed
    return (
        root if measure == "odds_ratio" else math.expm1(-math.log(2) * root) / math.expm1(-math.log(2) / root)
    )
