"""The views of records: what they show, and that a replacement of one governs everything after it."""

import json
import re
from datetime import date, timedelta
from pathlib import Path

import duckdb
import pytest

from hdps_duck import templates
from hdps_duck.errors import InputError
from hdps_duck.warehouse.build import build
from tests.models.inline import INDEX, built, cohort_of, records_of, study_of

STANDARD_COLUMNS = ["dimension", "patient_id", "event_date", "code_system", "raw_code", "copies"]
WINDOW_OF_TWO_YEARS = """
select records.*, cohort.entry_key, cohort.index_date, cohort.index_date - records.event_date as days_before
from {{ ref('hdps_standing_records') }} as records
inner join {{ ref('hdps_cohort') }} as cohort on records.patient_id = cohort.patient_id
where cohort.index_date - records.event_date between 0 and 730
"""


def around(model, query):
    """The package's own model as `original` inside a query."""
    original = templates.files("models")[model].read_text(encoding="utf-8")
    return query.replace("original", f"(\n{original}\n) as original", 1)


def replacing(folder, model, sql):
    (folder / "own.sql").write_text(sql, encoding="utf-8")
    return {"folder": folder, "models": {model: "own.sql"}}


def counts_in(warehouse):
    """{(dimension, patient, code): count}."""
    counts = warehouse.table("hdps_code_counts").merge(warehouse.table("hdps_codes"))
    counts = counts.merge(warehouse.table("hdps_cohort"), on="entry_key")
    return {(row.dimension, row.patient_id, row.code): row.records for row in counts.itertuples()}


def rows_of(warehouse, model, *columns):
    return sorted(warehouse.table(model)[list(columns)].itertuples(index=False, name=None))


def test_the_views_show_all_records_then_those_that_stand_then_those_in_the_window():
    dx = records_of((1, " a", 365), (1, "b", 366), (2, "a", 0), (9, "a", 5))
    rx = records_of((1, "x", 9), (1, "x", 8), (2, "x", 30), supply=[30, -30, 30])
    dimensions = {
        "dx": {"from": dx, "date": "date"},
        "rx": {"from": rx, "date": "date", "days_supply": "supply"},
    }
    with built(study_of(dimensions=dimensions)) as warehouse:
        assert len(warehouse.table("hdps_stg_records")) == 4 + 3
        assert len(warehouse.table("hdps_standing_records")) == 4 + 1
        columns = ("dimension", "patient_id", "raw_code", "event_date", "days_before")
        assert rows_of(warehouse, "hdps_windowed_records", *columns) == [
            ("dx", 1, " a", INDEX - timedelta(365), 365),
            ("rx", 2, "x", INDEX - timedelta(30), 30),
        ]


def test_a_study_of_plain_codes_has_only_the_standard_columns():
    with built(study_of(records_of((1, "a")))) as warehouse:
        assert list(warehouse.table("hdps_stg_records")) == STANDARD_COLUMNS


def test_a_record_in_several_windows_is_one_row_and_one_between_them_is_none():
    records = records_of((1, "a", 5), (1, "b", 40), (1, "c", 70))
    windows = {"week": 7, "month": 30, "earlier": [60, 90]}
    with built(study_of(records, dimension={"windows": windows})) as warehouse:
        assert rows_of(warehouse, "hdps_windowed_records", "raw_code") == [("a",), ("c",)]


