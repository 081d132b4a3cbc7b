"""The cases that time a 10-fold lasso of treatment beside cv.glmnet. As a program, it fits one.

Each side is timed on one thread, with its sparse matrix in memory and the same folds.
"""

import pickle
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.io import mmwrite
from scipy.sparse import csc_array, hstack

from benchmarks.harness import Bench, Figure, at_most, faster
from benchmarks.workloads import run_cold, variant, workload
from hdps_duck.covariates.selection import build_design
from hdps_duck.numerics.arrays import Bools
from hdps_duck.numerics.block_matrix import one_blas_thread
from hdps_duck.numerics.design import Design
from hdps_duck.numerics.logistic import expit
from hdps_duck.numerics.penalised.path import PenalisedModel, cross_validate, make_folds
from hdps_duck.stepwise import steps

CV_GLMNET = Path(__file__).with_name("r") / "cv_glmnet.R"
ARMS = {"ACEI": 1, "CCB": 1.5}
# Patients, columns, the simulation that has at least so many, and the gigabytes allowed.
SIZES = [
    (20_000, 15_000, {"codes": 15_000, "records": 330}, 0.9),
    (300_000, 30_000, {"codes": 20_000, "records": 100}, 6),
]
STEERING_CODES = 1500
PEER_PATIENCE = 4  # cv.glmnet is stopped once it has taken so many times as long, and a minute to load


def lasso(bench: Bench) -> Iterator[Figure]:
    """Two sizes, and at the smaller also a treatment that so many codes steer that thousands are kept."""
    for patients, columns, settings, gigabytes in SIZES:
        study = workload(bench, patients, arms=ARMS, **settings) / "largest.yml"
        with steps(study) as opened:
            covariates = opened.select(k="all").nlargest(columns, "patients").sort_index()
            design, treated = build_design(opened.sample, covariates), opened.sample.treated
        case = f"10-fold lasso, {len(treated):,} x {len(design.names):,}, {design.flags.nnz:,} flags set"
        yield from _beside_glmnet(bench, case, design, treated, gigabytes)
        if patients == SIZES[0][0]:
            steered = _steered_by_many(design.flags, np.random.default_rng(bench.seed))
            yield from _beside_glmnet(bench, "The same, steered by many codes", design, steered, gigabytes)
        whole = variant(study, "lasso", analysis={"propensity": "lasso", "k": "all"})
        yield Figure("A whole run on every candidate", str(run_cold(bench, whole, "--no-report", repeats=1)))


def _steered_by_many(flags: csc_array, random: np.random.Generator) -> Bools:
    chances = np.sqrt(np.diff(flags.indptr))
    steering = random.choice(len(chances), STEERING_CODES, replace=False, p=chances / chances.sum())
    linear = flags[:, steering] @ random.normal(0, 0.6, STEERING_CODES)
    return random.random(len(linear)) < expit(linear - linear.mean())


def _beside_glmnet(bench: Bench, case: str, design: Design, treated: Bools, limit: float) -> Iterator[Figure]:
    """glmnet gets only the penalties that we tried. By itself it would go on to far costlier ones."""
    folder, folds = bench.scratch(f"lasso_{len(treated)}_{treated.sum()}"), make_folds(treated, 10, 1)
    (folder / "problem.pickle").write_bytes(pickle.dumps((design, treated, folds)))
    cost = bench.measure([sys.executable, "-m", "benchmarks.lasso", folder], repeats=1)
    seconds, deviance, kept = np.loadtxt(folder / "ours.txt")
    yield at_most(f"{case}: {kept:,.0f} kept. Peak memory", cost.gigabytes, limit, "GB")

    mmwrite(folder / "x.mtx", hstack([csc_array(design.predefined), design.flags], dtype=float))
    pd.DataFrame({"treated": treated * 1, "fold": folds}).to_csv(folder / "patients.csv", index=False)
    np.savetxt(folder / "factors.txt", np.arange(len(design.names)) >= design.predefined.shape[1])
    try:
        subprocess.run(["Rscript", CV_GLMNET, folder], check=True, timeout=PEER_PATIENCE * seconds + 60)
    except subprocess.TimeoutExpired:
        waited = time.time() - (folder / "started").stat().st_mtime
        yield faster("Against cv.glmnet, which was stopped unfinished", seconds, waited, 2)
        return
    peer, its_deviance = np.loadtxt(folder / "answer.txt")
    yield faster("Against cv.glmnet", seconds, peer, 2)
    yield at_most(
        "The least cross-validated deviance, relative difference", abs(deviance / its_deviance - 1), 1e-4
    )


def _fit(folder: Path) -> None:
    design, treated, folds = pickle.loads((folder / "problem.pickle").read_bytes())
    started = time.perf_counter()
    with one_blas_thread():
        path = cross_validate(PenalisedModel(design, treated, folds=folds))
    seconds, kept = time.perf_counter() - started, np.count_nonzero(path.coefficients[:, path.best])
    np.savetxt(folder / "ours.txt", [seconds, path.deviance.min(), kept])
    np.savetxt(folder / "penalties.txt", path.penalties)


if __name__ == "__main__":
    _fit(Path(sys.argv[1]))
