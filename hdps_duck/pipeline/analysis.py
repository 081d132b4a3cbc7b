"""The analyses of one sample: which there are, how one is fitted, and how it is repeated on other data."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from hdps_duck.covariates.selection import refuse_empty_selection, select
from hdps_duck.errors import NotEstimable
from hdps_duck.fit import Fit
from hdps_duck.methods.effects import estimate, unanswered
from hdps_duck.methods.sharing import shared_scores
from hdps_duck.numerics.arrays import Bools, Ints
from hdps_duck.progress import stage
from hdps_duck.registry import METHODS, on_first_use
from hdps_duck.remembering import remembered
from hdps_duck.sample import Outcome, Sample
from hdps_duck.study.analysis import Analysis
from hdps_duck.study.design import follow_up_of
from hdps_duck.study.study import CENSORING_WEIGHTED, CRUDE, PREDEFINED, PRIMARY, RISK, Study

NO_COVARIATES = pd.DataFrame(columns=["dimension", "code", "level", "min_count"])

_bootstrapped = on_first_use("hdps_duck.pipeline.bootstrap:bootstrapped")
_resample = on_first_use("hdps_duck.covariates.in_memory:resample")


def planned_analyses(study: Study, sample: Sample) -> dict[str, Analysis]:
    """The analyses of a study by name, without the built-in ones that have nothing to adjust for.

    Those that change the design have other samples, and are not among them.
    """
    planned = {CRUDE: study.analysis}
    if len(sample.predefined.columns):
        planned[PREDEFINED] = study.analysis
    if study.has_candidates:
        planned[PRIMARY] = study.analysis
    if len(planned) > 1 and _also_needs_censoring_weights(study, sample):
        alone = {} if study.has_candidates else {"balance_on": "propensity"}
        planned[CENSORING_WEIGHTED] = study.analysis.model_copy(update={"censoring_weights": True} | alone)
    if study.risk_score and sample.outcome.kind != "continuous":
        by_decile = {"balance_on": "risk", "adjustment": "strata", "strata": 10, "trim": None}
        planned[RISK] = Analysis(**study.analysis.with_changes(by_decile))
    return planned | {name: entry for name, entry in study.sensitivity.items() if not entry.changes_design}


def _also_needs_censoring_weights(study: Study, sample: Sample) -> bool:
    """Stopping treatment is seldom chance, so an as-treated study shows both estimates unasked."""
    settings, outcome = study.analysis, sample.outcome
    return (
        settings.censoring_weights == "auto"
        and "censoring_weights" in METHODS[settings.adjustment].reads
        and CENSORING_WEIGHTED not in study.sensitivity
        and outcome.kind == "survival"
        and outcome.name in study.outcomes
        and follow_up_of(study, outcome.name).design == "as_treated"
    )


def fit_analyses(sample: Sample, study: Study) -> list[Fit]:
    """Every analysis of the study on one sample, each with its bootstrap if it has one."""
    fits = []
    with shared_scores():
        for name, settings in planned_analyses(study, sample).items():
            with stage("Fitting", f"{sample.target}, {sample.outcome.name}, {name}"):
                fits.append(with_bootstrap(sample, analyse(sample, name, settings)))
    return fits


def analyse(sample: Sample, name: str, settings: Analysis) -> Fit:
    """Steps 5 to 7 of one analysis, without its bootstrap. If it has no answer, its effects say why."""
    fit = Fit(name, settings, NO_COVARIATES)
    try:
        if fit.role == "crude":
            return replace(
                fit, effects=estimate(sample.outcome, sample.treated, None, settings, sample.cluster)
            )
        method = METHODS[settings.adjustment]
        if sample.cluster is not None and not method.allows_clusters:
            raise NotEstimable("this adjustment has no clustered variance. Use `adjustment: weighting`")
        if fit.role == "predefined":
            settings = _without_candidates(settings)
        elif settings.balance_on != "risk":
            fit = replace(fit, covariates=select(sample, settings))
            if fit.covariates.empty:
                refuse_empty_selection(sample, settings)
        return replace(method.fit(sample, fit.covariates, settings), name=name, settings=fit.settings)
    except NotEstimable as reason:
        return replace(fit, effects=unanswered(sample.outcome, settings, str(reason)))


@remembered
def _without_candidates(settings: Analysis) -> Analysis:
    return settings.model_copy(update={"k": 0, "balance_on": "propensity"})


def rerun(
    sample: Sample,
    fits: Sequence[Fit],
    *,
    rows: Ints | Bools | None = None,
    outcome: Outcome | None = None,
    predefined: pd.DataFrame | None = None,
    bootstrap: bool = True,
) -> tuple[Sample, list[Fit]]:
    """Repeat some analyses on other data, from the ranking on. Returns the changed sample and its fits.

    A subgroup or a resample gives `rows`, which may repeat. A positive control gives an `outcome`, and an
    imputation gives `predefined`; those have a value for each patient of the changed sample.
    """
    if rows is not None or outcome is not None:
        sample = _resample(sample, np.arange(len(sample)) if rows is None else rows, outcome=outcome)
    if predefined is not None:
        sample = replace(sample, predefined=predefined, whole=None)
    again = [analyse(sample, fit.name, fit.settings) for fit in fits]
    return sample, [with_bootstrap(sample, fit) if bootstrap else fit for fit in again]


def with_bootstrap(sample: Sample, fit: Fit) -> Fit:
    """The fit with bootstrap intervals if its settings ask for them. Only then is that code loaded."""
    return _bootstrapped(sample, fit) if fit.settings.bootstrap else fit
