"""Who gets which treatment: a multinomial logit, so that any two arms follow a logistic model."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax

from hdps_duck.arrays import Floats, Ints
from hdps_duck.simulation.people import AGE, COVARIATES, YEAR, People
from hdps_duck.simulation.scenario import Scenario

# Log odds of each target arm against the comparator, for a standard deviation of frailty or of age.
FRAILTY_PULL = (0.5, -0.45, 0.45, 0.65, 0.35)
AGE_PULL = (0.15, -0.15, 0.2, 0.35, 0.15)
YEAR_PULL = (0.4, 0.0, 0.25, 0.0, 0.25)
INSTRUMENT_PULL = -2.0


@dataclass(frozen=True)
class TreatmentModel:
    """Log odds against the comparator. The last axis is the arm, the comparator first."""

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
    """Iterative proportional fitting of each arm's odds."""
    scale = np.ones_like(shares)
    for _ in range(200):
        fitted = scale * ((1 / (probabilities @ scale)) @ probabilities) / len(probabilities)
        scale *= shares / fitted
        if np.allclose(fitted, shares, rtol=1e-6, atol=0):
            break
    return np.log(scale / scale[0])
