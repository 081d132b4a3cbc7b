"""Simulating a database of any size in bounded memory.

People are drawn a block at a time. Their records are then put in date order on disk, as a hospital's
extracts are, and read back in chunks.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hdps_duck.numerics.arrays import Bools, Ints
from hdps_duck.sample import Outcome
from hdps_duck.simulation.codes import RECORD, Records
from hdps_duck.simulation.people import People, draw_people
from hdps_duck.simulation.population import population_of
from hdps_duck.simulation.scenario import Scenario

RECORDS_IN_A_BLOCK = 2_000_000
MOST_PEOPLE_IN_A_BLOCK = 50_000
RECORDS_IN_A_CHUNK = 2_000_000


@dataclass(frozen=True)
class Block:
    """Consecutive people of the database. Those outside the cohort start no study drug."""

    seed: int
    first: int  # the number of people in earlier blocks
    people: People
    in_cohort: Bools
    arm: Ints  # each person's arm, as its position in the scenario
    outcomes: tuple[Outcome, ...]

    @property
    def numbers(self) -> Ints:
        """Each person's position in the whole database, from 0."""
        return self.first + np.arange(len(self.people))

    def rng(self, purpose: str) -> np.random.Generator:
        return _random_stream(self.seed, self.first, purpose)


def draw_blocks(scenario: Scenario) -> Iterator[Block]:
    """Everyone's traits, treatment and outcomes. The cohort's members are spread evenly among the people."""
    population = population_of(scenario)
    size = min(int(RECORDS_IN_A_BLOCK / scenario.records), MOST_PEOPLE_IN_A_BLOCK)
    for first in range(0, scenario.people, size):
        n = min(size, scenario.people - first)
        people = draw_people(scenario, n, _random_stream(scenario.seed, first, "people"))
        arm = population.treatment.draw(people, _random_stream(scenario.seed, first, "treatment"))
        outcomes = [
            m.draw(people, arm, _random_stream(scenario.seed, first, m.name)) for m in population.outcomes
        ]
        members_so_far = np.arange(first, first + n + 1) * scenario.patients // scenario.people
        yield Block(scenario.seed, first, people, np.diff(members_so_far) > 0, arm, tuple(outcomes))


def _random_stream(seed: int, first: int, purpose: str) -> np.random.Generator:
    """Each purpose has its own random numbers, so that changing one part leaves the others as they were."""
    return np.random.default_rng([seed, first, *purpose.encode()])


class DateOrder:
    """A bucket sort: records go to one file for each span of days, and each file is sorted alone."""

    def __init__(self, folder: Path, days_in_a_span: int) -> None:
        folder.mkdir()
        self.folder = folder
        self.days_in_a_span = days_in_a_span

    def add(self, records: Records) -> None:
        records = _by_date(records)
        spans = records["day"] // self.days_in_a_span
        for part in np.split(records, np.flatnonzero(np.diff(spans)) + 1) if len(records) else ():
            with (self.folder / str(part["day"][0] // self.days_in_a_span)).open("ab") as file:
                part.tofile(file)

    def chunks(self) -> Iterator[Records]:
        """All records by date, and within a date in the order added. With none, there is one empty chunk."""
        parts = [np.empty(0, RECORD)]
        for path in sorted(self.folder.iterdir(), key=lambda path: int(path.name)):
            if sum(map(len, parts)) >= RECORDS_IN_A_CHUNK:
                yield np.concatenate(parts)
                parts = []
            parts.append(_by_date(np.fromfile(path, RECORD)))
            path.unlink()
        yield np.concatenate(parts)


def _by_date(records: Records) -> Records:
    # NumPy sorts 16-bit numbers by radix, which is faster. No scenario spans more than 65,535 days.
    days = records["day"]
    return records.take(np.argsort((days - days.min(initial=2**30)).astype(np.uint16), kind="stable"))