def test_a_replaced_window_without_the_last_30_days_equals_that_gap_in_the_settings(tmp_path):
    days = range(1, 400, 7)
    records = records_of(
        *((1 + day % 4, 1 + day % 3, day) for day in days),
        value=list(days),
        note=[f"pain {'left' if day < 31 else 'right'}" for day in days],
    )
    kinds = {
        "plain": {"intensity": True},
        "numbers": {"code_type": "integer", "distinct_days": True},
        "tests": {"result": {"value": "value", "quantiles": 3}},
        "notes": {"text": "note"},
    }

    def found(nearest_day, **blocks):
        shared = {"from": records, "date": "date", "windows": {"year": [nearest_day, 365]}}
        dimensions = {name: shared | own for name, own in kinds.items()}
        with built(study_of(dimensions=dimensions, **blocks)) as warehouse:
            return counts_in(warehouse), warehouse.record_counts().to_dict()

    sql = around("hdps_windowed_records", "select * from original where days_before > 30")
    assert found(1, **replacing(tmp_path, "hdps_windowed_records", sql)) == found(31) != found(1)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, {"dx": "abc"}),
        ({"windows": {"near": 30, "far": [31, 365]}}, {"dx_near": "ab", "dx_far": "c"}),
    ],
)
def test_a_replaced_window_may_reach_further_than_the_settings(settings, expected, tmp_path):
    records = records_of((1, "a", 0), (1, "b", 10), (1, "c", 700), (1, "d", 731))
    own = replacing(tmp_path, "hdps_windowed_records", WINDOW_OF_TWO_YEARS)
    with built(study_of(records, dimension=settings, **own)) as warehouse:
        assert counts_in(warehouse) == {(name, 1, code): 1 for name in expected for code in expected[name]}


def test_a_replaced_staging_changes_covariates_histories_and_outcomes_alike(tmp_path):
    records = records_of((1, "a", 5), (2, "a", 5), (2, "b", 5), (1, "bleed", -9), (2, "bleed", -9))
    blocks = {
        "cohort": {"histories": {"had_a": {"in": "dx", "codes": ["a"]}}, "study_end": "2021-01-01"},
        "outcomes": {"y": {"in": "dx", "codes": ["bleed"]}},
    }

    def found(given, **own):
        with built(study_of(given, cohort_of(), **blocks, **own)) as warehouse:
            history = rows_of(warehouse, "hdps_predefined", "entry_key", "had_a")
            return counts_in(warehouse), history, rows_of(warehouse, "hdps_outcomes", "entry_key")

    sql = around("hdps_stg_records", "select * from original where patient_id != 1")
    replaced = found(records, **replacing(tmp_path, "hdps_stg_records", sql))
    assert replaced == found(records[records.patient_id != 1])
    assert all(part != whole for part, whole in zip(replaced, found(records), strict=True))


@pytest.mark.parametrize("model", ["hdps_stg_records", "hdps_standing_records", "hdps_windowed_records"])
def test_no_shortcut_passes_over_the_codes_or_copies_of_a_replacement(model, tmp_path):
    """The package's own views let whole numbers be joined as such, and rows be counted in place of copies."""
    records = records_of((1, 10), (1, 20), (2, 20))
    sql = around(model, "select * replace ('10' as raw_code, 3 * copies as copies) from original")
    own = replacing(tmp_path, model, sql)
    with built(study_of(records, dimension={"code_type": "integer"}, **own)) as warehouse:
        assert counts_in(warehouse) == {("dx", 1, "10"): 2 * 3, ("dx", 2, "10"): 3}


@pytest.mark.parametrize("model", ["hdps_standing_records", "hdps_windowed_records"])
def test_a_later_view_may_not_bring_in_codes_that_would_count_as_nothing(model, tmp_path):
    sql = around(model, "select * replace (raw_code || 'x' as raw_code) from original")
    study = study_of(records_of((1, "a"), (2, "a")), **replacing(tmp_path, model, sql))
    with pytest.raises(InputError, match=r"the code ax.*hdps_stg_records"), built(study):
        pass


@pytest.mark.parametrize(
    ("model", "query", "message"),
    [
        ("hdps_stg_records", "select * exclude (note) from original", "no column note"),
        ("hdps_windowed_records", "select * exclude (days_before) from original", "no column days_before"),
        ("hdps_stg_records", "select * replace (null as copies) from original", "a count is missing"),
        ("hdps_stg_records", "select * replace (null as code_system) from original", "`code_system` is null"),
    ],
)
def test_a_replaced_view_that_cannot_stand_in_is_refused(model, query, message, tmp_path):
    records = records_of((1, "a"), note="pain")
    own = replacing(tmp_path, model, around(model, query))
    study = study_of(records, dimension={"text": "note"}, **own)
    with pytest.raises(InputError, match=message), built(study):
        pass


