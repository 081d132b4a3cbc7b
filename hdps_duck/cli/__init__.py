"""The `hdps-duck` command. Each command imports what it needs when it runs, which keeps `--help` quick."""

import atexit
import gc
import io
import os
import sys
from typing import Annotated

import typer

from hdps_duck.cli import check, export, init, local_app, plasmode, study, synthetic, warehouse
from hdps_duck.errors import InputError

app = typer.Typer(
    name="hdps-duck",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,  # its tracebacks can print local variables, which hold patient data
    rich_markup_mode=None,
)
app.command()(synthetic.demo)
app.command()(init.init)
app.command()(check.check)
app.command()(study.run)
app.command()(study.select)
app.command()(study.report)
app.command()(local_app.app)
app.command()(export.export)
app.command()(warehouse.compile)
app.command()(warehouse.dbt_vars)
app.command()(warehouse.finish)
app.command()(synthetic.simulate)
app.command()(plasmode.plasmode)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"hdps-duck {version('hdps-duck')}")
        raise typer.Exit


@app.callback()
def options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    """High-dimensional propensity score studies, from claims files to the report."""


def program() -> None:
    """The process's entry point, which may change what a caller of `main` would want left alone."""
    # Idle BLAS threads otherwise spin, and take a core from DuckDB.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "12")
    # Imports make objects by the hundred thousand and no garbage, and at exit none is worth collecting.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    main()


def main(arguments: list[str] | None = None) -> None:
    """Run a command. A mistake by the user exits with status 2 and a message."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(arguments, prog_name="hdps-duck")
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
