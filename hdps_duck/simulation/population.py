"""A scenario's population: the models of treatment and outcome from which every seed draws."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal

import numpy as np
from scipy.special import expit, softmax

from hdps_duck.numerics.arrays import Floats, Ints
from hdps_duck.sample import Outcome
from hdps_duck.simulation.codes import Vocabulary, vocabularies
from hdps_duck.simulation.people import AGE, COVARIATES, DEATH_RATE, LEAVING_RATE, YEAR, People, draw_people
from hdps_duck.simulation.scenario import Scenario

REFERENCE_SIZE = 40_000

# Log odds of each target arm against the comparator, for a standard deviation of frailty or of age, and
# for four calendar years. With more than five target arms the values repeat.
FRAILTY_PULL = (0.5, -0.45, 0.45, 0.65, 0.35)
AGE_PULL = (0.15, -0.15, 0.2, 0.35, 0.15)
YEAR_PULL = (0.4, 0.0, 0.25, 0.0, 0.25)
INSTRUMENT_PULL = -2.0  # each instrument favours the comparator

Kind = Literal["survival", "binary", "continuous"]
CENSORING_RATE = DEATH_RATE + LEAVING_RATE
SUSCEPTIBILITY = 0.4  # its coefficient in every outcome's linear predictor


@dataclass(frozen=True, eq=False)
class Population:
    """The part of a scenario that does not change with the seed or the number of patients."""

    scenario: Scenario  # with the default seed and number of patients
    reference: People  # a fixed sample, over which intercepts are calibrated and the truth is integrated
    treatment: TreatmentModel
    outcomes: tuple[OutcomeModel, ...]
    vocabularies: tuple[Vocabulary, ...]


def population_of(scenario: Scenario) -> Population:
    return _population(scenario.model_dump_json(exclude={"seed", "patients"}))


@lru_cache(maxsize=8)
def _population(settings: str) -> Population:
    """The settings are JSON, because the cache needs a key that can be hashed."""
    scenario = Scenario.model_validate_json(settings)
    reference = draw_people(scenario, REFERENCE_SIZE, np.random.default_rng(0))
    return Population(
        scenario,
        reference,
        treatment_model(scenario, reference),
        outcome_models(scenario, reference),
        vocabularies(scenario),
    )


@dataclass(frozen=True)
class TreatmentModel:
    """Who gets which treatment: a multinomial logit, so that any two arms follow a logistic model.

    The coefficients are log odds against the comparator. Their last axis is the arm, the comparator first.
    """

    intercepts: Floats
    covariates: Floats  # (p, arms)
    frailty: Floats

    def log_odds(self, people: People) -> Floats:
        odds = self.intercepts + people.scaled @ self.covariates + np.outer(people.frailty, self.frailty)
        odds[:, 1:] += INSTRUMENT_PULL * people.instruments.sum(axis=1, keepdims=True)
        return odds

    def probabilities(self, people: People) -> Floats:
        return softmax(self.log_odds(people), axis=1)

    def draw(self, people: People, rng: np.random.Generator) -> Ints:
        """Each person's arm, as its position in the scenario."""
        limits = self.probabilities(people).cumsum(axis=1)[:, :-1]
        return (rng.random((len(people), 1)) > limits).sum(axis=1)


def treatment_model(scenario: Scenario, reference: People) -> TreatmentModel:
    """The model under which the arms have the scenario's shares of the reference population."""
    targets = len(scenario.targets)
    pulls = np.random.default_rng(0).normal(0, 0.3, (targets, len(COVARIATES))).T
    pulls[-2:] /= 3  # blood pressures vary more than flags do
    pulls[AGE], pulls[YEAR] = np.resize(AGE_PULL, targets), np.resize(YEAR_PULL, targets)
    model = TreatmentModel(
        intercepts=np.zeros(targets + 1),
        covariates=scenario.separation * np.pad(pulls[: scenario.covariates], ((0, 0), (1, 0))),
        frailty=scenario.frailty * np.pad(np.resize(FRAILTY_PULL, targets), (1, 0)),
    )
    shares = np.array(list(scenario.arms.values())) / sum(scenario.arms.values())
    return replace(model, intercepts=_intercepts(model.probabilities(reference), shares))


