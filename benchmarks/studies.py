"""The cases that time a whole study: of each size and shape, from each format, and through each interface."""

import statistics
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import HDPS_DUCK, Bench, Figure, at_most, faster
from benchmarks.workloads import (
    HONG_KONG,
    output_of,
    ranking_agreement,
    run_baseline,
    run_cold,
    variant,
    workload,
)
from hdps_duck.simulation.scenario import CODED_COVARIATES

COUNTS = ["n_target", "n_comparator", "events_target", "events_comparator"]
FEATURE_SIZES = (10_000, HONG_KONG)
IN_PYTHON = "import sys, hdps_duck; hdps_duck.run(sys.argv[1], sys.argv[2], report=len(sys.argv) == 3)"
FOLLOW_UPS = {
    "as_treated": {"design": "as_treated"},
    "lag_180": {"start_day": 180},
    "lag_365": {"start_day": 365},
    "grace_90": {"design": "as_treated", "grace_days": 90},
    "two_years": {"design": "fixed", "days": 730},
    "five_years": {"design": "fixed", "days": 1826},
}
OTHER_IDS = {"32-character ids": {"text_ids": True}, "signed 64-bit ids": {"integer_ids": "signed"}}
SHAPES = {
    "The usual shape": (HONG_KONG, {}),
    "50,000 distinct codes, no prevalence filter": (HONG_KONG, {"codes": 50_000}),
    "Dense covariates: 150 equally common codes": (HONG_KONG, {"codes": 150, "skew": 0}),
    "A cohort that is 1% of the database": (HONG_KONG // 100, {"cohort_share": 0.01}),
}


def baseline(bench: Bench) -> Iterator[Figure]:
    """The Hong Kong workload and a small one, beside baseline.R, with a check that the answers agree."""
    study = workload(bench) / "largest.yml"
    (peer, answers), ours = run_baseline(bench), run_cold(bench, study, "--no-report")
    from_csv = run_cold(bench, workload(bench, HONG_KONG, "csv") / "largest.yml", "--no-report")
    for name, cost, times in (("the baseline's CSV files", from_csv, 9), ("Parquet", ours, 15)):
        yield faster(f"Largest comparison from {name}, `run --no-report`", cost.seconds, peer.seconds, times)
        share = cost.gigabytes / peer.gigabytes
        memory = f"{cost.gigabytes:.2f} GB against {peer.gigabytes:.2f} GB: {share:.1%}"
        yield Figure("The same, peak memory", memory, "at most a sixth", share <= 1 / 6)
    yield from _agreement(output_of(bench, study), answers)
    for name, settings in OTHER_IDS.items():
        cost = run_cold(bench, workload(bench, **settings) / "largest.yml", "--no-report")
        yield faster(f"From Parquet with {name} ({cost.gigabytes:.2f} GB)", cost.seconds, peer.seconds, 12)

    whole = run_cold(bench, study.with_name("study.yml"))
    yield faster("Whole study with report: 5 comparisons, 10 analyses each", whole.seconds, peer.seconds, 1)

    small = run_cold(bench, workload(bench, 10_000) / "largest.yml", "--no-report")
    yield faster(
        "10,000 patients, `run --no-report`", small.seconds, run_baseline(bench, 10_000)[0].seconds, 1
    )
    yield at_most("`--help`", bench.measure([*HDPS_DUCK, "--help"]).seconds, 0.3, "s")


def _agreement(ours: Path, theirs: Path) -> Iterator[Figure]:
    yield ranking_agreement("Ranking", ours, theirs)
    estimate = pd.read_csv(ours / "estimates.csv").set_index("analysis").loc["hdps"]
    expected = pd.read_csv(theirs / "estimate.csv").iloc[0]
    gaps = np.log(estimate["estimate"]) - expected["log_hr"], estimate["std_error"] - expected["std_error"]
    yield at_most("Log hazard ratio and standard error, distance from R's", np.abs(gaps).max(), 1e-6)


def raw_data(bench: Bench) -> Iterator[Figure]:
    """The largest comparison from raw OMOP tables and raw claims, beside the same from a ready cohort."""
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


def designs(bench: Bench) -> Iterator[Figure]:
    """Six sensitivity analyses that change the follow-up of a study from raw claims, beside one and none."""
    whole = workload(bench, form="claims") / "study.yml"
    largest = variant(whole, "largest", cohort={"targets": ["CCB"]}, sensitivity=None)
    changes = [(name, {"cohort": {"follow_up": each}}) for name, each in FOLLOW_UPS.items()]
    cases = {"Whole study with report": (whole, ()), "Largest comparison alone": (largest, ("--no-report",))}
    for case, (study, options) in cases.items():
        none, one, six = (
            run_cold(bench, variant(study, f"{study.stem}_{n}", sensitivity=dict(changes[:n])), *options)
            for n in (0, 1, 6)
        )
        yield Figure(f"{case}: no variant, one and six", f"{none}; {one}; {six}")
        yield at_most("Six variants, over one", six.seconds / one.seconds, 2, "times")


def interfaces(bench: Bench) -> Iterator[Figure]:
    """The largest comparison through Python, `select`, and a rerun on the kept counts."""
    # The study is a copy, so that the rerun does not replace results that another case reads.
    study, out = variant(workload(bench) / "largest.yml", "interfaces"), bench.scratch("select")
    yield Figure("`run --no-report`", str(run_cold(bench, study, "--no-report")))
    changed = variant(study, "changed", analysis={"k": 200, "min_patients": 20})
    rerun = [*HDPS_DUCK, "run", changed, "--out", output_of(bench, study), "--no-report"]
    yield Figure("A rerun after changing `analysis`", str(bench.measure(rerun)))
    in_python = [
        sys.executable,
        "-c",
        "import sys, hdps_duck; hdps_duck.run(sys.argv[1], report=False)",
        study,
    ]
    yield Figure("`hdps_duck.run`, in memory", str(bench.measure(in_python)))
    yield Figure("`select`", str(bench.measure([*HDPS_DUCK, "select", study, "--out", out], clear=out)))


def features(bench: Bench) -> Iterator[Figure]:
    """Each further feature through the command line and through Python, on a small and a large input."""
    for patients in FEATURE_SIZES:
        for name, study in _feature_studies(bench, patients).items():
            options, out = () if name == "report" else ("--no-report",), output_of(bench, study)
            command = run_cold(bench, study, *options, repeats=1)
            python = bench.measure(
                [sys.executable, "-c", IN_PYTHON, study, out, *options], clear=out, repeats=1
            )
            yield Figure(f"{patients:,} patients, {name}", f"command line {command}; Python {python}")


def _feature_studies(bench: Bench, patients: int) -> dict[str, Path]:
    largest = workload(bench, patients) / "largest.yml"
    defaults = variant(largest, "defaults", analysis=None)
    matched = {"top_codes": "all", "k": 250, "adjustment": "matching"}
    claims = workload(bench, patients, form="claims") / "study.yml"
    return {
        "report": variant(largest, "report"),
        "matching": variant(defaults, "matching", analysis=matched),
        "cohort building": variant(claims, "largest", cohort={"targets": ["CCB"]}, sensitivity=None),
    }


def shapes(bench: Bench) -> Iterator[Figure]:
    """Other shapes of data than the Hong Kong workload, each on its largest comparison."""
    for name, (patients, settings) in SHAPES.items():
        study = workload(bench, patients, **settings) / "largest.yml"
        yield Figure(name, str(run_cold(bench, study, "--no-report", repeats=1)))


def scale(bench: Bench) -> Iterator[Figure]:
    """Ten times the Hong Kong workload. Its files take about 2 GB of disk."""
    usual = run_cold(bench, workload(bench) / "largest.yml", "--no-report")
    study = workload(bench, 10 * HONG_KONG) / "largest.yml"
    large = run_cold(bench, study, "--no-report", repeats=1)
    yield Figure("Ten times the patients and records, one run", str(large))
    yield at_most("The same, over the usual size", large.seconds / usual.seconds, 11, "times")
    yield at_most("The same, peak memory with no setting", large.gigabytes, 4, "GB")


def export(bench: Bench) -> Iterator[Figure]:
    """The bundle of the whole study, with its documents and figures, and without either."""
    for patients in FEATURE_SIZES:
        study, out = workload(bench, patients) / "study.yml", bench.scratch("bundle")
        run_cold(bench, study, repeats=1)
        command = [*HDPS_DUCK, "export", output_of(bench, study), "--out", out]
        whole, bare = (
            bench.measure([*command, *options], clear=out, repeats=1)
            for options in ((), ("--figures", "none", "--no-documents"))
        )
        yield Figure(f"{patients:,} patients, `export`", f"{whole}; without documents and figures {bare}")


def report(bench: Bench) -> Iterator[Figure]:
    """What the report adds to the whole study."""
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
