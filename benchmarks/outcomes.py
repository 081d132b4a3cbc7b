"""The cases that time many outcomes at once."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from benchmarks.harness import Bench, Figure, at_most
from benchmarks.workloads import output_of, run_baseline, run_cold, variant, workload

BLIND = {"ranking": "exposure"}


def outcomes(bench: Bench) -> Iterator[Figure]:
    """50 outcomes on one outcome-blind score beside one outcome, and 20 that each have their own score."""
    largest = workload(bench, outcomes=100) / "largest.yml"
    simulated = list(yaml.safe_load(largest.read_bytes())["outcomes"].items())
    claims = workload(bench, form="claims")
    from_claims = variant(claims / "study.yml", "largest", cohort={"targets": ["CCB"]}, sensitivity=None)
    # Some patients have had each of these diagnoses before, so no two outcomes have the same patients.
    codes = pd.read_parquet(claims / "dx.parquet", columns=["code"])["code"].value_counts().index[200:250]
    diagnoses = [(f"diagnosis_{at}", {"in": "dx", "codes": [code]}) for at, code in enumerate(codes)]
    cases = {"the same patients": (largest, simulated), "their own patients": (from_claims, diagnoses)}
    for case, (study, listed) in cases.items():
        one, fifty = (
            run_cold(bench, _with_outcomes(study, listed[:count], BLIND), "--no-report") for count in (1, 50)
        )
        yield Figure(f"One outcome and 50 with {case}, on one score", f"{one}; {fifty}")
        yield at_most("50 over one, in time", fifty.seconds / one.seconds, 3, "times")
        yield at_most("50 over one, in memory", fifty.gigabytes / one.gigabytes, 1.5, "times")

    own = run_cold(bench, _with_outcomes(largest, simulated[:20], {}), "--no-report")
    yield Figure("20 outcomes, each with its own ranking and score", str(own))
    yield at_most("The same, over the baseline", own.seconds / run_baseline(bench)[0].seconds, 0.25, "times")


def grid(bench: Bench) -> Iterator[Figure]:
    """Five comparisons of 100 outcomes on outcome-blind scores, with the report. It writes about 6 GB."""
    study = variant(workload(bench, outcomes=100) / "study.yml", "grid", analysis=BLIND, sensitivity=None)
    cost = run_cold(bench, study, repeats=1)
    size = (output_of(bench, study) / "report.html").stat().st_size / 1e6
    yield Figure("5 comparisons of 100 outcomes, with the report", str(cost))
    yield at_most("The same, the size of the report", size, 10, "MB")
    yield at_most("The same, over the baseline", cost.seconds / run_baseline(bench)[0].seconds, 2, "times")
    yield at_most("The same, peak memory", cost.gigabytes, 2, "GB")


def _with_outcomes(study: Path, listed: list[tuple[str, Any]], analysis: dict[str, str]) -> Path:
    name = "_".join([study.stem, str(len(listed)), *analysis.values()])
    without = variant(study, name, outcomes=None)
    return variant(without, name, outcomes=dict(listed), analysis=analysis)
