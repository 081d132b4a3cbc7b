"""Each further feature through the command line and through Python, on a small and a large input."""

import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Bench, Figure
from benchmarks.workloads import HONG_KONG, output_of, run_cold, variant, workload

SIZES = (10_000, HONG_KONG)
IN_PYTHON = "import sys, hdps_duck; hdps_duck.run(sys.argv[1], sys.argv[2], report=len(sys.argv) == 3)"


def run(bench: Bench) -> Iterator[Figure]:
    for patients in SIZES:
        for name, study in _studies(bench, patients).items():
            options, out = () if name == "report" else ("--no-report",), output_of(bench, study)
            command = run_cold(bench, study, *options, repeats=1)
            python = bench.measure(
                [sys.executable, "-c", IN_PYTHON, study, out, *options], clear=out, repeats=1
            )
            yield Figure(f"{patients:,} patients, {name}", f"command line {command}; Python {python}")


def _studies(bench: Bench, patients: int) -> dict[str, Path]:
    largest = workload(bench, patients) / "largest.yml"
    defaults = variant(largest, "defaults", analysis=None)
    matched = {"top_codes": "all", "k": 250, "adjustment": "matching"}
    claims = workload(bench, patients, form="claims") / "study.yml"
    return {
        "report": variant(largest, "report"),
        "matching": variant(defaults, "matching", analysis=matched),
        "cohort building": variant(claims, "largest", cohort={"targets": ["CCB"]}, sensitivity=None),
    }
