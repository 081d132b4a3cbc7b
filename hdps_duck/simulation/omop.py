"""Simulated claims as an OMOP CDM 5.4, with a small invented vocabulary."""

from collections import Counter
from datetime import date
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hdps_duck.numerics.arrays import Ints
from hdps_duck.simulation.blocks import Block
from hdps_duck.simulation.claims import ClaimsForm, Tables, dates
from hdps_duck.simulation.codes import Records
from hdps_duck.simulation.scenario import Scenario

CDM_5_4 = 756265  # the concept of that version
FIRST_OUTCOME_COHORT = 101  # the arms are cohorts 1, 2, and so on

FIRST_LOCAL_ID = 2_000_000_001  # OMOP leaves ids above two billion to local use
MALE, FEMALE, INPATIENT, OUTPATIENT = 8507, 8532, 9201, 9202
PERSISTENCE_DAYS = 30  # the longest gap within an era, as in OHDSI's own scripts

# The columns of each table that the simulator writes, in the CDM's order.
COLUMNS = {
    "person": """person_id gender_concept_id year_of_birth month_of_birth day_of_birth birth_datetime
        race_concept_id ethnicity_concept_id location_id provider_id care_site_id person_source_value
        gender_source_value gender_source_concept_id race_source_value race_source_concept_id
        ethnicity_source_value ethnicity_source_concept_id""",
    "observation_period": """observation_period_id person_id observation_period_start_date
        observation_period_end_date period_type_concept_id""",
    "death": """person_id death_date death_datetime death_type_concept_id cause_concept_id cause_source_value
        cause_source_concept_id""",
    "visit_occurrence": """visit_occurrence_id person_id visit_concept_id visit_start_date
        visit_start_datetime visit_end_date visit_end_datetime visit_type_concept_id provider_id care_site_id
        visit_source_value visit_source_concept_id admitted_from_concept_id admitted_from_source_value
        discharged_to_concept_id discharged_to_source_value preceding_visit_occurrence_id""",
    "condition_occurrence": """condition_occurrence_id person_id condition_concept_id condition_start_date
        condition_start_datetime condition_end_date condition_end_datetime condition_type_concept_id
        condition_status_concept_id stop_reason provider_id visit_occurrence_id visit_detail_id
        condition_source_value condition_source_concept_id condition_status_source_value""",
    "drug_exposure": """drug_exposure_id person_id drug_concept_id drug_exposure_start_date
        drug_exposure_start_datetime drug_exposure_end_date drug_exposure_end_datetime verbatim_end_date
        drug_type_concept_id stop_reason refills quantity days_supply sig route_concept_id lot_number
        provider_id visit_occurrence_id visit_detail_id drug_source_value drug_source_concept_id
        route_source_value dose_unit_source_value""",
    "measurement": """measurement_id person_id measurement_concept_id measurement_date measurement_datetime
        measurement_time measurement_type_concept_id operator_concept_id value_as_number value_as_concept_id
        unit_concept_id range_low range_high provider_id visit_occurrence_id visit_detail_id
        measurement_source_value measurement_source_concept_id unit_source_value unit_source_concept_id
        value_source_value measurement_event_id meas_event_field_concept_id""",
    "condition_era": """condition_era_id person_id condition_concept_id condition_era_start_date
        condition_era_end_date condition_occurrence_count""",
    "drug_era": """drug_era_id person_id drug_concept_id drug_era_start_date drug_era_end_date
        drug_exposure_count gap_days""",
    "cohort": "cohort_definition_id subject_id cohort_start_date cohort_end_date",
    "concept": """concept_id concept_name domain_id vocabulary_id concept_class_id standard_concept
        concept_code valid_start_date valid_end_date invalid_reason""",
    "concept_ancestor": """ancestor_concept_id descendant_concept_id min_levels_of_separation
        max_levels_of_separation""",
    "cdm_source": """cdm_source_name cdm_source_abbreviation cdm_holder source_description
        source_documentation_reference cdm_etl_reference source_release_date cdm_release_date cdm_version
        cdm_version_concept_id vocabulary_version""",
}
# The type of a column that is left empty, by how its name ends. Any other is text.
EMPTY_TYPES = {
    "_id": pa.int64(),
    "_date": pa.date32(),
    "_datetime": pa.timestamp("us"),
    "refills": pa.int32(),
    "quantity": pa.float64(),
}


