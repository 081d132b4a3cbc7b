"""How well an estimator did over simulated replicates, with Monte Carlo standard errors."""

import numpy as np
import pandas as pd

from hdps_duck.numerics.arrays import Floats
from hdps_duck.numerics.intervals import is_ratio

METRICS = ("bias", "rmse", "coverage", "width")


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
