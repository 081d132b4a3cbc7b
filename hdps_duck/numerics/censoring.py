"""Inverse probability of censoring weights (Robins and Finkelstein 2000), from baseline covariates.

Follow-up is cut into periods that each hold about as many losses. In each arm, a pooled logistic model gives
the chance of being lost in a period. It is fitted here because a library needs a row of every covariate for
each patient and period, whereas the covariates are the same in all of a patient's periods. The tests compare
it with R.
"""

from collections.abc import Sequence

import numpy as np

from hdps_duck.errors import NotEstimable
from hdps_duck.numerics.arrays import Bools, Floats, Ints, sum_by
from hdps_duck.numerics.block_matrix import BlockMatrix, in_blocks
from hdps_duck.numerics.design import Design
from hdps_duck.numerics.logistic import expit, logit
from hdps_duck.numerics.survival import Spells

PERIODS = 20
LOSSES_IN_A_PERIOD = 10  # with fewer losses in all, there are fewer periods
MAX_STEPS, TOLERANCE = 200, 1e-10


def period_ends(times_of_loss: Floats) -> tuple[float, ...]:
    """Quantiles of the times of loss, each itself such a time. A day with many losses thus ends a period."""
    count = int(np.clip(len(times_of_loss) // LOSSES_IN_A_PERIOD, 1, PERIODS))
    places = (np.arange(1, count + 1) * len(times_of_loss) + count - 1) // count - 1
    return tuple(np.unique(np.sort(times_of_loss)[places]).tolist())


def stabilised_weights(
    design: Design, time: Floats, lost: Bools, ends: Sequence[float], origin: float
) -> Floats:
    """The (n, periods) weights of one arm: its chance of remaining, over each patient's own chance.

    A loss on a day comes after that day's events. Within a period, both chances are those of its average day.
    """
    spells = Spells.of(time, ends, origin)
    is_loss = spells.is_last & lost[spells.patient]
    exposure, elapsed = _exposure(spells, is_loss, np.r_[origin, ends])
    periods = len(ends) + 1
    losses, exposed = (np.bincount(spells.period, each, periods) for each in (is_loss, exposure))
    average = np.divide(losses, exposed, out=np.zeros(periods), where=exposed > 0)
    # A period in which nobody is lost, or everybody, says nothing about who is.
    modelled = (losses > 0) & (losses < exposed - 1e-9)
    chance = np.tile(average, (len(time), 1))
    if modelled.any() and design.names:
        rows = modelled[spells.period] & (exposure > 0)
        place = (np.cumsum(modelled) - 1)[spells.period[rows]]
        with in_blocks(design) as matrix:
            model = _PooledLogistic(
                matrix, design, spells.patient[rows], place, is_loss[rows], exposure[rows]
            )
            chance[:, modelled] = model.fit(logit(average[modelled]))
    return np.exp(np.minimum(_log_remaining(average, elapsed) - _log_remaining(chance, elapsed), 50))


def _exposure(spells: Spells, is_loss: Bools, starts: Floats) -> tuple[Floats, Floats]:
    """How far each spell could be lost, and the share of each period's losses before its average day.

    A spell that ends early in another way was exposed only to the share of the period's losses that came
    before.
    """
    exposure, elapsed = np.ones(len(is_loss)), np.zeros(len(starts))
    ends_otherwise = np.flatnonzero(spells.is_last & ~is_loss)
    losses = np.flatnonzero(is_loss)
    for period in range(len(starts) - 1):
        times = np.sort(spells.end[losses[spells.period[losses] == period]])
        if len(times):
            early = ends_otherwise[spells.period[ends_otherwise] == period]
            exposure[early] = np.searchsorted(times, spells.end[early]) / len(times)
            length = starts[period + 1] - starts[period]
            elapsed[period] = (starts[period + 1] - times.mean()) / length if length > 0 else 0
    return exposure, elapsed


def _log_remaining(chance: Floats, elapsed: Floats) -> Floats:
    """From the (..., periods) chances of loss, the log chance of remaining on each period's average day."""
    through = np.log1p(-np.minimum(chance, 1 - 1e-12))
    return np.cumsum(through, axis=-1) - through + np.log1p(-np.minimum(elapsed * chance, 1 - 1e-12))


class _PooledLogistic:
    """The log odds of loss as an intercept for each period, plus terms of the patient's covariates.

    The coefficients have a normal prior whose standard deviation is 1 for a flag, or for two standard
    deviations of any other column. It steadies rare and collinear columns, and hardly shrinks the others.
    """

    def __init__(
        self,
        matrix: BlockMatrix,
        design: Design,
        patient: Ints,
        period: Ints,
        is_loss: Bools,
        exposure: Floats,
    ) -> None:
        self.matrix, self.patients = matrix, len(design.predefined)
        self.patient, self.period, self.is_loss, self.exposure = patient, period, is_loss, exposure
        is_flag = ((design.predefined == 0) | (design.predefined == 1)).all(axis=0)
        spread = np.where(is_flag, 1, 2 * design.predefined.std(axis=0))
        # The intercepts of the periods stand in for the matrix's column of ones, whose scale is therefore 0.
        self.leading = np.r_[0, 1 / np.where(spread > 1e-12, spread, np.inf)]
        self.scale = np.r_[self.leading, np.ones(design.flags.shape[1])]

    def fit(self, intercepts: Floats) -> Floats:
        """The (n, periods) chances of loss. Newton's method keeps its Hessian once the steps are short."""
        slopes, terms, size = np.zeros(self.matrix.width), np.zeros(self.patients), np.inf
        for _ in range(MAX_STEPS):
            chance = expit(intercepts[self.period] + terms[self.patient])
            residuals = self.exposure * (self.is_loss - chance)
            gradient = np.r_[np.bincount(self.period, residuals), self._by_column(residuals) - slopes]
            if size > 0.02:
                inverse = np.linalg.inv(self._hessian(self.exposure * chance * (1 - chance), len(intercepts)))
            to_intercepts, to_slopes = np.split(inverse @ gradient, [len(intercepts)])
            to_terms = self.matrix.times(self.scale * to_slopes)
            size = np.abs(to_intercepts).max() + np.abs(to_terms).max()
            length = min(1, 2 / max(size, TOLERANCE))
            intercepts, slopes = intercepts + length * to_intercepts, slopes + length * to_slopes
            terms = terms + length * to_terms
            if size < TOLERANCE:
                return expit(terms[:, None] + intercepts)
        raise NotEstimable("no convergence of the model of censoring")

    def _by_column(self, values: Floats, rows: Bools | slice = slice(None)) -> Floats:
        """X' v for a value of each spell, or of some spells."""
        by_patient = np.bincount(self.patient[rows], values[rows], self.patients).astype(float)
        return self.scale * self.matrix.transposed_times(by_patient)

    def _hessian(self, variances: Floats, periods: int) -> Floats:
        cross = np.array([self._by_column(variances, self.period == period) for period in range(periods)])
        by_patient = sum_by(self.patient, variances, self.patients)
        of_slopes = self.matrix.hessian(by_patient, np.diag(self.leading)) + np.eye(self.matrix.width)
        return np.block([[np.diag(np.bincount(self.period, variances) + 1e-12), cross], [cross.T, of_slopes]])