class OmopForm(ClaimsForm):
    """The raw claims as CDM tables.

    Drugs are recorded as products, two to an ingredient. Each diagnosis has a visit of its own.
    """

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
        self.concepts.name_source_codes()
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

    def eras(self, dimension: str, records: Records) -> Tables:
        """The eras of each condition and each ingredient."""
        if dimension == "lab":
            return {}
        records = records[np.lexsort((records["day"], records["code"], records["person"]))]
        start = records["day"].astype(np.int64)
        if dimension == "dx":
            name, concepts, end = "condition", self._concept_ids["dx"], start + 1
        else:
            name, end = "drug", start + self.days_supply(records) - 1
            concepts = np.array(
                [self.concepts.ingredient(code, self.labels["rx"]) for code in self.codes["rx"]]
            )
        # A code always has the same supply, so the latest record is also the one that ends last.
        gaps = start[1:] - end[:-1]
        is_same = (np.diff(records["person"]) == 0) & (np.diff(records["code"]) == 0)
        is_first = np.r_[True, ~is_same | (gaps > PERSISTENCE_DAYS)][: len(records)]
        first = np.flatnonzero(is_first)
        last = np.r_[first[1:], len(records)][: len(first)] - 1
        columns = {
            f"{name}_era_id": self._next_ids(f"{name}_era", len(first)),
            "person_id": records["person"][first].astype(np.int64) + 1,
            f"{name}_concept_id": concepts[records["code"][first]],
            f"{name}_era_start_date": dates(start[first]),
            f"{name}_era_end_date": dates(end[last]),
        }
        if dimension == "dx":
            return cdm_table("condition_era", **columns, condition_occurrence_count=last - first + 1)
        uncovered = np.cumsum(np.r_[0, np.maximum(gaps - 1, 0)][: len(records)] * ~is_first)
        gap_days = uncovered[last] - uncovered[first]
        return cdm_table("drug_era", **columns, drug_exposure_count=last - first + 1, gap_days=gap_days)

    def _next_ids(self, table: str, rows: int) -> Ints:
        """Row ids that continue from those of the table's earlier chunks."""
        self._rows[table] += rows
        return np.arange(self._rows[table] - rows, self._rows[table]) + 1


def _atlas_cohorts(block: Block) -> Tables:
    """The `cohort` table that ATLAS would write for the arms and the outcomes."""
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


