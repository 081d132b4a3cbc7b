"""Columns as warehouses really hold them give what the same data give as files, or are refused."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import hdps_duck
from hdps_duck.study.loading import load_study
from tests.engines import small
from tests.engines.routes import by_scripts

pytestmark = pytest.mark.engines
ENGINES = ("duck", "postgres", "spark")
IGNORING_CASE = {"duckdb": "nocase", "postgres": "blind.ignoring_case", "spark": "utf8_lcase"}
BLIND = (
    "create collation blind.ignoring_case (provider = icu, locale = 'und-u-ks-level2', deterministic = false)"
)


def tables():
    """Events as words, results with NaN, codes that differ in case alone, and codes as doubles."""
    cohort, dx = small.tables().values()
    random = np.random.default_rng(0)
    words = np.where(cohort["outcome"].to_numpy(), "Y", random.choice(["no", "N"], len(cohort)))
    records = {
        "patient_id": dx["patient_id"],
        "event_date": dx["event_date"],
        "code": random.choice(["a1", "A1", "b2"], len(dx)),
        "number": random.choice([250, 251, 252, 12_000_001, 40_000_000], len(dx)).astype(float),
        "result": random.choice([-1, 1, np.nan], len(dx)),
        "high": np.zeros(len(dx)),
    }
    return {
        "cohort": cohort.drop_columns("outcome").append_column("outcome", [words]),
        "dx": pa.table(records),
    }


def study_of(cohort, dx, dimension, **blocks):
    return load_study(small.study(cohort, dx, dimension, **blocks))


def assert_as_from_frames(study, dimension):
    found, expected = (
        hdps_duck.select(each).tables["covariates"]
        for each in (study, study_of(*tables().values(), dimension))
    )
    pd.testing.assert_frame_equal(found, expected, check_dtype=False, rtol=1e-12)
    return set(found.code)


@pytest.fixture(scope="module", params=ENGINES)
def database(request):
    database = request.getfixturevalue(request.param)
    database.load("stored", tables())
    database.grant("blind")
    if database.dialect == "postgres":
        database.run_script(BLIND)
    code = f"code collate {IGNORING_CASE[database.dialect]} as code"
    database.run_script(
        f"create view blind.dx as select patient_id, event_date, {code}, result, high from stored.dx"
    )
    return database


@pytest.mark.parametrize("route", ["direct", "scripts"])
def test_words_for_events_nan_for_results_and_a_collation_that_ignores_case(database, route, tmp_path):
    dimension = {"result": {"value": "result", "high": "high"}, "case_sensitive": True}
    study = study_of("stored.cohort", "blind.dx", dimension, database=database.url)
    study = by_scripts(database, study, "words", tmp_path) if route == "scripts" else study
    assert {"a1", "A1", "a1 high"} <= assert_as_from_frames(study, dimension)


def test_codes_that_are_doubles_are_whole_numbers_or_stop_the_scripts(database, tmp_path):
    dimension = {"code": "number", "exclude": ["251"]}
    study = study_of("stored.cohort", "stored.dx", dimension, database=database.url)
    assert assert_as_from_frames(study, dimension) == {"250", "252", "12000001", "40000000"}
    if database.dialect == "postgres":  # it writes a whole double without decimals
        assert_as_from_frames(by_scripts(database, study, "doubles", tmp_path), dimension)
    else:
        with pytest.raises(Exception, match="spelt like a number with decimals"):
            by_scripts(database, study, "doubles", tmp_path)


def test_the_scripts_never_guess_at_dates_in_text(database, tmp_path):
    if database.dialect == "spark":
        database.run_script("set spark.sql.ansi.enabled = false")
    columns = "patient_id, code, '01/02/15' as event_date"
    database.run_script(f"create view blind.typed as select {columns} from stored.dx")
    with pytest.raises(Exception, match=r"text and date|01/02/15"):
        by_scripts(database, study_of("stored.cohort", "blind.typed", {}), "dates", tmp_path)
