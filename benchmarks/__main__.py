"""Run the cases, and print their figures as a Markdown table."""

import argparse
import os
import platform
from pathlib import Path

from benchmarks import formats, lasso, methods, outcomes, studies, warehouses
from benchmarks.harness import Bench

# Each case takes the `Bench`, and yields `Figure`s.
CASES = {
    case.__name__: case
    for case in (
        studies.baseline,
        studies.raw_data,
        studies.designs,
        studies.interfaces,
        studies.features,
        formats.formats,
        formats.long_files,
        outcomes.outcomes,
        outcomes.grid,
        studies.shapes,
        studies.scale,
        studies.report,
        studies.export,
        warehouses.dbt,
        warehouses.dbt_outcomes,
        warehouses.postgres,
        warehouses.spark,
        methods.matching,
        lasso.lasso,
        methods.learners,
        methods.risk_scores,
        methods.validity,
        methods.plasmode,
    )
}
VERDICTS = {True: "met", False: "missed", None: ""}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("cases", nargs="*", help=f"by default all of: {', '.join(CASES)}")
    parser.add_argument(
        "--folder", type=Path, default=Path("out/bench"), help="for simulated data and results"
    )
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies every number of patients")
    parser.add_argument("--patience", type=float, default="inf", help="seconds after which repeats stop")
    given = parser.parse_args()
    if unknown := [name for name in given.cases if name not in CASES]:
        parser.error(f"there is no case {unknown[0]!r}. Choose from {', '.join(CASES)}.")
    bench = Bench(given.folder.resolve(), given.repeats, given.seed, given.scale, given.patience)
    print(f"{os.cpu_count()} cores, {platform.machine()}, seed {bench.seed}, median of {bench.repeats}\n")
    print("| Case | Measured | Target | |\n|---|---|---|---|")
    for name in given.cases or CASES:
        for figure in CASES[name](bench):
            print(
                f"| {figure.case} | {figure.measured} | {figure.target} | {VERDICTS[figure.met]} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
