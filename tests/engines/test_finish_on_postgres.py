"""`finish` over the general connection and from exported files, against a direct run on PostgreSQL."""

import json
import subprocess

import pytest

import hdps_duck
from hdps_duck.errors import InputError
from hdps_duck.study.loading import load_study
from hdps_duck.warehouse.compile import compile_study
from hdps_duck.warehouse.exported_vars import design_variables
from tests.engines import small
from tests.engines.agreement import assert_same_finish
from tests.engines.routes import by_dbt, by_scripts, dbt, listed_for_export, with_warehouse
from tests.engines.servers import PASSWORD, postgres_program
from tests.engines.studies import NAMES

pytestmark = pytest.mark.engines


def read_only_url(postgres):
    """The server refuses every write of a session that is opened with it."""
    address = postgres.url.replace("postgresql://", "postgresql+psycopg://").partition("?")[0]
    return f"{address}?options=-cdefault_transaction_read_only%3Don"


def export(postgres, schema, tables, folder):
    folder.mkdir()
    for table in tables:
        words = [
            postgres_program("psql"),
            "--no-psqlrc",
            "--csv",
            postgres.url,
            "-c",
            f"table {schema}.{table}",
        ]
        (folder / f"{table}.csv").write_bytes(subprocess.run(words, check=True, capture_output=True).stdout)


@pytest.mark.parametrize("name", NAMES)
def test_both_ways_equal_a_direct_run(postgres, name, tmp_path):
    direct = postgres.study(name)
    study = by_scripts(postgres, direct, schema := f"finished_{name}", tmp_path)
    export(postgres, schema, listed_for_export(tmp_path / "scripts"), tmp_path / "export")
    connected = with_warehouse(study, connection=read_only_url(postgres))
    assert_same_finish(direct, connected, with_warehouse(study, exported_to=str(tmp_path / "export")))


def test_a_changed_design_that_dbt_built_is_found_beside_the_first(postgres, tmp_path):
    postgres.load("small", small.tables())
    designs = {"recent": {"dimensions": {"dx": {"lookback_days": 200}}}}
    direct = load_study(small.study(database=postgres.url, sensitivity=designs))
    skipped = ["--exclude", "test_type:unit", "test_type:generic"]
    study = by_dbt(postgres, direct, "small", small.tables(), tmp_path, *skipped)
    postgres.grant("dbt_small_recent")
    changed = json.dumps(design_variables(direct, "recent"))
    dbt(tmp_path / "project", postgres, "dbt_small", "build", "--vars", changed, *skipped)
    compile_study(load_study(small.study()), "postgres", tmp_path / "scripts")
    export(postgres, "dbt_small", tables := listed_for_export(tmp_path / "scripts"), tmp_path / "export")
    export(postgres, "dbt_small_recent", tables, tmp_path / "export" / "recent")
    connected = with_warehouse(study, connection=read_only_url(postgres))
    assert_same_finish(direct, connected, with_warehouse(study, exported_to=str(tmp_path / "export")))


def test_the_password_comes_from_the_environment_and_is_never_shown(postgres, monkeypatch):
    monkeypatch.delenv("PGPASSWORD")
    study = small.study(warehouse={"connection": read_only_url(postgres), "built_in": "absent"})
    monkeypatch.setenv("HDPS_DUCK_PASSWORD", "wrong horse")
    with pytest.raises(InputError, match="HDPS_DUCK_PASSWORD") as refusal:
        hdps_duck.select(study)
    assert "horse" not in str(refusal.value)
    monkeypatch.setenv("HDPS_DUCK_PASSWORD", PASSWORD)
    with pytest.raises(InputError, match=r"absent.hdps_seal. does not exist"):
        hdps_duck.select(study)
