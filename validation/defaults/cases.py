"""The cases: one simulated population and its codes, under several models of treatment and outcome."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.sparse import csc_array, csr_array, hstack
from scipy.special import expit
from sklearn.linear_model import Ridge
from sklearn.preprocessing import scale

from hdps_duck import load_study
from hdps_duck.covariates.in_memory import MemoryCandidates, code_counts
from hdps_duck.numerics.arrays import Floats
from hdps_duck.simulation import simulate
from hdps_duck.simulation.blocks import draw_blocks
from hdps_duck.simulation.plasmode.generator import Generator
from hdps_duck.simulation.plasmode.outcomes import BinaryGenerator, OutcomeGenerator, SurvivalGenerator
from hdps_duck.simulation.population import population_of
from hdps_duck.study.analysis import Analysis
from hdps_duck.warehouse.build import build
from validation.plan import FRAILTY
from validation.population import RIDGE, recorded_columns

PEOPLE = 60_000
EFFECT = np.log(0.8)
SIZES = (300, 1000, 3000, 30_000)  # of the smaller arm
FIXED_K = (0, 5, 10, 25, 50, 100, 200, 500)


@dataclass(frozen=True)
class Case:
    """Every case runs default hdPS. `analyses` are the others, each as its changes to the defaults."""

    title: str
    analyses: dict[str, dict[str, Any]]
    replicates: tuple[int, ...]  # at each of the sizes
    target_share: float = 0.5
    risk: float = 0.15


EACH_K: dict[str, dict[str, Any]] = {f"k = {k}": {"k": k} for k in FIXED_K}
TRUNCATED = {"truncated": {"truncate_percentile": 70}}
CASES = {
    "frailty": Case("Hidden frailty", EACH_K | TRUNCATED, (200, 200, 200, 200)),
    "randomised": Case("Randomised", {"crude": {}, "k = 0": {"k": 0}}, (200, 200, 200, 30)),
    "curved": Case("Curved age", {"linear": {"numeric_terms": "linear"}}, (50, 50, 50, 10)),
    "independent": Case("Independent confounders", EACH_K | TRUNCATED, (200, 200, 200, 20)),
    "codes": Case("Confounding codes", EACH_K | TRUNCATED, (200, 200, 100, 10)),
    "rare": Case("Rare outcome", EACH_K, (200, 200, 200, 0), target_share=0.25, risk=0.04),
}


@dataclass(frozen=True)
class Truth:
    """What draws the replicates, each person's risk, and the part of it that recorded covariates explain."""

    generator: Generator
    risk: Floats
    recorded_risk: Floats


