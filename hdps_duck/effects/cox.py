"""The Cox model of treatment, with Efron ties and the variances of R's `coxph`.

It is written here because lifelines takes longer to import than a small study takes to run, and its robust
variance is quadratic in the patients and ignores ties. The tests compare it with both R and lifelines.
"""

from dataclasses import dataclass

import numpy as np

from hdps_duck.arrays import Bools, Floats, Ints
from hdps_duck.effects.efron import Cells, PartialLikelihood
from hdps_duck.effects.risk_sets import Timeline
from hdps_duck.errors import NotEstimable

MAX_ITERATIONS = 60
TOLERANCE = 1e-9
MAX_STEP = 2.0


@dataclass(frozen=True)
class CoxFit:
    """A fitted model whose first coefficient is that of treatment."""

    likelihood: PartialLikelihood
    cell: Ints  # (n,) each patient's cell
    weights: Floats  # (n,)

    @property
    def log_hazard_ratio(self) -> float:
        return float(self.likelihood.coefficients[0])

    def model_variance(self) -> float:
        """The inverse information, which holds only without weights or clusters."""
        return float(np.linalg.inv(self.likelihood.information())[0, 0])

    def influence(self) -> Floats:
        """(n,) weighted dfbeta residuals. Their squares add up to the robust variance (Lin and Wei 1989)."""
        by_cell = self.likelihood.residuals() @ np.linalg.inv(self.likelihood.information())[0]
        return self.weights * by_cell[self.cell]


def fit_cox(
    time: Floats,
    event: Bools,
    treated: Bools,
    weights: Floats,
    strata: Ints | None = None,
    regressors: Floats | None = None,
) -> CoxFit:
    """Fit to (n,) arrays with positive weights, adjusting for (n, q) regressors."""
    timeline, slot = Timeline.of(time, strata)
    if regressors is None:
        cells, cell = _merge_alike(timeline, slot, event, treated, weights)
    else:
        x = np.column_stack([treated, regressors - regressors.mean(axis=0)])
        cells, cell = Cells(timeline, slot, x, weights, event.astype(np.int64)), np.arange(len(slot))
    _refuse_infinite_estimate(cells)
    return CoxFit(_maximise(cells), cell, weights)


def _merge_alike(
    timeline: Timeline, slot: Ints, event: Bools, treated: Bools, weights: Floats
) -> tuple[Cells, Ints]:
    """One cell for each slot, arm and event flag, so that iterating costs nothing per patient."""
    key = 4 * slot + 2 * treated + event
    patients = np.bincount(key)
    used = np.flatnonzero(patients)
    arm = (used // 2 % 2).astype(np.float64)[:, None]
    weight = np.bincount(key, weights)[used].astype(np.float64)
    cells = Cells(timeline, used // 4, arm, weight, patients[used] * (used % 2))
    return cells, (np.cumsum(patients > 0) - 1)[key]


def _refuse_infinite_estimate(cells: Cells) -> None:
    """The estimate is finite only if each arm has an event while the other is still followed."""
    treated = cells.x[:, 0] == 1
    for name, arm in (("target", treated), ("comparator", ~treated)):
        others = np.bincount(cells.slot[~arm], minlength=len(cells.timeline)).astype(np.float64)
        if not cells.timeline.from_here_on(others)[cells.slot[arm & (cells.events > 0)]].any():
            raise NotEstimable(f"no event in the {name} arm has a patient of the other arm in its risk set")


def _maximise(cells: Cells) -> PartialLikelihood:
    """Newton's method, halving any step that lowers the likelihood."""
    current = PartialLikelihood(cells, np.zeros(cells.x.shape[1]))
    shrink = 1.0
    for _ in range(MAX_ITERATIONS):
        try:
            step = np.linalg.solve(current.information(), current.gradient)
        except np.linalg.LinAlgError:
            break
        size = np.abs(step).max()
        if size < TOLERANCE:
            return current
        with np.errstate(all="ignore"):
            trial = PartialLikelihood(cells, current.coefficients + step * shrink * min(1, MAX_STEP / size))
        if np.isfinite(trial.value) and trial.value >= current.value - 1e-10 * (1 + abs(current.value)):
            current, shrink = trial, 1.0
        else:
            shrink /= 2
    raise NotEstimable("the Cox model did not converge")
