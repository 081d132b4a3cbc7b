"""Other shapes of data than the Hong Kong workload, each on its largest comparison."""

from collections.abc import Iterator

from benchmarks.harness import Bench, Figure
from benchmarks.workloads import HONG_KONG, run_cold, workload

SHAPES = {
    "The usual shape": (HONG_KONG, {}),
    "50,000 distinct codes, no prevalence filter": (HONG_KONG, {"codes": 50_000}),
    "20 outcomes": (HONG_KONG, {"outcomes": 20}),
    "32-character text ids": (HONG_KONG, {"text_ids": True}),
    "Dense covariates: 150 equally common codes": (HONG_KONG, {"codes": 150, "skew": 0}),
    "A cohort that is 1% of the database": (HONG_KONG // 100, {"cohort_share": 0.01}),
}


def run(bench: Bench) -> Iterator[Figure]:
    for name, (patients, settings) in SHAPES.items():
        study = workload(bench, patients, **settings) / "largest.yml"
        yield Figure(name, str(run_cold(bench, study, "--no-report", repeats=1)))
