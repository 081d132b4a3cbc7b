"""What is refused before any server is reached."""

import sys

import pytest

import hdps_duck
from hdps_duck.errors import InputError
from hdps_duck.study.loading import load_study
from tests.engines import small


@pytest.mark.parametrize(
    "blocks",
    [
        {"database": "postgresql://me:hunter2@127.0.0.1/db"},
        {"database": "postgres://me:hun/ter2@hunter2@127.0.0.1/db"},
        {"database": "postgresql://me@127.0.0.1/db?sslmode=require&pass%77ord=hunter2"},
        {"database": "host=127.0.0.1 password = hunter2"},
        {"database": "sc://127.0.0.1:15002/;token=hunter2"},
        {"database": "mysql://me:hunter2@127.0.0.1/db"},
        {"warehouse": {"settings": {"spark.hadoop.fs.s3a.secret.key": "hunter2"}}},
        {"warehouse": {"settings": {"spark.remote": "sc://127.0.0.1/;token=hunter2"}}},
    ],
)
def test_a_secret_in_the_study_is_refused_and_not_repeated(blocks):
    with pytest.raises(InputError, match="Put it in the environment") as raised:
        load_study(small.study(**blocks))
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize(
    "database",
    ["postgresql://me@127.0.0.1:5432/db?passfile=p", "postgresql://[::1]/db", "C:/a@b/secrets.duckdb"],
)
def test_a_database_without_a_secret_is_accepted(database):
    assert load_study(small.study(database=database)).database == database


@pytest.mark.parametrize(
    ("database", "driver", "extra"),
    [("postgresql://127.0.0.1/db", "psycopg", "postgres"), ("spark", "pyspark", "spark")],
)
def test_a_missing_driver_names_the_command_that_installs_it(database, driver, extra, monkeypatch):
    for name in [
        name for name in sys.modules if name.startswith(f"{driver}.") or name.endswith(f"engines.{extra}")
    ]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, driver, None)
    with pytest.raises(InputError, match=rf'pip install "hdps-duck\[{extra}\]"'):
        hdps_duck.select(small.study(database=database))


@pytest.mark.parametrize(
    ("blocks", "message"),
    [
        ({"database": "mysql://127.0.0.1/db"}, "hdps-duck compile"),
        ({"warehouse": {"settings": {"work_mem": "1GB"}}}, "are for PostgreSQL and Spark"),
        ({"warehouse": {"built_in": "analytics"}}, "the study has none"),
        ({"warehouse": {"connection": "sqlite://"}}, "name the schema"),
        ({"warehouse": {"connection": "sqlite://", "exported_to": "export"}}, "not both"),
        ({"warehouse": {"connection": "mssql://user:secret@127.0.0.1/db"}}, "HDPS_DUCK_PASSWORD"),
        ({"warehouse": {"connection": "unheard://127.0.0.1", "built_in": "a"}}, "Install the warehouse's"),
        ({"warehouse": {"connection": "127.0.0.1", "built_in": "a"}}, "give a URL such as"),
        ({"warehouse": {"exported_to": "absent"}}, "there is no such folder"),
    ],
)
def test_a_setting_that_cannot_apply_is_refused(blocks, message):
    with pytest.raises(InputError, match=message):
        hdps_duck.select(small.study(**small.tables(), **blocks))
