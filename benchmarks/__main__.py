"""Run the cases, and print their figures as a Markdown table."""

import argparse
import os
import pkgutil
import platform
from importlib import import_module
from pathlib import Path

from benchmarks import cases
from benchmarks.harness import Bench

VERDICTS = {True: "met", False: "missed", None: ""}


def main() -> None:
    known = [module.name for module in pkgutil.iter_modules(cases.__path__)]
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("cases", nargs="*", help=f"by default all of: {', '.join(known)}")
    parser.add_argument(
        "--folder", type=Path, default=Path("out/bench"), help="for simulated data and results"
    )
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies every number of patients")
    parser.add_argument("--patience", type=float, default="inf", help="seconds after which repeats stop")
    given = parser.parse_args()
    bench = Bench(given.folder.resolve(), given.repeats, given.seed, given.scale, given.patience)
    print(f"{os.cpu_count()} cores, {platform.machine()}, seed {bench.seed}, median of {bench.repeats}\n")
    print("| Case | Measured | Target | |\n|---|---|---|---|")
    for name in given.cases or known:
        for figure in import_module(f"benchmarks.cases.{name}").run(bench):
            print(
                f"| {figure.case} | {figure.measured} | {figure.target} | {VERDICTS[figure.met]} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
