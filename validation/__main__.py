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
    parser.add_argument("study", nargs="?", choices=[*STUDIES, "page"], help="by default, every study")
    parser.add_argument("methods", nargs="*", help="rerun only these, and keep the others' results")
    parser.add_argument("--missing", action="store_true", help="run only what the stored results lack")
    arguments = parser.parse_args()
    chosen = {
        study: arguments.methods or list(methods)
        for study, (_, methods) in STUDIES.items()
        if arguments.study in (None, study)
    }
    for study, names in chosen.items():
        methods = STUDIES[study][1]
        if unknown := [name for name in names if name not in methods]:
            parser.error(f"{study} has no method {unknown[0]!r}. Choose from {', '.join(methods)}.")
        _run(study, names, arguments.missing)
    for study, names in chosen.items():
        for name in names:
            shutil.rmtree(CHECKPOINTS / study / name)  # so that the next run tests the code as it is then
    page.rewrite()


def _run(study: str, names: list[str], only_missing: bool) -> None:
    cases, methods = STUDIES[study]
    chosen, started, tables = {name: methods[name] for name in names}, time.process_time(), []
    with threadpool_limits(1), quiet():
        for name, case in cases.items():
            skip = results.finished(study, name) if only_missing else ()
            tables.append(run_case(name, case, chosen, CHECKPOINTS / study, skip))
    if len(replicates := pd.concat(tables)):
        results.store(study, replicates)
    print(f"The {study} study took {(time.process_time() - started) / 60:.1f} CPU minutes.")


if __name__ == "__main__":
    main()