class Population:
    """People from the simulator, with the counts of their codes in memory."""

    def __init__(self, seed: int) -> None:
        data = simulate(patients=PEOPLE, **FRAILTY | {"instruments": 4, "seed": seed})
        self.seed = seed
        given = load_study(data.study(outcomes={"binary": {"event": "binary"}}, resources={"threads": 1}))
        self.study = given.model_copy(update={"analysis": Analysis()})
        with TemporaryDirectory() as work, build(self.study, Path(work)) as warehouse:
            sample = warehouse.sample("new", "binary")
            self.codes, self.counts = code_counts(sample)
        self.sample = replace(
            sample,
            candidates=MemoryCandidates.of_counts(self.codes, self.counts, sample.treated, sample.outcome),
        )
        source, people = population_of(data.scenario), [block.people for block in draw_blocks(data.scenario)]
        model = next(model for model in source.outcomes if model.name == "binary")
        self._treatment = np.concatenate([source.treatment.log_odds(part)[:, 1] for part in people])
        self._outcome = np.concatenate([model.baseline(part) for part in people])

    def truth(self, name: str, size: int) -> Truth:
        """A case among the first people of the population, who are fewer for a small study to save time."""
        case, random = CASES[name], np.random.default_rng(self.seed)
        people = int(np.clip(5 * size / case.target_share, 12_000, PEOPLE))
        codes, counts = _independent_codes(random) if name == "independent" else (self.codes, self.counts)
        treatment, linear = self._log_odds(name, counts, random)
        linear = _with_mean(linear, case.risk)
        risk = expit(linear)
        recorded = risk if name in ("independent", "curved") else self._explained(risk)
        rows = np.arange(people)
        treated, outcome = self.sample.treated[rows], self.sample.outcome.take(rows)
        sample = replace(
            self.sample,
            patients=self.sample.patients[:people],
            predefined=self.sample.predefined[:people],
            treated=treated,
            outcome=outcome,
            entries=self.sample.entries[:people],
            candidates=MemoryCandidates.of_counts(codes, counts[:people], treated, outcome),
        )
        score = expit(_with_mean(treatment, case.target_share))[rows]
        outcomes = _censored(linear[rows]) if name == "codes" else _binary(linear[rows])
        return Truth(Generator(sample, score, outcomes), risk[rows], recorded[rows])

    def _log_odds(self, name: str, counts: csc_array, random: np.random.Generator) -> tuple[Floats, Floats]:
        """A case's log odds of treatment and of the outcome, each up to a constant."""
        age = scale(self.sample.predefined["age"].to_numpy())
        if name == "randomised":
            return np.zeros(PEOPLE), self._outcome
        if name == "curved":
            return -0.5 * np.minimum(age**2, 4), age
        if name == "codes":
            treatment, outcome = _pulls(counts, 30, 0.7, random)
            return 0.3 * age + treatment, self._outcome + outcome
        if name == "independent":
            treatment, outcome = _pulls(counts, 60, 0.5, random)
            return 0.3 * age + treatment, 0.45 * age + outcome
        return self._treatment, self._outcome

    def _explained(self, risk: Floats) -> Floats:
        """The part of each person's risk that the recorded covariates predict."""
        return Ridge(RIDGE, tol=1e-3).fit(self._recorded, risk).predict(self._recorded)

    @cached_property
    def _recorded(self) -> csr_array:
        return recorded_columns(self.sample, self.sample.candidates.ranking(Analysis()))


def _independent_codes(random: np.random.Generator) -> tuple[pd.DataFrame, csc_array]:
    """600 codes in three dimensions, with prevalences of 1% to 30%. None says anything about another."""
    prevalences = np.geomspace(0.01, 0.3, 600)
    codes = pd.DataFrame({"dimension": np.resize(["dx", "rx", "lab"], 600), "code": np.arange(600)})
    return codes, hstack([csc_array(random.random((PEOPLE, 1)) < each) for each in prevalences], format="csc")


def _pulls(counts: csc_array, confounders: int, strongest: float, random: np.random.Generator) -> Floats:
    """What some common codes add to the log odds of treatment and of the outcome, shape (2, people).

    Half raise both and half lower both, so that all of them bias the estimate upwards.
    """
    has_code = counts > 0
    prevalence = has_code.mean(axis=0)
    common = np.flatnonzero((prevalence > 0.04) & (prevalence < 0.4))
    flags = has_code[:, random.choice(common, confounders, replace=False)]
    signs = np.resize([1, -1], confounders)
    return (flags @ (signs * random.uniform(0.1, strongest, (2, confounders))).T).T


def _with_mean(log_odds: Floats, mean: float) -> Floats:
    """The log odds, shifted so that the mean probability is `mean`."""
    return log_odds + brentq(lambda shift: expit(log_odds + shift).mean() - mean, -20, 20)


def _binary(linear: Floats) -> OutcomeGenerator:
    return BinaryGenerator("outcome", expit(np.array([linear, linear + EFFECT])))


def _censored(linear: Floats) -> OutcomeGenerator:
    """A constant hazard, and follow-up that ends evenly over two years."""
    days = np.arange(10.0, 731, 10)
    return SurvivalGenerator("outcome", days, days / 365, 1 - days / 730, None, linear, np.exp(EFFECT))
