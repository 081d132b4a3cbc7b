"""What no real study knows. Lending one of these to an analysis shows how much bias its lack causes."""

from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array, hstack
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_val_predict
from sklearn.preprocessing import scale

from hdps_duck.covariates.in_memory import resample
from hdps_duck.covariates.selection import build_design, select
from hdps_duck.numerics.arrays import Floats
from hdps_duck.numerics.logistic import logit
from hdps_duck.sample import Sample
from hdps_duck.simulation.plasmode.generator import Generator, Replicate
from validation.plan import Oracle
from validation.population import WHOLE_POOL

RIDGE = 200


class Oracles:
    def __init__(self, generator: Generator) -> None:
        self.generator = generator

    def lend(self, oracle: Oracle | None, replicate: Replicate, seed: list[int]) -> Sample:
        sample, rows = replicate.sample, replicate.rows
        if oracle is None:
            return sample
        if oracle == "second draw":  # the same patients and flags, ranked on other treatments and outcomes
            rng = np.random.default_rng([*seed, *oracle.encode()])
            treated = rng.random(len(rows)) < self.generator.score[rows]
            outcome = self.generator.outcome.draw(rows, treated, rng)
            return replace(
                sample, candidates=resample(sample, np.arange(len(rows)), treated, outcome).candidates
            )
        known = logit(self.generator.score) if oracle == "true score" else self._summary
        return replace(sample, predefined=sample.predefined.assign(oracle=known[rows]))

    @cached_property
    def _summary(self) -> Floats:
        """The true log odds of treatment, as every candidate predicts them out of fold in the population."""
        population = self.generator.sample
        design = build_design(population, select(population, WHOLE_POOL))
        columns = hstack([csr_array(scale(design.predefined)), design.flags], format="csr", dtype=float)
        return cross_val_predict(Ridge(RIDGE, tol=1e-3), columns, logit(self.generator.score), cv=5)
