"""True marginal effects: what an analysis without confounding estimates, given endless patients."""

import numpy as np
from scipy.optimize import brentq

from hdps_duck.numerics.arrays import Floats

ESTIMANDS = ("ate", "att", "overlap")


def population(score: Floats, estimand: str) -> Floats:
    """How much each patient counts towards an estimand, from the true propensity score."""
    return {"ate": np.ones_like(score), "att": score, "overlap": score * (1 - score)}[estimand]


def risk_contrasts(target: float, comparator: float) -> dict[str, float]:
    """Each measure of a binary outcome, from the risks if everyone took one arm or the other."""
    return {
        "risk_difference": target - comparator,
        "risk_ratio": target / comparator,
        "odds_ratio": target / (1 - target) / (comparator / (1 - comparator)),
    }


def hazard_ratio(at_risk: Floats, events: Floats) -> float:
    """The root of the expected Cox score, with Efron's allowance for ties taken at its midpoint.

    Both arrays are (2, intervals), the comparator first: the expected weight at risk as an interval opens,
    and the expected weight of its events. Marginal hazards are seldom proportional, so the answer is an
    average over follow-up, and depends on censoring as the estimate does.
    """
    used = events.sum(axis=0) > 0
    comparator, target = (at_risk - events / 2)[:, used]
    total, observed = events.sum(axis=0)[used], events[1].sum()

    def score(log_ratio: float) -> float:
        return observed - total @ (target / (target + comparator * np.exp(-log_ratio)))

    return float(np.exp(brentq(score, -20, 20)))
