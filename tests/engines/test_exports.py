"""`finish` from a folder of exported tables. DuckDB builds them, and they are written as others would."""

import shutil

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import yaml

import hdps_duck
from hdps_duck.errors import InputError
from hdps_duck.study.loading import load_study
from hdps_duck.warehouse.build import build
from tests.commands import status_of
from tests.engines import small
from tests.engines.agreement import assert_same_finish
from tests.engines.databases import DuckDBFile
from tests.engines.routes import built_in, by_scripts, listed_for_export

pytestmark = pytest.mark.slow

DESIGNS = {"recent": {"dimensions": {"dx": {"lookback_days": 200}}}}
COHORT = {
    "from": "small.cohort",
    "comparator": "A",
    "covariates": ["age", "kg", "frail", "region", "site"],
    "categorical": ["site"],
}


def untidy_tables(seed=0):
    """Covariates with nulls, and with values that a text file could mistake for nulls or for numbers."""
    random, tables = np.random.default_rng(seed), dict(small.tables())
    own = {
        "kg": pa.array(random.normal(70, 9, 200), mask=np.arange(200) == 7),
        "frail": random.random(200) < 0.4,
        "region": random.choice(["NA", "EU", "Asia, east"], 200),
        "site": random.choice(["01", "1", "2"], 200),
    }
    for name, column in own.items():
        tables["cohort"] = tables["cohort"].append_column(name, pa.array(column))
    return tables


def study(**blocks):
    return load_study(small.study() | {"cohort": COHORT, "sensitivity": DESIGNS} | blocks)


def built(folder, tables):
    """The database, and the tables that the README says to export."""
    database = DuckDBFile(folder / "warehouse.duckdb")
    database.load("small", tables)
    by_scripts(database, study(), "built", folder)
    with duckdb.connect(database.url) as connection:
        listed = listed_for_export(folder / "scripts")
        return database, {name: connection.table(f"built.{name}").to_arrow_table() for name in listed}, listed


@pytest.fixture(scope="module")
def warehouse(tmp_path_factory):
    return built(tmp_path_factory.mktemp("warehouse"), untidy_tables())


def as_parquet(name, rows, folder):
    pq.write_table(rows, folder / f"{name}.parquet")


def as_snowflake(name, rows, folder):
    """Names in capitals, whole numbers as decimals, shards, and no file for an empty table."""
    wide = [
        (each.name, pa.decimal128(38) if pa.types.is_integer(each.type) else each.type)
        for each in rows.schema
    ]
    rows = rows.cast(pa.schema(wide)).rename_columns(list(map(str.upper, rows.column_names)))
    for number, start in enumerate(range(0, len(rows), 150)):
        pq.write_table(rows[start : start + 150], folder / f"{name.upper()}_0_{number}_0.snappy.parquet")


def as_spark(name, rows, folder):
    (folder / name).mkdir()
    (folder / name / "_SUCCESS").touch()
    for number, part in enumerate((rows[3:], rows[:3])):
        pq.write_table(part, folder / name / f"part-0000{number}.snappy.parquet")


def as_pandas(name, rows, folder):
    rows.to_pandas().to_csv(folder / f"built.{name}.csv")


def as_sql_server(name, rows, folder):
    """A byte order mark, tabs, booleans as numbers, and the word NULL."""
    numbers = [(each.name, pa.int8() if each.type == pa.bool_() else each.type) for each in rows.schema]
    frame = rows.cast(pa.schema(numbers)).to_pandas()
    frame.to_csv(folder / f"{name}.txt", sep="\t", index=False, na_rep="NULL", encoding="utf-8-sig")


def exported(tables, folder, write=as_parquet):
    for name, rows in tables.items():
        write(name, rows, folder)
    return study(warehouse={"exported_to": str(folder)})


@pytest.mark.parametrize("write", [as_parquet, as_snowflake, as_spark, as_pandas, as_sql_server])
def test_an_export_gives_the_result_of_the_tables_in_place(warehouse, write, tmp_path):
    database, tables, _ = warehouse
    assert_same_finish(exported(tables, tmp_path, write), built_in(study(database=database.url), "built"))


