"""Run the validation studies, store their results, and rewrite the tables of docs/validation.md."""

import argparse
import shutil
import time
from pathlib import Path

import pandas as pd
from threadpoolctl import threadpool_limits

from hdps_duck.simulation.plasmode.replicates import quiet
from validation import page, results
from validation.plan import STUDIES
from validation.running import run_case

CHECKPOINTS = Path("out/validation")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m validation", description=__doc__)
    parser.add_argument("study", nargs="?", choices=[*STUDIES, "page"], help="by default, both studies")
    parser.add_argument("methods", nargs="*", help="rerun only these, and keep the others' results")
    arguments = parser.parse_args()
    for study in [name for name in STUDIES if arguments.study in (None, name)]:
        methods = STUDIES[study][1]
        if unknown := [name for name in arguments.methods if name not in methods]:
            parser.error(f"{study} has no method {unknown[0]!r}. Choose from {', '.join(methods)}.")
        _run(study, arguments.methods or list(methods))
    for study in [name for name in STUDIES if arguments.study in (None, name)]:
        shutil.rmtree(CHECKPOINTS / study)  # so that the next run tests the code as it is then
    page.rewrite()


def _run(study: str, names: list[str]) -> None:
    cases, methods = STUDIES[study]
    chosen, started = {name: methods[name] for name in names}, time.process_time()
    with threadpool_limits(1), quiet():
        tables = [run_case(name, case, chosen, CHECKPOINTS / study) for name, case in cases.items()]
    results.store(study, pd.concat(tables))
    print(f"The {study} study took {(time.process_time() - started) / 60:.1f} CPU minutes.")


if __name__ == "__main__":
    main()
