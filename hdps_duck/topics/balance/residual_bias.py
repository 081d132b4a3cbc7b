"""The bias that recorded covariates could still cause after an adjustment, taken together.

An outcome model gives each patient a prognostic score (Hansen 2008). How far its weighted mean differs
between the arms is the bias that the covariates predict. Adding up their Bross biases would instead count a
trait once for each of its many proxies.

The model is additive in the relative risk, so it has a closed form, and for a small bias the difference is
that in the log ratio. It holds treatment as a term, whose coefficient is discarded. The effect of treatment
therefore neither passes for that of an instrument nor shows in the result.
"""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.sparse import csc_array, hstack

from hdps_duck.covariates.selection import build_design
from hdps_duck.numerics.arrays import Bools, Floats, Ints
from hdps_duck.numerics.balance import landmarks, measurements
from hdps_duck.numerics.block_matrix import BlockMatrix
from hdps_duck.numerics.design import Design
from hdps_duck.numerics.survival import at_risk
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
        design = _design(sample, ranking)
        self._treated, self._everyone = treated, BlockMatrix(design)
        observed, expected = _observed_and_expected(outcome, treated)
        self.has_information = bool(observed.any())
        rows, counts = _fitted_rows(outcome)
        is_whole = len(rows) == len(sample)
        self._matrix = matrix = self._everyone if is_whole else BlockMatrix(design.take(rows))
        # The penalty is a prior standard deviation of 1 for a flag, or for two standard deviations of a
        # number. It steadies rare and collinear columns, and hardly shrinks any other.
        spread = 2 * design.predefined.std(axis=0)
        leading = np.r_[1, 1 / np.where(spread > 0, spread, np.inf)]
        self._scale = np.r_[leading, np.ones(design.flags.shape[1])]
        self._is_covariate = np.ones(matrix.width, bool)
        self._is_covariate[[0, matrix.first_flag]] = False
        information = matrix.hessian(counts * expected[rows], np.diag(leading))
        self._inverse = np.linalg.inv(information + np.diag(np.where(self._is_covariate, 1, 1e-6)))
        coefficients = self._solve(matrix.transposed_times(counts * observed[rows]))
        self._residuals = counts * (observed[rows] - expected[rows] * matrix.times(coefficients))
        self.values = self._everyone.times(coefficients * self._is_covariate)

    def bias(self, weights: Floats) -> Bias:
        """The bias that is left under (n,) weights.

        Its standard error allows for chance both in who is in which arm and in the model's coefficients.
        """
        arms = (weights * self._treated, weights * ~self._treated)
        if not (self.has_information and all(arm.any() for arm in arms)):
            return Bias(np.nan, np.nan)
        target, comparator = (arm / arm.sum() for arm in arms)
        means = target @ self.values, comparator @ self.values
        from_arms = (target + comparator) * (self.values - np.where(self._treated, *means))
        variance = from_arms @ from_arms + self.model_variance(target - comparator)
        return Bias(float(means[0] - means[1]), float(np.sqrt(variance)))

    def model_variance(self, contrast: Floats) -> float:
        """The variance of `contrast @ values` that comes from chance in the model's coefficients."""
        differences = self._everyone.transposed_times(contrast) * self._is_covariate
        from_model = self._residuals * self._matrix.times(self._solve(differences))
        return float(from_model @ from_model)

    def _solve(self, vector: Floats) -> Floats:
        return self._scale * (self._inverse @ (self._scale * vector))


def _design(sample: Sample, ranking: pd.DataFrame | None) -> Design:
    """The flags are treatment, then bands of each number so that its line may bend, then the candidates."""
    factors = pd.DataFrame()
    if ranking is not None and len(ranking):
        factors = possible_confounders(ranking, sample.treated, cases(sample.outcome, sample.treated))
    design = build_design(sample, factors)
    bands = [_bands(values) for values in measurements(sample.predefined).values()]
    flags = hstack([csc_array(sample.treated[:, None]), *bands, design.flags], format="csc")
    return Design(design.predefined, flags, ())


def _bands(values: Floats) -> csc_array:
    known = np.flatnonzero(~np.isnan(values))
    cuts = landmarks(values[known], np.arange(1, BANDS) / BANDS)
    places = known, np.searchsorted(cuts, values[known])
    return csc_array((np.ones(len(known), bool), places), shape=(len(values), len(cuts) + 1))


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
    slot = pd.factorize(outcome.time, sort=True)[0]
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
