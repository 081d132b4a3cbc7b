"""Whether patients of both arms could have received either treatment."""

import numpy as np

from hdps_duck.arrays import Bools, Floats, Ints
from hdps_duck.effects.trimming import preference_score

EQUIPOISE = (0.3, 0.7)


def equipoise(score: Floats, treated: Bools) -> float:
    """The share of patients with a preference score of 0.3 to 0.7."""
    preference = preference_score(score, treated)
    return float(np.mean((preference >= EQUIPOISE[0]) & (preference <= EQUIPOISE[1])))


def outside_common_support(score: Floats, treated: Bools) -> Bools:
    """The patients whose score lies beyond every score of the other arm."""
    arms = score[treated], score[~treated]
    return (score < max(arm.min() for arm in arms)) | (score > min(arm.max() for arm in arms))


def histogram(score: Floats, bins: int) -> Ints:
    """Counts in equal bins from 0 to 1."""
    return np.bincount(np.minimum((score * bins).astype(np.intp), bins - 1), minlength=bins)
