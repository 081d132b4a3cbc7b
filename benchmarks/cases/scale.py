"""Ten times the Hong Kong workload. Its files take about 2 GB of disk."""

from collections.abc import Iterator

from benchmarks.harness import Bench, Figure, at_most
from benchmarks.workloads import HONG_KONG, run_cold, workload


def run(bench: Bench) -> Iterator[Figure]:
    usual = run_cold(bench, workload(bench) / "largest.yml", "--no-report")
    study = workload(bench, 10 * HONG_KONG) / "largest.yml"
    large = run_cold(bench, study, "--no-report", repeats=1)
    yield Figure("Ten times the patients and records, one run", str(large))
    yield at_most("The same, over the usual size", large.seconds / usual.seconds, 12, "times")
    capped = run_cold(bench, study, "--no-report", "--memory-limit", "500MB", repeats=1)
    yield Figure("The same with `--memory-limit 500MB`", str(capped), "at most 4 GB", capped.gigabytes <= 4)