class Concepts:
    """The invented vocabulary. Asking for a concept adds it, under at most one parent, and gives its id."""

    def __init__(self) -> None:
        self._ids: dict[tuple[str, str], int] = {}
        self._rows: list[tuple[int, str, str, str, str, str | None, str]] = [
            (MALE, "MALE", "Gender", "Gender", "Gender", "S", "M"),
            (FEMALE, "FEMALE", "Gender", "Gender", "Gender", "S", "F"),
            (INPATIENT, "Inpatient Visit", "Visit", "Visit", "Visit", "S", "IP"),
            (OUTPATIENT, "Outpatient Visit", "Visit", "Visit", "Visit", "S", "OP"),
        ]
        self._lineage: dict[int, list[int]] = {}  # each concept, its parent, and so on upwards

    def condition(self, code: str, labels: dict[str, str]) -> int:
        """A full diagnosis code, under its first three digits."""
        group = self.condition_group(code[:3], labels)
        name = labels.get(code) or f"{labels[code[:3]]}, type {code[4:]}"
        return self._add(name, "Condition", "SNOMED", "Disorder", code, group)

    def condition_group(self, stem: str, labels: dict[str, str]) -> int:
        return self._add(labels.get(stem, f"Diagnosis {stem}"), "Condition", "SNOMED", "Disorder", stem)

    def name_source_codes(self) -> None:
        """Give each diagnosis so far a source concept too, by which a study of source values names it."""
        for _, name, domain, _, class_, _, code in list(self._rows):
            if class_ == "Disorder":
                self._add(name, domain, "ICD9CM", "ICD9CM code", code)

    def ingredient(self, code: str, labels: dict[str, str]) -> int:
        """An ingredient, under a class for each leading part of its code."""
        return self._add(labels[code], "Drug", "RxNorm", "Ingredient", code, self.drug_class(code))

    def drug_class(self, code: str) -> int:
        parent = self.drug_class(code.rpartition(".")[0]) if "." in code else None
        level = ("1st", "2nd", "3rd", "4th")[code.count(".")]
        return self._add(f"Drug class {code}", "Drug", "ATC", f"ATC {level}", code, parent)

    def product(self, code: str, labels: dict[str, str], milligrams: int) -> int:
        name, ingredient = f"{labels[code]} {milligrams} mg tablet", self.ingredient(code, labels)
        return self._add(name, "Drug", "RxNorm", "Clinical Drug", f"{code}-{milligrams}", ingredient)

    def measurement(self, code: str, labels: dict[str, str]) -> int:
        return self._add(labels[code], "Measurement", "LOINC", "Lab Test", code)

    def tables(self) -> dict[str, pa.Table]:
        ids, names, domains, vocabularies, classes, standards, codes = zip(*self._rows, strict=True)
        pairs = [(a, id_, n) for id_, line in self._lineage.items() for n, a in enumerate(line)]
        ancestors, descendants, levels = zip(*pairs, strict=True)
        return cdm_table(
            "concept",
            concept_id=list(ids),
            concept_name=list(names),
            domain_id=list(domains),
            vocabulary_id=list(vocabularies),
            concept_class_id=list(classes),
            standard_concept=list(standards),
            concept_code=list(codes),
            valid_start_date=date(1970, 1, 1),
            valid_end_date=date(2099, 12, 31),
        ) | cdm_table(
            "concept_ancestor",
            ancestor_concept_id=list(ancestors),
            descendant_concept_id=list(descendants),
            min_levels_of_separation=list(levels),
            max_levels_of_separation=list(levels),
        )

    def _add(
        self, name: str, domain: str, vocabulary: str, class_: str, code: str, parent: int | None = None
    ) -> int:
        if (class_, code) not in self._ids:
            id_ = self._ids[class_, code] = FIRST_LOCAL_ID + len(self._ids)
            standard = {"ATC": "C", "ICD9CM": None}.get(vocabulary, "S")
            self._rows.append((id_, name, domain, vocabulary, class_, standard, code))
            self._lineage[id_] = [id_, *(self._lineage[parent] if parent else [])]
        return self._ids[class_, code]


def cdm_table(name: str, **given: Any) -> dict[str, pa.Table]:
    """A table with all of its columns in order. A single value fills its column, and the rest are empty."""
    rows = max((len(values) for values in given.values() if not _is_single(values)), default=1)
    columns = dict.fromkeys(COLUMNS[name].split()) | given
    filled = {column: _filled(column, values, rows) for column, values in columns.items()}
    return {f"cdm/{name}": pa.table(filled)}


def _is_single(values: Any) -> bool:
    return isinstance(values, str) or not hasattr(values, "__len__")


def _filled(column: str, values: Any, rows: int) -> Any:
    if values is None:
        return pa.nulls(
            rows, next((t for end, t in EMPTY_TYPES.items() if column.endswith(end)), pa.string())
        )
    return pa.repeat(values, rows) if _is_single(values) else values
