"""The weighted patients that each analysis compares."""

from collections.abc import Sequence

import numpy as np

from hdps_duck.fit import Fit
from hdps_duck.numerics.arrays import Bools, Floats
from hdps_duck.sample import Sample
from hdps_duck.study.study import CRUDE, PREDEFINED, PRIMARY

VARYING = ["varying_target", "varying_comparator"]

DAYS_A_YEAR = 365.25


def populations(sample: Sample, fits: Sequence[Fit]) -> dict[str, Floats]:
    """The (n,) weights of each analysis that got as far as having any."""
    return {
        fit.name: fit.adjustment.weights if fit.adjustment else np.ones(len(sample))
        for fit in fits
        if fit.adjustment or fit.name == CRUDE
    }


def main_fits(fits: Sequence[Fit]) -> list[Fit]:
    """Those of crude, predefined and hdps that have weights."""
    return [
        fit for fit in fits if fit.name == CRUDE or (fit.name in (PREDEFINED, PRIMARY) and fit.adjustment)
    ]


def arms(sample: Sample) -> tuple[tuple[str, Bools], tuple[str, Bools]]:
    return (sample.target, sample.treated), (sample.comparator, ~sample.treated)
