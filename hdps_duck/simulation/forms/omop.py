"""The raw claims as an OMOP CDM 5.4, with the cohort table that ATLAS would write for them."""

from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hdps_duck.arrays import Ints
from hdps_duck.simulation.blocks import Block, dates
from hdps_duck.simulation.forms.cdm_tables import cdm_table
from hdps_duck.simulation.forms.claims import ClaimsForm
from hdps_duck.simulation.forms.cohort import Tables
from hdps_duck.simulation.forms.concepts import FEMALE, INPATIENT, MALE, OUTPATIENT, Concepts
from hdps_duck.simulation.records import Records
from hdps_duck.simulation.scenario import Scenario

CDM_5_4 = 756265
FIRST_OUTCOME_COHORT = 101  # the arms are cohorts 1, 2, and so on


class OmopForm(ClaimsForm):
    """Drugs are recorded as products, two to an ingredient. Each diagnosis has a visit of its own."""

    template = "omop.yml.j2"

    def __init__(self, scenario: Scenario) -> None:
        super().__init__(scenario)
        self.concepts, codes, labels = Concepts(), self.codes, self.labels
        self._concept_ids = {
            "dx": np.array([self.concepts.condition(code, labels["dx"]) for code in codes["dx"]]),
            "rx": np.array(
                [[self.concepts.product(c, labels["rx"], mg) for mg in (5, 10)] for c in codes["rx"]]
            ),
            "lab": np.array([self.concepts.measurement(code, labels["lab"]) for code in codes["lab"]]),
        }
        self._rows: Counter[str] = Counter()

    def code_list(self, dimension: str, code: str) -> str:
        if dimension == "rx":
            return f"in: drugs, codes: [{self.concepts.ingredient(code, self.labels['rx'])}]"
        return f"in: conditions, codes: [{self.concepts.condition(code, self.labels['dx'])}]"

    def lookups(self) -> Tables:
        return self.concepts.tables() | cdm_table(
            "cdm_source",
            cdm_source_name="Simulated claims",
            cdm_source_abbreviation="simulated",
            cdm_holder="hdps-duck",
            source_description="Every person, record and local concept is invented.",
            source_release_date=self.scenario.last_day,
            cdm_release_date=self.scenario.last_day,
            cdm_version="5.4",
            cdm_version_concept_id=CDM_5_4,
            vocabulary_version="invented",
        )

    def people(self, block: Block) -> Tables:
        raw = super().people(block)
        patients, periods, deaths = raw["patients"], raw["enrolment"], raw["deaths"]
        person = cdm_table(
            "person",
            person_id=patients["patient_id"],
            gender_concept_id=np.where(block.people.covariates["female"], FEMALE, MALE),
            year_of_birth=pc.year(patients["birth_date"]),
            month_of_birth=1,
            day_of_birth=1,
            race_concept_id=0,
            ethnicity_concept_id=0,
            gender_source_value=patients["sex"],
        )
        observation = cdm_table(
            "observation_period",
            observation_period_id=self._next_ids("observation_period", len(periods)),
            person_id=periods["patient_id"],
            observation_period_start_date=periods["start_date"],
            observation_period_end_date=periods["end_date"],
            period_type_concept_id=0,
        )
        death = cdm_table("death", person_id=deaths["patient_id"], death_date=deaths["death_date"])
        return {"cohort": raw["cohort"]} | person | observation | death | _atlas_cohorts(block)

    def events(self, dimension: str, records: Records) -> Tables:
        claims = super().events(dimension, records)[dimension]
        ids, concepts = self._next_ids(dimension, len(records)), self._concept_ids[dimension][records["code"]]
        rng = np.random.default_rng([self.scenario.seed, self._rows[dimension], *dimension.encode()])
        build = {"dx": _conditions, "rx": _drugs, "lab": _measurements}[dimension]
        return build(claims, ids, concepts, rng)

    def _next_ids(self, table: str, rows: int) -> Ints:
        self._rows[table] += rows
        return np.arange(self._rows[table] - rows, self._rows[table]) + 1


def _atlas_cohorts(block: Block) -> Tables:
    index = block.people.index_day
    parts = [np.array([block.arm + 1, block.numbers + 1, index, index + block.people.days_observed])]
    parts[0] = parts[0][:, block.in_cohort]
    for number, outcome in enumerate(block.outcomes, start=FIRST_OUTCOME_COHORT):
        day = index + np.asarray(outcome.time, np.int64)
        parts.append(
            np.array([np.full_like(day, number), block.numbers + 1, day, day])[:, outcome.values > 0]
        )
    cohort, subject, start, end = np.hstack(parts)
    return cdm_table(
        "cohort",
        cohort_definition_id=cohort,
        subject_id=subject,
        cohort_start_date=dates(start),
        cohort_end_date=dates(end),
    )


def _conditions(claims: pa.Table, ids: Ints, concepts: Ints, rng: np.random.Generator) -> Tables:
    return cdm_table(
        "condition_occurrence",
        condition_occurrence_id=ids,
        person_id=claims["patient_id"],
        condition_concept_id=concepts,
        condition_start_date=claims["event_date"],
        condition_type_concept_id=0,
        visit_occurrence_id=ids,
        condition_source_value=claims["code"],
    ) | cdm_table(
        "visit_occurrence",
        visit_occurrence_id=ids,
        person_id=claims["patient_id"],
        visit_concept_id=np.where(rng.random(len(ids)) < 0.15, INPATIENT, OUTPATIENT),
        visit_start_date=claims["event_date"],
        visit_end_date=claims["event_date"],
        visit_type_concept_id=0,
    )


def _drugs(claims: pa.Table, ids: Ints, products: Ints, rng: np.random.Generator) -> Tables:
    start, supply = claims["event_date"].cast(pa.int32()).to_numpy(), claims["days_supply"].to_numpy()
    return cdm_table(
        "drug_exposure",
        drug_exposure_id=ids,
        person_id=claims["patient_id"],
        drug_concept_id=np.where(rng.random(len(ids)) < 0.5, products[:, 0], products[:, 1]),
        drug_exposure_start_date=claims["event_date"],
        drug_exposure_end_date=dates(start + supply - 1),
        drug_type_concept_id=0,
        days_supply=supply,
        drug_source_value=claims["code"],
    )


def _measurements(claims: pa.Table, ids: Ints, concepts: Ints, rng: np.random.Generator) -> Tables:
    """The results are noise: only that a test was ordered says anything of the patient."""
    return cdm_table(
        "measurement",
        measurement_id=ids,
        person_id=claims["patient_id"],
        measurement_concept_id=concepts,
        measurement_date=claims["event_date"],
        measurement_type_concept_id=0,
        value_as_number=rng.normal(100, 15, len(ids)).round(1),
        range_low=80.0,
        range_high=120.0,
        measurement_source_value=claims["code"],
    )
