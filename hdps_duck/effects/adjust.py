"""Turn a score into the adjustment that the settings ask for."""

from hdps_duck.arrays import Bools, Floats
from hdps_duck.effects.records import Adjustment
from hdps_duck.effects.weights import weight
from hdps_duck.study.adjustment import AdjustmentSettings


def adjust(score: Floats, treated: Bools, settings: AdjustmentSettings) -> Adjustment:
    """Adjust by a propensity score, or raise NotEstimable."""
    return weight(score, treated, settings)
