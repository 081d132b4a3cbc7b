"""A tiny OMOP CDM written inline. The ids of its clinical concepts are invented."""

import pyarrow as pa

from tests.models.cohorts.claims import table

TARGET, COMPARATOR, STATIN, DIURETIC, ORPHAN = 10, 20, 30, 40, 99
BLEED, ULCER_BLEED, DIABETES, TYPE_2, ICD_ULCER, ICD_OLD, ICD9_V58, ICD10_V58 = (
    100,
    101,
    200,
    201,
    300,
    301,
    302,
    303,
)
ICD_ACUTE, ICU, HEART, LIPIDS, PAIN = 304, 500, 601, 602, 603
CONCEPTS = {  # name, vocabulary, class, code and parents
    HEART: ("Cardiovascular system", "ATC", "ATC 1st", "C", []),
    LIPIDS: ("Lipid agents", "ATC", "ATC 2nd", "C10", [HEART]),
    PAIN: ("Painkillers", "ATC", "ATC 2nd", "M01", []),
    TARGET: ("target", "RxNorm", "Ingredient", "t", [PAIN]),
    11: ("target 5 mg", "RxNorm", "Clinical Drug", "t5", [TARGET]),
    COMPARATOR: ("comparator", "RxNorm", "Ingredient", "c", [PAIN]),
    STATIN: ("statin", "RxNorm", "Ingredient", "s", [LIPIDS, PAIN]),
    31: ("statin 5 mg", "RxNorm", "Clinical Drug", "s5", [STATIN]),
    DIURETIC: ("diuretic", "RxNorm", "Ingredient", "d", [LIPIDS]),
    41: ('statin / diuretic 5" pack', "RxNorm", "Clinical Drug", "sd", [STATIN, DIURETIC]),
    ORPHAN: ("herbal mix", "RxNorm Extension", "Clinical Drug", "NA", []),
    BLEED: ('"Bleeding', "SNOMED", "Disorder", "b", []),
    ULCER_BLEED: ("Bleeding ulcer", "SNOMED", "Disorder", "bu", [BLEED]),
    DIABETES: ("Diabetes", "SNOMED", "Disorder", "dm", []),
    TYPE_2: ("Type 2 diabetes", "SNOMED", "Disorder", "dm2", [DIABETES]),
    ICD_ULCER: ("Gastric ulcer", "ICD9CM", "3-dig nonbill code", "531", []),
    ICD_ACUTE: ("Acute gastric ulcer", "ICD9CM", "4-dig nonbill code", "531.0", []),
    ICD_OLD: ("Retired code", "ICD9CM", "3-dig nonbill code", "532", []),
    ICD9_V58: ("Aftercare", "ICD9CM", "3-dig nonbill V code", "V58", []),
    ICD10_V58: ("Van accident", "ICD10CM", "3-char nonbill code", "V58", []),
    9201: ("Inpatient Visit", "Visit", "Visit", "IP", []),
    ICU: ("Intensive care", "Visit", "Visit", "ICU", [9201]),
    8527: ("White", "Race", "Race", "5", []),
}
VISITS = [(1, 1, 9201, -5), (1, 1, 9201, -5), (2, 1, 9202, -5), (3, 1, 262, -6), (4, 1, ICU, -7)]


def ancestors(concept):
    return {concept}.union(*map(ancestors, CONCEPTS[concept][-1]))


def vocabulary():
    text = dict.fromkeys(
        (
            "concept_name",
            "vocabulary_id",
            "concept_class_id",
            "concept_code",
            "domain_id",
            "standard_concept",
        ),
        "string",
    )
    domains = {"SNOMED": "Condition", "RxNorm": "Drug"}
    standard = {"ICD9CM": None, "ICD10CM": None, "ATC": "C"}
    concepts = [
        (id_, *row[:4], domains.get(row[1], row[1]), standard.get(row[1], "S"), 0)
        for id_, row in CONCEPTS.items()
    ]
    pairs = [(ancestor, id_) for id_ in CONCEPTS for ancestor in ancestors(id_)]
    maps = [
        (ICD_ULCER, ULCER_BLEED, "Maps to"),
        (ICD_OLD, ULCER_BLEED, "Maps to", "D"),
        (ICD9_V58, ULCER_BLEED, "Is a"),
    ]
    return {
        "concept": table(concepts, concept_id="int64", **text, valid_start_date="date"),
        "concept_ancestor": table(pairs, ancestor_concept_id="int64", descendant_concept_id="int64"),
        "concept_relationship": table(
            maps,
            concept_id_1="int64",
            concept_id_2="int64",
            relationship_id="string",
            invalid_reason="string",
        ),
    }


def events(rows, prefix, date):
    """Rows of (person, concept, day[, source value, source concept, visit])."""
    columns = {f"{prefix}_concept_id": "int64", date: "date", f"{prefix}_source_value": "string"}
    return table(
        rows,
        person_id="int64",
        **columns,
        **{f"{prefix}_source_concept_id": "int64"},
        visit_occurrence_id="int64",
    )


def cdm_of(drugs=(), conditions=(), **tables):
    """Persons 1 to 3 start the target on day 0, and person 4 the comparator. Nobody 77 has a period."""
    starts = [
        (1, 11, 0, "T5"),
        (2, TARGET, 0, "T"),
        (3, 11, 0, "T5"),
        (4, COMPARATOR, 0, "C"),
        (77, 11, 0, "T5"),
    ]
    people = [(1, 8532, 1950, 6, 2, 8527), (2, 8507, 1950, 6, 1, 0), (3, 0, 1950), (4, 8532, 1960)]
    numbers = (
        "person_id",
        "gender_concept_id",
        "year_of_birth",
        "month_of_birth",
        "day_of_birth",
        "race_concept_id",
    )
    periods = [(person, -1000, 100) for person in (1, 2, 3, 4, 77)]
    drug_exposure = events([*starts, *drugs], "drug", "drug_exposure_start_date")
    return (
        vocabulary()
        | {
            "person": table(people, **dict.fromkeys(numbers, "int64")),
            "observation_period": table(
                periods,
                person_id="int64",
                observation_period_start_date="date",
                observation_period_end_date="date",
            ),
            "drug_exposure": drug_exposure.append_column("days_supply", pa.repeat(10, len(drug_exposure))),
            "condition_occurrence": events(conditions, "condition", "condition_start_date"),
            "visit_occurrence": table(
                VISITS,
                visit_occurrence_id="int64",
                person_id="int64",
                visit_concept_id="int64",
                visit_start_date="date",
            ),
        }
        | tables
    )


def omop_study(omop, cohort=None, **blocks):
    """`omop` is the study's block, or the tables themselves."""
    arms = {"T": {"in": "drugs", "codes": [TARGET]}, "C": {"in": "drugs", "codes": [COMPARATOR]}}
    return {
        "omop": {"tables": omop} if isinstance(omop, dict) and "concept" in omop else omop,
        "cohort": {"arms": arms, "comparator": "C"} | (cohort or {}),
        "outcomes": {"y": {"in": "conditions", "codes": [BLEED]}},
        "resources": {"threads": 1},
    } | blocks
