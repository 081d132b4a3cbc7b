"""The population of one case: simulated people with their codes, and the simulator's own true models.

Replicates draw from it as a plasmode does, so the records are simulated and counted only once.
"""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from scipy.special import expit

from hdps_duck import load_study
from hdps_duck.covariates.in_memory import detach
from hdps_duck.numerics.arrays import Floats
from hdps_duck.simulation import Scenario, simulate
from hdps_duck.simulation.blocks import draw_blocks
from hdps_duck.simulation.people import People
from hdps_duck.simulation.plasmode.generator import Generator
from hdps_duck.simulation.plasmode.outcomes import (
    BinaryGenerator,
    ContinuousGenerator,
    OutcomeGenerator,
    SurvivalGenerator,
)
from hdps_duck.simulation.population import OutcomeModel, population_of
from hdps_duck.study.analysis import Analysis
from hdps_duck.topics.risk_scores.tables import add_risk_scores
from hdps_duck.warehouse.build import build
from validation.plan import EVERY_CANDIDATE, Case, Method

PEOPLE_FOR_EACH_PATIENT = 5
HISTORICAL_PATIENTS = 10_000
DAYS_BETWEEN_TIMES = 10


def analysis(method: Method) -> Analysis:
    """Candidates are found once, in the population, so a code needs that many times more patients."""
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
        add_risk_scores(warehouse, Path(work))
        sample = detach(warehouse.sample("new", "binary"), analyses)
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
    linear, effect = np.concatenate([model.baseline(part) for part in people]), model.effects[1]
    if model.kind == "binary":
        return BinaryGenerator(model.name, expit(np.array([linear, linear + effect])))
    if model.kind == "continuous":
        return ContinuousGenerator(model.name, linear, np.random.default_rng(0).normal(size=100_000), effect)
    observed = np.sort(np.concatenate([part.days_observed for part in people]))
    times: Floats = np.arange(0.0, observed[-1], DAYS_BETWEEN_TIMES) + DAYS_BETWEEN_TIMES
    uncensored = 1 - np.searchsorted(observed, times, side="right") / len(observed)
    return SurvivalGenerator(model.name, times, times, uncensored, None, linear, np.exp(effect))
