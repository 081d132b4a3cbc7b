"""`compile`, with no server: every dialect is parsed, and DuckDB's is run."""

import duckdb
import pandas as pd
import pytest
import sqlglot
from sqlglot import exp

import hdps_duck
from hdps_duck import cli, templates
from hdps_duck.errors import InputError
from hdps_duck.study.loading import load_study
from hdps_duck.warehouse import dialects as translate
from hdps_duck.warehouse.compile import CLEANUP, compile_study
from hdps_duck.warehouse.dialects import DIALECTS
from hdps_duck.warehouse.exported_vars import dbt_variables, exported_variables
from hdps_duck.warehouse.variables import study_variables
from tests.engines.studies import HOSTILE, NAMES, case, study_for

PARSED_ONLY = [name for name, dialect in DIALECTS.items() if not dialect.engines]


def on_fixtures(**blocks):
    study = {
        "folder": templates.ROOT.parent / "fixtures",
        "cohort": {"from": "cohort.csv", "comparator": "A", "covariates": ["age"]},
        "outcomes": {"outcome": {"event": "outcome", "time": "followup_days"}},
        "dimensions": {"dx": {"from": "dx.csv", "date": "event_date", "lookback_days": "all"}},
        "analysis": {"k": 55, "min_patients": 2},
    }
    return load_study(study | blocks)


def run_all(scripts, path):
    with duckdb.connect(path) as connection:
        for script in scripts:
            connection.execute(script.read_text(encoding="utf-8"))


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("built")
    run_all(compile_study(on_fixtures(), "duckdb", folder), folder / "built.duckdb")
    return {"database": str(folder / "built.duckdb"), "warehouse": {"built_in": "main"}}


def test_finishing_from_the_scripts_gives_the_estimates_of_a_run(built):
    finished, direct = (hdps_duck.run(on_fixtures(**blocks), report=False) for blocks in (built, {}))
    for table in ("estimates", "covariates", "attrition"):
        pd.testing.assert_frame_equal(finished.tables[table], direct.tables[table])


def test_the_wide_model_is_the_long_one_spread_out(built):
    with duckdb.connect(built["database"], read_only=True) as connection:
        wide, long, samples = (
            connection.table(f"hdps_{name}").df() for name in ("wide", "selected", "samples")
        )
    flags = wide.melt(["target", "patient_id"], wide.filter(like="covariate_").columns).query("value == 1")
    assert len(wide) == samples.all_patients.sum()
    assert long["rank"].max() > 50  # past the first number's bits
    assert set(zip(flags.target, flags.patient_id, flags.variable, strict=True)) == {
        (row.target, row.patient_id, f"covariate_{row.rank}") for row in long.itertuples()
    }


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"lookback_days": 90}, "dimensions.dx.lookback_days: all in the build, but 90 in the study"),
        ({"truncate": 3}, "dimensions.dx.truncate: not set in the build, but 3"),
        ({"from": "rx.csv"}, "dimensions.dx.from: dx in the build, but rx"),
    ],
)
def test_tables_built_for_other_settings_are_refused(built, changes, message):
    dx = {"from": "dx.csv", "date": "event_date", "lookback_days": "all"} | changes
    with pytest.raises(InputError, match=message):
        hdps_duck.select(on_fixtures(**built, dimensions={"dx": dx}))


def test_another_analysis_is_worked_out_again_from_the_same_tables(built):
    analysis = {"k": 7, "cutoffs": "above", "ranking": "outcome"}
    finished, direct = (hdps_duck.select(on_fixtures(**blocks, analysis=analysis)) for blocks in (built, {}))
    pd.testing.assert_frame_equal(finished.tables["covariates"], direct.tables["covariates"])


def test_a_failed_check_stops_the_scripts_and_leaves_no_seal_if_they_go_on(tmp_path):
    wrong = {"outcomes": {"late": {"event": "year"}}, "dimensions": {}}
    failures = []
    for script in compile_study(on_fixtures(**wrong), "duckdb", tmp_path):
        try:
            run_all([script], tmp_path / "built.duckdb")
        except duckdb.Error as error:
            failures.append(str(error))
    assert len(failures) == 1
    assert "the column year must hold 0 or 1" in failures[0]
    built = {"database": str(tmp_path / "built.duckdb"), "warehouse": {"built_in": "main"}}
    with pytest.raises(InputError, match="no whole build has passed its checks"):
        hdps_duck.select(on_fixtures(**wrong, **built))
    run_all([tmp_path / CLEANUP], tmp_path / "built.duckdb")
    with duckdb.connect(tmp_path / "built.duckdb") as connection:
        assert connection.execute("show tables").fetchall() == []