def _intercepts(probabilities: Floats, shares: Floats) -> Floats:
    """The intercepts that give the arms these shares, by iterative proportional fitting."""
    scale = np.ones_like(shares)
    for _ in range(200):
        fitted = scale * ((1 / (probabilities @ scale)) @ probabilities) / len(probabilities)
        scale *= shares / fitted
        if np.allclose(fitted, shares, rtol=1e-6, atol=0):
            break
    return np.log(scale / scale[0])


@dataclass(frozen=True)
class OutcomeModel:
    """How one outcome arises. Its linear predictor is a constant log daily hazard, a log odds or a mean."""

    name: str
    kind: Kind
    control: bool  # whether it is a negative control, which no arm affects
    intercept: float
    covariates: Floats  # (p,)
    frailty: float
    effects: Floats  # (arms,), 0 for the comparator

    @property
    def time_column(self) -> str:
        return "followup_days" if self.name == "outcome" else f"{self.name}_days"

    @property
    def competing_column(self) -> str:
        return "died" if self.name == "outcome" else f"{self.name}_died"

    def baseline(self, people: People) -> Floats:
        """The linear predictor under the comparator."""
        hidden = self.frailty * people.frailty + SUSCEPTIBILITY * people.susceptibility
        return self.intercept + people.scaled @ self.covariates + hidden

    def draw(self, people: People, arm: Ints, rng: np.random.Generator) -> Outcome:
        linear = self.baseline(people) + self.effects[arm]
        if self.kind == "continuous":
            return Outcome(self.name, self.kind, np.round(linear + rng.standard_normal(len(people)), 3))
        if self.kind == "binary":
            return Outcome(self.name, self.kind, (rng.random(len(people)) < expit(linear)).astype(float))
        onset = np.ceil(rng.exponential(np.exp(-linear)))
        event = onset <= people.days_observed
        days = np.minimum(onset, people.days_observed)
        return Outcome(self.name, self.kind, event.astype(float), days, people.died & ~event)


def outcome_models(scenario: Scenario, reference: People) -> tuple[OutcomeModel, ...]:
    """Every outcome of the scenario. Asking for more of one kind leaves the others as they were."""
    families: list[tuple[str, Kind, int]] = [
        ("outcome", "survival", scenario.outcomes),
        ("binary", "binary", scenario.binary_outcomes),
        ("value", "continuous", scenario.continuous_outcomes),
        ("control", "survival", scenario.negative_controls),
    ]
    return tuple(
        _calibrated(_outcome_model(scenario, stem, kind, number), reference, scenario.risk)
        for stem, kind, count in families
        for number in range(1, count + 1)
    )


def _outcome_model(scenario: Scenario, stem: str, kind: Kind, number: int) -> OutcomeModel:
    """A model without its intercept. Its coefficients are random, and fixed by its name."""
    rng = np.random.default_rng([number, *stem.encode()])
    covariates = rng.normal(0.1, 0.2, len(COVARIATES))
    covariates[-2:] /= 3  # blood pressures vary more than flags do
    covariates[AGE], covariates[YEAR] = 0.45, 0.0
    control = stem == "control"
    effects = np.pad(np.log(np.resize(scenario.effects, len(scenario.targets))), (1, 0))
    name = stem if number == 1 and not control else f"{stem}_{number}"
    return OutcomeModel(
        name=scenario.outcome_name if name == "outcome" else name,
        kind=kind,
        control=control,
        intercept=0.0,
        covariates=covariates[: scenario.covariates],
        frailty=0.7 if number == 1 else rng.uniform(0.3, 0.9),
        effects=np.zeros_like(effects) if control else effects,
    )


def event_probability(hazard: Floats, days: Floats | Ints) -> Floats:
    """The chance that an event is observed within `days`, before death or leaving."""
    total = hazard + CENSORING_RATE
    return hazard / total * -np.expm1(-total * days)


def _calibrated(model: OutcomeModel, reference: People, risk: float) -> OutcomeModel:
    """The model with the intercept that gives `risk` under the comparator."""
    if model.kind == "continuous":
        return model
    linear = model.baseline(reference)
    intercept = np.log(risk if model.kind == "binary" else risk / reference.days_to_end.mean())
    for _ in range(100):
        if model.kind == "binary":
            risks = expit(linear + intercept)
        else:
            risks = event_probability(np.exp(linear + intercept), reference.days_to_end)
        step = np.log(risk / risks.mean())
        intercept += step
        if abs(step) < 1e-4:
            break
    return replace(model, intercept=float(intercept))
