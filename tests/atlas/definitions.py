"""Small cohort definitions in ATLAS's JSON, and a CDM to run them on, whose days count from 2020-01-01."""

import json
from datetime import date, timedelta

import pandas as pd

import hdps_duck

DRUG, PRODUCT, OTHER_DRUG, DISEASE, SUBTYPE, TEST = 10, 11, 12, 20, 21, 30
SETS = {0: DRUG, 1: DISEASE, 2: TEST, 3: OTHER_DRUG}


def definition(*entries, limit="All", sets=None, **settings):
    """Entry events, with those of SETS that `sets` names. Each takes its descendants."""
    used = {key: SETS[key] for key in sets or ()} if not isinstance(sets, dict) else sets
    return {
        "ConceptSets": [
            {
                "id": key,
                "expression": {"items": [{"concept": {"CONCEPT_ID": at}, "includeDescendants": True}]},
            }
            for key, at in used.items()
        ],
        "PrimaryCriteria": {
            "CriteriaList": list(entries),
            "ObservationWindow": {"PriorDays": 0, "PostDays": 0},
            "PrimaryCriteriaLimit": {"Type": limit},
        },
        "QualifiedLimit": {"Type": "All"},
        "ExpressionLimit": {"Type": "All"},
        **settings,
    }


def having(criterion, first=None, last=0, at_least=1, **count):
    """A group that asks for records from `first` days before the event to `last` days after."""
    window = {"Start": {"Days": first, "Coeff": -1}, "End": {"Days": last, "Coeff": 1}}
    occurrence = {"Type": 2 if at_least else 0, "Count": at_least, **count}
    return {
        "Type": "ALL",
        "CriteriaList": [{"Criteria": criterion, "StartWindow": window, "Occurrence": occurrence}],
    }


def write_all(folder, definitions):
    folder.mkdir(exist_ok=True)
    for name, content in definitions.items():
        (folder / f"{name}.json").write_text(json.dumps(content), encoding="utf-8")
    return folder


def day(number):
    return date(2020, 1, 1) + timedelta(number)


def records(table, *rows, columns=()):
    """Each row is a person, a concept and a day, and then any further `columns`."""
    stem = table.partition("_")[0]
    dated = {"condition_occurrence": "condition_start_date", "measurement": "measurement_date"}
    names = ["person_id", f"{stem}_concept_id", dated.get(table, f"{table}_start_date"), *columns]
    frame = pd.DataFrame(
        [(person, concept, day(at), *rest) for person, concept, at, *rest in rows], columns=names
    )
    return frame.assign(**{f"{table}_id": range(len(rows))})


def cdm(persons=4, **tables):
    """Everyone is observed from day 0 to day 1000, and was born in 1950 plus ten times their id."""
    ids = list(range(1, persons + 1))
    concepts = [DRUG, PRODUCT, OTHER_DRUG, DISEASE, SUBTYPE, TEST]
    lineage = [*zip(concepts, concepts, strict=True), (DRUG, PRODUCT), (DISEASE, SUBTYPE)]
    span = {"observation_period_start_date": day(0), "observation_period_end_date": day(1000)}
    return {
        "tables": {
            "person": pd.DataFrame(
                {"person_id": ids, "gender_concept_id": 8532, "year_of_birth": [1950 + 10 * at for at in ids]}
            ),
            "observation_period": pd.DataFrame({"person_id": ids, "observation_period_id": ids} | span),
            "concept": pd.DataFrame({"concept_id": concepts}),
            "concept_ancestor": pd.DataFrame(
                lineage, columns=["ancestor_concept_id", "descendant_concept_id"]
            ),
            **tables,
        }
    }


def periods(folder, given, data):
    """The person, the first day and the last day of each row that one definition gives."""
    rows = hdps_duck.cohorts(data, write_all(folder / "cohorts", {"1": given})).rows
    return [(person, (start - day(0)).days, (end - day(0)).days) for _, person, start, end in rows.to_numpy()]
