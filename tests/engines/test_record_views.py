"""The two views of the records can be queried and replaced in each engine, directly and through scripts."""

import pandas as pd
import pytest

from hdps_duck import templates
from hdps_duck.study.loading import load_study
from hdps_duck.warehouse.build import build
from tests.engines import small
from tests.engines.routes import by_scripts

pytestmark = [pytest.mark.engines, pytest.mark.parametrize("route", ["direct", "scripts"])]
WINDOW = {"lookback_days": 90}


@pytest.fixture(scope="module", params=["duck", "postgres", "spark"])
def database(request):
    database = request.getfixturevalue(request.param)
    database.load("small", small.tables())
    return database


def opened(database, route, schema, folder, **blocks):
    study = load_study(small.study(dimension=WINDOW, database=database.url, folder=folder, **blocks))
    return build(
        by_scripts(database, study, schema, folder) if route == "scripts" else study, folder / "work"
    )


def ranking_of(warehouse):
    return warehouse.sample("B", "outcome").candidates.ranking(warehouse.study.analysis)


def pairs(patients, codes):
    return sorted(zip(patients.astype(int), codes, strict=True))


def test_the_views_hold_every_record_and_those_inside_the_window(database, route, tmp_path):
    cohort, records = (table.to_pandas() for table in small.tables().values())
    records = records.merge(cohort[["patient_id", "index_date"]], how="left")
    days = (pd.to_datetime(records.index_date) - pd.to_datetime(records.event_date)).dt.days
    inside = records[days.between(1, 90)]

    with opened(database, route, "queried", tmp_path) as warehouse:
        staged, windowed = (warehouse.table(f"hdps_{name}_records") for name in ("stg", "windowed"))

    assert 0 < len(inside) < len(records)
    assert pairs(staged.patient_id, staged.raw_code) == pairs(records.patient_id, records.code)
    assert pairs(windowed.patient_id, windowed.raw_code) == pairs(inside.patient_id, inside.code)


@pytest.mark.parametrize("model", ["hdps_stg_records", "hdps_windowed_records"])
def test_a_replaced_view_decides_which_records_are_counted(database, route, model, tmp_path):
    original = templates.files("models")[model].read_text(encoding="utf-8")
    cohort, records = small.tables().values()
    records = records.to_pandas()
    first = sorted(records.event_date)[len(records) // 2]
    own = f"select * from (\n{original}\n) as original where event_date >= date '{first}'"
    (tmp_path / "own.sql").write_text(own, encoding="utf-8")

    with opened(database, route, f"own_{model}", tmp_path, models={model: "own.sql"}) as warehouse:
        found = ranking_of(warehouse)

    with build(
        load_study(small.study(cohort, records[records.event_date >= first], WINDOW)), None
    ) as warehouse:
        expected = ranking_of(warehouse)
    with build(load_study(small.study(cohort, records, WINDOW)), None) as warehouse:
        assert ranking_of(warehouse).patients.sum() > expected.patients.sum() > 0
    pd.testing.assert_frame_equal(found, expected, check_dtype=False, rtol=1e-12)
