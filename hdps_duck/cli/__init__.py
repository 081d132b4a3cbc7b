"""The `hdps-duck` command. Nothing slow is imported until Ctrl-C can stop it cleanly."""

import atexit
import gc
import io
import os
import sys

from hdps_duck.stopping import is_stopping, run_as_process


def program() -> None:
    """The entry point of the command. Unlike `main`, it changes settings of the whole process."""
    # Idle BLAS threads otherwise spin, and take a core from DuckDB.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "12")
    # Imports create many objects and no garbage, so collecting after every few hundred only wastes time.
    # Nor is the last collection, at exit, of any use.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    run_as_process(main)


def main(arguments: list[str] | None = None) -> None:
    """Run a command. A mistake by the user exits with status 2 and a message."""
    from hdps_duck.cli.commands import command_parser
    from hdps_duck.errors import InputError
    from hdps_duck.passwords import USE_THE_ENVIRONMENT, holds_password

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    words = sys.argv[1:] if arguments is None else arguments
    try:
        if any(map(holds_password, words)):
            raise InputError(f"The command line may hold no password or token. {USE_THE_ENVIRONMENT}")
        command_parser(words[0] if words else "")(arguments, prog_name="hdps-duck")
    except InputError as error:
        if not is_stopping():
            print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
