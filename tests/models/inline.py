"""Tiny studies written inline. Everyone enters on one day, and a record is dated by its days before that."""

from contextlib import contextmanager
from datetime import date, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from hdps_duck.study.loading import load_study
from hdps_duck.warehouse.build import build

INDEX = date(2020, 6, 1)


def cohort_of(arms="TTCC", events=None, **columns):
    """Patients 1, 2, 3 and so on, with an arm for each letter. C is the comparator."""
    events = [int(flag) for flag in events or "1".ljust(len(arms), "0")]
    given = {
        "patient_id": range(1, len(arms) + 1),
        "index_date": INDEX,
        "treatment": list(arms),
        "event": events,
    }
    return pd.DataFrame(given | columns)


def records_of(*rows, **columns):
    """Rows of (patient, code) or (patient, code, days before the index date)."""
    rows = [(*row, 1)[:3] for row in rows]
    dated = [
        (patient, code, None if days is None else INDEX - timedelta(days)) for patient, code, days in rows
    ]
    return pd.DataFrame(dated, columns=["patient_id", "code", "date"]).assign(**columns)


def study_of(records=None, patients=None, *, cohort=None, dimension=None, **blocks):
    """A study with one outcome `y` and, given records, one dimension `dx`."""
    dimensions = {} if records is None else {"dx": {"from": records, "date": "date"} | (dimension or {})}
    return load_study(
        {
            "cohort": {"from": cohort_of() if patients is None else patients, "comparator": "C"}
            | (cohort or {}),
            "outcomes": {"y": {"event": "event"}},
            "dimensions": dimensions,
            "resources": {"threads": 1},
        }
        | blocks
        | {"analysis": {"min_patients": 1} | blocks.get("analysis", {})}
    )


@contextmanager
def built(study):
    with TemporaryDirectory() as folder, build(study, Path(folder), keep=False) as warehouse:
        yield warehouse


def counts_of(records, patients=None, **dimension):
    """{(patient, code): count}, with the dimension's name before the code where it is not `dx`."""
    with built(study_of(records, patients, dimension=dimension)) as warehouse:
        counts = warehouse.table("hdps_code_counts").merge(warehouse.table("hdps_codes"))
        counts = counts.merge(warehouse.table("hdps_cohort"), on="entry_key")
    return {
        (row.patient_id, row.code if row.dimension == "dx" else f"{row.dimension} {row.code}"): row.records
        for row in counts.itertuples()
    }


def ranking_of(records, patients=None, dimension=None, **analysis):
    study = study_of(records, patients, dimension=dimension, analysis=analysis)
    with built(study) as warehouse:
        return warehouse.sample("T", "y").candidates.ranking(study.analysis)