def test_counting_reads_each_table_once_and_only_the_columns_that_it_needs(tmp_path):
    records = records_of((1, "a", 5), (2, "b", 500), value=1.0, low=2.0)
    for name in ("dx", "lab"):
        records.to_parquet(tmp_path / f"{name}.parquet")
    dimensions = {
        "dx": {"from": "dx.parquet", "date": "date", "intensity": True},
        "lab": {"from": "lab.parquet", "date": "date", "result": {"value": "value", "low": "low"}},
    }
    with built(study_of(dimensions=dimensions, folder=tmp_path)) as warehouse:
        plan = warehouse.runner.plan
        sql = plan.render(plan.files["hdps_code_counts"]).sql
        ((_, explained),) = warehouse.runner.engine.connection.sql(f"explain (format json) {sql}").fetchall()
    assert sorted(columns_read(json.loads(explained)[0])) == [
        ["code", "date", "low", "patient_id", "value"],
        ["code", "date", "patient_id"],
    ]


def columns_read(operator):
    """The columns of each scan of a Parquet file in a DuckDB plan."""
    if "PARQUET" in operator["name"]:
        yield sorted(operator["extra_info"]["Projections"])
    for child in operator["children"]:
        yield from columns_read(child)


def test_only_staging_names_a_dimensions_table():
    records = records_of((1, "a", 5), (1, "bleed", -9), supply=30)
    blocks = {
        "dimension": {"days_supply": "supply"},
        "cohort": {"utilisation": {"visits": {"in": "dx"}}, "study_end": "2021-01-01"},
        "outcomes": {"y": {"in": "dx", "codes": ["bleed"]}},
    }
    with built(study_of(records, **blocks)) as warehouse:
        plan = warehouse.runner.plan
        table = re.escape(plan.variables["dimensions"]["dx"]["from"])
        paths = (plan.files | templates.files("tests")).items()
        readers = [
            name for name, path in paths if name != "hdps_key" and re.search(table, plan.render(path).sql)
        ]
    assert readers == ["hdps_stg_records"]


def test_the_manuals_example_counts_the_calendar_year_before_entry(tmp_path):
    manual = (Path(__file__).parents[2] / "docs/own-models.md").read_text(encoding="utf-8")
    (sql,) = re.findall(r"```sql\n({{ config.*?)```", manual, re.DOTALL)
    days = {
        code: (INDEX - day).days
        for code, day in {"a": date(2020, 1, 1), "b": date(2019, 1, 1), "c": date(2018, 12, 31)}.items()
    }
    records = records_of(*((1, code, before) for code, before in days.items()))
    with built(study_of(records, **replacing(tmp_path, "hdps_windowed_records", sql))) as warehouse:
        assert counts_in(warehouse) == {("dx", 1, "b"): 1}


def test_the_views_can_be_queried_after_a_rerun_and_in_the_kept_file(tmp_path):
    records_of((1, "a", 5), (2, "a", 500)).to_parquet(tmp_path / "dx.parquet")
    cohort_of().to_parquet(tmp_path / "cohort.parquet")
    for keep in ("counts", "counts", "models"):
        study = study_of("dx.parquet", "cohort.parquet", folder=tmp_path, resources={"keep": keep})
        with build(study, tmp_path / "work") as warehouse:
            assert rows_of(warehouse, "hdps_windowed_records", "patient_id", "days_before") == [(1, 5)]
    (tmp_path / "dx.parquet").unlink()
    with duckdb.connect(tmp_path / "work/models.duckdb", read_only=True) as kept:
        assert kept.sql("select count(*) from hdps_stg_records").fetchall() == [(2,)]
        assert kept.sql("select patient_id, days_before from hdps_windowed_records").fetchall() == [(1, 5)]
