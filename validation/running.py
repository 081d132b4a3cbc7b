"""Running the replicates of one case. Every method sees the same ones."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd

from hdps_duck.methods.effects import estimate
from hdps_duck.methods.method import adjust
from hdps_duck.methods.sharing import shared_scores
from hdps_duck.pipeline.analysis import analyse
from hdps_duck.pipeline.bootstrap import bootstrapped
from hdps_duck.simulation.plasmode.generator import Generator, Replicate
from hdps_duck.simulation.plasmode.replicates import Checkpoint
from hdps_duck.study.analysis import Analysis
from validation.plan import Case, Method
from validation.population import Oracles, analysis, generators


def run_case(
    name: str, case: Case, methods: dict[str, Method], folder: Path, skip: Collection[tuple[str, int]] = ()
) -> pd.DataFrame:
    """A row for each replicate, method, outcome and measure. `skip` has pairs of method and replicate."""
    checkpoints = {
        key: Checkpoint(folder / key / f"{name}-{joblib.hash((case, replace(method, replicates=0)))}")
        for key, method in methods.items()
    }
    wanted = [
        (key, number)
        for key, method in methods.items()
        for number in range(1, case.effort * method.replicates + 1)
        if (key, number) not in skip
    ]
    waiting: dict[tuple[int, int], dict[str, Method]] = {}
    for key, number in wanted:
        if checkpoints[key].load(number) is None:
            waiting.setdefault((number, methods[key].patients or case.patients), {})[key] = methods[key]
    made = generators(case, list(methods.values())) if waiting else {}
    population = {outcome: Oracles(generator) for outcome, generator in made.items()}
    for count, ((number, patients), due) in enumerate(sorted(waiting.items()), 1):
        rows = list(_replicate(name, number, patients, population, due))
        for key in due:
            checkpoints[key].save(number, [row for row in rows if row["analysis"] == key])
        if count % max(1, len(waiting) // 10) == 0:
            print(f"{case.title}: {count} of {len(waiting)}", flush=True)
    return pd.DataFrame([row for key, number in wanted for row in checkpoints[key].load(number) or ()])


def _replicate(
    name: str, number: int, patients: int, population: dict[str, Oracles], methods: dict[str, Method]
) -> Iterator[dict[str, Any]]:
    seed = [number, *name.encode()]
    for outcome, oracles in population.items():
        if due := {key: method for key, method in methods.items() if outcome in method.outcomes}:
            for row in _analyse(oracles, patients, seed, due):
                yield {"case": name, "replicate": number, "outcome": outcome} | row


def _analyse(
    oracles: Oracles, patients: int, seed: list[int], methods: dict[str, Method]
) -> Iterator[dict[str, Any]]:
    generator = oracles.generator
    replicate = generator.draw(patients, np.random.default_rng(seed))
    chance = _chance_error(generator, replicate)
    for oracle in dict.fromkeys(method.oracle for method in methods.values()):
        sample = oracles.lend(oracle, replicate, seed)
        with shared_scores():
            fits = [
                bootstrapped(sample, analyse(sample, name, analysis(method)))
                for name, method in methods.items()
                if method.oracle == oracle
            ]
        for row in generator.judge(replicate, fits):
            yield row | {"chance": chance if row["measure"] == "risk_ratio" else np.nan}


def _chance_error(generator: Generator, replicate: Replicate) -> float:
    """The error of the log risk ratio under the true score's overlap weights, which is chance alone."""
    sample, settings = replicate.sample, Analysis(estimand="overlap")
    if sample.outcome.kind != "binary":
        return np.nan
    score = generator.score
    weights = adjust(score[replicate.rows], sample.treated, settings)
    found = {effect.measure: effect for effect in estimate(sample.outcome, sample.treated, weights, settings)}
    truth = generator.outcome.effects(score * (1 - score), 0.5, [])
    return float(np.log(found["risk_ratio"].estimate / truth["risk_ratio", None]))
