"""`python -m hdps_duck` is the `hdps-duck` command."""

from hdps_duck.cli import program

if __name__ == "__main__":
    program()
