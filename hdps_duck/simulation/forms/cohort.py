"""A ready cohort beside three dimensions. The other forms start from this one."""

from typing import Any

import numpy as np
import pyarrow as pa

from hdps_duck.simulation.blocks import Block, dates, patient_ids
from hdps_duck.simulation.records import Records, as_records, draw_records
from hdps_duck.simulation.scenario import Scenario
from hdps_duck.simulation.vocabulary import chapter, study_drug
from hdps_duck.simulation.world import world_of

Tables = dict[str, pa.Table]
DAYS_SUPPLY = 90
REFILL_CHANCE = 0.75


class CohortForm:
    """Turns blocks of people and chunks of records into tables."""

    template = "cohort.yml.j2"

    def __init__(self, scenario: Scenario) -> None:
        self.scenario = scenario
        self.world = world_of(scenario)
        self.codes = {v.name: v.spellings + v.instruments for v in self.world.vocabularies}
        self.labels = {v.name: dict(v.labels) for v in self.world.vocabularies}
        self.study_drugs = {arm: study_drug(position) for position, arm in enumerate(scenario.arms)}
        self.first_study_drug = self.add_codes("rx", {code: arm for arm, code in self.study_drugs.items()})

    def add_codes(self, dimension: str, labels: dict[str, str]) -> int:
        """Extend a dimension, and return the position of the first new code."""
        self.codes[dimension] += labels
        self.labels[dimension] |= labels
        return len(self.codes[dimension]) - len(labels)

    def lookups(self) -> Tables:
        """The tables that do not depend on the people."""
        return {
            f"{name}_labels": pa.table(
                {
                    "code": list(labels),
                    "label": list(labels.values()),
                    "chapter": [chapter(name, code) for code in labels],
                }
            )
            for name, labels in self.labels.items()
        }

    def people(self, block: Block) -> Tables:
        columns = {
            "patient_id": patient_ids(block.numbers, self.scenario.text_ids),
            "index_date": dates(block.people.index_day),
            "treatment": pa.array(list(self.scenario.arms)).take(block.arm),
        }
        table = pa.table(columns | self._outcome_columns(block) | block.people.covariates)
        return {"cohort": table.filter(block.in_cohort)}

    def records(self, block: Block) -> dict[str, list[Records]]:
        """Each dimension's records. `person` is a row of the block."""
        drawn = {
            v.name: [draw_records(v, block.people, self.scenario.records, block.rng(v.name))]
            for v in self.world.vocabularies
        }
        drawn["rx"].append(self._study_drugs(block))
        return drawn

    def events(self, dimension: str, records: Records) -> Tables:
        columns = {
            "patient_id": patient_ids(records["person"], self.scenario.text_ids),
            "code": pa.array(self.codes[dimension]).take(pa.array(records["code"])),
            "event_date": dates(records["day"]),
        }
        return {dimension: pa.table(columns)}

    def _outcome_columns(self, block: Block) -> dict[str, Any]:
        columns, step = {}, self.scenario.round_days
        for model, outcome in zip(self.world.outcomes, block.outcomes, strict=True):
            columns[model.name] = outcome.values.astype(float if model.kind == "continuous" else np.int32)
            if outcome.time is not None:
                columns[model.time_column] = (np.ceil(outcome.time / step) * step).astype(np.int32)
            if outcome.competing is not None and self.scenario.competing:
                columns[model.competing_column] = outcome.competing.astype(np.int32)
        return columns

    def _study_drugs(self, block: Block) -> Records:
        """A first supply on the index date, then refills as each runs out, until the patient stops."""
        people = block.people
        fills = block.rng("refills").geometric(1 - REFILL_CHANCE, len(people))
        fills = np.minimum(fills, people.days_observed // DAYS_SUPPLY + 1) * block.in_cohort
        person = np.repeat(np.arange(len(people)), fills)
        earlier_fills = np.arange(len(person)) - (fills.cumsum() - fills)[person]
        days = people.index_day[person] + DAYS_SUPPLY * earlier_fills
        return as_records(person, self.first_study_drug + block.arm[person], days)
