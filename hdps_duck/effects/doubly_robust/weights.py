"""The weights inside a doubly robust estimator, by which its balance and overlap are judged."""

from hdps_duck.arrays import Bools, Floats
from hdps_duck.effects.records import Adjustment
from hdps_duck.scores.tilting import arm_weights, own_arm, score_bound
from hdps_duck.study.analysis import Analysis


def implied_weights(score: Floats, treated: Bools, settings: Analysis) -> Adjustment:
    bounded, unbounded = (
        own_arm(arm_weights(score, settings.estimand, bound), treated)
        for bound in (score_bound(settings, len(score)), 1e-15)
    )
    return Adjustment(bounded, untruncated=unbounded if (bounded != unbounded).any() else None)
