"""The least study that reads a table of records, for the tests of what surrounds the models."""

from functools import cache

import pandas as pd

import hdps_duck
from hdps_duck.simulation import simulate


@cache
def tables():
    simulated = simulate(patients=200, codes=30, records=10, covariates=3, risk=0.3, arms={"A": 1, "B": 1})
    return {name: simulated.tables[name] for name in ("cohort", "dx")}


def study(cohort="small.cohort", dx="small.dx", dimension=None, **blocks):
    return {
        "cohort": {"from": cohort, "comparator": "A", "covariates": ["age"]},
        "outcomes": {"outcome": {"event": "outcome", "time": "followup_days"}},
        "dimensions": {"dx": {"from": dx, "date": "event_date", "lookback_days": "all"} | (dimension or {})},
        "analysis": {"k": 5, "min_patients": 3},
    } | blocks


@cache
def expected():
    return hdps_duck.run(study(**tables()), report=False).tables


def assert_as_in_duckdb(result):
    for name in ("covariates", "estimates", "balance"):
        pd.testing.assert_frame_equal(result.tables[name], expected()[name], check_dtype=False, rtol=1e-10)
