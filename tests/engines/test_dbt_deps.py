"""Installing the package as a data team would, into a project outside this repository."""

import json
import shutil
import subprocess
import sys

import duckdb
import pytest
import yaml

from hdps_duck.study.loading import load_study
from hdps_duck.warehouse.exported_vars import dbt_variables
from tests.engines import small
from tests.engines.databases import DuckDBFile
from tests.engines.routes import ROOT, consumer, dbt

pytestmark = pytest.mark.engines


def repository(folder):
    """The files that dbt reads, as they are now, in one tagged commit."""
    for name in ("sql", "fixtures"):
        shutil.copytree(ROOT / name, folder / name)
    shutil.copy(ROOT / "dbt_project.yml", folder)
    git = ["git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.org"]
    for words in (["init"], ["add", "."], ["commit", "--message=Release"], ["tag", "v1"]):
        subprocess.run([*git, *words], check=True, capture_output=True)
    return folder


@pytest.mark.parametrize("way", ["git", "local"])
def test_dbt_deps_installs_a_package_that_builds_and_documents_itself(way, tmp_path):
    database, package = DuckDBFile(tmp_path / "warehouse.duckdb"), repository(tmp_path / "package")
    database.load("small", small.tables())
    project = consumer(
        tmp_path / "project", dbt_variables(load_study(small.study())), {"small": small.tables()}
    )
    shutil.rmtree(project / "dbt_packages")
    place = {"git": package.as_uri(), "revision": "v1"} if way == "git" else {"local": "../package"}
    (project / "packages.yml").write_text(yaml.safe_dump({"packages": [place]}), encoding="utf-8")
    subprocess.run([sys.executable, "-m", "dbt.cli.main", "deps"], cwd=project, check=True)

    assert set(dbt(project, database, "analytics", "build").values()) == {"success", "pass"}
    with duckdb.connect(database.url) as connection:
        ranking = connection.table("analytics.hdps_ranking").order("rank").df()
    assert ranking.code.tolist() == small.expected()["covariates"].code.tolist()
    nodes = json.loads((project / "target/manifest.json").read_bytes())["nodes"]
    assert nodes["model.hdps_duck.hdps_ranking"]["columns"]["bias"]["description"].startswith("Bross")


def test_until_a_project_sets_a_cohort_the_package_is_idle(tmp_path):
    project = consumer(tmp_path / "project", {"outcomes": {"theirs": {"unrelated": True}}})
    (project / "models" / "theirs.sql").write_text("select 1 as one", encoding="utf-8")
    statuses = dbt(project, DuckDBFile(tmp_path / "warehouse.duckdb"), "analytics", "build", "--warn-error")
    assert {name: status for name, status in statuses.items() if "-on-run-" not in name} == {
        "theirs": "success"
    }


def test_dbt_and_pip_ask_for_the_same_first_version():
    first, last = yaml.safe_load((ROOT / "dbt_project.yml").read_bytes())["require-dbt-version"]
    assert f"dbt-core{first}," in (ROOT / "pyproject.toml").read_text("utf-8")
    assert last.startswith("<")
