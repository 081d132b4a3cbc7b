"""A 10-fold lasso of treatment on about 50,000 patients and 1,700 columns, beside default cv.glmnet."""

import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.io import mmwrite
from scipy.sparse import csc_array, hstack

from benchmarks.harness import Bench, Figure, at_most, faster
from benchmarks.workloads import workload
from hdps_duck.covariates.selection import build_design
from hdps_duck.methods.learners import make_learner
from hdps_duck.stepwise import steps
from hdps_duck.study.analysis import Analysis

PATIENTS = 71_500  # in six arms, of whom the largest comparison has 50,000


def run(bench: Bench) -> Iterator[Figure]:
    """Each side is timed on one thread, with its matrix in memory and the same folds."""
    with steps(workload(bench, PATIENTS) / "largest.yml") as study:
        design = build_design(study.sample, study.select(k="all", top_codes="all").head(1668))
        treated = study.sample.treated
    lasso, started = make_learner("lasso", Analysis(propensity="lasso")), time.perf_counter()
    ours = lasso.fit(design, treated).tuning_
    seconds = time.perf_counter() - started

    folder = bench.scratch("lasso")
    mmwrite(folder / "x.mtx", hstack([csc_array(design.predefined), design.flags], dtype=float))
    patients = pd.DataFrame({"treated": treated * 1, "fold": lasso.folds(treated, 10)})
    patients.to_csv(folder / "patients.csv", index=False)
    np.savetxt(folder / "factors.txt", np.arange(len(design.names)) >= design.predefined.shape[1])
    subprocess.run(["Rscript", Path(__file__).with_name("cv_glmnet.R"), folder], check=True)
    peer, deviance, _ = np.loadtxt(folder / "answer.txt")

    yield faster(
        f"10-fold lasso, {len(treated):,} x {len(design.names):,}, against cv.glmnet", seconds, peer, 2
    )
    gap = abs(ours["cross-validated deviance"] / deviance - 1)
    yield at_most("Its least cross-validated deviance, relative difference", gap, 1e-4)
