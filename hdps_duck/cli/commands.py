"""The list of commands.

A command's module is imported only if that command is run, or if the help must list them all. The modules
import the numerical libraries inside their functions, which keeps `--help` quick.
"""

from collections.abc import Callable
from typing import Annotated

import typer

from hdps_duck.registry import Registry

# In the order of the help.
COMMANDS: Registry[Callable[..., None]] = Registry(
    "command",
    {
        "demo": "hdps_duck.cli.simulation:demo",
        "init": "hdps_duck.cli.prepare:init",
        "check": "hdps_duck.cli.prepare:check",
        "run": "hdps_duck.cli.run:run",
        "select": "hdps_duck.cli.run:select",
        "report": "hdps_duck.cli.sharing:report",
        "app": "hdps_duck.cli.prepare:app",
        "export": "hdps_duck.cli.sharing:export",
        "cohorts": "hdps_duck.cli.network:cohorts",
        "pool": "hdps_duck.cli.network:pool",
        "compile": "hdps_duck.cli.warehouse:compile",
        "dbt-vars": "hdps_duck.cli.warehouse:dbt_vars",
        "finish": "hdps_duck.cli.warehouse:finish",
        "simulate": "hdps_duck.cli.simulation:simulate",
        "plasmode": "hdps_duck.cli.simulation:plasmode",
    },
)


def command_parser(first_word: str) -> typer.Typer:
    """A parser for the command that the first word names, or for every command if it names none."""
    app = typer.Typer(
        name="hdps-duck",
        callback=_options,
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,  # its tracebacks can print local variables, which hold patient data
        rich_markup_mode=None,
    )
    for name in [first_word] if first_word in COMMANDS else COMMANDS:
        app.command(name)(COMMANDS[name])
    return app


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"hdps-duck {version('hdps-duck')}")
        raise typer.Exit


def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    """High-dimensional propensity score studies, from claims files to the report."""
