"""A command imports its own module and no other command's."""

import subprocess
import sys

import pytest

from hdps_duck.cli.commands import COMMANDS

LIST_MODULES = """
import sys
from hdps_duck.cli import main
try:
    main()
finally:
    print(*(name for name in sys.modules if name.startswith("hdps_duck.cli.")), file=sys.stderr)
"""


def help_and_modules(*words):
    command = [sys.executable, "-c", LIST_MODULES, *words, "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    return done.stdout, {name.removeprefix("hdps_duck.cli.") for name in done.stderr.split()}


@pytest.mark.parametrize(("name", "modules"), [("run", {"run"}), ("dbt-vars", {"run", "warehouse"})])
def test_a_command_loads_only_its_own_modules(name, modules):
    text, loaded = help_and_modules(name)
    assert text.startswith(f"Usage: hdps-duck {name} ")
    assert loaded == {"commands", *modules}


def test_the_help_lists_every_command_in_order():
    listing = help_and_modules()[0].partition("Commands:\n")[2]
    assert [line.split()[0] for line in listing.splitlines()] == list(COMMANDS)
