"""The profile likelihood of a hazard ratio, which can be pooled even where an arm has no event.

A profile is the log partial likelihood and its slope on a grid, as in OHDSI's EvidenceSynthesis (Schuemie and
others, 2022). With weights or clusters, the likelihood's own curvature is not the estimate's precision. So a
profile is scaled until it is, and pooling can then add profiles as if they were plain likelihoods.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from hdps_duck.numerics.arrays import Bools, Floats, Ints
from hdps_duck.numerics.cox import PartialLikelihood, cox_cells, maximise

GRID = np.linspace(-5, 5, 41)  # log hazard ratios
VARIANCE_STEP = 4  # the robust variance reads every patient, so it is worked out at every fourth point


class Profile(NamedTuple):
    """Arrays with a value for each point of `GRID`."""

    log_likelihood: Floats
    slope: Floats
    slope_variance: Floats  # the robust variance of the slope. It is NaN where the curvature stands for it.


def fitted_profile(
    estimate: float, std_error: float, target_events: float, comparator_events: float
) -> Profile:
    """The profile with this log hazard ratio and standard error, and the skew that these events give.

    It is the Cox likelihood of a cohort whose arms are at risk in a constant ratio.
    """
    share = target_events / (target_events + comparator_events)
    events = 1 / (share * (1 - share) * std_error**2)
    change = GRID - estimate
    expected = 1 - share + share * np.exp(change)
    slope = events * share * (1 - np.exp(change) / expected)
    return Profile(events * (share * change - np.log(expected)), slope, np.full(len(GRID), np.nan))


def exact_profile(
    time: Floats,
    event: Bools,
    treated: Bools,
    weights: Floats,
    strata: Ints | None,
    regressors: Floats | None,
    robust_variance: Callable[[Floats], float] | None = None,
) -> Profile:
    """The profile of the model that `fit_cox` fits to these arrays. May raise NotEstimable with regressors.

    `robust_variance` turns each row's part in a sum into the variance of that sum. A few events cannot tell
    that variance, and scaling by it would undo their weights. So the scale comes from the weights alone, and
    the variance goes with the profile, for pooling to add up over all sites.
    """
    values, slopes, variances = np.zeros(len(GRID)), np.zeros(len(GRID)), np.full(len(GRID), np.nan)
    if not event.any():
        return Profile(values, slopes, variances)
    # Only the times of events matter, and only the strata that have one. This leaves few cells.
    time = np.searchsorted(np.unique(time[event]), time, side="right").astype(float)
    strata = None if strata is None else np.where(np.isin(strata, strata[event]), strata + 1, 0)
    cells, cell = cox_cells(time, event, treated, weights, strata, regressors)
    coefficients = np.zeros(cells.x.shape[1])
    for place, point in enumerate(GRID):
        start = np.r_[point, coefficients[1:]]
        model = (
            PartialLikelihood(cells, start) if regressors is None else maximise(cells, start, slice(1, None))
        )
        coefficients, values[place], slopes[place] = model.coefficients, model.value, model.gradient[0]
        if robust_variance and place % VARIANCE_STEP == 0:
            variances[place] = robust_variance(weights * _slope_residuals(model)[cell])
    scale = _scale_of_weights(treated, weights)
    return Profile(scale * (values - values.max()), scale * slopes, scale**2 * variances)


def _slope_residuals(model: PartialLikelihood) -> Floats:
    """(cells,) each cell's part in the slope of the profile, for a unit of weight."""
    residuals, information = model.residuals(), model.information()
    return residuals[:, 0] - residuals[:, 1:] @ np.linalg.solve(information[1:, 1:], information[1:, 0])


def _scale_of_weights(treated: Bools, weights: Floats) -> float:
    """The information over the variance of the slope, if every patient had the same risk."""
    totals = np.array([weights[treated].sum(), weights[~treated].sum()])
    squares = np.array([weights[arm] @ weights[arm] for arm in (treated, ~treated)])
    return float(totals.sum() / (totals[::-1] @ (squares / totals)))
