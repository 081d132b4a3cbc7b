"""One analysis of one sample: covariates, score, adjustment, effects."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from hdps_duck.covariates.in_memory import resample
from hdps_duck.covariates.selection import build_design, refuse_empty_selection, refuse_leaks, select
from hdps_duck.errors import NotEstimable
from hdps_duck.fit import Adjustment, Fit, Propensity
from hdps_duck.methods.effects import estimate, unanswered
from hdps_duck.methods.method import adjust
from hdps_duck.methods.propensity import fit_propensity
from hdps_duck.methods.sharing import shared_scores
from hdps_duck.methods.weighting import allow_for_score
from hdps_duck.numerics.arrays import Bools, Floats, Ints
from hdps_duck.numerics.design import Design
from hdps_duck.numerics.splines import Knots, choose_knots, with_splines
from hdps_duck.progress import stage
from hdps_duck.registry import on_first_use
from hdps_duck.sample import RISK_SCORE, Outcome, Sample
from hdps_duck.study.analysis import DOUBLY_ROBUST, Analysis
from hdps_duck.study.study import CRUDE, PREDEFINED, PRIMARY, RISK, Study

NO_COVARIATES = pd.DataFrame(columns=["dimension", "code", "level", "min_count"])

_bootstrapped = on_first_use("hdps_duck.pipeline.bootstrap:bootstrapped")


def planned_analyses(study: Study, sample: Sample) -> dict[str, Analysis]:
    """The analyses of a study by name, leaving out the built-in ones that have nothing to adjust for."""
    planned = {CRUDE: study.analysis}
    if len(sample.predefined.columns):
        planned[PREDEFINED] = study.analysis
    if study.has_candidates:
        planned[PRIMARY] = study.analysis
    if study.risk_score and sample.outcome.kind != "continuous":
        by_decile = {"balance_on": "risk", "adjustment": "strata", "strata": 10, "trim": None}
        planned[RISK] = Analysis(**study.analysis.with_changes(by_decile))
    return planned | study.sensitivity


def fit_analyses(sample: Sample, study: Study) -> list[Fit]:
    """Every analysis of the study on one sample, each with its bootstrap if it has one."""
    fits: list[Fit] = []
    with shared_scores():
        for name, settings in planned_analyses(study, sample).items():
            with stage("Fitting", f"{sample.target}, {sample.outcome.name}, {name}"):
                fits.append(_bootstrapped(sample, analyse(sample, name, settings, fits)))
    return fits


def rerun(
    sample: Sample,
    fits: Sequence[Fit],
    *,
    rows: Ints | Bools | None = None,
    outcome: Outcome | None = None,
    predefined: pd.DataFrame | None = None,
    bootstrap: bool = True,
) -> tuple[Sample, list[Fit]]:
    """Repeat some analyses from the ranking on, with other data. Returns the changed sample and its fits.

    `rows` may repeat. A new `outcome` or `predefined` has a value for each patient of the changed sample.
    """
    if rows is not None or outcome is not None:
        sample = resample(sample, np.arange(len(sample)) if rows is None else rows, outcome=outcome)
    if predefined is not None:
        sample = replace(sample, predefined=predefined)
    again = [analyse(sample, fit.name, fit.settings) for fit in fits]
    return sample, [_bootstrapped(sample, fit) for fit in again] if bootstrap else again


def analyse(sample: Sample, name: str, settings: Analysis, earlier: Sequence[Fit] = ()) -> Fit:
    """Run an analysis as far as it goes. `earlier` fits of the same sample may lend their score."""
    fit = Fit(name, settings, NO_COVARIATES, None, None, ())
    balance_on = "propensity" if name in (CRUDE, PREDEFINED) else settings.balance_on
    try:
        if balance_on == "risk":
            fit = replace(fit, adjustment=adjust(_risk(sample), sample.treated, settings))
            return replace(fit, effects=estimate(sample.outcome, sample.treated, fit.adjustment, settings))
        if name not in (CRUDE, PREDEFINED):
            fit = replace(fit, covariates=select(sample, settings))
            if fit.covariates.empty:
                refuse_empty_selection(sample, settings)
        if name != CRUDE:
            knots = _knots(sample, settings, earlier)
            if settings.adjustment in DOUBLY_ROBUST:
                return _doubly_robust(sample, fit, knots)
            propensity = _same_model(fit, earlier) or _score(sample, fit.covariates, knots, settings)
            fit = _with_score(fit, propensity)
            fit = replace(fit, adjustment=_adjust(sample, propensity, settings, balance_on))
        return replace(fit, effects=estimate(sample.outcome, sample.treated, fit.adjustment, settings))
    except NotEstimable as reason:
        return replace(fit, effects=unanswered(sample.outcome, settings, str(reason)))


def score(sample: Sample, covariates: pd.DataFrame, settings: Analysis) -> Propensity:
    """The propensity model on the predefined covariates and the given empirical ones."""
    return _score(sample, covariates, _knots(sample, settings, ()), settings)


def adjust_by_score(sample: Sample, propensity: Propensity, settings: Analysis) -> Adjustment:
    """The weights, matched sets or strata of a propensity score, with the variance that the settings name."""
    adjustment = adjust(propensity.score, sample.treated, settings)
    if settings.variance == "robust":
        return adjustment
    return allow_for_score(adjustment, propensity, sample.treated, settings)


def _knots(sample: Sample, settings: Analysis, earlier: Sequence[Fit]) -> Knots:
    """The splines depend on the sample and `numeric_terms` alone, so an earlier analysis may have chosen."""
    for other in earlier:
        if other.propensity and other.settings.numeric_terms == settings.numeric_terms:
            return other.propensity.knots
    return choose_knots(sample.predefined, sample.treated, settings.numeric_terms)


def _score(sample: Sample, covariates: pd.DataFrame, knots: Knots, settings: Analysis) -> Propensity:
    design = _checked_design(sample, covariates, knots, settings)
    propensity = replace(fit_propensity(design, sample.treated, settings, sample.outcome), knots=knots)
    if settings.propensity != "logistic":
        return propensity
    return replace(propensity, design=partial(_design, sample, covariates, knots))


def _risk(sample: Sample) -> Floats:
    if RISK_SCORE not in sample.patients:
        raise NotEstimable("this outcome has no disease risk score; for an event, risk_models says why")
    return sample.patients[RISK_SCORE].to_numpy()


def _adjust(sample: Sample, propensity: Propensity, settings: Analysis, balance_on: str) -> Adjustment:
    if balance_on == "propensity":
        return adjust_by_score(sample, propensity, settings)
    from hdps_duck.methods.matching import adjust_jointly

    return adjust_jointly(propensity.score, _risk(sample), sample.treated, settings)


def _design(sample: Sample, covariates: pd.DataFrame, knots: Knots) -> Design:
    return with_splines(build_design(sample, covariates), sample.predefined, knots)


def _checked_design(sample: Sample, covariates: pd.DataFrame, knots: Knots, settings: Analysis) -> Design:
    design = _design(sample, covariates, knots)
    refuse_leaks(design, sample.treated, settings.max_correlation)
    return design


def _with_score(fit: Fit, propensity: Propensity) -> Fit:
    """A covariate that the learner left out did not enter the model."""
    covariates = fit.covariates if propensity.used is None else fit.covariates.loc[propensity.used]
    return replace(fit, covariates=covariates, propensity=propensity)


def _doubly_robust(sample: Sample, fit: Fit, knots: Knots) -> Fit:
    from hdps_duck.methods.doubly_robust.estimators import estimate_doubly_robust

    design = _checked_design(sample, fit.covariates, knots, fit.settings)

    def reselect(rows: Bools) -> Design:
        if fit.name == PREDEFINED or not len(sample.candidates.ranking(fit.settings)):
            return design
        return _design(sample, select(resample(sample, rows), fit.settings), knots)

    found = estimate_doubly_robust(design, sample.treated, sample.outcome, fit.settings, reselect)
    fit = _with_score(fit, replace(found.propensity, knots=knots))
    return replace(fit, adjustment=found.adjustment, effects=found.effects, heterogeneity=found.heterogeneity)


def _same_model(fit: Fit, earlier: Sequence[Fit]) -> Propensity | None:
    """The score of an earlier analysis with the same columns, when both models are plain logistic."""
    key = list(NO_COVARIATES.columns)
    for other in earlier:
        if (
            other.propensity
            and other.settings.adjustment not in DOUBLY_ROBUST
            and other.settings.propensity == fit.settings.propensity == "logistic"
            and other.settings.numeric_terms == fit.settings.numeric_terms
            and other.settings.max_correlation <= fit.settings.max_correlation
            and other.covariates[key].to_numpy().tolist() == fit.covariates[key].to_numpy().tolist()
        ):
            return other.propensity
    return None
