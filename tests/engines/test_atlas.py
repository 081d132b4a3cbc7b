"""A seeded sample of the Phenotype Library on each engine. HDPS_DUCK_DEFINITIONS=1100 runs all of it."""

import os

import pandas as pd
import pyarrow.parquet as pq
import pytest

import hdps_duck
from tests.atlas.library import EMPTY_TABLES, sample_of

pytestmark = pytest.mark.engines


@pytest.mark.parametrize(("engine", "size"), [("duck", 100), ("postgres", 60), ("spark", 12)])
def test_definitions_give_the_rows_of_circes_own_sql(engine, size, public_data, request, tmp_path):
    database = request.getfixturevalue(engine)
    files = (public_data / "phenotype_library" / "cdm").glob("*.parquet")
    database.load("library", {file.stem: pq.read_table(file) for file in files})
    expected = sample_of(public_data, tmp_path, int(os.environ.get("HDPS_DUCK_DEFINITIONS", size)), seed=size)
    made = hdps_duck.cohorts({"from": "library", "tables": EMPTY_TABLES}, tmp_path, database=database.url)
    assert expected.cohort_definition_id.nunique() > 0.8 * size
    pd.testing.assert_frame_equal(made.rows, expected, check_dtype=False)
