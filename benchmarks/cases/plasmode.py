"""200 plasmode replicates of 20,000 patients with k = 250, and the simulator itself."""

from collections.abc import Iterator

from benchmarks.harness import HDPS_DUCK, Bench, Figure, at_most
from benchmarks.workloads import HONG_KONG, workload


def run(bench: Bench) -> Iterator[Figure]:
    study, out = workload(bench, 28_000) / "largest.yml", bench.scratch("plasmode")
    options = ["--replicates", 200, "--patients", bench.size(20_000), "--ratio", "0.8"]
    cost = bench.measure([*HDPS_DUCK, "plasmode", study, "--out", out, *options], clear=out, repeats=1)
    yield at_most("200 plasmode replicates of 20,000 patients", cost.seconds, 180, "s")

    command = [*HDPS_DUCK, "simulate", "--out", out, "--patients", bench.size(HONG_KONG)]
    yield Figure("Simulating the Hong Kong workload", str(bench.measure(command, clear=out, repeats=1)))
