"""The estimates, with the unweighted counts of the patients on whom each rests."""

from dataclasses import asdict

import numpy as np
import pandas as pd

from hdps_duck.disclosure.blinding import without_status
from hdps_duck.fit import Fit
from hdps_duck.numerics.arrays import Bools
from hdps_duck.numerics.balance import varying
from hdps_duck.pipeline.study import Run
from hdps_duck.registry import on_first_use
from hdps_duck.sample import Sample
from hdps_duck.tables import (
    ANALYSIS,
    INTERVAL,
    MEASURE,
    VARYING,
    FittedSample,
    Table,
    counts,
    derived,
    plain,
    private,
)
from hdps_duck.topics.checks.tables import CHECKS


def estimate_table(fitted: FittedSample) -> pd.DataFrame:
    """A row for each analysis and measure, with the unweighted counts of the patients it used."""
    sample, fits = fitted.sample, fitted.fits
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
    return {f"n_{arm}": int(np.count_nonzero(rows)) for arm, rows in arms.items()} | {
        f"events_{arm}": int(np.count_nonzero(events & rows)) if has_events else None
        for arm, rows in arms.items()
    }


def rerun_table(rerun: FittedSample) -> pd.DataFrame:
    """Rows as in `estimates`, with what masking needs to know of a continuous outcome."""
    table = estimate_table(rerun)
    if rerun.sample.outcome.kind != "continuous":
        return table
    return table.merge(outcome_variation_table(rerun), "left", "analysis")


def with_verdicts(run: Run, estimates: pd.DataFrame) -> pd.DataFrame:
    """Add a column `check_NAME` for each diagnostic, which holds pass, fail or not run."""
    verdicts = run.table("diagnostics").pivot(index=ANALYSIS, columns="check", values="result")
    verdicts = verdicts[list(CHECKS)].add_prefix("check_")
    return estimates.join(verdicts, on=ANALYSIS).fillna(dict.fromkeys(verdicts.columns, "not run"))


def horizon_table(fitted: FittedSample) -> pd.DataFrame:
    weights, has_times = fitted.weights, fitted.sample.outcome.time is not None
    rows = [
        {"analysis": fit.name, "horizon_days": day} | arm_counts(fitted.sample, weights[fit.name] > 0, day)
        for fit in fitted.fits
        if has_times and fit.name in weights
        for day in fit.settings.horizons
    ]
    return pd.DataFrame(rows, columns=["analysis", "horizon_days", "events_target", "events_comparator"])


def outcome_variation_table(fitted: FittedSample) -> pd.DataFrame:
    outcome = fitted.sample.outcome
    rows = [
        (name, *(varying(outcome.values[arm & (weights > 0)]) for _, arm in fitted.arms))
        for name, weights in fitted.weights.items()
        if outcome.kind == "continuous"
    ]
    return pd.DataFrame(rows, columns=["analysis", *VARYING]).astype(dict.fromkeys(VARYING, "Int64"))


# The columns of any table of estimates. Masking works them out again from the rounded counts.
ESTIMATE = (*INTERVAL, "std_error", "approximate", "status")

TABLES = (
    Table(
        "estimates",
        "Every estimate, with its interval, its patients and events, and the verdict of each diagnostic.",
        keys=("analysis", *MEASURE),
        columns=(
            plain("k", *(f"check_{name}" for name in CHECKS), blind=True),
            counts("n_target", "n_comparator", blind=True),
            counts("events_target", "events_comparator"),
            derived(*INTERVAL, "std_error", "approximate"),
            derived("status", blind=True),
        ),
        per_sample=estimate_table,
        per_design=estimate_table,
        per_study=with_verdicts,
        derive=on_first_use("hdps_duck.disclosure.outcomes:main_estimates"),
        withhold=without_status,
    ),
    Table(
        "horizon_events",
        "The unweighted events behind each risk at a horizon.",
        keys=("analysis", "horizon_days"),
        columns=(private("events_target", "events_comparator"),),
        per_sample=horizon_table,
        per_design=horizon_table,
    ),
    Table(
        "outcome_variation",
        "For a continuous outcome, the patients on whom each arm's mean rests. Masking reads it.",
        keys=("analysis",),
        columns=(private(*VARYING),),
        per_sample=outcome_variation_table,
        per_design=outcome_variation_table,
    ),
)
