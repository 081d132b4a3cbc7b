"""Simulated people and records as tables: a ready cohort, or the raw claims that it is built from."""

from enum import IntEnum
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa

from hdps_duck.numerics.arrays import Bools, Ints
from hdps_duck.simulation.blocks import Block
from hdps_duck.simulation.codes import Records, as_records, chapter, draw_days, draw_records, study_drug
from hdps_duck.simulation.people import CONDITIONS, COVARIATES, MEDICINES
from hdps_duck.simulation.population import population_of
from hdps_duck.simulation.scenario import Scenario

Tables = dict[str, pa.Table]
DAYS_SUPPLY = 90
REFILL_CHANCE = 0.75


class CohortForm:
    """A ready cohort beside three dimensions. It turns blocks of people and chunks of records into tables."""

    template = "cohort.yml.j2"

    def __init__(self, scenario: Scenario) -> None:
        self.scenario = scenario
        self.population = population_of(scenario)
        self.codes = {v.name: v.spellings + v.instruments for v in self.population.vocabularies}
        self.labels = {v.name: dict(v.labels) for v in self.population.vocabularies}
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
        """The block's rows of the tables that describe people."""
        columns = {
            "patient_id": patient_ids(block.numbers, self.scenario),
            "index_date": dates(block.people.index_day),
            "treatment": pa.array(list(self.scenario.arms)).take(block.arm),
        }
        table = pa.table(columns | self._outcome_columns(block) | block.people.covariates)
        return {"cohort": table.filter(block.in_cohort)}

    def records(self, block: Block) -> dict[str, list[Records]]:
        """Each dimension's records. `person` is a row of the block."""
        drawn = {
            v.name: [draw_records(v, block.people, self.scenario.records, block.rng(v.name))]
            for v in self.population.vocabularies
        }
        drawn["rx"].append(self._study_drugs(block))
        return drawn

    def events(self, dimension: str, records: Records) -> Tables:
        """A chunk of one dimension's records, as rows of its table."""
        columns = {
            "patient_id": patient_ids(records["person"], self.scenario),
            "code": pa.array(self.codes[dimension]).take(pa.array(records["code"])),
            "event_date": dates(records["day"]),
        }
        return {dimension: pa.table(columns)}

    def eras(self, dimension: str, records: Records) -> Tables:
        """Any tables that are derived from all of some people's records of a dimension."""
        return {}

    def _outcome_columns(self, block: Block) -> dict[str, Any]:
        columns, step = {}, self.scenario.round_days
        for model, outcome in zip(self.population.outcomes, block.outcomes, strict=True):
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


class Outsider(IntEnum):
    """Why someone in the database is not in the cohort."""

    NEVER_TREATED = 0
    PREVALENT_USER = 1
    TWO_DRUGS_AT_ONCE = 2
    NOT_AN_OUTSIDER = 3