def test_no_file_of_the_users_is_overwritten(tmp_path):
    study = on_fixtures(dimensions={})
    (tmp_path / "notes.sql").write_text("mine", encoding="utf-8")
    first, *_ = compile_study(on_fixtures(), "duckdb", tmp_path)
    scripts = compile_study(study, "postgres", tmp_path)
    assert not first.exists()
    assert sorted(tmp_path.glob("*.sql")) == [*scripts, tmp_path / "notes.sql"]
    scripts[3].write_text("edited", encoding="utf-8")
    with pytest.raises(InputError, match="left alone"):
        compile_study(study, "postgres", tmp_path)
    assert scripts[3].read_text(encoding="utf-8") == "edited"
    assert scripts[0].exists()


@pytest.mark.parametrize("name", DIALECTS)
def test_hostile_text_is_still_that_text_once_written(name):
    dialect = DIALECTS[name]
    for text in [*HOSTILE, "two\nlines"]:
        query = translate.parse(
            "x", f"select {templates.call('hdps_literal', dialect.macros, text)}", dialect
        )
        written = sqlglot.parse_one(sql := translate.write("x", query, dialect), read=dialect.sqlglot)
        parts = [node.name for node in written.dfs() if isinstance(node, exp.Literal | exp.National)]
        assert "".join(parts) == text
        assert {"spark": "${", "databricks": "${", "sqlserver": "$("}.get(name, "\0") not in sql


def test_sql_server_gets_numbers_for_booleans_and_a_binary_collation():
    dialect = DIALECTS["sqlserver"]
    sql = "select a > 1 as b, cast(c as nvarchar(9)) as d from t where not coalesce(e = 1, false) and f"
    assert translate.parse("x", sql, dialect).sql("tsql") == (
        "SELECT CASE WHEN a > 1 THEN 1 WHEN NOT a > 1 THEN 0 END AS b, "
        "CAST(c AS NVARCHAR(9)) COLLATE Latin1_General_100_BIN2 AS d FROM t "
        "WHERE NOT COALESCE(CASE WHEN e = 1 THEN 1 WHEN NOT e = 1 THEN 0 END, 0) = 1 AND f = 1"
    )


@pytest.mark.parametrize(
    ("dialect", "sql", "message"),
    [
        ("postgres", "select list_distinct(a) from t", r"uses list_distinct\(\)"),
        ("sqlserver", "select regexp_extract(a, 'b') from t", r"uses regexp_extract\(\)"),
        ("redshift", "select a, count(*) from t group by all", "GROUP BY ALL"),
        ("bigquery", "select a from t asof join u on t.a > u.a", "ASOF join"),
        ("snowflake", "select 1; drop table t", "not a single query"),
        ("spark", "select from where", "does not parse"),
    ],
)
def test_what_a_dialect_lacks_is_an_error(dialect, sql, message):
    with pytest.raises(InputError, match=message):
        translate.parse("hdps_cohort", sql, DIALECTS[dialect])


def test_an_untranslatable_setting_writes_nothing(tmp_path, capsys):
    study = tmp_path / "study.yml"
    study.write_text(
        "cohort: {from: cohort, comparator: A}\noutcomes: {y: {event: y}}\n"
        "dimensions: {rx: {from: rx, date: none, segments: 2}}",
        encoding="utf-8",
    )
    with pytest.raises(SystemExit, match="2"):
        cli.main(["compile", str(study), "--dialect", "SQL Server", "--out", str(tmp_path / "out")])
    assert "`segments` cannot be translated for SQL Server" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


