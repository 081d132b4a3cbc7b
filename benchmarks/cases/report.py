"""What the report adds to the whole study."""

import statistics
from collections.abc import Iterator

from benchmarks.harness import Bench, Figure, at_most
from benchmarks.workloads import output_of, run_cold, variant, workload


def run(bench: Bench) -> Iterator[Figure]:
    # The runs come in pairs, since a machine's speed drifts by more than this difference within minutes.
    added = []
    for pair in range(bench.repeats):
        study = variant(workload(bench) / "study.yml", f"pair_{pair}")
        bare = run_cold(bench, study, "--no-report", repeats=1)
        added.append(run_cold(bench, study, repeats=1).seconds - bare.seconds)
    yield at_most("What the report adds to the whole study", statistics.median(added), 10, "s")
    yield Figure("The same, in each pair of runs", ", ".join(f"{seconds:.1f} s" for seconds in added))
    size = (output_of(bench, study) / "report.html").stat().st_size
    yield at_most("Size of that report", size / 1e6, 10, "MB")
