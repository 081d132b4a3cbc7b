"""The database is drawn a block of people at a time, so that memory does not grow with its size."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from hdps_duck.numerics.arrays import Bools, Ints
from hdps_duck.sample import Outcome
from hdps_duck.simulation.people import People, draw_people
from hdps_duck.simulation.population import world_of
from hdps_duck.simulation.scenario import Scenario

RECORDS_IN_A_BLOCK = 2_000_000
MOST_PEOPLE_IN_A_BLOCK = 50_000


@dataclass(frozen=True)
class Block:
    """Consecutive people of the database. Those outside the cohort start no study drug."""

    seed: int
    first: int  # how many people come before
    people: People
    in_cohort: Bools
    arm: Ints  # positions in the scenario's arms
    outcomes: tuple[Outcome, ...]

    @property
    def numbers(self) -> Ints:
        return self.first + np.arange(len(self.people))

    def rng(self, purpose: str) -> np.random.Generator:
        return _stream(self.seed, self.first, purpose)


def draw_blocks(scenario: Scenario) -> Iterator[Block]:
    world = world_of(scenario)
    size = min(int(RECORDS_IN_A_BLOCK / scenario.records), MOST_PEOPLE_IN_A_BLOCK)
    for first in range(0, scenario.people, size):
        n = min(size, scenario.people - first)
        people = draw_people(scenario, n, _stream(scenario.seed, first, "people"))
        arm = world.treatment.draw(people, _stream(scenario.seed, first, "treatment"))
        outcomes = [m.draw(people, arm, _stream(scenario.seed, first, m.name)) for m in world.outcomes]
        members_so_far = np.arange(first, first + n + 1) * scenario.patients // scenario.people
        yield Block(scenario.seed, first, people, np.diff(members_so_far) > 0, arm, tuple(outcomes))


def _stream(seed: int, first: int, purpose: str) -> np.random.Generator:
    """Each purpose has its own random numbers, so that changing one part leaves the others as they were."""
    return np.random.default_rng([seed, first, *purpose.encode()])


def patient_ids(numbers: Ints, text: bool) -> pa.Array:
    """Ids from 1, or 32 hexadecimal digits in no order. Multiplying by an odd number keeps them distinct."""
    ids = numbers.astype(np.int64) + 1
    if not text:
        return pa.array(ids)
    odd = np.array([0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F], np.uint64)
    digits = (ids.astype(np.uint64)[:, None] * odd).astype(">u8").tobytes().hex().encode()
    return pa.Array.from_buffers(pa.binary(32), len(ids), [None, pa.py_buffer(digits)]).cast(pa.string())


def dates(days: Ints) -> pa.Array:
    return pa.array(days.astype(np.int32), pa.date32())
