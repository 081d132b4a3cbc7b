"""A whole method, as docs/architecture.md shows it: the matching weights of Li and Greene (2013)."""

import numpy as np

from hdps_duck.fit import Adjustment
from hdps_duck.methods.method import ScoreMethod


class MatchingWeights(ScoreMethod):
    title = "matching weights"
    estimands = ("overlap",)

    def adjust(self, score, treated, settings):
        return Adjustment(np.minimum(score, 1 - score) / np.where(treated, score, 1 - score))


MATCHING_WEIGHTS = MatchingWeights()
