"""The lasso, TMLE and collaborative TMLE, each as a whole run of the largest comparison."""

from collections.abc import Iterator

import pandas as pd

from benchmarks.harness import Bench, Figure, at_most
from benchmarks.workloads import output_of, run_cold, variant, workload

UNTRUNCATED = {"truncate_percentile": "none", "horizons": 1825}
ANALYSES = {
    "lasso": {"propensity": "lasso", "k": "all"},
    "tmle": {"adjustment": "tmle", "k": 500} | UNTRUNCATED,
    "ctmle": {"adjustment": "ctmle", "k": 500} | UNTRUNCATED,
}


def run(bench: Bench) -> Iterator[Figure]:
    for name, analysis in ANALYSES.items():
        study = variant(workload(bench) / "largest.yml", name, analysis=analysis)
        cost = run_cold(bench, study, "--no-report", repeats=1)
        estimates = pd.read_csv(output_of(bench, study) / "estimates.csv").query("analysis == 'hdps'")
        if estimates["estimate"].isna().all():
            raise RuntimeError(f"{name} gave no estimate: {estimates['status'].iloc[-1]}")
        case = f"Largest comparison, {name}, k = {analysis['k']}"
        yield at_most(case, cost.seconds, 180, "s")
        yield at_most(f"{case}, memory", cost.gigabytes, 4, "GB")
