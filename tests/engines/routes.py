"""The two routes on which something else builds the models. Each returns the study that reads them."""

import json
import re
from pathlib import Path

import yaml

from hdps_duck import templates
from hdps_duck.warehouse.compile import compile_study
from hdps_duck.warehouse.exported_vars import dbt_variables, exported_variables
from hdps_duck.warehouse.plan import Check, Model, Plan

ROOT = Path(__file__).parents[2]


def link_package(project):
    """What `dbt deps` does for a local package, less the folders that dbt would search in vain."""
    package = project / "dbt_packages" / "hdps_duck"
    package.mkdir(parents=True)
    for name in ("dbt_project.yml", "sql", "fixtures"):
        (package / name).symlink_to(ROOT / name)


def consumer(folder, variables, sources=None, **settings):
    """A dbt project that installs the package."""
    link_package(folder)
    (folder / "models").mkdir()
    listed = [
        {"name": name, "tables": [{"name": table} for table in tables]}
        for name, tables in (sources or {}).items()
    ]
    files = {
        "dbt_project.yml": {"name": "consumer", "profile": "consumer", "vars": variables, **settings},
        "packages.yml": {"packages": [{"local": str(ROOT)}]},
        "models/sources.yml": {"sources": listed},
    }
    for name, content in files.items():
        (folder / name).write_text(yaml.safe_dump(content, sort_keys=False), encoding="utf-8")
    return folder


def dbt(project, database, schema, *arguments, profile="consumer"):
    """Each node's status. dbt runs in this process, where dbt-spark finds the session."""
    from dbt.adapters.duckdb.connections import DuckDBConnectionManager
    from dbt.cli.main import dbtRunner

    outputs = {"test": database.profile() | {"schema": schema, "threads": 2}}
    (project / "profiles.yml").write_text(
        json.dumps({profile: {"target": "test", "outputs": outputs}}), encoding="utf-8"
    )
    places = ["--project-dir", str(project), "--profiles-dir", str(project)]
    done = dbtRunner().invoke([*arguments, *places, "--quiet", "--log-level-file", "none"])
    if DuckDBConnectionManager._ENV:  # it holds the file's lock
        DuckDBConnectionManager._ENV.close()
        DuckDBConnectionManager.close_all_connections()
    assert done.exception is None, done.exception
    return {result.node.name: str(result.status) for result in done.result}


def by_dbt(database, study, name, tables, folder, *options):
    database.grant(schema := f"dbt_{name}")
    models = {"hdps_duck": {"+schema": "{{ var('hdps_design', none) }}"}}
    project = consumer(folder / "project", dbt_variables(study), {name: tables}, models=models)
    statuses = dbt(project, database, schema, "build", *options)
    assert set(statuses.values()) <= {"success", "pass", "warn"}, statuses
    return built_in(study, schema)


def by_scripts(database, study, schema, folder):
    database.grant(schema)
    placed = with_warehouse(study, work_schema=schema)
    for script in compile_study(placed, database.dialect, folder / "scripts"):
        database.run_script(script.read_text(encoding="utf-8"))
    return built_in(study, schema)


def built_in(study, schema):
    return with_warehouse(study, built_in=schema)


def as_dbt_sends(study, dialect):
    """The name and the query of each model, check and seal as the macros write it, untouched by sqlglot."""
    variables = exported_variables(study) | {"is_compiled": True}
    plan = Plan(variables, dialect, str, {})
    for step in plan.all_steps():
        if isinstance(step, Model | Check):
            yield step.table, step.rendered.sql
    relations = {model: model for model in plan.built}
    yield "hdps_seal", templates.call("hdps_seal_rows", dialect, {}, "a build", relations, **variables)


def listed_for_export(scripts):
    """The tables that the README of compiled scripts says to export, and whether each is patient-level."""
    rows = re.findall(
        r"^\| `(\w+)` \| (Yes|No) \|$", (scripts / "README.md").read_text("utf-8"), re.MULTILINE
    )
    return {table: answer == "Yes" for table, answer in rows}


def with_warehouse(study, **settings):
    return study.model_copy(update={"warehouse": study.warehouse.model_copy(update=settings)})
