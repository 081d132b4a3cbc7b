"""A scenario's population: the models from which every seed draws."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from hdps_duck.simulation.outcomes import OutcomeModel, outcome_models
from hdps_duck.simulation.people import People, draw_people
from hdps_duck.simulation.scenario import Scenario
from hdps_duck.simulation.treatment import TreatmentModel, treatment_model
from hdps_duck.simulation.vocabulary import Vocabulary, vocabularies

REFERENCE_SIZE = 40_000


@dataclass(frozen=True, eq=False)
class World:
    """What does not change with the seed or the number of patients."""

    scenario: Scenario  # with the default seed and number of patients
    reference: People  # a fixed sample, over which intercepts are calibrated and the truth is integrated
    treatment: TreatmentModel
    outcomes: tuple[OutcomeModel, ...]
    vocabularies: tuple[Vocabulary, ...]


def world_of(scenario: Scenario) -> World:
    return _world(scenario.model_dump_json(exclude={"seed", "patients"}))


@lru_cache(maxsize=8)
def _world(settings: str) -> World:
    scenario = Scenario.model_validate_json(settings)
    reference = draw_people(scenario, REFERENCE_SIZE, np.random.default_rng(0))
    return World(
        scenario,
        reference,
        treatment_model(scenario, reference),
        outcome_models(scenario, reference),
        vocabularies(scenario),
    )
