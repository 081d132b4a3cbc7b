"""The cases that time one method, beside its peer in R where it has one."""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import yaml

from benchmarks.harness import HDPS_DUCK, Bench, Figure, at_most, faster
from benchmarks.workloads import HONG_KONG, output_of, run_cold, variant, workload
from hdps_duck.simulation.demos import COXIB_STUDY, DABIGATRAN_STUDY, write_new_drug

R_SCRIPTS = Path(__file__).with_name("r")
UNTRUNCATED = {"truncate_percentile": "none", "horizons": 1825}
SLOW_ANALYSES = {
    "lasso": {"propensity": "lasso", "k": "all"},
    "tmle": {"adjustment": "tmle", "k": 500} | UNTRUNCATED,
    "ctmle": {"adjustment": "ctmle", "k": 500} | UNTRUNCATED,
}
CONTROL_PATIENTS = 140_000  # 100,000 of them are in the largest comparison


def matching(bench: Bench) -> Iterator[Figure]:
    """1:1 matching of 400,000 patients beside MatchIt. Both processes read the same scores from a CSV file.

    MatchIt before 4.6 is timed on 80,000 of the patients only, which understates its time.
    """
    random = np.random.default_rng(bench.seed)
    logit = random.normal(-0.8, 0.8, bench.size(400_000))
    for name, values in {"distinct": logit, "tied": logit.round(1)}.items():
        score, path = 1 / (1 + np.exp(-values)), bench.scratch("matching") / f"{name}.csv"
        pd.DataFrame({"score": score, "treated": 1 * (random.random(len(score)) < score)}).to_csv(
            path, index=False
        )
        ours = bench.measure([sys.executable, "-m", "benchmarks.match_scores", path])
        peer = bench.measure(["Rscript", R_SCRIPTS / "matching.R", path], repeats=1)
        case = f"1:1 matching of 400,000, {name} scores (MatchIt before 4.6: of 80,000)"
        yield faster(case, ours.seconds, peer.seconds, 2)


def learners(bench: Bench) -> Iterator[Figure]:
    """The lasso, TMLE and collaborative TMLE, each as a whole run of the largest comparison."""
    for name, analysis in SLOW_ANALYSES.items():
        study = variant(workload(bench) / "largest.yml", name, analysis=analysis)
        cost = run_cold(bench, study, "--no-report", repeats=1)
        estimates = pd.read_csv(output_of(bench, study) / "estimates.csv").query("analysis == 'hdps'")
        if estimates["estimate"].isna().all():
            raise RuntimeError(f"{name} gave no estimate: {estimates['status'].iloc[-1]}")
        case = f"Largest comparison, {name}, k = {analysis['k']}"
        yield at_most(case, cost.seconds, 180, "s")
        yield at_most(f"{case}, memory", cost.gigabytes, 4, "GB")


def risk_scores(bench: Bench) -> Iterator[Figure]:
    """The 14 disease risk models beside the same work in R, which takes minutes and so runs once."""
    folder = bench.scratch("dabigatran")
    study = write_new_drug(folder, bench.size(sum(DABIGATRAN_STUDY)), bench.seed)
    for name in ("cohort", "historical", "dx", "rx", "lab"):
        pd.read_parquet(folder / f"{name}.parquet").to_csv(folder / f"{name}.csv", index=False)
    ours = run_cold(bench, study, "--no-report")
    peer = bench.measure(["Rscript", R_SCRIPTS / "risk_scores.R", folder], repeats=1)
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


def validity(bench: Bench) -> Iterator[Figure]:
    """50 negative controls on 100,000 patients with k = 250, and the bootstrap."""
    folder = workload(bench, CONTROL_PATIENTS, negative_controls=50)
    outcomes = yaml.safe_load((folder / "study.yml").read_bytes())["outcomes"]
    study = variant(folder / "largest.yml", "controls", outcomes=outcomes)
    cost = run_cold(bench, study, "--no-report", repeats=1)
    yield at_most("50 negative controls on 100,000 patients", cost.seconds, 120, "s")

    study = variant(workload(bench, 28_000) / "largest.yml", "bootstrap", analysis={"bootstrap": 200})
    cost = run_cold(bench, study, "--no-report", repeats=1)
    yield Figure("200 bootstrap resamples of 20,000 patients, three analyses", str(cost))


def plasmode(bench: Bench) -> Iterator[Figure]:
    """200 plasmode replicates of 20,000 patients with k = 250, and the simulator itself."""
    study, out = workload(bench, 28_000) / "largest.yml", bench.scratch("plasmode")
    options = ["--replicates", 200, "--patients", bench.size(20_000), "--ratio", "0.8"]
    cost = bench.measure([*HDPS_DUCK, "plasmode", study, "--out", out, *options], clear=out, repeats=1)
    yield at_most("200 plasmode replicates of 20,000 patients", cost.seconds, 180, "s")

    command = [*HDPS_DUCK, "simulate", "--out", out, "--patients", bench.size(HONG_KONG)]
    yield Figure("Simulating the Hong Kong workload", str(bench.measure(command, clear=out, repeats=1)))
