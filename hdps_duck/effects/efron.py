"""Efron's partial likelihood with case weights, as R's `coxph` defines it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hdps_duck.arrays import Floats, Ints, sum_by
from hdps_duck.effects.risk_sets import Timeline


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
        return np.flatnonzero(self.events)

    @cached_property
    def steps(self) -> tuple[Ints, Floats, Floats]:
        """Efron takes d tied events in d steps: each one's slot, share of the d already gone, and weight."""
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
    """The likelihood and its derivatives at one value of the coefficients."""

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
        """The (p, p) information, each step's share of it multiplied by a (slots,) function of time."""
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