class ClaimsForm(CohortForm):
    """Patients, enrolment and deaths, with arms, outcomes and predefined covariates as coded records."""

    template = "claims.yml.j2"
    washout_days = 365
    # A marker is the code that records a predefined condition or medicine, within these days before entry.
    marker_days: ClassVar = {"dx": 365, "rx": 90}

    def __init__(self, scenario: Scenario) -> None:
        super().__init__(scenario)
        measured = COVARIATES[: scenario.covariates]
        self.outcome_codes = {model.name: f"290.{n}" for n, model in enumerate(self.population.outcomes)}
        self.markers = {
            "dx": {name: f"{900 + n}.0" for n, name in enumerate(CONDITIONS) if name in measured},
            "rx": {name: f"16.1.{n + 1}.1" for n, name in enumerate(MEDICINES) if name in measured},
        }
        self.first_outcome = self.add_codes("dx", _labels(self.outcome_codes))
        self.first_marker = {name: self.add_codes(name, _labels(m)) for name, m in self.markers.items()}

    def code_list(self, dimension: str, code: str) -> str:
        """The text between the braces of a study file's code list that holds this one code."""
        return f'in: {dimension}, codes: ["{code}"]'

    def people(self, block: Block) -> Tables:
        people, ids = block.people, patient_ids(block.numbers, self.scenario)
        # Everyone is born on 1 January, so that every way of counting age gives the same one.
        born = (people.covariates["year"] - people.covariates["age"] - 1970).astype("datetime64[Y]")
        patients = {
            "patient_id": ids,
            "birth_date": dates(born.astype("datetime64[D]").astype(np.int32)),
            "sex": pa.array(["M", "F"]).take(people.covariates["female"]),
        }
        deaths = pa.table({"patient_id": ids, "death_date": dates(people.index_day + people.days_observed)})
        person, start, end = _enrolment(block)
        enrolment = {"patient_id": ids.take(person), "start_date": dates(start), "end_date": dates(end)}
        raw = {"patients": pa.table(patients), "enrolment": pa.table(enrolment)}
        return super().people(block) | raw | {"deaths": deaths.filter(people.died)}

    def records(self, block: Block) -> dict[str, list[Records]]:
        drawn, index = super().records(block), block.people.index_day
        # A new-user design counts the index day as baseline and the ready cohort does not. That day's care is
        # therefore dated a day later here, so that both studies see the same covariates.
        for care, *_ in drawn.values():
            care["day"] += care["day"] == index[care["person"]]
        for position, outcome in enumerate(block.outcomes):
            person, days = np.flatnonzero(outcome.values), index + np.asarray(outcome.time, np.int64)
            drawn["dx"].append(as_records(person, self.first_outcome + position, days[person]))
        rng = block.rng("markers")
        for dimension, markers in self.markers.items():
            for position, name in enumerate(markers, start=self.first_marker[dimension]):
                person = np.flatnonzero(block.people.covariates[name])
                days = draw_days(index - self.marker_days[dimension], index - 1, person, rng)
                drawn[dimension].append(as_records(person, position, days))
        drawn["rx"] += self._outsiders_drugs(block)
        return drawn

    def events(self, dimension: str, records: Records) -> Tables:
        table = super().events(dimension, records)[dimension]
        if dimension == "rx":
            table = table.append_column("days_supply", pa.array(self.days_supply(records)))
        return {dimension: table}

    def days_supply(self, records: Records) -> Ints:
        """The days that each prescription covers, which are more for a study drug than for any other."""
        arm = records["code"] - self.first_study_drug
        return np.where((arm >= 0) & (arm < len(self.scenario.arms)), DAYS_SUPPLY, 28).astype(np.int32)

    def _outsiders_drugs(self, block: Block) -> list[Records]:
        """Study drugs for people whom the design must leave out."""
        people, arms = block.people, len(self.scenario.arms)
        reasons = block.rng("outsiders").choice(
            3, len(people), p=[0.5, 0.4, 0.1] if arms > 1 else [0.5, 0.5, 0]
        )
        reasons[block.in_cohort] = Outsider.NOT_AN_OUTSIDER

        def dispense(chosen: Bools, arm: Ints, day: Ints) -> Records:
            return as_records(np.flatnonzero(chosen), self.first_study_drug + arm[chosen], day[chosen])

        prevalent, both = reasons == Outsider.PREVALENT_USER, reasons == Outsider.TWO_DRUGS_AT_ONCE
        return [
            dispense(prevalent, block.arm, people.index_day - people.days_enrolled + self.washout_days // 6),
            dispense(both, block.arm, people.index_day),
            dispense(both, (block.arm + 1) % arms, people.index_day),
        ]


def _labels(codes: dict[str, str]) -> dict[str, str]:
    return {code: name.replace("_", " ").capitalize() for name, code in codes.items()}


def _enrolment(block: Block) -> tuple[Ints, Ints, Ints]:
    """The person, first day and last day of each period of enrolment.

    As in real data, some people have two adjacent periods, and some periods run past death.
    """
    people, rng = block.people, block.rng("enrolment")
    everyone = np.arange(len(people))
    start = people.index_day - people.days_enrolled
    overrun = people.died * rng.integers(0, 60, len(people))
    end = people.index_day + np.minimum(people.days_observed + overrun, people.days_to_end)
    renewed = everyone[rng.random(len(people)) < 0.2]
    renewal = draw_days(start + 1, end, renewed, rng)
    first_end = end.copy()
    first_end[renewed] = renewal - 1
    return np.r_[everyone, renewed], np.r_[start, renewal], np.r_[first_end, end[renewed]]


def patient_ids(numbers: Ints, scenario: Scenario) -> pa.Array:
    """The ids of people who are numbered from 0: integers, or 32 hexadecimal digits."""
    ids = numbers.astype(np.int64) + 1
    # Multiplying by an odd number, modulo a power of 2, scrambles the ids and keeps them distinct.
    odd = np.array([0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F], np.uint64)
    if scenario.integer_ids != "consecutive":
        signed = (ids.astype(np.uint64) * odd[0]).view(np.int64)
        return pa.array(signed if scenario.integer_ids == "signed" else signed % 2**31)
    if not scenario.text_ids:
        return pa.array(ids)
    digits = (ids.astype(np.uint64)[:, None] * odd).astype(">u8").tobytes().hex().encode()
    return pa.Array.from_buffers(pa.binary(32), len(ids), [None, pa.py_buffer(digits)]).cast(pa.string())


def dates(days: Ints) -> pa.Array:
    """Days since 1970-01-01 as dates."""
    return pa.array(days.astype(np.int32), pa.date32())
