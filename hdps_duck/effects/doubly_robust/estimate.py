"""A whole doubly robust analysis: both models, the weights they imply, and the effects."""

from dataclasses import dataclass, replace
from typing import get_args

import numpy as np

from hdps_duck.arrays import Bools, Floats
from hdps_duck.effects.adjust import adjust
from hdps_duck.effects.doubly_robust import heterogeneity
from hdps_duck.effects.doubly_robust.censoring import out_of_reach
from hdps_duck.effects.doubly_robust.ctmle import collaborative_scores, logistic_scores
from hdps_duck.effects.doubly_robust.estimator import Estimator
from hdps_duck.effects.doubly_robust.nuisance import fit_nuisance
from hdps_duck.effects.doubly_robust.records import Reselect
from hdps_duck.effects.estimate import unanswered
from hdps_duck.effects.population import Population
from hdps_duck.effects.records import Adjustment, Effect, Heterogeneity
from hdps_duck.errors import NotEstimable
from hdps_duck.sample import Outcome
from hdps_duck.scores.learners.base import POOLS
from hdps_duck.scores.records import Design, Propensity
from hdps_duck.study.analysis import Analysis
from hdps_duck.study.propensity import OutcomeAware


@dataclass(frozen=True)
class DoublyRobustFit:
    propensity: Propensity
    adjustment: Adjustment
    effects: tuple[Effect, ...]
    heterogeneity: Heterogeneity | None


def estimate_doubly_robust(
    design: Design, treated: Bools, outcome: Outcome, settings: Analysis, reselect: Reselect
) -> DoublyRobustFit:
    heterogeneity.require_library(settings.adjustment)
    Population.of(outcome, treated, None).refuse_empty_cells("risk_difference")
    refusals = _refusals(outcome, treated, settings)
    horizons = [day for day in settings.horizons if day not in refusals]
    with POOLS.limit(limits=1):
        nuisance = fit_nuisance(design, treated, outcome, horizons, settings, reselect)
        propensity, models = nuisance.propensity, nuisance.models
        targets = [propensity.score] if settings.adjustment == "tmle" else []
        if settings.adjustment == "ctmle":
            chosen, targets = collaborative_scores(design, treated, outcome, models[-1], settings)
            propensity = replace(chosen, tuning={**chosen.tuning, **propensity.tuning})
        if settings.adjustment in heterogeneity.LEARNERS:
            models = [
                heterogeneity.with_conditional_effects(each, nuisance, treated, settings) for each in models
            ]
        wider = _score_for_variance(design, treated, propensity, settings)

    adjustment = adjust(propensity.score, treated, settings)
    estimator = Estimator(
        propensity.score, wider, targets, treated, outcome, settings, adjustment.weights > 0
    )
    by_horizon = {model.horizon: model for model in models}
    effects = tuple(
        replace(wanted, status=refusals[wanted.horizon_days])
        if wanted.horizon_days in refusals
        else estimator.effect(wanted, by_horizon[wanted.horizon_days], estimator.kept)
        for wanted in unanswered(outcome, settings, "")
    )
    if settings.estimand != "overlap":  # whose weights are at most 1
        propensity = replace(propensity, tuning={**propensity.tuning, "score bound": estimator.bound})
    return DoublyRobustFit(propensity, adjustment, effects, estimator.by_quartile(models[-1], nuisance.folds))


def _score_for_variance(design: Design, treated: Bools, propensity: Propensity, settings: Analysis) -> Floats:
    """An outcome-aware score's own influence function misses the error of what it leaves out.

    So the variance is taken under a score on all the covariates, or as many as the smaller arm can bear.
    """
    if settings.adjustment != "ctmle" and settings.propensity not in get_args(OutcomeAware):
        return propensity.score
    flags = np.arange(design.flags.shape[1]) < min(min(treated.sum(), (~treated).sum()) // 5, 1000)
    flags |= False if propensity.used is None else propensity.used
    return logistic_scores(design.with_flags(flags), treated)[:, 0]


def _refusals(outcome: Outcome, treated: Bools, settings: Analysis) -> dict[float | None, str]:
    """Why a censored outcome has no estimate at some horizons, nor a hazard ratio, whose horizon is None."""
    if outcome.kind != "survival":
        return {}
    no_ratio = f"{settings.adjustment} gives risks at `horizons`, not a hazard ratio"
    if not settings.horizons:
        raise NotEstimable(f"{no_ratio}. Set one, such as `horizons: 365`")
    refusals = {day: reason for day in settings.horizons if (reason := out_of_reach(outcome, treated, day))}
    if len(refusals) == len(settings.horizons):
        raise NotEstimable(refusals[settings.horizons[0]])
    return {None: no_ratio} | refusals
