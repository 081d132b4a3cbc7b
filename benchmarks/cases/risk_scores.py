"""The 14 disease risk models beside the same work in R, which takes minutes and so runs once."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from benchmarks.harness import Bench, Figure, at_most, faster
from benchmarks.workloads import output_of, run_cold
from hdps_duck.simulation.demos import COXIB_STUDY, DABIGATRAN_STUDY, write_new_drug


def run(bench: Bench) -> Iterator[Figure]:
    folder = bench.scratch("dabigatran")
    study = write_new_drug(folder, bench.size(sum(DABIGATRAN_STUDY)), bench.seed)
    for name in ("cohort", "historical", "dx", "rx", "lab"):
        pd.read_parquet(folder / f"{name}.parquet").to_csv(folder / f"{name}.csv", index=False)
    ours = run_cold(bench, study, "--no-report")
    peer = bench.measure(["Rscript", Path(__file__).with_suffix(".R"), folder], repeats=1)
    yield faster("14 risk models, 10,014 historical patients", ours.seconds, peer.seconds, 2)
    tables = output_of(bench, study) / "risk_models.csv", folder / "answers.csv"
    first, second = (
        pd.read_csv(path).set_index("model")["c_apparent"][[1, 2, 3, *range(5, 11)]] for path in tables
    )
    yield at_most("Their plain models' C-statistics, distance from R's", (first - second).abs().max(), 1e-6)

    study = write_new_drug(
        bench.scratch("coxib"), bench.size(sum(COXIB_STUDY)), bench.seed, COXIB_STUDY, 0.008
    )
    cost = run_cold(bench, study, "--no-report", repeats=1)
    yield Figure("14 risk models, 28,533 historical and 47,805 concurrent patients", str(cost))
