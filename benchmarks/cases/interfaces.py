"""The largest comparison through Python, `select`, and a rerun on the kept counts."""

import sys
from collections.abc import Iterator

from benchmarks.harness import HDPS_DUCK, Bench, Figure
from benchmarks.workloads import output_of, run_cold, variant, workload


def run(bench: Bench) -> Iterator[Figure]:
    study, out = workload(bench) / "largest.yml", bench.scratch("select")
    yield Figure("`run --no-report`", str(run_cold(bench, study, "--no-report")))
    changed = variant(study, "changed", analysis={"k": 200, "min_patients": 20})
    rerun = [*HDPS_DUCK, "run", changed, "--out", output_of(bench, study), "--no-report"]
    yield Figure("A rerun after changing `analysis`", str(bench.measure(rerun)))
    in_python = [
        sys.executable,
        "-c",
        "import sys, hdps_duck; hdps_duck.run(sys.argv[1], report=False)",
        study,
    ]
    yield Figure("`hdps_duck.run`, in memory", str(bench.measure(in_python)))
    yield Figure("`select`", str(bench.measure([*HDPS_DUCK, "select", study, "--out", out], clear=out)))
