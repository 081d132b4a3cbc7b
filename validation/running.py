"""Running the replicates of one case. Every method sees the same ones."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd

from hdps_duck.effects.adjust import adjust
from hdps_duck.effects.estimate import estimate
from hdps_duck.fit import Fit
from hdps_duck.pipeline.analysis import analyse
from hdps_duck.simulation.checkpoint import Checkpoint, Rows
from hdps_duck.simulation.plasmode.generator import Generator, Replicate
from hdps_duck.study.analysis import Analysis
from validation.plan import Case, Method
from validation.population import analysis, generators


def run_case(name: str, case: Case, methods: dict[str, Method], folder: Path) -> pd.DataFrame:
    """A row for each replicate, method, outcome and measure."""
    checkpoint = Checkpoint(folder / f"{name}-{joblib.hash((case, methods))}")
    numbers = range(1, case.effort * max(method.replicates for method in methods.values()) + 1)
    waiting = [number for number in numbers if checkpoint.load(number) is None]
    population = generators(case, list(map(analysis, methods.values()))) if waiting else {}
    for number in waiting:
        rows: Rows = []
        for outcome, generator in population.items():
            due = {
                key: method
                for key, method in methods.items()
                if number <= case.effort * method.replicates and outcome in method.outcomes
            }
            rng = np.random.default_rng([number, *name.encode()])
            found = _analyse(generator, generator.draw(case.patients, rng), due)
            rows += [{"case": name, "replicate": number, "outcome": outcome} | row for row in found]
        checkpoint.save(number, rows)
        if number % max(1, len(numbers) // 10) == 0:
            print(f"{case.title}: {number} of {len(numbers)}", flush=True)
    return pd.DataFrame([row for number in numbers for row in checkpoint.load(number) or ()])


def _analyse(
    generator: Generator, replicate: Replicate, methods: dict[str, Method]
) -> Iterator[dict[str, Any]]:
    fits: list[Fit] = []
    for name, method in methods.items():
        fits.append(analyse(replicate.sample, name, analysis(method), fits))
    chance = _chance_error(generator, replicate)
    for row in generator.judge(replicate, fits):
        yield row | {"chance": chance if row["measure"] == "risk_ratio" else np.nan}


def _chance_error(generator: Generator, replicate: Replicate) -> float:
    """The error in the log risk ratio of overlap weights from the true score: chance alone."""
    sample, settings = replicate.sample, Analysis(estimand="overlap")
    if sample.outcome.kind != "binary":
        return np.nan
    score = generator.score
    weights = adjust(score[replicate.rows], sample.treated, settings)
    found = {effect.measure: effect for effect in estimate(sample.outcome, sample.treated, weights, settings)}
    truth = generator.outcome.effects(score * (1 - score), 0.5, [])
    return float(np.log(found["risk_ratio"].estimate / truth["risk_ratio", None]))
