"""Tiny claims databases written inline. Every date is a number of days after 1 June 2020."""

from datetime import timedelta

import pandas as pd
import pyarrow as pa

from hdps_duck.study.loading import load_study
from tests.models.inline import INDEX, built

ARMS = {"T": {"in": "rx", "codes": ["T*"]}, "C": {"in": "rx", "codes": ["C*"]}}
BLEED = {"in": "dx", "codes": ["bleed"]}
# Two patients who pass any usual rule, so that no arm is empty whatever happens to the others.
FILLERS = [(901, "T", 0), (902, "C", 0)]


def on(day):
    return None if day is None else INDEX + timedelta(day)


def table(rows, **types):
    """Rows under these names and types. A short row ends in nulls."""
    columns = {}
    for at, (name, kind) in enumerate(types.items()):
        values = [row[at] if at < len(row) else None for row in rows]
        columns[name] = pa.array(map(on, values), pa.date32()) if kind == "date" else pa.array(values, kind)
    return pa.table(columns)


def claims_study(rx=(), dx=(), *, enrolment=(), deaths=(), patients=(), cohort=None, **blocks):
    """rx and dx are (patient, code, day[, supply]). By default all are 70 and seen for ±1000 days."""
    rx = [*rx, *(row for row in FILLERS if not blocks.get("bare"))]
    everyone = sorted({row[0] for row in rx} - {None})
    periods = [
        *enrolment,
        *((id_, -1000, 1000) for id_ in everyone if id_ not in {row[0] for row in enrolment}),
    ]
    people = [
        *patients,
        *((id_, -25_700, "F") for id_ in everyone if id_ not in {row[0] for row in patients}),
    ]
    records = {"patient_id": "int64", "code": "string", "date": "date", "supply": "int64"}
    return {
        "patients": {
            "from": table(people, patient_id="int64", born="date", sex="string"),
            "birth_date": "born",
            "sex": "sex",
        },
        "enrolment": {"from": table(periods, patient_id="int64", start_date="date", end_date="date")},
        "deaths": {"from": table(deaths, patient_id="int64", death_date="date")},
        "cohort": {"arms": ARMS, "comparator": "C"} | (cohort or {}),
        "outcomes": {"y": BLEED},
        "dimensions": {
            "rx": {
                "from": table(rx, **records),
                "date": "date",
                "days_supply": "supply",
                "candidates": False,
            },
            "dx": {"from": table(dx, **records), "date": "date", "candidates": False},
        },
        "resources": {"threads": 1},
    } | {key: block for key, block in blocks.items() if key != "bare"}


def entries_of(warehouse):
    """{patient: (arm, index day)}, without the fillers."""
    cohort = warehouse.table("hdps_cohort").query("patient_id < 900 or patient_id > 902")
    return {
        row.patient_id: (row.arm, (pd.Timestamp(row.index_date).date() - INDEX).days)
        for row in cohort.itertuples()
    }


def outcomes_of(warehouse, outcome="y", target="T"):
    """{patient: (what happened, days)} for those at risk, without the fillers."""
    sample = warehouse.sample(target, outcome)
    found = sample.outcome
    return {
        id_: (
            "event"
            if found.values[at]
            else "death"
            if found.competing is not None and found.competing[at]
            else "none",
            None if found.time is None else found.time[at],
        )
        for at, id_ in enumerate(sample.patients.patient_id)
        if id_ not in (901, 902)
    }


def predefined_of(warehouse, target="T", outcome="y"):
    sample = warehouse.sample(target, outcome)
    return sample.predefined.set_index(sample.patients.patient_id).drop([901, 902], errors="ignore")


def counts_of(warehouse):
    """{(patient, dimension, code): records}."""
    counts = warehouse.table("hdps_code_counts").merge(warehouse.table("hdps_codes"))
    counts = counts.merge(warehouse.table("hdps_cohort"), on="entry_key")
    return {(row.patient_id, row.dimension, row.code): row.records for row in counts.itertuples()}


def building(study):
    return built(load_study(study))


def read(study, reader, **options):
    with building(study) as warehouse:
        return reader(warehouse, **options)
