"""DuckDB joins the counts a million entries at a time. No entry may fall between two parts, or in both."""

import duckdb

from hdps_duck import templates as project


def test_entries_on_each_side_of_every_boundary_count_once():
    keys = [million * 10**6 + step for million in range(1, 9) for step in (-1, 0, 1)] + [1, 2**31 - 1]
    connection = duckdb.connect()
    connection.execute("create table hdps_cohort as select unnest(?) as entry_key, 0 as arm_key", [keys])
    connection.execute(
        "create table hdps_code_counts as select *, entry_key as code_key, 1 as records from hdps_cohort"
    )
    rows = connection.execute(project.render(project.files("models")["hdps_histogram"], {}).sql).fetchall()
    assert sorted(rows) == [(key, 1, 0, 1) for key in sorted(keys)]
