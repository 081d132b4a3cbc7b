"""Running the replicates of a plasmode simulation, and how well each analysis did over them."""

import json
import logging
import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, cpu_count, delayed
from threadpoolctl import threadpool_limits

from hdps_duck.numerics.arrays import Floats
from hdps_duck.numerics.intervals import is_ratio
from hdps_duck.pipeline.analysis import fit_analyses
from hdps_duck.progress import log
from hdps_duck.simulation.plasmode.generator import Generator
from hdps_duck.simulation.plasmode.settings import PlasmodeSettings
from hdps_duck.study.study import Study

BATCH = 4  # replicates sent to a worker together, which spreads the cost of sending it the patients

Rows = list[dict[str, Any]]

METRICS = ("bias", "rmse", "coverage", "width")


@dataclass(frozen=True)
class Job:
    """What a worker needs to run replicates.

    A replicate depends on its number and the seed, and not on which others run or on the number of workers.
    """

    generator: Generator
    study: Study
    settings: PlasmodeSettings

    def run(self, numbers: list[int]) -> dict[int, Rows]:
        with threadpool_limits(1), quiet():
            return {number: self._replicate(number) for number in numbers}

    def _replicate(self, number: int) -> Rows:
        sample = self.generator.sample
        rng = np.random.default_rng(
            [self.settings.seed, number, *f"{sample.target}\0{sample.outcome.name}".encode()]
        )
        replicate = self.generator.draw(self.settings.patients or len(sample), rng)
        fits = fit_analyses(replicate.sample, self.study)
        return [{"replicate": number} | row for row in self.generator.judge(replicate, fits)]


class Checkpoint:
    """Finished replicates on disk, so that an interrupted simulation goes on where it stopped.

    Each has one small file of estimates, which holds nothing about any patient.
    """

    def __init__(self, folder: Path | None) -> None:
        """Without a folder, nothing is kept."""
        if folder:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.folder = folder

    def load(self, replicate: int) -> Rows | None:
        """The rows of a replicate, unless it has not run or its file was cut short."""
        try:
            return json.loads((self.folder / f"{replicate}.json").read_bytes()) if self.folder else None
        except (FileNotFoundError, ValueError):
            return None

    def save(self, replicate: int, rows: Rows) -> None:
        if self.folder:
            (path := self.folder / f"{replicate}.json").touch(mode=0o600)
            path.write_text(json.dumps(rows), encoding="utf-8")


def run_replicates(job: Job, checkpoint: Checkpoint) -> pd.DataFrame:
    """The estimates of every replicate, running only those that the checkpoint lacks."""
    numbers = range(1, job.settings.replicates + 1)
    done = {number: rows for number in numbers if (rows := checkpoint.load(number))}
    waiting = [number for number in numbers if number not in done]
    batches = [waiting[start : start + BATCH] for start in range(0, len(waiting), BATCH)]
    workers = max(1, min(job.study.resources.threads or cpu_count(), len(batches)))
    # Without max_nbytes=None, joblib would put the patients' arrays in a shared temporary folder.
    parallel = Parallel(workers, return_as="generator_unordered", max_nbytes=None, batch_size=1)
    sample = job.generator.sample
    with _starting_silent_workers():
        results = parallel(delayed(job.run)(batch) for batch in batches)
    with closing(results):
        for finished in results:
            for number, rows in finished.items():
                checkpoint.save(number, rows)
            done |= finished
            log.info(
                "Plasmode: %s, %s, %d of %d", sample.target, sample.outcome.name, len(done), len(numbers)
            )
    table = pd.DataFrame([row for number in numbers for row in done[number]])
    return table.astype({"horizon_days": float})


@contextmanager
def _starting_silent_workers() -> Iterator[None]:
    """Start workers without a standard error, where each would print a traceback on Ctrl-C.

    Nothing is lost, since joblib raises their errors again in this process.
    """
    standard_error = os.dup(2)
    try:
        with Path(os.devnull).open("wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(standard_error, 2)
        os.close(standard_error)


@contextmanager
def quiet() -> Iterator[None]:
    """Silence the stages and notes that each replicate would repeat."""
    level = log.level
    log.setLevel(logging.ERROR)
    try:
        yield
    finally:
        log.setLevel(level)


def performance(replicates: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """One row for each group of `by`, which includes `measure`. Ratios are judged on the log scale.

    `replicates` has the columns truth, estimate, ci_lower, ci_upper, std_error and status. Those without
    an estimate are counted as `failed` and are in none of the metrics.
    """
    groups = replicates.groupby(by, sort=False, dropna=False)
    return pd.DataFrame([dict(zip(by, keys, strict=True)) | _summary(rows) for keys, rows in groups])


def _summary(rows: pd.DataFrame) -> dict[str, float | str]:
    """The metrics of one group. The standard error of the RMSE is by the delta method."""
    answered = rows[rows["status"] == "ok"]
    ratio = is_ratio(rows["measure"].iloc[0])
    numbers = answered[["truth", "estimate", "ci_lower", "ci_upper"]].to_numpy(float).T
    with np.errstate(divide="ignore"):
        truth, estimate, lower, upper = np.log(numbers) if ratio else numbers
    error = estimate - truth
    mse, mse_error = _mean(error**2)
    coverage = _mean((lower <= truth) & (truth <= upper))[0]
    metrics = {
        "bias": _mean(error),
        "rmse": (np.sqrt(mse), mse_error / (2 * np.sqrt(mse)) if mse else 0.0),
        "coverage": (coverage, np.sqrt(coverage * (1 - coverage) / len(error)) if len(error) > 1 else np.nan),
        "width": _mean(upper - lower),
    }
    failures = rows.loc[rows["status"] != "ok", "status"]
    return {
        "scale": "log" if ratio else "linear",
        "truth": rows["truth"].mean(),
        "replicates": len(answered),
        "failed": len(failures),
        **{name + suffix: metrics[name][n] for name in METRICS for n, suffix in enumerate(("", "_mcse"))},
        "empirical_se": error.std(ddof=1) if len(error) > 1 else np.nan,
        "mean_se": np.sqrt(_mean(answered["std_error"].to_numpy(float) ** 2)[0]),
        "commonest_failure": failures.mode().iloc[0] if len(failures) else "",
    }


def _mean(values: Floats) -> tuple[float, float]:
    """The mean and its standard error, or NaN where there are too few values."""
    mean = values.mean() if len(values) else np.nan
    with np.errstate(invalid="ignore"):
        return mean, values.std(ddof=1) / np.sqrt(len(values)) if len(values) > 1 else np.nan
