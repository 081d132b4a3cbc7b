"""Whether the hazard ratio of treatment drifts over follow-up."""

import math
from dataclasses import dataclass

import numpy as np

from hdps_duck.arrays import Bools, Floats
from hdps_duck.effects.population import Population
from hdps_duck.effects.records import Adjustment
from hdps_duck.effects.risk_sets import Timeline
from hdps_duck.errors import NotEstimable
from hdps_duck.sample import Outcome
from hdps_duck.scores.hazards import at_risk


@dataclass(frozen=True)
class HazardsCheck:
    chi_square: float  # on one degree of freedom
    p_value: float


def check_proportional_hazards(
    outcome: Outcome, treated: Bools, adjustment: Adjustment | None
) -> HazardsCheck:
    """Grambsch and Therneau's score test of treatment by time, on the Kaplan-Meier scale.

    Without weights it is R's `cox.zph`. That treats weights as counts, so with weights or matched sets the
    variance is a sandwich instead. Raises NotEstimable.
    """
    population = Population.of(outcome, treated, adjustment)
    fit = population.cox()
    model = fit.likelihood
    of_time = _share_failed_before(population, model.cells.timeline.time)
    cross = model.information(of_time)[0]
    explained = np.linalg.solve(model.information(), cross)  # the part that the fitted coefficients absorb
    total = model.information(of_time**2)[0, 0]
    variance = total - cross @ explained
    if variance <= 1e-9 * total:
        raise NotEstimable("too few distinct event times")
    influence = fit.weights * (model.residuals(of_time)[:, 0] - model.residuals() @ explained)[fit.cell]
    if population.weighted:
        variance = population.robust_variance(influence)
    chi_square = float(influence.sum() ** 2 / variance)
    return HazardsCheck(chi_square, math.erfc(math.sqrt(chi_square / 2)))


def _share_failed_before(population: Population, days: Floats) -> Floats:
    """One minus the unweighted Kaplan-Meier curve of both arms together, just before each day."""
    timeline, slot = Timeline.of(population.time)
    free = np.cumprod(1 - np.bincount(slot, population.outcome.values) / at_risk(slot))
    return 1 - np.append(1, free)[np.searchsorted(timeline.time, days)]
