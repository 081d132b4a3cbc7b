"""Multiple imputation: the adjusted analyses in each completed data set, pooled by Rubin's rules."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace

import numpy as np
import pandas as pd

from hdps_duck.errors import NotEstimable
from hdps_duck.fit import Fit
from hdps_duck.numerics.arrays import Floats
from hdps_duck.numerics.design import Design
from hdps_duck.numerics.intervals import Effect, linear_scale, wald
from hdps_duck.numerics.logistic import fit_logistic, logit
from hdps_duck.pipeline.analysis import rerun
from hdps_duck.progress import stage
from hdps_duck.registry import on_first_use
from hdps_duck.sample import Sample
from hdps_duck.tables import (
    INTERVAL,
    MEASURE,
    FittedSample,
    Table,
    derived,
    figures,
    plain,
    private,
)
from hdps_duck.topics.imputation.chained_equations import impute, incomplete, outcome_terms

LEADING_PROXIES = 30
COMPLETE = "not run: no predefined covariate has values to impute"


def imputation_table(fitted: FittedSample) -> pd.DataFrame | None:
    sample, study = fitted.sample, fitted.study
    if study.imputation is None:
        return None
    chosen = [fit for fit in fitted.fits if fit.role in ("predefined", "primary")] or [fitted.answer]
    found: dict[str, list[tuple[Effect, ...]]] = {fit.name: [] for fit in chosen}
    if incomplete(sample.predefined):
        known = np.hstack([outcome_terms(sample.outcome, sample.treated), _proxies(sample, chosen[-1])])
        streams = np.random.default_rng(study.analysis.seed).spawn(study.imputation.imputations)
        for number, random in enumerate(streams, 1):
            with stage("Imputation", f"{sample.target}, {sample.outcome.name}, {number} of {len(streams)}"):
                completed = impute(sample.predefined, known, study.imputation.cycles, random)
                for fit in rerun(sample, chosen, predefined=completed)[1]:
                    found[fit.name].append(fit.effects)
    rows = [
        {"analysis": fit.name} | _row(effect, effect.counterparts(found[fit.name]))
        for fit in chosen
        for effect in fit.effects
    ]
    return pd.DataFrame(rows).astype({"horizon_days": float})


def _proxies(sample: Sample, fit: Fit) -> Floats:
    """The leading empirical covariates, and one column for what all the selected ones say of treatment."""
    nothing = np.empty((len(sample), 0))
    if fit.covariates.empty:
        return nothing
    flags = sample.candidates.flags(fit.covariates)
    leading = flags[:, :LEADING_PROXIES].toarray()
    try:
        score = fit_logistic(Design(nothing, flags, ("",) * flags.shape[1]), sample.treated).fitted
    except NotEstimable:
        return leading
    return np.column_stack([leading, logit(score).clip(-10, 10)])


def _row(with_indicators: Effect, imputed: Sequence[Effect]) -> dict[str, object]:
    try:
        if not imputed:
            raise NotEstimable(COMPLETE)
        pooled = pool(imputed)
    except NotEstimable as reason:
        pooled = Pooled(with_indicators.emptied(str(reason)))
    columns = asdict(pooled)
    return columns.pop("effect") | {"imputations": len(imputed)} | columns


@dataclass(frozen=True)
class Pooled:
    """Variances are on the log scale for ratios."""

    effect: Effect
    within_variance: float = float("nan")
    between_variance: float = float("nan")
    degrees_of_freedom: float = float("nan")
    missing_information: float = float("nan")  # the share of the variance that missing values cause


def pool(effects: Sequence[Effect]) -> Pooled:
    """One measure, estimated in each completed data set. All must have an answer."""
    from scipy.special import stdtrit

    if failed := [effect.status for effect in effects if effect.status != "ok"]:
        raise NotEstimable(failed[0])
    values = np.array([linear_scale(effect) for effect in effects])
    within, between = float(np.mean([effect.std_error**2 for effect in effects])), float(values.var(ddof=1))
    added = (1 + 1 / len(values)) * between
    share = added / (within + added)
    freedom = (len(values) - 1) / max(share, 1e-6) ** 2
    effect = wald(effects[0].measure, values.mean(), within + added, stdtrit(freedom, 0.975))
    return Pooled(replace(effect, horizon_days=effects[0].horizon_days), within, between, freedom, share)


TABLES = (
    Table(
        "imputation",
        "The estimates after multiple imputation of the predefined covariates.",
        keys=("analysis", *MEASURE),
        columns=(
            plain("imputations"),
            figures("std_error", "missing_information"),
            derived(*INTERVAL, "status"),
            private("within_variance", "between_variance", "degrees_of_freedom"),
        ),
        per_sample=imputation_table,
        derive=on_first_use("hdps_duck.disclosure.outcomes:from_estimates"),
    ),
)
