"""50 negative controls on 100,000 patients with k = 250, and the bootstrap."""

from collections.abc import Iterator

import yaml

from benchmarks.harness import Bench, Figure, at_most
from benchmarks.workloads import run_cold, variant, workload

PATIENTS = 140_000  # 100,000 of them are in the largest comparison


def run(bench: Bench) -> Iterator[Figure]:
    folder = workload(bench, PATIENTS, negative_controls=50)
    outcomes = yaml.safe_load((folder / "study.yml").read_bytes())["outcomes"]
    study = variant(folder / "largest.yml", "controls", outcomes=outcomes)
    cost = run_cold(bench, study, "--no-report", repeats=1)
    yield at_most("50 negative controls on 100,000 patients", cost.seconds, 120, "s")

    study = variant(workload(bench, 28_000) / "largest.yml", "bootstrap", analysis={"bootstrap": 200})
    cost = run_cold(bench, study, "--no-report", repeats=1)
    yield Figure("200 bootstrap resamples of 20,000 patients, three analyses", str(cost))
