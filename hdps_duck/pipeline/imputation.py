"""The `imputation` table: the adjusted analyses in each completed data set, pooled."""

from collections.abc import Sequence
from dataclasses import asdict, replace

import numpy as np
import pandas as pd

from hdps_duck.arrays import Floats
from hdps_duck.diagnostics.validity.imputation import impute, incomplete, outcome_terms
from hdps_duck.diagnostics.validity.pooling import Pooled, pool
from hdps_duck.effects.records import Effect
from hdps_duck.errors import NotEstimable
from hdps_duck.fit import Fit
from hdps_duck.pipeline.analysis import analyse
from hdps_duck.pipeline.bootstrap import bootstrapped
from hdps_duck.pipeline.primary import primary_fit
from hdps_duck.progress import stage
from hdps_duck.sample import Sample
from hdps_duck.scores.logistic import fit_logistic
from hdps_duck.scores.odds import logit
from hdps_duck.scores.records import Design
from hdps_duck.study.study import PREDEFINED, PRIMARY, Study

LEADING_PROXIES = 30
COMPLETE = "not run: no predefined covariate has values to impute"


def imputation_tables(sample: Sample, fits: Sequence[Fit], study: Study) -> dict[str, pd.DataFrame]:
    if study.imputation is None:
        return {}
    chosen = [fit for fit in fits if fit.name in (PREDEFINED, PRIMARY)] or [primary_fit(fits)]
    found: dict[str, list[tuple[Effect, ...]]] = {fit.name: [] for fit in chosen}
    if incomplete(sample.predefined):
        known = np.hstack([outcome_terms(sample.outcome, sample.treated), _proxies(sample, chosen[-1])])
        streams = np.random.default_rng(study.analysis.seed).spawn(study.imputation.imputations)
        for number, random in enumerate(streams, 1):
            with stage("Imputation", f"{sample.target}, {sample.outcome.name}, {number} of {len(streams)}"):
                whole = replace(
                    sample, predefined=impute(sample.predefined, known, study.imputation.cycles, random)
                )
                for fit in chosen:
                    found[fit.name].append(
                        bootstrapped(whole, analyse(whole, fit.name, fit.settings)).effects
                    )
    rows = [
        {"analysis": fit.name} | _row(effect, effect.counterparts(found[fit.name]))
        for fit in chosen
        for effect in fit.effects
    ]
    return {"imputation": pd.DataFrame(rows).astype({"horizon_days": float})}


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
