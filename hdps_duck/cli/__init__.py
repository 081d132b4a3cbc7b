"""The `hdps-duck` command. Nothing slow is imported until Ctrl-C can stop it cleanly."""

import atexit
import gc
import io
import os
import sys

from hdps_duck.stopping import is_stopping, run_as_process


def program() -> None:
    """The process's entry point, which may change what a caller of `main` would want left alone."""
    # Idle BLAS threads otherwise spin, and take a core from DuckDB.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "12")
    # Imports make objects by the hundred thousand and no garbage, and at exit none is worth collecting.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    run_as_process(main)


def main(arguments: list[str] | None = None) -> None:
    """Run a command. A mistake by the user exits with status 2 and a message."""
    from hdps_duck.cli.commands import app
    from hdps_duck.errors import InputError
    from hdps_duck.passwords import USE_THE_ENVIRONMENT, holds_password

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        if any(map(holds_password, sys.argv[1:] if arguments is None else arguments)):
            raise InputError(f"The command line may hold no password or token. {USE_THE_ENVIRONMENT}")
        app(arguments, prog_name="hdps-duck")
    except InputError as error:
        if not is_stopping():
            print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