def test_the_readme_says_which_tables_are_patient_level(warehouse):
    _, tables, listed = warehouse
    assert listed == {name: "entry_key" in rows.column_names for name, rows in tables.items()}
    assert {"hdps_seal", "hdps_seal_2", "hdps_code_counts_2"} <= listed.keys()
    assert [name for name, rows in tables.items() if "patient_id" in rows.column_names] == ["hdps_cohort"]


def test_any_table_that_is_missing_or_short_is_refused(warehouse, tmp_path):
    _, tables, _ = warehouse
    given = exported(tables, tmp_path)
    for name, rows in tables.items():
        if len(rows):
            as_parquet(name, rows[:-1], tmp_path)
            with (
                pytest.raises(InputError, match=r"partial|seal lacks"),
                build(given, None, with_designs=True),
            ):
                pass
            as_parquet(name, rows, tmp_path)
    (tmp_path / "hdps_outcomes.parquet").unlink()
    with pytest.raises(InputError, match=r"no file such as hdps_outcomes\.parquet"):
        hdps_duck.select(given)


@pytest.mark.parametrize(
    ("name", "column", "change"),
    [
        ("hdps_predefined", "kg", lambda values: values.round(1)),
        ("hdps_predefined", "frail", lambda values: values[::-1].to_numpy()),
        ("hdps_predefined", "site", lambda values: values.replace("01", "3")),
        ("hdps_predefined", "region", lambda values: values.replace("EU", "eu")),
        ("hdps_codes", "code", lambda values: values.str[::-1]),
        ("hdps_cohort", "arm_key", lambda values: values[::-1].to_numpy()),
        ("hdps_outcomes", "follow_up_days", lambda values: values + (values.index == 0)),
        ("hdps_code_counts", "records", lambda values: values + (values.index == 0)),
    ],
)
def test_a_table_with_other_values_is_refused(warehouse, name, column, change, tmp_path):
    tables = dict(warehouse[1])
    frame = tables[name].to_pandas()
    tables[name] = pa.table(frame.assign(**{column: change(frame[column])}))
    with pytest.raises(InputError, match=f"{name} has other values than the sealed build made"):
        hdps_duck.select(exported(tables, tmp_path))


def test_a_table_of_an_earlier_build_and_an_export_for_other_settings_are_refused(
    warehouse, tmp_path_factory
):
    _, later, _ = built(tmp_path_factory.mktemp("later"), untidy_tables(seed=1))
    folder = tmp_path_factory.mktemp("export")
    with pytest.raises(InputError, match=r"hdps_predefined has other values.*from another build"):
        hdps_duck.select(exported(later | {"hdps_predefined": warehouse[1]["hdps_predefined"]}, folder))
    other = study(cohort=COHORT | {"comparator": "B"}, warehouse={"exported_to": str(folder)})
    with pytest.raises(InputError, match=r"cohort\.comparator: A in the build, but B"):
        hdps_duck.select(other)


def test_a_model_that_is_not_exported_is_named(warehouse, tmp_path):
    with build(exported(warehouse[1], tmp_path), None) as copied:
        assert copied.record_counts().columns[0] == "dimension"
        with pytest.raises(InputError, match="hdps_wide is not among the tables that are copied"):
            copied.table("hdps_wide")


def test_the_command_finishes_without_the_studys_own_database(warehouse, tmp_path, capsys, monkeypatch):
    (tmp_path / "export").mkdir()
    exported(warehouse[1], tmp_path / "export")
    given = small.study() | {"cohort": COHORT, "database": "postgresql://analyst@127.0.0.1:1/absent"}
    (tmp_path / "protocol").mkdir()
    (file := tmp_path / "protocol" / "study.yml").write_text(yaml.safe_dump(given), encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    assert status_of("finish", file, "--out", "out") == 2
    assert "--schema NAME, or --tables DIR" in capsys.readouterr().err
    assert not status_of("finish", file, "--tables", "export", "--out", "out", "--no-report")
    shutil.rmtree("export")
    direct = hdps_duck.run(study(database=warehouse[0].url, sensitivity={}), report=False).tables["estimates"]
    pd.testing.assert_series_equal(hdps_duck.open_result("out").tables["estimates"].estimate, direct.estimate)
