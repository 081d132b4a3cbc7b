"""How outcomes arise: constant hazards, a logistic risk or a linear mean, each with a constant effect."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy.special import expit

from hdps_duck.arrays import Floats, Ints
from hdps_duck.sample import Outcome
from hdps_duck.simulation.people import AGE, COVARIATES, DEATH_RATE, LEAVING_RATE, YEAR, People
from hdps_duck.simulation.scenario import Scenario

Kind = Literal["survival", "binary", "continuous"]
CENSORING_RATE = DEATH_RATE + LEAVING_RATE
SUSCEPTIBILITY = 0.4


@dataclass(frozen=True)
class OutcomeModel:
    """One outcome's linear predictor: a log daily hazard, a log odds or a mean."""

    name: str
    kind: Kind
    control: bool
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
        _calibrated(_model(scenario, stem, kind, number), reference, scenario.risk)
        for stem, kind, count in families
        for number in range(1, count + 1)
    )


def _model(scenario: Scenario, stem: str, kind: Kind, number: int) -> OutcomeModel:
    rng = np.random.default_rng([number, *stem.encode()])
    covariates = rng.normal(0.1, 0.2, len(COVARIATES))
    covariates[-2:] /= 3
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
