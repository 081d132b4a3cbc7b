import pytest

from hdps_duck.cli import main


def status_of(*words):
    """Run a command in this process, and return its exit status."""
    with pytest.raises(SystemExit) as ending:
        main(list(map(str, words)))
    return ending.value.code
