"""The result tables that state what each analysis of a sample did and found."""

from collections.abc import Sequence
from dataclasses import asdict

import numpy as np
import pandas as pd

from hdps_duck.fit import Fit
from hdps_duck.numerics.arrays import Bools
from hdps_duck.numerics.balance import varying
from hdps_duck.sample import Sample
from hdps_duck.study.study import CRUDE, PREDEFINED, PRIMARY
from hdps_duck.tables import VARYING, arms, populations

BUILT_IN = (CRUDE, PREDEFINED, PRIMARY)

KEYS = ["target", "comparator", "outcome", "analysis"]


def estimates(sample: Sample, fits: Sequence[Fit]) -> pd.DataFrame:
    """A row for each analysis and measure, with the unweighted counts of the patients it used."""
    table = pd.DataFrame(
        {"analysis": fit.name} | asdict(effect) | arm_counts(sample, used, effect.horizon_days)
        for fit in fits
        for used in [fit.adjustment.weights > 0 if fit.adjustment else True]
        for effect in fit.effects
    )
    table["k"] = table["analysis"].map({fit.name: selected_count(fit) for fit in fits})
    last = ["status", "horizon_days", "k"]
    table = table[[*table.columns.drop(last), *last]]
    return table.astype({"events_target": "Int64", "events_comparator": "Int64", "horizon_days": float})


def selected_count(fit: Fit) -> int:
    """The k that an analysis used: its empirical covariates, before a learner left any out."""
    used = fit.propensity.used if fit.propensity else None
    return len(fit.covariates if used is None else used)


def arm_counts(sample: Sample, used: Bools | bool, horizon: float | None) -> dict[str, int | None]:
    """The patients of each arm, and their events: by the horizon, for a risk that has one."""
    arms = {"target": used & sample.treated, "comparator": used & ~sample.treated}
    has_events = sample.outcome.kind != "continuous"
    events, time = sample.outcome.values > 0, sample.outcome.time
    if horizon is not None and time is not None:
        events = events & (time <= horizon)
    return {f"n_{arm}": int(rows.sum()) for arm, rows in arms.items()} | {
        f"events_{arm}": int(np.count_nonzero(events & rows)) if has_events else None
        for arm, rows in arms.items()
    }


def horizon_table(sample: Sample, fits: Sequence[Fit]) -> pd.DataFrame:
    """The unweighted events behind each risk at a horizon."""
    weights, time, rows = populations(sample, fits), sample.outcome.time, []
    for fit in fits:
        if time is not None and fit.name in weights:
            for day in fit.settings.horizons:
                counted = (sample.outcome.values > 0) & (time <= day) & (weights[fit.name] > 0)
                rows.append((fit.name, day, *(np.count_nonzero(counted & arm) for _, arm in arms(sample))))
    return pd.DataFrame(rows, columns=["analysis", "horizon_days", "events_target", "events_comparator"])


def outcome_variation(sample: Sample, fits: Sequence[Fit]) -> pd.DataFrame:
    """For a continuous outcome, a row for each analysis."""
    rows = [
        (name, *(varying(sample.outcome.values[arm & (weights > 0)]) for _, arm in arms(sample)))
        for name, weights in (
            populations(sample, fits) if sample.outcome.kind == "continuous" else {}
        ).items()
    ]
    return pd.DataFrame(rows, columns=["analysis", *VARYING]).astype(dict.fromkeys(VARYING, "Int64"))


def primary_fit(fits: Sequence[Fit]) -> Fit:
    """The hdPS analysis or, in a study without dimensions, the most adjusted built-in one."""
    return [fit for fit in fits if fit.name in BUILT_IN][-1]


def rerun_estimates(sample: Sample, fits: Sequence[Fit]) -> pd.DataFrame:
    """Rows as in `estimates`, with what disclosure control needs to know of a continuous outcome."""
    table = estimates(sample, fits)
    if sample.outcome.kind != "continuous":
        return table
    return table.merge(outcome_variation(sample, fits), "left", "analysis")


def with_diagnostics(estimates: pd.DataFrame, diagnostics: pd.DataFrame) -> pd.DataFrame:
    """Add a column `check_NAME` for each limit, holding pass, fail or not run."""
    verdicts = diagnostics.pivot(index=KEYS, columns="check", values="result")[diagnostics["check"].unique()]
    verdicts = verdicts.add_prefix("check_")
    return estimates.join(verdicts, on=KEYS).fillna(dict.fromkeys(verdicts.columns, "not run"))
