"""Natural cubic splines, and the choice of the predefined numbers that enter a score as one.

The choice is made with a logistic model of treatment on the predefined covariates alone. So it never reads
the outcome, not even through the ranking, and every learner and analysis of a sample gets the same terms.
"""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from statistics import NormalDist

import numpy as np
import pandas as pd

from hdps_duck.errors import NotEstimable
from hdps_duck.numerics.arrays import Bools, Floats, Ints
from hdps_duck.numerics.balance import CUTS, distribution_gaps, landmarks, measurements
from hdps_duck.numerics.design import Design, encode
from hdps_duck.numerics.logistic import Information, fit_logistic

Knots = Mapping[str, Floats]  # for each number that has a spline

KNOT_COUNTS = (5, 10, 20)  # a spline that still leaves its number unbalanced gets the next count
LARGEST_GAP = 0.05  # half the usual limit of a standardised difference, since its bias need not be small
FALSE_ALARMS = 0.01  # the most chance that any number gets a spline when every straight line is right
MOST_PATIENTS = 25_000  # of each arm, which are enough to tell a gap of that size from chance


def spline_terms(values: Floats, knots: Floats) -> Floats:
    """(n, knots - 2) terms that make a natural cubic spline together with a constant and the number itself.

    Each is 1 at one inner knot and 0 at the other knots, and straight beyond the outer ones. Unlike powers
    of the number, these stay far from collinear however skewed it is.
    """
    if len(knots) < 3:
        return np.empty((len(values), 0))
    from scipy.interpolate import CubicSpline

    curves = CubicSpline(knots, np.eye(len(knots))[:, 1:-1], bc_type="natural")
    inside = np.clip(values, knots[0], knots[-1])
    return curves(inside) + (values - inside)[:, None] * curves(inside, 1)


def with_splines(design: Design, predefined: pd.DataFrame, knots: Knots) -> Design:
    """The design with each spline's terms after its predefined columns. A missing number has terms of 0."""
    if not knots:
        return design
    terms = [np.nan_to_num(spline_terms(predefined[name].to_numpy(float), at)) for name, at in knots.items()]
    names = tuple(f"{name}: spline {term}" for name, at in knots.items() for term in range(1, len(at) - 1))
    first = design.predefined.shape[1]
    return replace(
        design,
        predefined=np.hstack([design.predefined, *terms]),
        names=design.names[:first] + names + design.names[first:],
    )


def choose_knots(predefined: pd.DataFrame, treated: Bools, numeric_terms: str) -> Knots:
    """The splines that `numeric_terms` asks for. A number with only two values needs none."""
    if numeric_terms == "linear" or not (numbers := measurements(predefined)):
        return {}
    refinements = {name: _refinements(values) for name, values in numbers.items()}
    knots = {name: next(refinements[name]) for name in numbers if numeric_terms == "spline"}
    rows = _deciding_rows(treated)
    predefined, treated = predefined.iloc[rows], treated[rows]
    # A model that cannot be fitted here cannot be fitted with the flags either, and that fit says why.
    with suppress(NotEstimable):
        while unbalanced := _unbalanced(predefined, treated, list(numbers), knots):
            finer = {name: at for name in unbalanced if (at := next(refinements[name], None)) is not None}
            if not finer:
                break
            knots |= finer
    return {name: knots[name] for name in numbers if name in knots}


def _refinements(values: Floats) -> Iterator[Floats]:
    """Ever finer sets of knots, until every value is a knot. The first is at Harrell's five quantiles."""
    known = values[~np.isnan(values)]
    for count in KNOT_COUNTS:
        yield (knots := landmarks(known, np.linspace(0.25 / count, 1 - 0.25 / count, count)))
        if np.isin(known, knots).all():
            return


def _deciding_rows(treated: Bools) -> Ints:
    """The rows that make the choice. Thinning an arm changes only the intercept of a logistic model."""
    arms, random = (np.flatnonzero(arm) for arm in (treated, ~treated)), np.random.default_rng(0)
    return np.sort(np.concatenate([random.permutation(arm)[:MOST_PATIENTS] for arm in arms]))


def _unbalanced(predefined: pd.DataFrame, treated: Bools, numbers: list[str], knots: Knots) -> list[str]:
    """The numbers that have a gap under overlap weights which is both large and beyond chance.

    Those weights balance every column of the model exactly, so a gap can come only from a shape that the
    model lacks. Chance is judged by the score test for adding a step at the cut to the model, less one
    patient, since the normal approximation is poor where an arm has few patients beyond the cut.
    """
    design = with_splines(Design.without_flags(*encode(predefined)), predefined, knots)
    score = fit_logistic(design, treated).fitted
    information, residuals = Information(design, treated, score), treated - score
    limit = NormalDist().inv_cdf(1 - FALSE_ALARMS / (2 * CUTS * len(numbers)))

    def has_gap(values: Floats) -> bool:
        gaps = distribution_gaps(values, treated, np.abs(residuals))
        steps = ((values <= cut).astype(float) for cut in gaps.cuts[np.abs(gaps.smd) > LARGEST_GAP])
        return any(abs(residuals @ step) - 1 > limit * np.sqrt(information.left_for(step)) for step in steps)

    return [name for name in numbers if has_gap(predefined[name].to_numpy(float))]