@pytest.mark.slow
@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("dialect", PARSED_ONLY)
def test_the_dialects_that_are_not_run_are_parsed(dialect, name, tmp_path):
    scripts = compile_study(load_study(study_for(dialect, name)), dialect, tmp_path)
    made = []
    for script in scripts:
        text = script.read_text(encoding="utf-8")
        statements = sqlglot.parse(text, read=DIALECTS[dialect].sqlglot)
        assert not any(isinstance(statement, exp.Command) for statement in statements)
        made.append(script.stem[4:])
        tables = {table.name for statement in statements for table in statement.find_all(exp.Table)}
        assert {table for table in tables if table.startswith("hdps_")} <= set(made)
    assert {"hdps_ranking", "hdps_wide", "hdps_check_record_dates"} <= set(made)
    # That check concerns only dimensions with a `min_matched`, which is 0 in a CDM.
    assert ("hdps_check_records" in made) == (name != "cdm")


@pytest.mark.slow
@pytest.mark.parametrize("name", NAMES)
def test_the_macros_have_the_defaults_of_the_study_file(name):
    study = load_study(case(name).study)
    short = exported_variables(study)
    whole = study_variables(study) | {"id_type": short["id_type"]}
    if study.omop:
        whole["omop"]["tables"] = short["omop"]["tables"]
    for path in templates.files("models").values():
        assert templates.render(path, short).sql == templates.render(path, whole).sql, path.name


def test_dbt_vars_name_sources_and_models_and_keep_codes_as_text():
    dimensions = {
        "dx": {"from": "claims.dx", "date": "day", "exclude": ["001", "250.00"]},
        "rx": {"from": "data/rx_*.csv", "date": "none"},
    }
    given = dbt_variables(on_fixtures(dimensions=dimensions))
    assert given["cohort"]["from"] == {"ref": "cohort"}
    assert given["dimensions"] == {
        "dx": {"from": {"source": ["claims", "dx"]}, "date": "day", "exclude": ["001", "250.00"]},
        "rx": {"from": {"ref": "rx"}, "date": None},
    }


def test_vars_and_scripts_are_refused_for_a_dimension_that_is_silent_about_dates(tmp_path):
    study = on_fixtures(dimensions={"dx": {"from": "claims.dx"}})
    for write in (dbt_variables, lambda study: compile_study(study, "postgres", tmp_path / "out")):
        with pytest.raises(InputError, match=r"dimensions\.dx: .*`date: COLUMN`, or `date: none`"):
            write(study)
    assert not (tmp_path / "out").exists()


def test_the_seal_has_the_version_of_the_package():
    from importlib.metadata import version

    assert templates.call("hdps_version", "duckdb") == version("hdps-duck")


@pytest.mark.slow
@pytest.mark.parametrize(("suffix", "levels"), [("parquet", ["EU", "NA"]), ("csv", ["EU"])])
def test_na_in_a_covariate_is_read_alike_by_a_run_and_by_the_scripts(tmp_path, suffix, levels):
    """It is a level in a table that has nulls of its own, and missing in a text file."""
    cohort = pd.read_csv(templates.ROOT.parent / "fixtures/cohort.csv")
    cohort["region"] = cohort["site"] = [["NA", "EU", "EU"][row % 3] for row in cohort.index]
    cohort["kg"] = [None if row % 7 == 0 else 60.0 + row % 30 for row in cohort.index]
    file = tmp_path / f"cohort.{suffix}"
    cohort.to_parquet(file) if suffix == "parquet" else cohort.to_csv(file, index=False, na_rep="NA")
    block = {"from": file, "comparator": "A", "covariates": ["region", "kg"], "categorical": ["site"]}
    run_all(compile_study(on_fixtures(cohort=block), "duckdb", tmp_path / "sql"), tmp_path / "built.duckdb")
    in_place = {"database": str(tmp_path / "built.duckdb"), "warehouse": {"built_in": "main"}}
    finished, direct = (
        hdps_duck.run(on_fixtures(cohort=block, **own), report=False) for own in (in_place, {})
    )
    for table in ("estimates", "balance"):
        pd.testing.assert_frame_equal(finished.tables[table], direct.tables[table])
    with duckdb.connect(in_place["database"], read_only=True) as connection:
        built = connection.table("hdps_predefined").df()
    assert sorted(built["region"].dropna().unique()) == sorted(built["site"].dropna().unique()) == levels
