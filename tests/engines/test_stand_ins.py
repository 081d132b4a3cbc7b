"""BigQuery's SQL on Google's reference engine, and Snowflake's on an emulator, through to the estimates."""

import pytest

from hdps_duck.study.loading import load_study
from hdps_duck.warehouse.compile import compile_study
from tests.engines.agreement import assert_same_finish
from tests.engines.routes import as_dbt_sends, by_scripts, listed_for_export, with_warehouse
from tests.engines.stand_ins import GoogleSQL, snowflake_emulator
from tests.engines.studies import NAMES, case, study_for

pytestmark = pytest.mark.engines


def assert_finishes_as_in_duckdb(database, name, duck, folder):
    (folder / "export").mkdir()
    for table in listed_for_export(folder / "scripts"):
        database.export(table, folder / "export")
    given = study_for(database.dialect, name)
    exported = with_warehouse(load_study(given), exported_to=str(folder / "export"))
    assert_same_finish(exported, load_study(given | {"database": duck.url}))


def run_compiled(database, name, folder):
    for script in compile_study(load_study(study_for("bigquery", name)), "bigquery", folder / "scripts"):
        try:
            database.run_script(script.read_text(encoding="utf-8"))
        except Exception as error:
            pytest.fail(f"{script.name}: {error}")


@pytest.mark.parametrize("name", NAMES)
def test_googlesql_accepts_every_compiled_statement(name, tmp_path):
    run_compiled(database := GoogleSQL(name, case(name).tables, executes=False), name, tmp_path)
    assert "covariate_1" in database.tables["hdps_wide"].column_names


@pytest.mark.parametrize("name", NAMES)
def test_googlesql_accepts_every_statement_as_dbt_sends_it(name):
    database = GoogleSQL(name, case(name).tables, executes=False)
    for table, sql in as_dbt_sends(load_study(study_for("bigquery", name)), "bigquery"):
        try:
            database.tables[table] = database.query(sql)
        except Exception as error:
            pytest.fail(f"{table}: {error}")
    assert "whole_total" in database.tables["hdps_seal"].column_names


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("select 7 % 2", "Syntax error"),
        ("select 1 from unnest([1]) as lookup", "LOOKUP"),
        ("select sum(n) as n from unnest([1]) as n having sum(n) > 0", "ggregat"),
    ],
)
def test_googlesql_refuses_what_bigquery_does(sql, message):
    with pytest.raises(Exception, match=message):
        GoogleSQL("none", {}, executes=False).query(sql)


# The reference engine joins by nested loops, which the CDM's queries would keep busy for too long.
@pytest.mark.parametrize("name", ["supplied", "claims"])
def test_a_study_that_googlesql_executes_ends_in_duckdbs_estimates(name, duck, tmp_path):
    run_compiled(database := GoogleSQL(name, case(name).tables, executes=True), name, tmp_path)
    assert_finishes_as_in_duckdb(database, name, duck, tmp_path)


@pytest.mark.parametrize("name", NAMES)
def test_a_study_on_the_snowflake_emulator_ends_in_duckdbs_estimates(name, duck, tmp_path):
    with snowflake_emulator() as database:
        database.load(name, case(name).tables)
        by_scripts(database, load_study(study_for("snowflake", name)), "built", tmp_path)
        assert_finishes_as_in_duckdb(database, name, duck, tmp_path)
