"""Outcome models fitted to a study's patients, with the treatment effect replaced by a known one.

`effects` gives the true marginal effects in a population: a weight for each of the study's patients.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy import sparse
from scipy.optimize import brentq
from scipy.special import expit

from hdps_duck.numerics.arrays import Bools, Floats, Ints
from hdps_duck.sample import Outcome
from hdps_duck.simulation import marginal
from hdps_duck.simulation.plasmode import regression
from hdps_duck.simulation.plasmode.settings import PlasmodeSettings

Truth = dict[tuple[str, float | None], float]  # by measure and horizon


class OutcomeGenerator(Protocol):
    def draw(self, rows: Ints, treated: Bools, rng: np.random.Generator) -> Outcome:
        """New outcomes for these of the study's patients."""

    def effects(self, population: Floats, target_share: float, horizons: list[float]) -> Truth:
        """`target_share` is the target arm's share of an analysis's weight, which a hazard ratio feels."""


@dataclass(frozen=True)
class BinaryGenerator:
    name: str
    risks: Floats  # (2, n), under the comparator and under the target

    @classmethod
    def fit(
        cls, x: sparse.csr_array, treated: Bools, outcome: Outcome, settings: PlasmodeSettings
    ) -> "BinaryGenerator":
        """The intercept is moved so that the outcome stays as common as it is in the study."""
        _, coefficients = regression.logistic(with_treatment(x, treated), outcome.values == 1)
        linear, effect = settings.confounding * (x @ coefficients[:-1]), np.log(settings.ratio)
        observed = linear + effect * treated
        reach = np.abs(observed).max() + 30
        intercept = brentq(lambda a: expit(a + observed).mean() - outcome.values.mean(), -reach, reach)
        return cls(outcome.name, expit(intercept + linear + np.array([[0.0], [effect]])))

    def draw(self, rows: Ints, treated: Bools, rng: np.random.Generator) -> Outcome:
        risk = self.risks[treated.astype(int), rows]
        return Outcome(self.name, "binary", (rng.random(len(rows)) < risk).astype(float))

    def effects(self, population: Floats, target_share: float, horizons: list[float]) -> Truth:
        comparator, target = np.average(self.risks, axis=1, weights=population)
        return {(name, None): value for name, value in marginal.risk_contrasts(target, comparator).items()}


@dataclass(frozen=True)
class ContinuousGenerator:
    name: str
    means: Floats  # under the comparator
    residuals: Floats
    difference: float

    @classmethod
    def fit(
        cls, x: sparse.csr_array, treated: Bools, outcome: Outcome, settings: PlasmodeSettings
    ) -> "ContinuousGenerator":
        columns = with_treatment(x, treated)
        intercept, coefficients = regression.linear(columns, outcome.values)
        linear = settings.confounding * (x @ coefficients[:-1])
        means = linear + np.mean(outcome.values - linear - settings.difference * treated)
        residuals = outcome.values - intercept - columns @ coefficients
        return cls(outcome.name, means, residuals, settings.difference)

    def draw(self, rows: Ints, treated: Bools, rng: np.random.Generator) -> Outcome:
        noise = rng.choice(self.residuals, len(rows))
        return Outcome(self.name, "continuous", self.means[rows] + self.difference * treated + noise)

    def effects(self, population: Floats, target_share: float, horizons: list[float]) -> Truth:
        return {("mean_difference", None): self.difference}


def with_treatment(x: sparse.csr_array, treated: Bools) -> sparse.csr_array:
    """Treatment is an outcome model's last column, so that no covariate absorbs its real effect."""
    return sparse.hstack([x, sparse.csr_array(treated[:, None])], format="csr", dtype=float)
