"""The columns of the OMOP CDM 5.4 tables that the simulator writes."""

from typing import Any

import pyarrow as pa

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


def cdm_table(name: str, **given: Any) -> dict[str, pa.Table]:
    """A table with all of its columns in order. A single value fills its column, and the rest are empty."""
    rows = max((len(values) for values in given.values() if not _single(values)), default=1)
    columns = dict.fromkeys(COLUMNS[name].split()) | given
    filled = {column: _filled(column, values, rows) for column, values in columns.items()}
    return {f"cdm/{name}": pa.table(filled)}


def _single(values: Any) -> bool:
    return isinstance(values, str) or not hasattr(values, "__len__")


def _filled(column: str, values: Any, rows: int) -> Any:
    if values is None:
        return pa.nulls(
            rows, next((t for end, t in EMPTY_TYPES.items() if column.endswith(end)), pa.string())
        )
    return pa.repeat(values, rows) if _single(values) else values
