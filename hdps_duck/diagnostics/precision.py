"""How much information a weighted sample holds."""

import math
from statistics import NormalDist

from hdps_duck.arrays import Floats


def effective_sample_size(weights: Floats) -> float:
    """The number of equally weighted patients that would give a mean of the same variance (Kish)."""
    return float(weights.sum() ** 2 / (weights @ weights)) if weights.any() else 0.0


def minimum_detectable_relative_risk(events: float, target_share: float) -> float:
    """At 80% power and a two-sided level of 5%, by Schoenfeld's formula, as CohortMethod computes it."""
    information = events * target_share * (1 - target_share)
    z = NormalDist().inv_cdf(0.975) + NormalDist().inv_cdf(0.8)
    return math.exp(min(z / math.sqrt(information), 700)) if information > 0 else math.inf
