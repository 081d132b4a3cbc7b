"""The commands for models that dbt or a warehouse's own tools build: `compile`, `dbt-vars` and `finish`."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import hdps_duck
from hdps_duck.cli.run import Blind, Out, Report, StudyFile, run_and_print

if TYPE_CHECKING:
    from hdps_duck.study.study import Study


_DIALECTS = "duckdb, postgres, spark, databricks, snowflake, bigquery, redshift or sqlserver."


def compile(
    study: StudyFile,
    dialect: Annotated[str, typer.Option(metavar="D", help=_DIALECTS)],
    out: Out,
    schema: Annotated[
        str | None, typer.Option(metavar="NAME", help="Where the scripts make their tables.")
    ] = None,
) -> None:
    """Write steps 1 to 5 as numbered SQL scripts for a warehouse."""
    from hdps_duck.warehouse.compile import compile_study

    scripts = compile_study(_load(study, None, {"work_schema": schema} if schema else {}), dialect, out)
    print(f"Wrote {len(scripts)} scripts. {out / 'README.md'} says what they read and how to run them.")


def dbt_vars(
    study: StudyFile,
    by_name: Annotated[
        bool, typer.Option("--by-name", help="Name tables as they are, not as dbt sources and models.")
    ] = False,
    project: Annotated[
        bool, typer.Option("--project", help="Put them under `vars:`, for dbt_project.yml.")
    ] = False,
    sensitivity: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Those of a sensitivity analysis that changes the design."),
    ] = None,
) -> None:
    """Print the study as vars for the dbt package."""
    from hdps_duck.errors import InputError
    from hdps_duck.study.saving import yaml_for_dbt
    from hdps_duck.warehouse.exported_vars import dbt_variables, design_variables

    if project and sensitivity is not None:
        raise InputError("--sensitivity gives vars for `dbt build --vars`, so leave out --project.")
    loaded = hdps_duck.load_study(study)
    if sensitivity is None:
        given = dbt_variables(loaded, by_name=by_name)
    else:
        given = design_variables(loaded, sensitivity, by_name=by_name)
    print(yaml_for_dbt({"vars": given} if project else given), end="")


def finish(
    study: StudyFile,
    out: Out,
    schema: Annotated[
        str | None, typer.Option(metavar="NAME", help="The schema that holds the built models.")
    ] = None,
    database: Annotated[
        str | None, typer.Option(metavar="FILE_OR_URL", help="In place of the study's `database`.")
    ] = None,
    connection: Annotated[
        str | None, typer.Option(metavar="URL", help="Copy the schema's tables over this SQLAlchemy URL.")
    ] = None,
    tables: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Read the tables from their exported Parquet or CSV files."),
    ] = None,
    report: Report = True,
    blind: Blind = False,
) -> None:
    """Finish a study from the tables that dbt or the compiled scripts built."""
    from hdps_duck.errors import InputError

    if sum(map(bool, (database, connection, tables))) > 1:
        raise InputError("Give only one of --database, --connection and --tables.")
    database = str(Path(database).absolute()) if database and Path(database).is_file() else database
    place = {"connection": connection, "exported_to": tables and str(tables.absolute())}
    changes = (place if database or connection or tables else {}) | ({"built_in": schema} if schema else {})
    loaded = _load(study, database, changes)
    if not (loaded.warehouse.built_in or loaded.warehouse.is_copied):
        raise InputError("Say where the built tables are: --schema NAME, or --tables DIR for exported files.")
    run_and_print(loaded, out, report=report, blind=blind)


def _load(path: Path, database: str | None, warehouse: Mapping[str, object]) -> "Study":
    """The study, with the database and the settings of `warehouse` that the command line gives."""
    study = hdps_duck.load_study(path)
    given = study.as_given()
    given["warehouse"] = study.warehouse.model_dump(exclude_unset=True) | dict(warehouse)
    return hdps_duck.load_study(given | ({"database": database} if database else {}))
