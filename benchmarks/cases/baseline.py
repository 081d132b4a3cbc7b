"""The Hong Kong workload and a small one, beside baseline.R, with a check that the answers agree."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import HDPS_DUCK, Bench, Figure, at_most, faster
from benchmarks.workloads import HONG_KONG, output_of, run_baseline, run_cold, workload


def run(bench: Bench) -> Iterator[Figure]:
    study = workload(bench) / "largest.yml"
    (peer, answers), ours = run_baseline(bench), run_cold(bench, study, "--no-report")
    yield faster("Largest comparison, `run --no-report`", ours.seconds, peer.seconds, 10)
    share = ours.gigabytes / peer.gigabytes
    memory = f"{ours.gigabytes:.2f} GB against {peer.gigabytes:.2f} GB: {share:.0%}"
    yield Figure("The same, peak memory", memory, "at most 25%", share <= 0.25)
    yield from agreement(output_of(bench, study), answers)

    from_csv = run_cold(bench, workload(bench, HONG_KONG, "csv") / "largest.yml", "--no-report")
    yield Figure("The same, from the baseline's CSV files", str(from_csv))
    yield at_most("From CSV, over from Parquet", from_csv.seconds / ours.seconds, 2, "times")

    whole = run_cold(bench, study.with_name("study.yml"))
    yield faster("Whole study with report: 5 comparisons, 10 analyses each", whole.seconds, peer.seconds, 1)

    small = run_cold(bench, workload(bench, 10_000) / "largest.yml", "--no-report")
    yield faster(
        "10,000 patients, `run --no-report`", small.seconds, run_baseline(bench, 10_000)[0].seconds, 1
    )
    yield at_most("`--help`", bench.measure([*HDPS_DUCK, "--help"]).seconds, 0.3, "s")


def agreement(ours: Path, theirs: Path) -> Iterator[Figure]:
    key = ["dimension", "code", "level", "min_count", "patients"]
    first, second = (pd.read_csv(folder / "covariates.csv", dtype=str)[key] for folder in (ours, theirs))
    same = first.equals(second)
    yield Figure(
        f"Ranking of {len(second):,} covariates", "equal" if same else "differs", "equal to R's", same
    )
    estimate = pd.read_csv(ours / "estimates.csv").set_index("analysis").loc["hdps"]
    expected = pd.read_csv(theirs / "estimate.csv").iloc[0]
    gaps = np.log(estimate["estimate"]) - expected["log_hr"], estimate["std_error"] - expected["std_error"]
    yield at_most("Log hazard ratio and standard error, distance from R's", np.abs(gaps).max(), 1e-6)
