"""Whether patients of both arms could have received either treatment."""

import numpy as np

from hdps_duck.arrays import Bools, Floats, Ints

EQUIPOISE = (0.3, 0.7)


def preference_score(score: Floats, treated: Bools) -> Floats:
    """The propensity score as it would be if the arms were of one size (Walker et al. 2013)."""
    share = treated.mean()
    leaning = score * (1 - share)
    return leaning / (leaning + (1 - score) * share)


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
