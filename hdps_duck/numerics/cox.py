"""The Cox model of treatment, with Efron ties and the variances of R's `coxph`.

It is written here because lifelines takes longer to import than a small study takes to run, and its robust
variance is quadratic in the patients and ignores ties. The tests compare it with both R and lifelines.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hdps_duck.errors import NotEstimable
from hdps_duck.numerics.arrays import Bools, Floats, Ints, sum_by
from hdps_duck.numerics.survival import Timeline

MAX_ITERATIONS = 60
TOLERANCE = 1e-9
MAX_STEP = 2.0  # the most that a coefficient changes in one iteration


@dataclass(frozen=True)
class Cells:
    """The data of a Cox model. A cell is a patient, or several who differ in nothing but weight."""

    timeline: Timeline
    slot: Ints  # (cells,)
    x: Floats  # (cells, p), treatment first
    weight: Floats  # (cells,) summed over the cell's patients
    events: Ints  # (cells,) 0 for a censored cell, and otherwise its number of patients

    @cached_property
    def failed(self) -> Ints:
        """The cells whose patients had the event."""
        return np.flatnonzero(self.events)

    @cached_property
    def steps(self) -> tuple[Ints, Floats, Floats]:
        """Efron's method takes d tied events in d steps.

        For each step, this gives its slot, the share of the d that have already left the risk set, and the
        mean weight of the d.
        """
        tied = np.bincount(self.slot, self.events, len(self.timeline)).astype(np.int64)
        slot = np.repeat(np.arange(len(tied)), tied)
        gone = (np.arange(len(slot)) - (np.cumsum(tied) - tied)[slot]) / tied[slot]
        weight = np.bincount(self.slot[self.failed], self.weight[self.failed], len(tied))
        return slot, gone, weight[slot] / tied[slot]

    def at_risk(self, values: Floats) -> Floats:
        """Sum a (cells, m) array over the risk set of each step."""
        slot, gone, _ = self.steps
        size = len(self.timeline)
        tied = sum_by(self.slot[self.failed], values[self.failed], size)
        return self.timeline.from_here_on(sum_by(self.slot, values, size))[slot] - gone[:, None] * tied[slot]

    def while_at_risk(self, values: Floats) -> Floats:
        """Sum a (steps, m) array over the steps at which each cell is at risk: the transpose of `at_risk`."""
        slot, gone, _ = self.steps
        size = len(self.timeline)
        sums = self.timeline.up_to_here(sum_by(slot, values, size))[self.slot]
        sums[self.failed] -= sum_by(slot, gone[:, None] * values, size)[self.slot[self.failed]]
        return sums


class PartialLikelihood:
    """Efron's partial likelihood with case weights, and its derivatives, at some coefficients."""

    def __init__(self, cells: Cells, coefficients: Floats) -> None:
        self.cells, self.coefficients = cells, coefficients
        _, _, step_weight = cells.steps
        self.risk = np.exp(cells.x @ coefficients)
        weighted = (cells.weight * self.risk)[:, None]
        sums = cells.at_risk(np.hstack([weighted, weighted * cells.x]))
        self.mean = sums[:, 1:] / sums[:, :1]  # (steps, p) the covariates that each step expects
        self.hazard = (step_weight / sums[:, 0])[:, None]
        observed = cells.weight[cells.failed] @ cells.x[cells.failed]
        self.value = float(observed @ coefficients - step_weight @ np.log(sums[:, 0]))
        self.gradient = observed - step_weight @ self.mean

    def information(self, of_time: Floats | None = None) -> Floats:
        """The (p, p) information matrix. Each step's part is multiplied by any (slots,) function of time."""
        cells = self.cells
        slot, _, step_weight = cells.steps
        factor = 1.0 if of_time is None else of_time[slot, None]
        expected = (cells.weight * self.risk)[:, None] * cells.while_at_risk(self.hazard * factor)
        return cells.x.T @ (expected * cells.x) - self.mean.T @ (step_weight[:, None] * factor * self.mean)

    def residuals(self, of_time: Floats | None = None) -> Floats:
        """(cells, p) score residuals per unit of weight, for x or for x times a (slots,) function of time."""
        cells = self.cells
        slot, _, _ = cells.steps
        factor = (np.ones(len(cells.timeline)) if of_time is None else of_time)[:, None]
        hazard = self.hazard * factor[slot]
        expected = cells.x * cells.while_at_risk(hazard) - cells.while_at_risk(hazard * self.mean)
        residuals = -self.risk[:, None] * expected
        own = cells.slot[cells.failed]
        tied_mean = sum_by(slot, self.mean)[own] / np.bincount(slot)[own, None]
        residuals[cells.failed] += factor[own] * (cells.x[cells.failed] - tied_mean)
        return residuals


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

    def has_converged(self) -> bool:
        """Whether a further Newton step would leave the coefficient of treatment as it is."""
        model = self.likelihood
        step = np.linalg.lstsq(model.information(), model.gradient, rcond=None)[0]
        return bool(abs(step[0]) < 1e-6)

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
    cells, cell = cox_cells(time, event, treated, weights, strata, regressors)
    _refuse_infinite_estimate(cells)
    return CoxFit(maximise(cells, np.zeros(cells.x.shape[1])), cell, weights)


def cox_cells(
    time: Floats,
    event: Bools,
    treated: Bools,
    weights: Floats,
    strata: Ints | None,
    regressors: Floats | None,
) -> tuple[Cells, Ints]:
    """The cells of a model, and each patient's cell."""
    timeline, slot = Timeline.of(time, strata)
    if regressors is None:
        return _merge_alike(timeline, slot, event, treated, weights)
    x = np.column_stack([treated, regressors - regressors.mean(axis=0)])
    return Cells(timeline, slot, x, weights, event.astype(np.int64)), np.arange(len(slot))


def cox_at(coefficients: Floats, time: Floats, event: Bools, x: Floats, strata: Ints | None) -> CoxFit:
    """An unweighted model with (n, p) columns, treatment first, at coefficients fitted elsewhere."""
    timeline, slot = Timeline.of(time, strata)
    cells = Cells(timeline, slot, x, np.ones(len(slot)), event.astype(np.int64))
    _refuse_infinite_estimate(cells)
    return CoxFit(PartialLikelihood(cells, coefficients), np.arange(len(slot)), cells.weight)


def _merge_alike(
    timeline: Timeline, slot: Ints, event: Bools, treated: Bools, weights: Floats
) -> tuple[Cells, Ints]:
    """Merge patients of the same slot, arm and event, so that an iteration costs nothing per patient."""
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


def maximise(cells: Cells, start: Floats, free: slice = slice(None)) -> PartialLikelihood:
    """Newton's method over the `free` coefficients, halving any step that lowers the likelihood."""
    current = PartialLikelihood(cells, start)
    step, shrink = np.zeros(len(start)), 1.0
    for _ in range(MAX_ITERATIONS):
        try:
            step[free] = np.linalg.solve(current.information()[free, free], current.gradient[free])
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
