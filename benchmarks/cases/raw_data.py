"""The largest comparison from raw OMOP tables and raw claims, beside the same from a ready cohort."""

from collections.abc import Iterator

import pandas as pd

from benchmarks.harness import Bench, Figure, at_most
from benchmarks.workloads import output_of, run_cold, variant, workload
from hdps_duck.simulation.scenario import CODED_COVARIATES

COUNTS = ["n_target", "n_comparator", "events_target", "events_comparator"]


def run(bench: Bench) -> Iterator[Figure]:
    # The same patients as in the raw forms, which hold no measured covariate.
    ready = workload(bench, covariates=CODED_COVARIATES) / "largest.yml"
    reference = run_cold(bench, ready, "--no-report")
    for form, name in (("omop", "raw OMOP tables"), ("claims", "raw claims")):
        whole = workload(bench, form=form) / "study.yml"
        study = variant(whole, "largest", cohort={"targets": ["CCB"]}, sensitivity=None)
        cost = run_cold(bench, study, "--no-report")
        yield Figure(f"Largest comparison from {name}", f"{cost} against {reference}")
        yield at_most(f"From {name}, over from a ready cohort", cost.seconds / reference.seconds, 2, "times")
        built, given = (
            pd.read_csv(output_of(bench, each) / "estimates.csv").iloc[0] for each in (study, ready)
        )
        same = built[COUNTS].equals(given[COUNTS]) and abs(built["estimate"] - given["estimate"]) < 1e-9
        yield Figure("Its patients, events and crude estimate", "equal" if same else "differ", "equal", same)
