"""The population of one case: simulated people with their codes, and the simulator's own true models.

Replicates draw from it as a plasmode does, so the records are simulated and counted only once.
"""

from dataclasses import replace
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, hstack
from scipy.special import expit
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_val_predict
from sklearn.preprocessing import scale

from hdps_duck import load_study
from hdps_duck.covariates.in_memory import detach, redraw
from hdps_duck.covariates.selection import build_design, select
from hdps_duck.numerics.arrays import Floats
from hdps_duck.numerics.logistic import logit
from hdps_duck.pipeline.study import Run
from hdps_duck.sample import Sample
from hdps_duck.simulation import Scenario, simulate
from hdps_duck.simulation.blocks import draw_blocks
from hdps_duck.simulation.people import People
from hdps_duck.simulation.plasmode.generator import Generator, Replicate
from hdps_duck.simulation.plasmode.outcomes import (
    BinaryGenerator,
    ContinuousGenerator,
    OutcomeGenerator,
    SurvivalGenerator,
)
from hdps_duck.simulation.population import OutcomeModel, population_of
from hdps_duck.study.analysis import Analysis
from hdps_duck.warehouse.build import build
from validation.plan import EVERY_CANDIDATE, Case, Method, Oracle

PEOPLE_FOR_EACH_PATIENT = 5
HISTORICAL_PATIENTS = 10_000
DAYS_BETWEEN_TIMES = 10
RIDGE = 200  # the penalty of the regressions on every recorded covariate


def analysis(method: Method) -> Analysis:
    """A method's settings. Candidates are found in the larger population, so `min_patients` grows with it."""
    return Analysis(min_patients=PEOPLE_FOR_EACH_PATIENT * Analysis().min_patients, **method.settings)


WHOLE_POOL = analysis(Method("", 0, EVERY_CANDIDATE))


def generators(case: Case, methods: list[Method]) -> dict[str, Generator]:
    """A generator for each outcome of the case."""
    analyses = [analysis(method) for method in methods]
    if any(method.oracle == "summary" for method in methods):
        analyses.append(WHOLE_POOL)
    data = simulate(patients=PEOPLE_FOR_EACH_PATIENT * case.patients, **case.scenario)
    study = data.study(outcomes={"binary": {"event": "binary"}}, resources={"threads": 1})
    if any(settings.balance_on == "risk" for settings in analyses):
        study["risk_score"] = {"historical": _earlier_users(data.scenario)}
    with TemporaryDirectory() as work, build(load_study(study), Path(work)) as warehouse:
        sample = detach(Run(warehouse).sample("new", "binary"), analyses)
    population, people = population_of(data.scenario), [block.people for block in draw_blocks(data.scenario)]
    score = np.concatenate([population.treatment.probabilities(part)[:, 1] for part in people])
    models = [model for model in population.outcomes if model.name in case.outcomes]
    return {model.name: Generator(sample, score, _true_model(model, people)) for model in models}


def _earlier_users(scenario: Scenario) -> dict[str, Any]:
    """A historical cohort of the comparator's users, with the same codes and the same outcome model."""
    years = {"first_entry": "2000-01-01", "last_entry": "2005-12-31", "last_day": "2006-12-31"}
    tables = simulate(scenario, patients=HISTORICAL_PATIENTS, seed=2, arms={"old": 1}, **years).tables
    dimensions = {name: tables[name] for name in ("dx", "rx", "lab")}
    return {"from": tables["cohort"], "dimensions": dimensions, "follow_up_days": 365}


def _true_model(model: OutcomeModel, people: list[People]) -> OutcomeGenerator:
    """The simulator's own outcome model, in the form in which a plasmode draws from it."""
    linear, effect = np.concatenate([model.baseline(part) for part in people]), model.effects[1]
    if model.kind == "binary":
        return BinaryGenerator(model.name, expit(np.array([linear, linear + effect])))
    if model.kind == "continuous":
        return ContinuousGenerator(model.name, linear, np.random.default_rng(0).normal(size=100_000), effect)
    observed = np.sort(np.concatenate([part.days_observed for part in people]))
    times: Floats = np.arange(0.0, observed[-1], DAYS_BETWEEN_TIMES) + DAYS_BETWEEN_TIMES
    uncensored = 1 - np.searchsorted(observed, times, side="right") / len(observed)
    return SurvivalGenerator(model.name, times, times, uncensored, None, linear, np.exp(effect))


class Oracles:
    """What no real study knows. Lending it to an analysis shows how much of the bias is due to its lack."""

    def __init__(self, generator: Generator) -> None:
        self.generator = generator

    def lend(self, oracle: Oracle | None, replicate: Replicate, seed: list[int]) -> Sample:
        """The replicate's sample, with what the oracle knows."""
        sample, rows = replicate.sample, replicate.rows
        if oracle is None:
            return sample
        if oracle == "second draw":  # the same patients and flags, ranked on other treatments and outcomes
            rng = np.random.default_rng([*seed, *oracle.encode()])
            treated = rng.random(len(rows)) < self.generator.score[rows]
            outcome = self.generator.outcome.draw(rows, treated, rng)
            return replace(
                sample, candidates=redraw(sample, np.arange(len(rows)), treated, outcome).candidates
            )
        known = logit(self.generator.score) if oracle == "true score" else self._summary
        return replace(sample, predefined=sample.predefined.assign(oracle=known[rows]))

    @cached_property
    def _summary(self) -> Floats:
        """The true log odds of treatment, as every candidate predicts them out of fold in the population."""
        population = self.generator.sample
        columns = recorded_columns(population, select(population, WHOLE_POOL))
        return cross_val_predict(Ridge(RIDGE, tol=1e-3), columns, logit(self.generator.score), cv=5)


def recorded_columns(sample: Sample, covariates: pd.DataFrame) -> csr_array:
    """The standardised predefined covariates beside the flags of these empirical ones."""
    design = build_design(sample, covariates)
    return hstack([csr_array(scale(design.predefined)), design.flags], format="csr", dtype=float)
