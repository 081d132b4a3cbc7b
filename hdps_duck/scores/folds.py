"""Seeded folds."""

import numpy as np

from hdps_duck.arrays import Bools, Ints


def make_folds(strata: Bools | Ints, count: int, seed: int) -> Ints:
    """Each patient's fold, from 0. Every stratum is spread over the folds as evenly as it can be."""
    shuffled = np.random.default_rng(seed).permutation(len(strata))
    folds = np.empty(len(strata), dtype=np.int64)
    folds[shuffled[np.argsort(strata[shuffled], kind="stable")]] = np.arange(len(strata)) % count
    return folds
