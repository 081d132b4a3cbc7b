"""The bias that recorded covariates could still cause after an adjustment, taken together.

An outcome model gives each patient a prognostic score (Hansen 2008). How far its weighted mean differs
between the arms is the bias that the covariates predict. Adding up their Bross biases would instead count a
trait once for each of its many proxies.

The model is additive in the relative risk, so it has a closed form, and for a small bias the difference is
that in the log ratio. It holds treatment as a term, whose coefficient is discarded. The effect of treatment
therefore neither passes for that of an instrument nor shows in the result.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.sparse import csc_array, hstack

from hdps_duck.covariates.ranking_table import stack_flags
from hdps_duck.covariates.selection import build_design
from hdps_duck.numerics.arrays import Bools, Floats, Ints
from hdps_duck.numerics.balance import landmarks, measurements, place_among
from hdps_duck.numerics.block_matrix import BlockMatrix
from hdps_duck.numerics.design import Design, flag_totals, flags_times
from hdps_duck.numerics.survival import at_risk, distinct_times
from hdps_duck.remembering import remembered
from hdps_duck.sample import Outcome, Sample, cases

# A candidate whose z statistics are below both of these would add only noise.
TREATMENT_Z, OUTCOME_Z = 2.5, 3.0
MOST_FLAGS = 300
PATIENTS_FOR_EACH_FLAG = 60
MOST_PATIENTS = 20_000  # with the event, and as many without, are enough to fit the model
BANDS = 10


@dataclass(frozen=True)
class Bias:
    """A bias in the log ratio, or in standard deviations of a continuous outcome. NaN without any event."""

    value: float
    std_error: float


def possible_confounders(ranking: pd.DataFrame, treated: Bools, has_event: Bools) -> pd.DataFrame:
    """The rows of a ranking that predict treatment, then those that predict only the outcome within the arms.

    The first kind are in order of both associations together, and the second of their one. Were chance
    differences between the arms to decide the order, a randomised study would look confounded.
    """
    flagged = ranking[["patients_target", "patients_comparator"]].to_numpy(float)
    sizes = np.maximum([treated.sum(), (~treated).sum()], 1)
    risks = np.array([has_event[treated].sum(), has_event[~treated].sum()]) / sizes
    shares, pooled = flagged / sizes, flagged.sum(axis=1) / sizes.sum()
    with_outcome = _z(
        ranking["events"].to_numpy(float) - flagged @ risks, flagged * (1 - shares) @ (risks * (1 - risks))
    )
    with_treatment = _z(shares[:, 0] - shares[:, 1], pooled * (1 - pooled) * (1 / sizes).sum())
    differs = with_treatment > TREATMENT_Z
    order = np.lexsort((-with_outcome * np.where(differs, with_treatment, 1), ~differs))
    room = min(MOST_FLAGS, math.ceil(len(treated) / PATIENTS_FOR_EACH_FLAG))
    return ranking.iloc[order[(differs | (with_outcome > OUTCOME_Z))[order]][:room]]


def _z(difference: Floats, variance: Floats) -> Floats:
    return np.abs(difference) / np.sqrt(np.where(variance > 0, variance, np.inf))


class PrognosticScore:
    """A ridge regression of the outcome on treatment, the predefined covariates and possible confounders."""

    def __init__(self, sample: Sample, ranking: pd.DataFrame | None) -> None:
        treated, outcome = sample.treated, sample.outcome
        self._treated = treated
        self._design = design = _design(sample, ranking)
        observed, expected = _observed_and_expected(outcome, treated)
        self.has_information = bool(observed.any())
        rows, counts = _fitted_rows(outcome)
        self._matrix = matrix = BlockMatrix(design if len(rows) == len(sample) else design.take(rows))
        # The penalty is a prior standard deviation of 1 for a flag, or for two standard deviations of a
        # number. It steadies rare and collinear columns, and hardly shrinks any other.
        spread = 2 * _spreads(design.predefined)
        leading = np.r_[1, 1 / np.where(spread > 0, spread, np.inf)]
        self._scale = np.r_[leading, np.ones(design.flags.shape[1])]
        self._is_covariate = np.ones(matrix.width, bool)
        self._is_covariate[[0, matrix.first_flag]] = False
        information = matrix.hessian(counts * expected[rows], np.diag(leading))
        self._inverse = np.linalg.inv(information + np.diag(np.where(self._is_covariate, 1, 1e-6)))
        coefficients = self._solve(matrix.transposed_times(counts * observed[rows]))
        self._residuals = counts * (observed[rows] - expected[rows] * matrix.times(coefficients))
        slopes, of_flags = np.split((coefficients * self._is_covariate)[1:], [matrix.first_flag - 1])
        self.values = design.predefined @ slopes - matrix.means @ slopes + flags_times(design.flags, of_flags)

    def biases(self, weights: Sequence[Floats]) -> list[Bias]:
        """The bias that is left under each of some (n,) weights.

        Its standard error allows for chance both in who is in which arm and in the model's coefficients.
        """
        sides = [_contrast_of_arms(self._treated, each) if self.has_information else None for each in weights]
        from_model = iter(self.model_influences([each for each in sides if each is not None]))
        return [
            Bias(np.nan, np.nan) if each is None else self._bias(each, next(from_model)) for each in sides
        ]

    def _bias(self, contrast: Floats, from_model: Floats) -> Bias:
        target = (contrast * self._treated) @ self.values
        difference = contrast @ self.values
        from_arms = contrast * (self.values - target + difference * ~self._treated)
        return Bias(float(difference), math.sqrt(from_arms @ from_arms + from_model @ from_model))

    def model_influences(self, contrasts: Sequence[Floats]) -> list[Floats]:
        """How each fitted patient moves `contrast @ values` through the model's coefficients.

        The squares add up to a variance. All the contrasts take one pass over the patients.
        """
        if not contrasts:
            return []
        by_row = np.array(contrasts)
        totals = by_row.sum(axis=1, keepdims=True)
        dense = by_row @ self._design.predefined - totals * self._matrix.means
        differences = np.hstack([totals, dense, flag_totals(self._design.flags, by_row.T).T])
        solutions = (self._solve(each * self._is_covariate) for each in differences)
        return [self._residuals * self._matrix.times(each) for each in solutions]

    def _solve(self, vector: Floats) -> Floats:
        return self._scale * (self._inverse @ (self._scale * vector))


@remembered
def _contrast_of_arms(treated: Bools, weights: Floats) -> Floats | None:
    """What takes the target's weighted mean less the comparator's, unless an arm has no weight."""
    target, comparator = weights * treated, weights * ~treated
    return (
        target / target.sum() - comparator / comparator.sum() if target.any() and comparator.any() else None
    )


@remembered
def _spreads(columns: Floats) -> Floats:
    return np.array([column.std() for column in columns.T])


def _design(sample: Sample, ranking: pd.DataFrame | None) -> Design:
    """The flags are treatment, then bands of each number so that its line may bend, then the candidates."""
    factors = pd.DataFrame()
    if ranking is not None and len(ranking):
        factors = possible_confounders(ranking, sample.treated, cases(sample.outcome, sample.treated))
    design = build_design(sample, factors)
    flags = hstack([_arm_and_bands(sample.predefined, sample.treated), design.flags], format="csc")
    return Design(design.predefined, flags, ())


@remembered
def _arm_and_bands(predefined: pd.DataFrame, treated: Bools) -> csc_array:
    columns = [np.flatnonzero(treated)]
    for values in measurements(predefined).values():
        known = ~np.isnan(values)
        cuts = landmarks(values[known], np.arange(1, BANDS) / BANDS)
        places = place_among(cuts, values)
        columns += [np.flatnonzero(known & (places == place)) for place in range(len(cuts) + 1)]
    return stack_flags([rows.astype(np.int32) for rows in columns], len(treated))


def _observed_and_expected(outcome: Outcome, treated: Bools) -> tuple[Floats, Floats]:
    """Each patient's events, and those expected of an average patient who is followed as long.

    A continuous outcome is instead taken from its arm's mean, in standard deviations.
    """
    values = outcome.values
    if outcome.kind == "continuous":
        centred = values - pd.Series(values).groupby(treated).transform("mean").to_numpy()
        return centred / (centred.std() or 1), np.ones(len(values))
    if outcome.time is None:
        return values, np.full(len(values), values.mean())
    slot = distinct_times(outcome.time)[0]
    return values, (np.bincount(slot, values) / at_risk(slot)).cumsum()[slot]


def _fitted_rows(outcome: Outcome) -> tuple[Ints, Floats]:
    """The patients on whom the model is fitted, and how many patients each stands for."""
    random, counts = np.random.default_rng(0), np.zeros(len(outcome.values))
    is_high = outcome.values > outcome.values.mean()
    for group in (np.flatnonzero(is_high), np.flatnonzero(~is_high)):
        drawn = random.permutation(group)[:MOST_PATIENTS]
        counts[drawn] = len(group) / max(len(drawn), 1)
    rows = np.flatnonzero(counts)
    return rows, counts[rows]
